// The stored form of `Moments`. Every later release must read every version.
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

#include <bit>
#include <cstring>
#include <utility>

#include "core/checks.hpp"
#include "api/moments_state.hpp"

namespace axisfold {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::int64_t kMagic = 0x544E454D4F4D4641;
constexpr std::int64_t kVersion = 1;
constexpr std::int64_t kAbsent = -1;
constexpr int kArrays = 7;

[[noreturn]] void fail_damaged(const std::string& cause) {
  core::fail("the stored Moments are damaged: " + cause);
}

void append(std::vector<std::byte>& bytes, std::int64_t word) {
  bytes.resize(bytes.size() + sizeof(word));
  std::memcpy(&bytes[bytes.size() - sizeof(word)], &word, sizeof(word));
}

void append(std::vector<std::byte>& bytes, const Dims& dims, bool present) {
  append(bytes, present ? dims.size() : kAbsent);
  for (const std::int64_t value : dims) append(bytes, value);
}

class Reader {
 public:
  explicit Reader(std::span<const std::byte> bytes) : rest_(bytes) {}

  std::int64_t word() {
    std::int64_t value = 0;
    if (rest_.size() < sizeof(value)) fail_damaged("they end early");
    std::memcpy(&value, rest_.data(), sizeof(value));
    rest_ = rest_.subspan(sizeof(value));
    return value;
  }

  /// Returns whether the list is present.
  bool dims(Dims& dims) {
    const std::int64_t size = word();
    if (size < kAbsent || size > kMaxRank) fail_damaged("a rank of " + std::to_string(size));
    for (std::int64_t i = 0; i < size; ++i) dims.push_back(word());
    return size != kAbsent;
  }

  void expect_outputs(std::size_t count) const {
    constexpr std::size_t kOutputBytes = kArrays * sizeof(std::int64_t);
    if (rest_.size() % kOutputBytes == 0 && rest_.size() / kOutputBytes == count) return;
    fail_damaged(std::to_string(rest_.size()) + " bytes for " + std::to_string(count) + " outputs");
  }

 private:
  std::span<const std::byte> rest_;
};

}  // namespace

std::vector<std::byte> Moments::to_bytes() const {
  std::vector<std::byte> bytes;
  append(bytes, kMagic);
  append(bytes, kVersion);
  append(bytes, options_.skip_nan ? 1 : 0);
  append(bytes, options_.axes.list(), !options_.axes.is_all());
  append(bytes, shape(), state_ != nullptr);
  if (!state_) return bytes;
  const api::Partial& partial = state_->partial;
  for (const double count : partial.plane(0)) append(bytes, static_cast<std::int64_t>(count));
  for (int i = 1; i < kArrays; ++i) {
    for (const double value : partial.plane(i)) append(bytes, std::bit_cast<std::int64_t>(value));
  }
  return bytes;
}

Moments Moments::from_bytes(std::span<const std::byte> bytes) {
  Reader reader(bytes);
  if (reader.word() != kMagic) core::fail("these bytes are not stored Moments");
  if (const std::int64_t version = reader.word(); version != kVersion) {
    core::fail("the stored Moments have format version " + std::to_string(version) +
              ", but this release reads only version " + std::to_string(kVersion));
  }
  MomentsOptions options{.skip_nan = reader.word() != 0};
  if (Dims axes; reader.dims(axes)) options.axes = Axes(axes);
  Moments moments(options);
  Dims shape;
  const bool has_data = reader.dims(shape);
  reader.expect_outputs(has_data ? View(nullptr, DType::uint8, shape).size() : 0);
  if (!has_data) return moments;

  api::Partial partial(api::reduction_of(options), false, shape);
  for (double& count : partial.plane(0)) {
    const std::int64_t stored = reader.word();
    if (stored < 0 || stored > api::kMaxCount) fail_damaged("a count of " + std::to_string(stored));
    count = static_cast<double>(stored);
  }
  for (int i = 1; i < kArrays; ++i) {
    for (double& value : partial.plane(i)) value = std::bit_cast<double>(reader.word());
  }
  for (const double unit : partial.plane(kArrays - 1)) {
    if (unit != 0x1p-600 && unit != 1 && unit != 0x1p600) {
      fail_damaged("a unit of " + core::to_text(unit));
    }
  }
  moments.state_ = std::make_unique<State>(State{std::move(partial)});
  return moments;
}

}  // namespace axisfold
