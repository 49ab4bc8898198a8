// The stored form of `Moments`, which does not depend on the state's layout in memory. Every later
// release must read every version.
//
// Version 1 is a sequence of little-endian 8-byte words:
//   "AFMOMENT", the version, skip_nan (0 or 1),
//   the number of axes (-1 for all of them), then the axes,
//   the rank of the state (-1 before any data), then its shape,
//   and seven arrays with a word for each output, in row-major order:
//     count                       int64
//     mean[0], mean[1], mean[2]   float64; the mean is their sum times the unit
//     m2[0], m2[1]                float64; the squared deviations are their sum times the unit^2
//     unit                        float64: 2^-600, 1 or 2^600
//
// Version 2 adds one word: the `checksum` of all the words before it.
//
// Version 3 is written only for a state with weights. It has three more arrays before the checksum:
//     weight[0], weight[1]        float64; the sum of the weights is their sum times the next
//     weight unit                 float64: a power of two, by which m2 is multiplied too

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "api/moments_state.hpp"
#include "core/checks.hpp"
#include "core/memory.hpp"

namespace axisfold {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::int64_t kMagic = 0x544E454D4F4D4641;
constexpr std::int64_t kPlainVersion = 2;
constexpr std::int64_t kWeightedVersion = 3;
constexpr std::int64_t kAbsent = -1;
constexpr std::size_t kWord = 8;

// In memory the fields have the order of the arrays. The count is a double there, and a unit
// only a double's upper 16 bits.
constexpr int kCountArray = 0;
constexpr int kUnitArray = 6;
constexpr int kWeightUnitArray = 9;
constexpr int kUnitShift = 48;

[[noreturn]] void fail_damaged(const std::string& cause) {
  core::fail("the stored Moments are damaged: " + cause);
}

template <class T>
T element(std::span<const std::byte> bytes, std::size_t index) {
  T value;
  std::memcpy(&value, &bytes[index * sizeof(T)], sizeof(T));
  return value;
}

template <class T>
void set_element(std::span<std::byte> bytes, std::size_t index, T value) {
  std::memcpy(&bytes[index * sizeof(T)], &value, sizeof(T));
}

/// Each step can be undone, given either the sum so far or the word. So a change to any one word
/// always changes the result.
std::uint64_t checksum(std::span<const std::byte> words) {
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < words.size() / kWord; ++i) {
    sum = std::rotl((sum ^ element<std::uint64_t>(words, i)) * 0x9E3779B97F4A7C15, 29);
  }
  return sum;
}

class Writer {
 public:
  explicit Writer(std::size_t array_words) {
    const std::size_t most = (2 * kMaxRank + 6 + array_words) * kWord;
    core::claim_memory(static_cast<std::int64_t>(most), [&] { bytes_.reserve(most); });
  }

  std::span<std::byte> words(std::size_t count) {
    bytes_.resize(bytes_.size() + count * kWord);
    return std::span(bytes_).last(count * kWord);
  }
  void word(std::int64_t value) { set_element(words(1), 0, value); }
  void dims(const Dims& dims, bool present) {
    word(present ? dims.size() : kAbsent);
    for (const std::int64_t value : dims) word(value);
  }
  std::vector<std::byte> finish() && {
    word(static_cast<std::int64_t>(checksum(bytes_)));
    return std::move(bytes_);
  }

 private:
  std::vector<std::byte> bytes_;
};

class Reader {
 public:
  explicit Reader(std::span<const std::byte> bytes) : all_(bytes), rest_(bytes) {}

  std::span<const std::byte> words(std::size_t count) {
    if (rest_.size() < count * kWord) fail_damaged("they end early");
    return std::exchange(rest_, rest_.subspan(count * kWord)).first(count * kWord);
  }
  std::int64_t word() { return element<std::int64_t>(words(1), 0); }

  /// Returns whether the list is present.
  bool dims(Dims& dims) {
    const std::int64_t size = word();
    if (size < kAbsent || size > kMaxRank) fail_damaged("a rank of " + std::to_string(size));
    for (std::int64_t i = 0; i < size; ++i) dims.push_back(word());
    return size != kAbsent;
  }

  /// Checks the last word, and leaves it out of what follows.
  void expect_checksum() {
    if (rest_.size() < kWord) fail_damaged("they end early");
    if (element<std::uint64_t>(all_.last(kWord), 0) != checksum(all_.first(all_.size() - kWord))) {
      fail_damaged("the checksum does not match");
    }
    rest_ = rest_.first(rest_.size() - kWord);
  }

  void expect_outputs(std::size_t count, int arrays) const {
    const std::size_t output_bytes = arrays * kWord;
    if (rest_.size() % output_bytes == 0 && rest_.size() / output_bytes == count) return;
    fail_damaged(std::to_string(rest_.size()) + " bytes for " + std::to_string(count) + " outputs");
  }

 private:
  std::span<const std::byte> all_;
  std::span<const std::byte> rest_;
};

bool is_unit(int array) { return array == kUnitArray || array == kWeightUnitArray; }

void write_arrays(const api::State& state, Writer& writer) {
  const auto outputs = static_cast<std::size_t>(state.size());
  const std::span<const std::byte> counts = state.field(kCountArray);
  std::span<std::byte> words = writer.words(outputs);
  for (std::size_t i = 0; i < outputs; ++i) {
    set_element(
        words, i,
        counts.empty() ? state.terms() : static_cast<std::int64_t>(element<double>(counts, i)));
  }
  for (int array = kCountArray + 1; array < state.fields(); ++array) {
    const std::span<const std::byte> field = state.field(array);
    words = writer.words(outputs);
    if (!is_unit(array)) std::ranges::copy(field, words.begin());
    for (std::size_t i = 0; is_unit(array) && i < outputs; ++i) {
      set_element(words, i, std::uint64_t{element<std::uint16_t>(field, i)} << kUnitShift);
    }
  }
}

void read_counts(std::span<const std::byte> words, api::State& state) {
  const std::size_t outputs = words.size() / kWord;
  bool differ = false;
  for (std::size_t i = 0; i < outputs; ++i) {
    const auto count = element<std::int64_t>(words, i);
    if (count < 0 || count > api::State::kMaxTerms) {
      fail_damaged("a count of " + std::to_string(count));
    }
    differ |= count != element<std::int64_t>(words, 0);
    state.set_terms(std::max(state.terms(), count));
  }
  if (!differ) return;
  state.keep_counts();
  const std::span<std::byte> counts = state.field(kCountArray);
  for (std::size_t i = 0; i < outputs; ++i) {
    set_element(counts, i, static_cast<double>(element<std::int64_t>(words, i)));
  }
}

void read_units(std::span<const std::byte> words, std::span<std::byte> units, bool of_weights) {
  for (std::size_t i = 0; i < words.size() / kWord; ++i) {
    const auto unit = element<double>(words, i);
    const bool is_valid = of_weights
                              ? std::isnormal(unit) && unit == std::ldexp(1.0, std::ilogb(unit))
                              : unit == 0x1p-600 || unit == 1 || unit == 0x1p600;
    if (!is_valid) fail_damaged("a unit of " + core::to_text(unit));
    set_element(units, i,
                static_cast<std::uint16_t>(std::bit_cast<std::uint64_t>(unit) >> kUnitShift));
  }
}

void read_arrays(Reader& reader, api::State& state) {
  const auto outputs = static_cast<std::size_t>(state.size());
  read_counts(reader.words(outputs), state);
  for (int array = kCountArray + 1; array < state.fields(); ++array) {
    if (is_unit(array)) {
      read_units(reader.words(outputs), state.field(array), array == kWeightUnitArray);
    } else {
      std::ranges::copy(reader.words(outputs), state.field(array).begin());
    }
  }
}

}  // namespace

std::vector<std::byte> Moments::to_bytes() const {
  Writer writer(state_ ? state_->size() * state_->fields() : 0);
  writer.word(kMagic);
  writer.word(state_ && state_->has_weights() ? kWeightedVersion : kPlainVersion);
  writer.word(options_.skip_nan ? 1 : 0);
  writer.dims(options_.axes.list(), !options_.axes.is_all());
  writer.dims(shape(), state_ != nullptr);
  if (state_) write_arrays(*state_, writer);
  return std::move(writer).finish();
}

Moments Moments::from_bytes(std::span<const std::byte> bytes) {
  Reader reader(bytes);
  if (reader.word() != kMagic) core::fail("these bytes are not stored Moments");
  const std::int64_t version = reader.word();
  if (version < 1 || version > kWeightedVersion) {
    core::fail("the stored Moments have format version " + std::to_string(version) +
               ", but this release reads only versions 1 to " + std::to_string(kWeightedVersion));
  }
  if (version >= 2) reader.expect_checksum();
  MomentsOptions options{.skip_nan = reader.word() != 0};
  if (Dims axes; reader.dims(axes)) options.axes = Axes(axes);
  Moments moments(options);
  Dims shape;
  const bool has_data = reader.dims(shape);
  const bool has_weights = version == kWeightedVersion;
  reader.expect_outputs(has_data ? core::element_count(shape) : 0,
                        (has_weights ? kWeightUnitArray : kUnitArray) + 1);
  if (!has_data) return moments;
  moments.state_ = std::make_unique<State>(api::moments_signature(options, has_weights), shape);
  read_arrays(reader, *moments.state_);
  return moments;
}

}  // namespace axisfold
