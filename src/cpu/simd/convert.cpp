// Conversions between dtypes and byte orders, for staging inputs and storing results.

#include <cmath>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <type_traits>

#include "cpu/simd/store.hpp"

AXISFOLD_TARGET_BEGIN
namespace {

/// The compiler vectorises this for the target.
template <class To, class From>
void cast(std::byte* HWY_RESTRICT to, const std::byte* HWY_RESTRICT from, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    From value;
    std::memcpy(&value, from + i * sizeof(From), sizeof(From));
    if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
      if (std::isnan(value)) value = 0;  // An extreme of no terms. Its cast would be undefined.
    }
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

/// For the 16-bit floats, which the compiler does not know.
template <class To, class From, class Lane = To>
void recode(std::byte* to, const std::byte* from, int64_t count) {
  constexpr int64_t kStep = kLanes<Full<Lane>>;
  int64_t i = 0;
  for (const Full<Lane> d; i + kStep <= count; i += kStep) {
    store_as<To>(load_as<From>(d, from + i * sizeof(From)), d, to + i * sizeof(To));
  }
  for (const Single<Lane> d; i < count; ++i) {
    store_as<To>(load_as<From>(d, from + i * sizeof(From)), d, to + i * sizeof(To));
  }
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
    case DType::int32:
      return cast<To, std::int32_t>;
    case DType::uint32:
      return cast<To, std::uint32_t>;
    case DType::int64:
      return cast<To, std::int64_t>;
    case DType::uint64:
      return cast<To, std::uint64_t>;
    case DType::float16:
      return recode<To, Float16>;
    case DType::bfloat16:
      return recode<To, BFloat16>;
    case DType::float32:
      return cast<To, float>;
    case DType::float64:
      return cast<To, double>;
    default:
      return nullptr;
  }
}

Convert to_int64(DType from) {
  switch (from) {
    case DType::boolean:
      return cast_flags<std::int64_t>;
    case DType::int8:
      return cast<std::int64_t, std::int8_t>;
    case DType::uint8:
      return cast<std::int64_t, std::uint8_t>;
    case DType::int16:
      return cast<std::int64_t, std::int16_t>;
    case DType::uint16:
      return cast<std::int64_t, std::uint16_t>;
    case DType::int32:
      return cast<std::int64_t, std::int32_t>;
    case DType::uint32:
      return cast<std::int64_t, std::uint32_t>;
    default:
      return nullptr;
  }
}

/// For doubles that hold values of `to`.
Convert whole_from_double(DType to) {
  if (size_of(to) == 4) {
    return to == DType::int32 ? cast<std::int32_t, double> : cast<std::uint32_t, double>;
  }
  if (to == DType::int8) return cast<std::int8_t, double>;
  if (to == DType::int16) return cast<std::int16_t, double>;
  return size_of(to) == 1 ? cast<std::uint8_t, double> : cast<std::uint16_t, double>;
}

Convert wrapping_from_int64(int64_t to_bytes) {
  if (to_bytes == 1) return cast<std::uint8_t, std::uint64_t>;
  return to_bytes == 2 ? cast<std::uint16_t, std::uint64_t> : cast<std::uint32_t, std::uint64_t>;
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
    convert = to_float<double>(from);
  } else if (to == DType::float32) {
    convert = to_float<float>(from);
  } else if (to == DType::float16 || to == DType::bfloat16) {
    if (from == DType::float64) {
      convert =
          to == DType::float16 ? recode<Float16, double, double> : recode<BFloat16, double, double>;
    }
  } else if (to == DType::int64) {
    convert = to_int64(from);
  } else if (from == DType::int64 && size_of(to) < 8) {
    convert = wrapping_from_int64(size_of(to));
  } else if (from == DType::float64 && size_of(to) < 8) {
    convert = whole_from_double(to);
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
