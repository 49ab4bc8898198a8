#pragma once

// Loads that widen, so that several dtypes share one loop. None needs alignment, and none reads
// past its last element. Highway's versions and targets differ here and in store.hpp.

#include <cstdint>
#include <type_traits>

#include "cpu/simd/target.hpp"

AXISFOLD_TARGET_BEGIN

struct Float16 {
  std::uint16_t bits;
};
struct BFloat16 {
  std::uint16_t bits;
};
/// A byte that loads as 1 unless it is 0.
struct Flag {
  std::uint8_t bits;
};

/// The upper 16 bits of a double, which hold any power of two.
struct PowerOfTwo {
  std::uint16_t bits;
};

template <class Source>
constexpr DType source_dtype() {
  if constexpr (std::is_same_v<Source, Float16>) {
    return DType::float16;
  } else if constexpr (std::is_same_v<Source, BFloat16>) {
    return DType::bfloat16;
  } else if constexpr (std::is_same_v<Source, Flag>) {
    return DType::boolean;
  } else if constexpr (std::is_same_v<Source, PowerOfTwo>) {
    return DType::uint16;
  } else {
    return dtype_of<Source>();
  }
}

template <class D>
HWY_INLINE hn::Vec<D> load_bytes(D d, const std::byte* from) {
  const hn::Repartition<std::uint8_t, D> bytes;
  return hn::BitCast(d, hn::LoadU(bytes, reinterpret_cast<const std::uint8_t*>(from)));
}

template <class D>
HWY_INLINE void store_bytes(hn::Vec<D> value, D /*d*/, std::byte* to) {
  const hn::Repartition<std::uint8_t, D> bytes;
  hn::StoreU(hn::BitCast(bytes, value), bytes, reinterpret_cast<std::uint8_t*>(to));
}

template <class D>
HWY_INLINE hn::Vec<D> load_float16(D floats, const std::byte* from) {
#if HWY_TARGET == HWY_SSSE3
  // Without F16C, Highway's conversion turns Inf and NaN into finite numbers.
  const hn::RebindToSigned<D> ints;
  const auto bits = hn::PromoteTo(ints, load_bytes(hn::Rebind<std::uint16_t, D>(), from));
  const auto magnitude = hn::And(bits, hn::Set(ints, 0x7FFF));
  const auto normal = hn::ShiftLeft<13>(magnitude) + hn::Set(ints, (127 - 15) << 23);
  const auto subnormal =
      hn::BitCast(ints, hn::ConvertTo(floats, magnitude) * hn::Set(floats, 0x1p-24F));
  const auto finite = hn::IfThenElse(magnitude < hn::Set(ints, 0x400), subnormal, normal);
  const auto special =
      hn::IfThenElseZero(magnitude > hn::Set(ints, 0x7BFF), hn::Set(ints, 0x7F800000));
  const auto sign = hn::ShiftLeft<16>(hn::Xor(bits, magnitude));
  return hn::BitCast(floats, hn::Or3(finite, special, sign));
#else
  return hn::PromoteTo(floats, load_bytes(hn::Rebind<hwy::float16_t, D>(), from));
#endif
}

template <class D>
HWY_INLINE hn::Vec<D> load_bfloat16(D floats, const std::byte* from) {
  // At the two common widths, one shuffle stands in for a widening and a shift.
  const hn::Rebind<std::uint16_t, D> halves;
  const auto bits = load_bytes(halves, from);
  if constexpr (kLanes<D> == 8) {
    const hn::Repartition<std::uint8_t, D> bytes;
    const hn::RebindToUnsigned<D> words;
    alignas(32) static constexpr std::uint32_t kOrder[8] = {0x01008080, 0x03028080, 0x05048080,
                                                            0x07068080, 0x09088080, 0x0B0A8080,
                                                            0x0D0C8080, 0x0F0E8080};
    const auto order = hn::Load(words, kOrder);
    const auto twice = hn::LoadDup128(bytes, reinterpret_cast<const std::uint8_t*>(from));
    return hn::BitCast(floats, hn::TableLookupBytesOr0(twice, hn::BitCast(bytes, order)));
  } else if constexpr (kLanes<D> == 4) {
    const hn::Twice<decltype(halves)> wide;
    return hn::BitCast(floats,
                       hn::InterleaveLower(hn::Zero(wide), hn::ZeroExtendVector(wide, bits)));
  } else {
    return hn::BitCast(floats, hn::ShiftLeft<16>(hn::PromoteTo(hn::RebindToUnsigned<D>(), bits)));
  }
}

/// Unsigned integers, into unsigned lanes that are at least as long.
template <class Source, class D>
HWY_INLINE hn::Vec<D> load_unsigned(D d, const std::byte* from) {
  if constexpr (sizeof(Source) == sizeof(hn::TFromD<D>)) {
    return load_bytes(d, from);
  } else if constexpr (sizeof(hn::TFromD<D>) == 8 && sizeof(Source) < 4) {
    return hn::PromoteTo(d, load_unsigned<Source>(hn::Rebind<std::uint32_t, D>(), from));
  } else {
    return hn::PromoteTo(d, load_bytes(hn::Rebind<Source, D>(), from));
  }
}

/// True in the lanes whose byte is not 0.
template <class D>
HWY_INLINE hn::Mask<D> load_mask(D d, const std::byte* from) {
  if constexpr (kHasMaskRegisters) {
    // A mask register has a bit for each lane, whatever their size, so nothing need be widened.
    const hn::Rebind<std::uint8_t, D> bytes;
    return {
        static_cast<decltype(hn::Mask<D>::raw)>((load_bytes(bytes, from) != hn::Zero(bytes)).raw)};
  } else {
    const hn::RebindToSigned<D> ints;
    const auto flags =
        hn::BitCast(ints, load_unsigned<std::uint8_t>(hn::RebindToUnsigned<D>(), from));
    return hn::RebindMask(
        d, sizeof(hn::TFromD<D>) == 1 ? hn::Not(flags == hn::Zero(ints)) : flags > hn::Zero(ints));
  }
}

/// With `inverts`, true in the other lanes.
template <class D>
HWY_INLINE hn::Mask<D> load_mask(D d, const std::byte* from, bool inverts) {
  const hn::RebindToSigned<D> ints;
  const auto all_or_none = hn::Set(ints, inverts ? 1 : 0) > hn::Zero(ints);
  return hn::Xor(load_mask(d, from), hn::RebindMask(d, all_or_none));
}

/// Loads `Source` elements into the lanes of `d`. A source as long as the lane keeps its bits.
template <class Source, class D>
HWY_INLINE hn::Vec<D> load_as(D d, const std::byte* from) {
  using Lane = hn::TFromD<D>;
  if constexpr (sizeof(Source) == sizeof(Lane)) {
    return load_bytes(d, from);
  } else if constexpr (std::is_same_v<Source, Flag>) {
    const hn::Rebind<std::uint8_t, D> bytes;
    return hn::PromoteTo(d, hn::Min(load_bytes(bytes, from), hn::Set(bytes, 1)));
  } else if constexpr (std::is_same_v<Source, PowerOfTwo>) {
    const auto bits = load_unsigned<std::uint16_t>(hn::RebindToUnsigned<D>(), from);
    return hn::BitCast(d, hn::ShiftLeft<48>(bits));
  } else if constexpr (std::is_same_v<Lane, double>) {
    return hn::PromoteTo(d, load_as<Source>(hn::Rebind<float, D>(), from));
  } else if constexpr (std::is_same_v<Source, Float16>) {
    return load_float16(d, from);
  } else if constexpr (std::is_same_v<Source, BFloat16>) {
    return load_bfloat16(d, from);
  } else if constexpr (std::is_same_v<Source, std::uint8_t> && sizeof(Lane) == 4 &&
                       kLanes<D> == 8) {
    // A broadcast costs no shuffle, and a shuffle within blocks half as much as one across them.
    const hn::Repartition<std::uint64_t, D> words;
    std::uint64_t bytes = 0;
    hwy::CopyBytes<8>(from, &bytes);
    alignas(32) static constexpr std::uint32_t kOrder[8] = {0x80808000, 0x80808001, 0x80808002,
                                                            0x80808003, 0x80808004, 0x80808005,
                                                            0x80808006, 0x80808007};
    return hn::BitCast(d, hn::TableLookupBytesOr0(hn::Set(words, bytes),
                                                  hn::Load(hn::RebindToUnsigned<D>(), kOrder)));
  } else if constexpr (std::is_unsigned_v<Source>) {
    return hn::BitCast(d, load_unsigned<Source>(hn::RebindToUnsigned<D>(), from));
  } else {
    return hn::PromoteTo(d, load_bytes(hn::Rebind<Source, D>(), from));
  }
}

/// Asks for the cache lines of `kBytes` that lie `distance` ahead. A hint reads nothing, so the
/// address may be outside the input.
template <int64_t kBytes>
HWY_INLINE void prefetch(const std::byte* from, int64_t distance) {
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(from) + distance;
  for (int64_t line = 0; line < kBytes; line += kCacheLineBytes) {
    __builtin_prefetch(
        reinterpret_cast<const void*>(address + line));  // NOLINT(performance-no-int-to-ptr)
  }
}

/// Calls `step(d, index)` for whole vectors from `begin` on, and then for single lanes up to `end`.
template <class T, class Step>
HWY_INLINE void for_each_element(int64_t begin, int64_t end, const Step& step) {
  for (; begin + kLanes<Full<T>> <= end; begin += kLanes<Full<T>>) step(Full<T>(), begin);
#pragma GCC unroll 1
  for (; begin < end; ++begin) step(Single<T>(), begin);
}

AXISFOLD_TARGET_END
