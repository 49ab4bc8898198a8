#pragma once

// Arithmetic on unevaluated sums of two doubles, which carry about 106 bits.
// An infinite or NaN high part is the whole value; its low part means nothing.

#include <cstdint>
#include <type_traits>

#include "cpu/simd/target.hpp"

AXISFOLD_TARGET_BEGIN

template <class V>
struct Twofold {
  V high;
  V low;
};

template <class V>
HWY_INLINE V constant_like(V /*like*/, double value) {
  return hn::Set(hn::DFromV<V>(), static_cast<hn::TFromV<V>>(value));
}

template <class V>
HWY_INLINE auto is_number(V x) {
  return x == x;  // NOLINT(misc-redundant-expression)
}

/// `preferred` where it is a number, else `fallback`.
template <class V>
HWY_INLINE V unless_nan(V preferred, V fallback) {
  return hn::IfThenElse(is_number(preferred), preferred, fallback);
}

/// a + b, as a fused multiply-add. Where adders and multipliers are separate units, as AMD's are,
/// this evens out a loop that is short of adders.
template <class V>
HWY_INLINE V add_on_multiplier(V a, V b) {
  return HWY_NATIVE_FMA ? hn::MulAdd(b, constant_like(b, 1), a) : a + b;
}

/// a + b and its rounding error (Knuth).
template <class V>
HWY_INLINE Twofold<V> exact_sum(V a, V b) {
  const V sum = a + b;
  const V b_part = sum - a;
  return {sum, (a - (sum - b_part)) + (b - b_part)};
}

/// a * b and its rounding error. The factors are below 2^996.
template <class V>
HWY_INLINE Twofold<V> exact_product(V a, V b) {
  const V product = a * b;
#if HWY_NATIVE_FMA
  return {product, hn::MulSub(a, b, product)};
#else
  // Dekker: halves of 26 bits multiply exactly.
  const V splitter = constant_like(a, 0x1p27 + 1);
  const V a_big = a * splitter;
  const V b_big = b * splitter;
  const V a_high = a_big - (a_big - a);
  const V b_high = b_big - (b_big - b);
  const V a_low = a - a_high;
  const V b_low = b - b_high;
  return {product,
          (((a_high * b_high - product) + a_high * b_low) + a_low * b_high) + a_low * b_low};
#endif
}

/// value - a * b, for a product that is close to the value.
template <class V>
HWY_INLINE V remainder_of(Twofold<V> value, V a, V b) {
#if HWY_NATIVE_FMA
  return hn::NegMulAdd(a, b, value.high) + value.low;
#else
  const Twofold<V> product = exact_product(a, b);
  return ((value.high - product.high) - product.low) + value.low;
#endif
}

/// Adds without moving anything from the low part to the high one, which stays the plain sum.
template <class V>
HWY_INLINE Twofold<V> accumulate(Twofold<V> sum, V term) {
  const Twofold<V> step = exact_sum(sum.high, term);
  return {step.high, sum.low + step.low};
}

template <class V>
HWY_INLINE Twofold<V> accumulate(Twofold<V> a, Twofold<V> b) {
  return accumulate(Twofold<V>{a.high, a.low + b.low}, b.high);
}

/// `accumulate`, with half of its steps on the multipliers. Not with AVX-512: Skylake's units do
/// both kinds of work, and a multiplication of subnormals makes its sum ten times slower.
template <class V>
HWY_INLINE Twofold<V> accumulate_evenly(Twofold<V> sum, V term) {
  if constexpr (kHasMaskRegisters) return accumulate(sum, term);
  const V high = add_on_multiplier(sum.high, term);
  const V term_part = high - sum.high;
  const V term_error = hn::MulSub(term, constant_like(term, 1), term_part);
  return {high, sum.low + add_on_multiplier(sum.high - (high - term_part), term_error)};
}

/// Adds a square to a sum of squares. The error is at most that of rounding the square.
template <class V>
HWY_INLINE Twofold<V> accumulate_square(Twofold<V> sum, V term) {
#if HWY_NATIVE_FMA
  const V high = hn::MulAdd(term, term, sum.high);
  return {high, sum.low + hn::MulAdd(term, term, sum.high - high)};
#else
  return accumulate(sum, term * term);
#endif
}

/// The nearest double.
template <class V>
HWY_INLINE V rounded(Twofold<V> value) {
  return unless_nan(value.high + value.low, value.high);
}

/// The sum, with as much as fits in its high part.
template <class V>
HWY_INLINE Twofold<V> add(Twofold<V> a, Twofold<V> b) {
  const Twofold<V> sum = accumulate(a, b);
  const Twofold<V> tidy = exact_sum(sum.high, sum.low);
  return {unless_nan(tidy.high, sum.high), tidy.low};
}

template <class V>
HWY_INLINE Twofold<V> negated(Twofold<V> value) {
  return {hn::Neg(value.high), hn::Neg(value.low)};
}

/// `factor` is a power of two.
template <class V>
HWY_INLINE Twofold<V> scaled(Twofold<V> value, V factor) {
  return {value.high * factor, value.low * factor};
}

template <class V>
HWY_INLINE Twofold<V> multiply(Twofold<V> a, Twofold<V> b) {
  const Twofold<V> product = exact_product(a.high, b.high);
  return {product.high, hn::MulAdd(a.high, b.low, hn::MulAdd(a.low, b.high, product.low))};
}

/// Multiplies by the inverse, so that the compiler can move the only division out of a loop whose
/// divisor does not change.
template <class V>
HWY_INLINE Twofold<V> divide(Twofold<V> value, V divisor) {
  const V inverse = constant_like(divisor, 1) / divisor;
  const V quotient = value.high * inverse;
  return {quotient, remainder_of(value, quotient, divisor) * inverse};
}

template <class V>
HWY_INLINE Twofold<V> divide(Twofold<V> value, Twofold<V> divisor) {
  const Twofold<V> quotient = divide(value, divisor.high);
  const V inverse = constant_like(divisor.high, 1) / divisor.high;
  return {quotient.high, hn::NegMulAdd(quotient.high, divisor.low * inverse, quotient.low)};
}

/// As `divide`, with the nearest double as the high part: an exact quotient has no low part.
template <class V>
HWY_INLINE Twofold<V> divide_to_nearest(Twofold<V> value, V divisor) {
  const V quotient = rounded(divide(value, divisor));
  return {quotient, remainder_of(value, quotient, divisor) * (constant_like(divisor, 1) / divisor)};
}

/// The exact value of an element that `load_as` left in a double's lane, 64-bit integers included.
template <class Source, class V>
HWY_INLINE Twofold<V> integer_value(V lane) {
  const hn::DFromV<V> d;
  const hn::RebindToUnsigned<decltype(d)> words;
  // Each half lands in the mantissa of a power of two, which is then subtracted.
  constexpr std::uint64_t kBias = std::is_signed_v<Source> ? 0x80000000U : 0;
  const auto bits = hn::BitCast(words, lane);
  const auto upper = hn::Xor(hn::ShiftRight<32>(bits), hn::Set(words, 0x4530000000000000U | kBias));
  const auto lower =
      hn::OrAnd(hn::Set(words, 0x4330000000000000U), bits, hn::Set(words, 0xFFFFFFFFU));
  return exact_sum(hn::BitCast(d, upper) - hn::Set(d, 0x1p84 + 0x1p32 * kBias),
                   hn::BitCast(d, lower) - hn::Set(d, 0x1p52));
}

AXISFOLD_TARGET_END
