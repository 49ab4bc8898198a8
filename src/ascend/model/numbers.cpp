#include "ascend/model/numbers.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <limits>

namespace axisfold::ascend::model {
namespace {

using std::bit_cast;
using std::uint16_t;
using std::uint32_t;

constexpr uint32_t kInfinity = 0x7F800000;
constexpr uint32_t kRebias = (127 - 15) << 23;

// Selects by mask, so that the loops over these conversions vectorise.
inline uint32_t choose(bool condition, uint32_t yes, uint32_t no) {
  const uint32_t mask = 0U - static_cast<uint32_t>(condition);
  return (yes & mask) | (no & ~mask);
}

inline float from_half(uint16_t bits) {
  const uint32_t magnitude = bits & 0x7FFFU;
  const float subnormal = static_cast<float>(static_cast<int>(magnitude)) * 0x1p-24F;
  uint32_t wide = (magnitude << 13) + kRebias;
  wide = choose(magnitude >= 0x7C00, wide | kInfinity, wide);
  wide = choose(magnitude < 0x0400, bit_cast<uint32_t>(subnormal), wide);
  return bit_cast<float>(wide | (bits & 0x8000U) << 16);
}

inline uint16_t to_half(float value) {
  const auto bits = bit_cast<uint32_t>(value);
  const uint32_t magnitude = bits & 0x7FFFFFFF;
  // The spacing of floats at 0.5 is that of subnormal halves, so the addition rounds for us.
  const uint32_t subnormal = bit_cast<uint32_t>(bit_cast<float>(magnitude) + 0.5F) - 0x3F000000;
  uint32_t narrow = (magnitude - kRebias + 0xFFF + (magnitude >> 13 & 1)) >> 13;
  narrow = choose(magnitude < bit_cast<uint32_t>(0x1p-14F), subnormal, narrow);
  narrow = choose(magnitude >= bit_cast<uint32_t>(65520.0F), 0x7C00, narrow);
  narrow = choose(magnitude > kInfinity, 0x7E00, narrow);
  return static_cast<uint16_t>(narrow | (bits >> 16 & 0x8000));
}

inline float from_bfloat16(uint16_t bits) { return bit_cast<float>(uint32_t{bits} << 16); }

inline uint16_t to_bfloat16(float value) {
  const auto bits = bit_cast<uint32_t>(value);
  const uint32_t rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16;
  return static_cast<uint16_t>(choose(std::isnan(value), 0x7FC0, rounded));
}

template <class T>
float from_integer(T value) {
  return static_cast<float>(value);
}

template <class T>
T to_integer(float value) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(value)) return 0;
  return static_cast<T>(std::clamp<double>(std::rint(value), Limits::min(), Limits::max()));
}

template <class Stored, float (*kConvert)(Stored)>
void decode_each(const std::uint8_t* bytes, std::span<float> values) {
  for (float& value : values) {
    Stored stored;
    std::memcpy(&stored, bytes, sizeof stored);
    value = kConvert(stored);
    bytes += sizeof stored;
  }
}

template <class Stored, Stored (*kConvert)(float)>
void encode_each(std::span<const float> values, std::uint8_t* bytes) {
  for (const float value : values) {
    const Stored stored = kConvert(value);
    std::memcpy(bytes, &stored, sizeof stored);
    bytes += sizeof stored;
  }
}

void decode_floats(const std::uint8_t* bytes, std::span<float> values) {
  if (!values.empty()) std::memcpy(values.data(), bytes, values.size_bytes());
}

void encode_floats(std::span<const float> values, std::uint8_t* bytes) {
  if (!values.empty()) std::memcpy(bytes, values.data(), values.size_bytes());
}

struct Format {
  const char* name;
  std::int64_t size;
  void (*decode)(const std::uint8_t*, std::span<float>);
  void (*encode)(std::span<const float>, std::uint8_t*);
};

template <class T>
constexpr Format integer_format(const char* name) {
  return {name, sizeof(T), decode_each<T, from_integer<T>>, encode_each<T, to_integer<T>>};
}

const Format& format_of(Type type) {
  static constexpr std::array<Format, 9> kFormats{{
      integer_format<std::int8_t>("int8_t"),
      integer_format<std::uint8_t>("uint8_t"),
      integer_format<std::int16_t>("int16_t"),
      integer_format<std::uint16_t>("uint16_t"),
      integer_format<std::int32_t>("int32_t"),
      integer_format<std::uint32_t>("uint32_t"),
      {"half", 2, decode_each<uint16_t, from_half>, encode_each<uint16_t, to_half>},
      {"bfloat16_t", 2, decode_each<uint16_t, from_bfloat16>, encode_each<uint16_t, to_bfloat16>},
      {"float", 4, decode_floats, encode_floats},
  }};
  return kFormats[static_cast<std::size_t>(type)];
}

}  // namespace

float widen_half(uint16_t bits) { return from_half(bits); }
uint16_t round_to_half(float value) { return to_half(value); }

std::int64_t size_of(Type type) { return format_of(type).size; }
const char* name_of(Type type) { return format_of(type).name; }

void decode(Type type, const std::uint8_t* bytes, std::span<float> values) {
  format_of(type).decode(bytes, values);
}

void encode(Type type, std::span<const float> values, std::uint8_t* bytes) {
  format_of(type).encode(values, bytes);
}

}  // namespace axisfold::ascend::model
