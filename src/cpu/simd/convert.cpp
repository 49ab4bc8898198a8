// Conversions between dtypes and byte orders, for staging inputs and storing results.

#include <cstdint>
#include <cstring>
#include <stdexcept>

#include "cpu/simd/load.hpp"

AXISFOLD_TARGET_BEGIN
namespace {

/// The compiler vectorises this for the target.
template <class To, class From>
void cast(std::byte* HWY_RESTRICT to, const std::byte* HWY_RESTRICT from, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    From value;
    std::memcpy(&value, from + i * sizeof(From), sizeof(From));
    const auto result = static_cast<To>(value);  // NOLINT(bugprone-signed-char-misuse): a number
    std::memcpy(to + i * sizeof(To), &result, sizeof(To));
  }
}

template <class To>
void cast_flags(std::byte* HWY_RESTRICT to, const std::byte* HWY_RESTRICT from, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    const To value = from[i] == std::byte{0} ? 0 : 1;
    std::memcpy(to + i * sizeof(To), &value, sizeof(To));
  }
}

template <class To, class From>
void widen(std::byte* to, const std::byte* from, int64_t count) {
  constexpr int64_t kStep = kLanes<Full<To>>;
  int64_t i = 0;
  for (; i + kStep <= count; i += kStep) {
    const Full<To> d;
    store_bytes(load_as<From>(d, from + i * sizeof(From)), d, to + i * sizeof(To));
  }
  for (; i < count; ++i) {
    const Single<To> d;
    store_bytes(load_as<From>(d, from + i * sizeof(From)), d, to + i * sizeof(To));
  }
}

/// Rounds straight from double: going through float32 would round twice.
template <class To, class D>
HWY_INLINE void store_16_bits(D d, std::byte* to, const std::byte* from) {
  constexpr bool kHalf = std::is_same_v<To, Float16>;
  const hn::Rebind<float, D> floats;
  const hn::Rebind<std::int32_t, D> ints;
  const hn::Rebind<std::uint16_t, D> halves;
  const auto value = load_bytes(d, from);
  const auto magnitude = hn::Abs(value);
  // Adding a power of two whose ulp is the result's ulp rounds to nearest even.
  const auto binade = hn::And(hn::Inf(d), magnitude);
  const auto smallest = hn::Set(d, kHalf ? 0x1p-14 : 0x1p-126);
  const auto overflow = hn::Set(d, kHalf ? 0x1p16 : 0x1p128);
  const auto shift =
      hn::Min(hn::Max(binade, smallest), overflow) * hn::Set(d, kHalf ? 0x1p42 : 0x1p45);
  const auto on_grid = hn::DemoteTo(floats, (magnitude + shift) - shift);
  auto bits = hn::BitCast(ints, on_grid);
  const auto is_nan = bits > hn::Set(ints, 0x7F800000);
  if constexpr (kHalf) {
    const auto normal = hn::ShiftRight<13>(bits) - hn::Set(ints, (127 - 15) << 10);
    // 0.5 has an ulp of 2^-24, which is the spacing of the subnormals.
    const auto subnormal =
        hn::BitCast(ints, on_grid + hn::Set(floats, 0.5F)) - hn::Set(ints, 0x3F000000);
    bits = hn::IfThenElse(normal < hn::Set(ints, 0x400), subnormal, normal);
    bits = hn::IfThenElse(is_nan, hn::Set(ints, 0x7E00), hn::Min(bits, hn::Set(ints, 0x7C00)));
  } else {
    bits = hn::IfThenElse(is_nan, hn::Set(ints, 0x7FC0), hn::ShiftRight<16>(bits));
  }
  const auto sign = hn::ShiftRight<16>(hn::BitCast(ints, hn::DemoteTo(floats, value)));
  store_bytes(hn::DemoteTo(halves, hn::OrAnd(bits, sign, hn::Set(ints, 0x8000))), halves, to);
}

template <class To>
void round_to_16_bits(std::byte* to, const std::byte* from, int64_t count) {
  int64_t i = 0;
  for (; i + kLanes<Doubles> <= count; i += kLanes<Doubles>) {
    store_16_bits<To>(Doubles(), to + 2 * i, from + 8 * i);
  }
  for (; i < count; ++i) store_16_bits<To>(Single<double>(), to + 2 * i, from + 8 * i);
}

template <int64_t kBytes>
void keep_bits(std::byte* to, const std::byte* from, int64_t count) {
  std::memcpy(to, from, kBytes * count);
}

template <class To>
Convert to_float(DType from) {
  switch (from) {
    case DType::boolean:
      return cast_flags<To>;
    case DType::int8:
      return cast<To, std::int8_t>;
    case DType::uint8:
      return cast<To, std::uint8_t>;
    case DType::int16:
      return cast<To, std::int16_t>;
    case DType::uint16:
      return cast<To, std::uint16_t>;
    case DType::float16:
      return widen<To, Float16>;
    case DType::bfloat16:
      return widen<To, BFloat16>;
    case DType::float32:
      return cast<To, float>;
    case DType::float64:
      return cast<To, double>;
    default:
      return nullptr;
  }
}

Convert to_double(DType from) {
  switch (from) {
    case DType::int32:
      return cast<double, std::int32_t>;
    case DType::uint32:
      return cast<double, std::uint32_t>;
    case DType::int64:
      return cast<double, std::int64_t>;
    case DType::uint64:
      return cast<double, std::uint64_t>;
    default:
      return to_float<double>(from);
  }
}

Convert to_integer(int64_t to_bytes, int64_t from_bytes) {
  if (from_bytes == 1) return keep_bits<1>;
  if (from_bytes == 2) return cast<std::uint8_t, std::uint16_t>;
  if (from_bytes == 4) return cast<std::uint8_t, std::uint32_t>;
  if (to_bytes == 1) return cast<std::uint8_t, std::uint64_t>;
  if (to_bytes == 2) return cast<std::uint16_t, std::uint64_t>;
  return to_bytes == 4 ? cast<std::uint32_t, std::uint64_t> : keep_bits<8>;
}

template <class Word>
void swap_words(std::byte* data, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    Word word;
    std::memcpy(&word, data + i * sizeof(Word), sizeof(Word));
    if constexpr (sizeof(Word) == 2) word = __builtin_bswap16(word);
    if constexpr (sizeof(Word) == 4) word = __builtin_bswap32(word);
    if constexpr (sizeof(Word) == 8) word = __builtin_bswap64(word);
    std::memcpy(data + i * sizeof(Word), &word, sizeof(Word));
  }
}

}  // namespace

Convert converter(DType to, DType from) {
  Convert convert = nullptr;
  if (to == DType::float64) {
    convert = to_double(from);
  } else if (to == DType::float32) {
    convert = to_float<float>(from);
  } else if (to == DType::float16 || to == DType::bfloat16) {
    if (from == DType::float64) {
      convert = to == DType::float16 ? round_to_16_bits<Float16> : round_to_16_bits<BFloat16>;
    }
  } else if (size_of(to) == 1 || size_of(from) == 8) {
    convert = to_integer(size_of(to), size_of(from));
  }
  if (convert == nullptr) throw std::logic_error("axisfold lacks a conversion between two dtypes");
  return convert;
}

void swap_bytes(int64_t element_bytes, std::byte* data, int64_t count) {
  if (element_bytes == 2) swap_words<std::uint16_t>(data, count);
  if (element_bytes == 4) swap_words<std::uint32_t>(data, count);
  if (element_bytes == 8) swap_words<std::uint64_t>(data, count);
}

AXISFOLD_TARGET_END
