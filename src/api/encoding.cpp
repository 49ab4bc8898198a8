#include "api/encoding.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include "axisfold/reductions.hpp"
#include "core/checks.hpp"
#include "core/dtype_kinds.hpp"
#include "core/memory.hpp"
#include "cpu/threads/in_rounds.hpp"

namespace axisfold::api {
namespace {

using core::zeros, std::int64_t, std::uint64_t;

/// Keys within this range, or within their own number, are looked up without hashing.
constexpr uint64_t kSmallRange = 1 << 16;
/// Enough keys to cover the latency of memory.
constexpr int64_t kLookahead = 16;

/// A key that occurs, and its first element.
struct Found {
  uint64_t key;
  int64_t element;
};

/// Numbers the keys in the order in which they first appear. It stays at most half full.
class KeyTable {
 public:
  [[nodiscard]] bool outgrows_cache() const { return found.size() > 4096; }
  void prefetch(uint64_t key) const { __builtin_prefetch(&slots_[place_of(key)]); }

  int64_t number_of(uint64_t key, int64_t element) {
    Slot& slot = find(key);
    return slot.number > 0 ? slot.number - 1 : insert(slot, {key, element});
  }

  std::vector<Found> found;

 private:
  struct Slot {
    uint64_t key;
    int64_t number;  ///< From 1. An empty slot has 0.
  };

  /// Two rounds, because one product keeps evenly spaced keys evenly spaced, and some then collide.
  [[nodiscard]] uint64_t place_of(uint64_t key) const {
    constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    key *= kGoldenRatio;
    return (key ^ key >> 32) * kGoldenRatio >> (64 - bits_);
  }
  Slot& find(uint64_t key) {
    uint64_t place = place_of(key);
    while (slots_[place].key != key && slots_[place].number > 0) {
      place = (place + 1) & (slots_.size() - 1);
    }
    return slots_[place];
  }
  [[gnu::noinline]] int64_t insert(Slot& slot, Found newest) {
    found.push_back(newest);
    slot = {newest.key, std::ssize(found)};
    // While it is small, a sparser table costs nothing and mispredicts less.
    if (found.size() * (bits_ < 16 ? 64 : 2) > slots_.size()) grow();
    return std::ssize(found) - 1;
  }
  void grow() {
    bits_ += bits_ < 16 ? 3 : 1;
    slots_ = zeros<Slot>(int64_t{1} << bits_);
    for (int64_t i = 0; i < std::ssize(found); ++i) {
      if (i + kLookahead < std::ssize(found)) prefetch(found[i + kLookahead].key);
      find(found[i].key) = {found[i].key, i + 1};
    }
  }

  int bits_ = 10;
  std::vector<Slot> slots_ = zeros<Slot>(int64_t{1} << bits_);
};

/// The keys in rising order, each with its index in place of its element. One pass deals them into
/// buckets by their leading bits, which leaves little to compare unless they are bunched.
std::vector<Found> sorted(const std::vector<Found>& found, uint64_t least, uint64_t range) {
  const int bits = static_cast<int>(std::bit_width(found.size() / 512));
  const int shift = std::clamp(static_cast<int>(std::bit_width(range)) - bits, 0, 63);
  std::vector<int64_t> ends = zeros<int64_t>(static_cast<int64_t>(range >> shift) + 2);
  for (const Found& each : found) ++ends[((each.key - least) >> shift) + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<Found> dealt = zeros<Found>(std::ssize(found));
  for (int64_t i = 0; i < std::ssize(found); ++i) {
    dealt[ends[(found[i].key - least) >> shift]++] = {found[i].key, i};
  }
  for (int64_t first = 0; const int64_t end : ends) {
    std::sort(dealt.begin() + first, dealt.begin() + end,
              [](const Found& a, const Found& b) { return a.key < b.key; });
    first = end;
  }
  return dealt;
}

/// Calls `body(begin, end, thread)` on all threads, for runs that cover the keys.
template <class Body>
void for_each_run(int64_t size, int threads, const Body& body) {
  cpu::parallel_in_rounds(size, sizeof(int64_t), threads, body);
}

void renumber(std::span<int64_t> codes, const int64_t* ranks, int threads) {
  for_each_run(std::ssize(codes), threads, [=](int64_t begin, int64_t end, int /*thread*/) {
    for (int64_t i = begin; i < end; ++i) codes[i] = codes[i] < 0 ? -1 : ranks[codes[i]];
  });
}

/// `key_at(i)` is an unsigned number in the keys' order, and is asked before `codes[i]` is written.
/// Both functions are copied, so that no store to the codes can alias what they hold. Keys that
/// `are_exact` equal only themselves, unlike the two zeros.
template <class KeyAt, class IsPresent>
std::vector<int64_t> rank(std::span<int64_t> codes, const KeyAt key_at, const IsPresent is_present,
                          bool are_exact = true) {
  const int64_t size = std::ssize(codes);
  const int threads = cpu::useful_threads(size, sizeof(int64_t));
  std::vector<uint64_t> lows(threads, std::numeric_limits<uint64_t>::max());
  std::vector<uint64_t> highs(threads, 0);
  for_each_run(size, threads, [&](int64_t begin, int64_t end, int thread) {
    uint64_t low = lows[thread];
    uint64_t high = highs[thread];
    for (int64_t i = begin; i < end; ++i) {
      if (!is_present(i)) continue;
      low = std::min(low, key_at(i));
      high = std::max(high, key_at(i));
    }
    lows[thread] = low;
    highs[thread] = high;
  });
  const uint64_t greatest = std::ranges::max(highs);
  const uint64_t least = std::min(std::ranges::min(lows), greatest);
  const uint64_t range = greatest - least;
  std::vector<int64_t> ranks;  // For each number that the first pass leaves in `codes`.
  std::vector<int64_t> elements;
  if (are_exact && range < std::max<uint64_t>(std::min<uint64_t>(kSmallRange, 16 * size), size)) {
    ranks = zeros<int64_t>(static_cast<int64_t>(range) + 1);
    for_each_run(size, threads,
                 [=, table = ranks.data()](int64_t begin, int64_t end, int /*thread*/) {
                   for (int64_t i = begin; i < end; ++i) {
                     const int64_t code = codes[i] =
                         is_present(i) ? static_cast<int64_t>(key_at(i) - least) : -1;
                     // Threads may race for an entry, since any element of the group will do.
                     if (code >= 0 && __atomic_load_n(table + code, __ATOMIC_RELAXED) == 0) {
                       __atomic_store_n(table + code, i + 1, __ATOMIC_RELAXED);
                     }
                   }
                 });
    for (int64_t& entry : ranks) {
      if (entry > 0) elements.push_back(entry - 1);
      entry = std::ssize(elements) - 1;
    }
    if (elements.size() == ranks.size()) return elements;
  } else {
    KeyTable table;
    for (int64_t i = 0; i < size; ++i) {
      if (table.outgrows_cache() && i + kLookahead < size) table.prefetch(key_at(i + kLookahead));
      codes[i] = is_present(i) ? table.number_of(key_at(i), i) : -1;
    }
    ranks = zeros<int64_t>(std::ssize(table.found));
    for (const auto& [key, number] : sorted(table.found, least, range)) {
      ranks[number] = std::ssize(elements);
      elements.push_back(table.found[number].element);
    }
  }
  renumber(codes, ranks.data(), threads);
  return elements;
}

}  // namespace

View widened(const View& numbers, const std::function<int64_t*()>& room) {
  const DType given = numbers.dtype();
  const DType integers = given == DType::uint64 ? given : DType::int64;
  const DType dtype = core::is_float(given) ? DType::float64 : integers;
  View dense(numbers.data(), dtype, numbers.shape());
  if (given == dtype && numbers.byte_order() == std::endian::native &&
      numbers.byte_strides() == dense.byte_strides() &&
      reinterpret_cast<std::uintptr_t>(numbers.data()) % sizeof(int64_t) == 0) {
    return dense;
  }
  int64_t* const copy = room();
  // A sum of no axes converts, and reads any layout.
  detail::sum_wrapping(numbers, {copy, dtype, numbers.shape()}, {.axes = Axes::none()});
  return {copy, dtype, numbers.shape()};
}

std::vector<int64_t> encode(const View& key, const std::uint8_t* present,
                            std::span<int64_t> codes) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  core::check_real("a key", key.dtype());
  core::check_input("a key", key);
  const View wide = widened(key, [codes] { return codes.data(); });
  const auto bits_at = [keys = static_cast<const std::byte*>(wide.data())](int64_t i) {
    uint64_t bits = 0;
    std::memcpy(&bits, keys + i * sizeof(bits), sizeof(bits));
    return bits;
  };
  const auto is_given = [present](int64_t i) { return present == nullptr || present[i] != 0; };
  if (wide.dtype() != DType::float64) {
    const uint64_t flip = wide.dtype() == DType::int64 ? kSign : 0;
    return rank(codes, [=](int64_t i) { return bits_at(i) ^ flip; }, is_given);
  }
  constexpr auto kInfinityBits = std::bit_cast<uint64_t>(std::numeric_limits<double>::infinity());
  return rank(
      codes, [=](int64_t i) { return bits_at(i) >= kSign ? -bits_at(i) : kSign + bits_at(i); },
      [=](int64_t i) { return is_given(i) && (bits_at(i) & ~kSign) <= kInfinityBits; }, false);
}

std::vector<int64_t> refine(std::span<int64_t> codes, const int64_t* more, int64_t count) {
  const int64_t most = codes.empty() ? 0 : std::ranges::max(codes);
  if (int64_t pairs = 0; __builtin_mul_overflow(most + 1, count, &pairs)) {
    core::fail("the keys have over 2^63 combinations of their values");
  }
  return rank(
      codes, [=](int64_t i) { return static_cast<uint64_t>(codes[i] * count + more[i]); },
      [=](int64_t i) { return (codes[i] | more[i]) >= 0; });
}

}  // namespace axisfold::api
