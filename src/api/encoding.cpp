#include "api/encoding.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <limits>
#include <utility>

#include "api/key_table.hpp"
#include "axisfold/order.hpp"
#include "axisfold/reductions.hpp"
#include "core/arena.hpp"
#include "core/checks.hpp"
#include "core/dtype_kinds.hpp"
#include "core/memory.hpp"
#include "cpu/order/batches.hpp"
#include "cpu/target.hpp"
#include "cpu/threads/in_rounds.hpp"

namespace axisfold::api {
namespace {

using core::zeros, std::int64_t, std::uint64_t;

/// Keys within this range, or within their own number, are looked up without hashing.
constexpr int64_t kSmallRange = 1 << 16;
/// The keys that are worked out at a time. They stay in L1.
constexpr int64_t kBlock = 256;
constexpr uint64_t kFullRange = std::numeric_limits<uint64_t>::max();

/// The last `kLookahead` entries hold no keys. They let `KeyTable` look ahead without a check.
using KeyBlock = std::array<uint64_t, kBlock + KeyTable::kLookahead>;

/// Whether its elements can be read as an array of their type.
bool is_dense(const View& view) {
  return view.byte_order() == std::endian::native && core::is_row_major(view) &&
         reinterpret_cast<std::uintptr_t>(view.data()) % size_of(view.dtype()) == 0;
}

/// Between row-major arrays. Signed and unsigned integers of 64 bits share their bits.
void convert(void* to, DType to_dtype, const void* from, DType from_dtype, int64_t count) {
  if (core::is_long_integer(to_dtype) && core::is_long_integer(from_dtype)) {
    std::memcpy(to, from, count * sizeof(int64_t));
  } else {
    cpu::active_target().converter(to_dtype, from_dtype)(
        static_cast<std::byte*>(to), static_cast<const std::byte*>(from), count);
  }
}

uint64_t bits_of(const void* integer, DType dtype) {
  uint64_t bits = 0;
  convert(&bits, DType::int64, integer, dtype, 1);
  return bits;
}

/// Row-major integers, from `least` to `least + range`.
struct Digit {
  void read(int64_t first, int64_t count, uint64_t* to) const {
    const int64_t bytes = size_of(dtype);
    const auto* const from = static_cast<const std::byte*>(numbers) + first * bytes;
    // Each key is read in bursts, which the hardware would not fetch ahead.
    const int64_t end = std::min(5 * kBlock, size - first) * bytes;
    for (int64_t at = 4 * kBlock * bytes; at < end; at += cpu::kCacheLineBytes) {
      __builtin_prefetch(from + at);
    }
    convert(to, DType::int64, from, dtype, count);
  }

  const void* numbers;
  DType dtype;
  int64_t size;
  uint64_t least;
  uint64_t range;
};

/// Several keys read as the digits of one number, which then has the order of their combinations.
struct Combined {
  /// False if the number would outgrow 64 bits.
  bool append(const Digit& digit) {
    if (range > 0 &&
        (digit.range == kFullRange || range > (kFullRange - digit.range) / (digit.range + 1))) {
      return false;
    }
    range = range * (digit.range + 1) + digit.range;
    digits.push_back(digit);
    return true;
  }

  /// Up to `kBlock` of the numbers, less the least, so that they run from 0 to `range`.
  void read(int64_t first, int64_t count, uint64_t* to) const {
    digits[0].read(first, count, to);
    uint64_t least = digits[0].least;  // It wraps as the numbers do.
    for (const Digit& digit : std::span(digits).subspan(1)) {
      KeyBlock more;
      digit.read(first, count, more.data());
      const uint64_t base = digit.range + 1;
#pragma GCC unroll 4
      for (int64_t i = 0; i < count; ++i) to[i] = to[i] * base + more[i];
      least = least * base + digit.least;
    }
    if (least == 0) return;
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i) to[i] -= least;
  }

  std::vector<Digit> digits;
  uint64_t range = 0;
};

Combined alone(const Digit& digit) { return {{digit}, digit.range}; }

template <class Code>
void renumber(std::span<Code> codes, std::span<const int64_t> numbers) {
  const auto run = [=](int64_t begin, int64_t end, int /*thread*/) {
    const auto number_at = [=](int64_t i) {
      return static_cast<uint64_t>(codes[i]) < numbers.size() ? numbers[codes[i]] : -1;
    };
    cpu::order::in_batches(begin, end, number_at, [=](int64_t i, int64_t number) {
      codes[i] = static_cast<Code>(number);
    });
  };
  const int threads = cpu::useful_threads(std::ssize(codes), sizeof(int64_t));
  cpu::parallel_in_rounds(std::ssize(codes), sizeof(int64_t), threads, run);
}

/// Ranks keys in one of three ways, by how close together they lie and how often they repeat.
class Encoder {
 public:
  Encoder(const Dims& shape, const std::uint8_t* present)
      : shape_(shape), size_(core::element_count(shape)), present_(present) {}

  /// Floats first become integers in the same order, and their NaNs leave `present`.
  View as_integers(const View& key) {
    if (core::is_integer(key.dtype()) && is_dense(key)) return key;
    int64_t* room = nullptr;
    const auto make_room = [&] { return room = memory_.take_large<int64_t>(size_); };
    View wide = widened(key, make_room);
    if (wide.dtype() != DType::float64) return wide;
    constexpr auto kInfinityBits = std::bit_cast<int64_t>(std::numeric_limits<double>::infinity());
    int64_t* const to = room != nullptr ? room : make_room();
    auto* const numbers = memory_.take_large<std::uint8_t>(size_);
    const auto recode = [=, from = static_cast<const std::byte*>(wide.data()), present = present_](
                            int64_t begin, int64_t end, int /*thread*/) {
      for (int64_t i = begin; i < end; ++i) {
        int64_t bits = 0;
        std::memcpy(&bits, from + i * sizeof(bits), sizeof(bits));
        const int64_t magnitude = bits & INT64_MAX;
        to[i] = bits < 0 ? -magnitude : magnitude;
        numbers[i] = magnitude <= kInfinityBits && (present == nullptr || present[i] != 0) ? 1 : 0;
      }
    };
    cpu::parallel_in_rounds(size_, sizeof(int64_t), threads_, recode);
    present_ = numbers;
    has_floats_ = true;
    return {to, shape_};
  }

  Encoding encode(std::span<const View> integers, int64_t* room, bool narrows) {
    const int64_t first =
        present_ == nullptr ? 0
                            : std::find_if(present_, present_ + size_, std::identity()) - present_;
    if (first == size_) {
      std::fill_n(room, size_, -1);
      return {{room, shape_}, {}};
    }
    Combined keys;
    for (const View& key : integers) {
      const Digit digit = digit_of(key, first);
      if (keys.append(digit)) continue;
      keys = alone(ranked(keys));
      if (!keys.append(digit) && !keys.append(ranked(alone(digit)))) {
        core::fail("the keys have over 2^64 combinations of their values");
      }
    }
    return rank(keys, room, narrows);
  }

 private:
  /// Finds the range of the keys that are present. The element `first` is one, and seeds the
  /// search.
  [[nodiscard]] Digit digit_of(const View& key, int64_t first) const {
    const DType dtype = key.dtype();
    ExtremeOptions options;
    if (present_ != nullptr) {
      const uint64_t some =
          bits_of(static_cast<const std::byte*>(key.data()) + first * size_of(dtype), dtype);
      options.initial = dtype == DType::uint64 ? Bound(some) : Bound(static_cast<int64_t>(some));
      options.where = View(present_, DType::boolean, shape_);
    }
    uint64_t least = 0;
    uint64_t greatest = 0;
    minmax(key, {&least, dtype, {}}, {&greatest, dtype, {}}, options);
    least = bits_of(&least, dtype);
    return {key.data(), dtype, size_, least, bits_of(&greatest, dtype) - least};
  }

  /// Replaces keys by their codes, which keep their order in a smaller range.
  Digit ranked(const Combined& keys) {
    const auto [codes, elements] = rank(keys, memory_.take_large<int64_t>(size_), true);
    return {codes.data(), codes.dtype(), size_, 0, elements.size() - 1};
  }

  Encoding rank(const Combined& keys, int64_t* room, bool narrows) {
    const bool are_close =
        keys.range < static_cast<uint64_t>(std::max(std::min(kSmallRange, 16 * size_), size_));
    const uint64_t most = !narrows ? kFullRange : (are_close ? keys.range : size_ - 1);
    const DType wide = most <= INT32_MAX ? DType::int32 : DType::int64;
    const MutableView codes(room, most <= INT16_MAX ? DType::int16 : wide, shape_);
    if (are_close) return {codes, look_up(keys, codes)};
    return {codes, seldom_repeat(keys) ? look_up(sorted(keys), codes) : hash(keys, codes)};
  }

  /// Writes the codes. `number(block, first, count)` turns the keys that are present into them.
  template <class Number>
  void assign(const MutableView& codes, const Combined& keys, int threads,
              const Number& number) const {
    const auto run = [&](int64_t begin, int64_t end, int /*thread*/) {
      KeyBlock block{};
      for (int64_t first = begin; first < end; first += kBlock) {
        const int64_t count = std::min(kBlock, end - first);
        keys.read(first, count, block.data());
        number(block, first, count);
        for (int64_t i = 0; present_ != nullptr && i < count; ++i) {
          block[i] = present_[first + i] != 0 ? block[i] : kFullRange;
        }
        convert(static_cast<std::byte*>(codes.data()) + first * size_of(codes.dtype()),
                codes.dtype(), block.data(), DType::int64, count);
      }
    };
    cpu::parallel_in_rounds(size_, sizeof(int64_t), threads, run);
  }

  [[nodiscard]] bool is_present(int64_t element) const {
    return present_ == nullptr || present_[element] != 0;
  }

  /// `look_up` and `hash` write the codes, and return an element of each group. This one has a
  /// table with an entry for each possible key.
  [[nodiscard]] std::vector<int64_t> look_up(const Combined& keys, const MutableView& codes) {
    const auto size = static_cast<int64_t>(keys.range) + 1;
    int64_t* const table = memory_.take_large<int64_t>(size);
    std::fill_n(table, size, -1);
    std::atomic<int64_t> unseen = size;
    // An entry first notes an element of its group. Threads may race for it, since any will do.
    const auto note = [&, table](const KeyBlock& block, int64_t first, int64_t count) {
      if (unseen.load(std::memory_order_relaxed) == 0) return;
      // An exchange waits for memory, so the whole block's entries are asked for first.
      for (int64_t i = 0; size > kSmallRange && i < count; ++i) {
        __builtin_prefetch(table + std::min(block[i], keys.range), 1);
      }
      int64_t seen = 0;
      for (int64_t i = 0; i < count; ++i) {
        if (!is_present(first + i)) continue;
        int64_t* const entry = table + block[i];
        if (__atomic_load_n(entry, __ATOMIC_RELAXED) >= 0) continue;
        seen += __atomic_exchange_n(entry, first + i, __ATOMIC_RELAXED) < 0 ? 1 : 0;
      }
      if (seen > 0) unseen -= seen;
    };
    // -0 and +0 are one key, and a race must not decide which of them labels the group.
    assign(codes, keys, has_floats_ ? 1 : threads_, note);
    std::vector<int64_t> elements;
    elements.reserve(size - unseen);
    bool has_gaps = false;
    for (int64_t key = 0; key < size; ++key) {
      if (table[key] < 0) continue;
      has_gaps |= key != std::ssize(elements);
      elements.push_back(std::exchange(table[key], std::ssize(elements)));
    }
    if (has_gaps) api::renumber(codes, {table, table + size});
    return elements;
  }

  [[nodiscard]] std::vector<int64_t> hash(const Combined& keys, const MutableView& codes) const {
    KeyTable table;
    assign(codes, keys, 1, [&](KeyBlock& block, int64_t first, int64_t count) {
      for (int64_t i = 0; i < count; ++i) {
        if (is_present(first + i)) block[i] = table.number_of(&block[i], first + i);
      }
    });
    std::vector<double> ranks = zeros<double>(std::ssize(table.keys));
    axisfold::rank(table.keys, ranks, {.method = RankMethod::min});
    std::vector<int64_t> numbers(ranks.begin(), ranks.end());
    std::vector<int64_t> elements = zeros<int64_t>(std::ssize(ranks));
    for (std::size_t i = 0; i < ranks.size(); ++i) elements[--numbers[i]] = table.elements[i];
    api::renumber(codes, numbers);
    return elements;
  }

  /// Whether a sample suggests millions of different keys, which a sort ranks faster than a table
  /// that outgrows the cache. With 2 million, 64 of the sample's keys would repeat.
  [[nodiscard]] bool seldom_repeat(const Combined& keys) const {
    constexpr int64_t kSamples = 64;
    constexpr int64_t kRepeats = 64;
    if (size_ < 1 << 20 || size_ > INT32_MAX) return false;
    KeyTable table;
    KeyBlock block{};
    for (int64_t sample = 0; sample < kSamples; ++sample) {
      keys.read(size_ / kSamples * sample, kBlock, block.data());
      for (int64_t i = 0; i < kBlock; ++i) table.number_of(&block[i], i);
    }
    return std::ssize(table.keys) > kSamples * kBlock - kRepeats;
  }

  /// The dense ranks of all the keys. Those of absent elements are among them, so `look_up` must
  /// still close the gaps.
  Combined sorted(const Combined& keys) {
    auto* const numbers = memory_.take_large<uint64_t>(size_);
    auto* const ranks = memory_.take_large<double>(size_);
    cpu::parallel_in_rounds(size_, sizeof(int64_t), threads_, [&](int64_t begin, int64_t end, int) {
      for (; begin < end; begin += kBlock) {
        keys.read(begin, std::min(kBlock, end - begin), numbers + begin);
      }
    });
    axisfold::rank({numbers, shape_}, {ranks, shape_}, {.method = RankMethod::dense});
    convert(numbers, DType::int32, ranks, DType::float64, size_);
    return alone({numbers, DType::int32, size_, 1, static_cast<uint64_t>(size_ - 1)});
  }

  const Dims shape_;
  const int64_t size_;
  const int threads_ = cpu::useful_threads(size_, sizeof(int64_t));
  const std::uint8_t* present_;
  bool has_floats_ = false;
  core::Arena memory_{core::Arena::Lifetime::any};
};

}  // namespace

View widened(const View& numbers, const std::function<int64_t*()>& room) {
  const DType given = numbers.dtype();
  const DType integers = given == DType::uint64 ? given : DType::int64;
  const DType dtype = core::is_float(given) ? DType::float64 : integers;
  if (given == dtype && is_dense(numbers)) return numbers;
  int64_t* const copy = room();
  // A sum of no axes converts, and reads any layout.
  detail::sum_wrapping(numbers, {copy, dtype, numbers.shape()}, {.axes = Axes::none()});
  return {copy, dtype, numbers.shape()};
}

Encoding encode(std::span<const View> keys, const std::uint8_t* present, int64_t* room,
                bool narrows) {
  for (const View& key : keys) {
    core::check_real("a key", key.dtype());
    core::check_input("a key", key);
    core::check_shape("a later key", key.shape(), keys[0].shape());
  }
  Encoder encoder(keys[0].shape(), present);
  std::vector<View> integers;
  for (const View& key : keys) integers.push_back(encoder.as_integers(key));
  return encoder.encode(integers, room, narrows);
}

void take(const View& key, std::span<const int64_t> elements, std::byte* to) {
  const auto address_of = [&key](int64_t element) {
    const auto* at = static_cast<const std::byte*>(key.data());
    for (int axis = key.rank() - 1; axis > 0; element /= key.shape()[axis--]) {
      at += element % key.shape()[axis] * key.byte_strides()[axis];
    }
    return key.rank() == 0 ? at : at + element * key.byte_strides()[0];
  };
  const int64_t bytes = size_of(key.dtype());
  const auto run = [&](int64_t begin, int64_t end, int /*thread*/) {
    for (int64_t i = begin; i < end; ++i) {
      __builtin_prefetch(address_of(elements[std::min(i + 2 * KeyTable::kLookahead, end - 1)]));
      std::memcpy(to + i * bytes, address_of(elements[i]), bytes);
    }
  };
  const int threads = cpu::useful_threads(std::ssize(elements), cpu::kCacheLineBytes);
  cpu::parallel_in_rounds(std::ssize(elements), cpu::kCacheLineBytes, threads, run);
}

void renumber(const MutableView& codes, std::span<const int64_t> numbers) {
  const auto as = [&]<class Code>(Code /*type*/) {
    if (codes.dtype() != dtype_of<Code>()) return;
    renumber(std::span(static_cast<Code*>(codes.data()), codes.size()), numbers);
  };
  as(std::int16_t());
  as(std::int32_t());
  as(int64_t());
}

}  // namespace axisfold::api
