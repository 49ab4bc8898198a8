#pragma once

// Stores that narrow, rounding once, to nearest even. None needs alignment.

#include <cstdint>
#include <type_traits>

#include "cpu/simd/load.hpp"

AXISFOLD_TARGET_BEGIN

/// Adds a bias, after which dropping the low `kDropped` bits rounds to nearest even.
template <int kDropped, class V>
HWY_INLINE V nudged_to_even(V bits) {
  const hn::DFromV<V> d;
  return bits + hn::And(hn::ShiftRight<kDropped>(bits), hn::Set(d, 1)) +
         hn::Set(d, (1 << (kDropped - 1)) - 1);
}

template <class D>
HWY_INLINE void store_float16(hn::Vec<D> value, D floats, std::byte* to) {
#if HWY_TARGET == HWY_SSSE3
  // Without F16C, Highway's conversion truncates, and has no Inf or NaN.
  const hn::RebindToSigned<D> ints;
  const hn::Rebind<std::int16_t, D> halves;
  const auto magnitude = hn::BitCast(ints, hn::Abs(value));
  const auto normal =
      hn::ShiftRight<13>(nudged_to_even<13>(magnitude - hn::Set(ints, (127 - 15) << 23)));
  // The ulp of 0.5 is the spacing of the subnormals.
  const auto subnormal =
      hn::BitCast(ints, hn::Abs(value) + hn::Set(floats, 0.5F)) - hn::Set(ints, 0x3F000000);
  const auto number = hn::IfThenElse(normal < hn::Set(ints, 0x400), subnormal,
                                     hn::Min(normal, hn::Set(ints, 0x7C00)));
  const auto nan = hn::IfThenElseZero(magnitude > hn::Set(ints, 0x7F800000), hn::Set(ints, 0x200));
  const auto sign = hn::ShiftRight<16>(hn::Xor(hn::BitCast(ints, value), magnitude));
  store_bytes(hn::DemoteTo(halves, hn::Or3(number, nan, sign)), halves, to);
#else
  const hn::Rebind<hwy::float16_t, decltype(floats)> halves;
  store_bytes(hn::DemoteTo(halves, value), halves, to);
#endif
}

/// Keeps the upper half of each lane. Highway's own conversion rounds only in later versions.
template <class D>
HWY_INLINE void store_truncated_bfloat16(hn::Vec<D> value, D /*floats*/, std::byte* to) {
  const hn::Rebind<std::int16_t, D> halves;
  const auto bits = hn::BitCast(hn::RebindToSigned<D>(), value);
  store_bytes(hn::DemoteTo(halves, hn::ShiftRight<16>(bits)), halves, to);
}

/// The nearest 16-bit `To`, as a double. Going through float32 would round twice.
template <class To, class D>
HWY_INLINE hn::Vec<D> nearest_in_16_bits(hn::Vec<D> value, D d) {
  constexpr bool kHalf = std::is_same_v<To, Float16>;
  const auto binade =
      hn::Min(hn::Max(hn::And(hn::Inf(d), value), hn::Set(d, kHalf ? 0x1p-14 : 0x1p-126)),
              hn::Set(d, 0x1p128));
  // Adding a number whose ulp is the result's ulp rounds to nearest even.
  const auto factor = hn::Set(d, kHalf ? 0x1.8p42 : 0x1.8p45);
  const auto nearest = hn::NegMulAdd(binade, factor, hn::MulAdd(binade, factor, value));
  // That loses the sign of a zero.
  return hn::Or(nearest, hn::And(value, hn::SignBit(d)));
}

/// Stores the lanes of `d` as `To` elements. A `To` as long as the lane takes its bits.
template <class To, class D>
HWY_INLINE void store_as(hn::Vec<D> value, D d, std::byte* to) {
  using Lane = hn::TFromD<D>;
  if constexpr (sizeof(To) == sizeof(Lane)) {
    store_bytes(value, d, to);
  } else if constexpr (std::is_same_v<To, PowerOfTwo>) {
    const hn::RebindToUnsigned<D> words;
    store_as<std::uint16_t>(hn::ShiftRight<48>(hn::BitCast(words, value)), words, to);
  } else if constexpr (std::is_unsigned_v<To>) {
    const hn::Rebind<To, D> shorter;
    store_bytes(hn::TruncateTo(shorter, hn::BitCast(hn::RebindToUnsigned<D>(), value)), shorter,
                to);
  } else if constexpr (std::is_same_v<Lane, double>) {
    const hn::Rebind<float, D> floats;
    if constexpr (sizeof(To) == 2) value = nearest_in_16_bits<To>(value, d);
    if constexpr (std::is_same_v<To, BFloat16>) {
      store_truncated_bfloat16(hn::DemoteTo(floats, value), floats, to);
    } else {
      store_as<To>(hn::DemoteTo(floats, value), floats, to);
    }
  } else if constexpr (std::is_same_v<To, Float16>) {
    store_float16(value, d, to);
  } else {
    const auto nudged = nudged_to_even<16>(hn::BitCast(hn::RebindToUnsigned<D>(), value));
    // NOLINTNEXTLINE(misc-redundant-expression): a NaN must not carry into its sign.
    store_truncated_bfloat16(hn::IfThenElse(value == value, hn::BitCast(d, nudged), value), d, to);
  }
}

AXISFOLD_TARGET_END
