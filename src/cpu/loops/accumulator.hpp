#pragma once

// What the loops of groups, windows and prefixes require of an accumulator. It is what is kept of
// an output while its terms arrive one at a time, so unlike a kernel, it cannot read them twice.
// Its *sums* are doubles, start as zeros, and are written for one vector:
//
//   kForm, kSums                  how it reads a term (extents/accumulation.hpp), and what it keeps
//   add(sums, pick, term)         takes in the picked lanes (selection.hpp)
//   combine(a, b)                 joins two sets of sums that have the same pivot
//   using Algebra; close(sums)    makes a state (kernels/assemble.hpp) of them
//   open(state)                   the way back, for a long window. It also chooses the pivot
//   finish(sums, statistic, arguments)   optional: a quick way to the result, as 64 bits
//   shifted(sums, like)           with a pivot: the same terms about that of `like`
//
// `AccumulatorDefaults` has the rest. docs/internals/error-bounds.md derives the bounds.

#include <cstdint>
#include <type_traits>

#include "cpu/extents/accumulation.hpp"
#include "cpu/loops/step.hpp"
#include "cpu/simd/order.hpp"

AXISFOLD_TARGET_BEGIN

struct AccumulatorDefaults {
  /// The highest power of a term that it adds unscaled, or 0 if no magnitude troubles it.
  static constexpr int kDegree = 0;
  /// Its error grows with the number of terms, which it counts in sum 0. The loops must close it
  /// into a state before that number gets large.
  static constexpr bool kSpills = false;
  /// How many of its last sums are not added to, but hold the *pivot*: the first planes of one
  /// term, which the loops choose.
  static constexpr int kPivots = 0;
  /// Its two sums are the number of its terms and their plain sum.
  static constexpr bool kIsCountAndSum = false;
  /// Its term is the grade of x.
  static constexpr bool kGrades = false;
  /// It needs its terms in their order, and so serves only prefixes and decays. It has no
  /// `combine`, and its algebra merges a later state with an earlier one.
  static constexpr bool kIsOrdered = false;
  /// Its `add` also takes the `Intake`, and it starts as `empty()`.
  static constexpr bool kDecays = false;
  /// Its quick finish is also given each output's own element, as a `Twofold`.
  static constexpr bool kScores = false;
};

template <class A, class V>
using Term = Pack<V, planes_of(A::kForm)>;

template <class A>
using ElementOf = std::conditional_t<element_dtype(A::kForm) == DType::float32, float, double>;

template <class A>
concept HasPivot = A::kPivots > 0;

template <class A, class V>
using Pivot = Pack<V, A::kPivots>;

/// The sums before the pivot.
template <class A>
inline constexpr int kAddedSums = A::kSums - A::kPivots;

template <class A>
concept FinishesQuickly = requires { &A::finish; };

template <class V>
HWY_INLINE auto as_words(V lanes) {
  return hn::BitCast(hn::RebindToUnsigned<hn::DFromV<V>>(), lanes);
}

template <class W>
HWY_INLINE auto as_doubles(W words) {
  return hn::BitCast(hn::Rebind<double, hn::DFromV<W>>(), words);
}

template <class D>
HWY_INLINE hn::Vec<D> with_bits(D /*d*/, std::uint64_t bits) {
  return as_doubles(hn::Set(hn::RebindToUnsigned<D>(), bits));
}

/// A NaN that is not skipped has the greatest grade, and so wins.
template <class V>
HWY_INLINE V grade_of(V x, std::uint64_t flip, bool skips_nan) {
  const hn::DFromV<V> d;
  const V grade = hn::Xor(float_key(x), with_bits(d, flip));
  return HWY_LIKELY(skips_nan) ? grade : hn::Or(grade, hn::VecFromMask(d, hn::IsNaN(x)));
}

template <class V>
HWY_INLINE auto is_unusual(V x, OrdinaryRange ordinary) {
  const hn::DFromV<V> d;
  const V magnitude = hn::Abs(x);
  const auto is_large = hn::And(magnitude > hn::Set(d, ordinary.greatest), magnitude < hn::Inf(d));
  if (ordinary.least == 0) return is_large;
  return hn::Or(is_large, hn::And(magnitude > hn::Zero(d), magnitude < hn::Set(d, ordinary.least)));
}

/// The lanes that hold a term, and not a gap or a NaN to skip. `x` is from the first plane.
template <class V>
HWY_INLINE auto is_term(V x, const Intake& intake) {
  const hn::DFromV<V> d;
  const hn::RebindToSigned<decltype(d)> ints;
  const auto bits = hn::BitCast(ints, hn::Or(x, hn::SignBit(d)));
  return hn::RebindMask(d, bits < hn::Set(ints, intake.end_of_terms));
}

/// The planes of a term, as `load(at)` finds each. They are `pitch` bytes apart.
template <class A, class Load>
HWY_INLINE auto load_planes(const std::byte* at, int64_t pitch, const Load& load) {
  Term<A, decltype(load(at))> planes;
  for (int i = 0; i < planes_of(A::kForm); ++i) planes[i] = load(at + i * pitch);
  return planes;
}

template <class A, class V>
HWY_INLINE Term<A, V> term_of(Term<A, V> planes, [[maybe_unused]] const Intake& intake) {
  if constexpr (A::kGrades) planes[0] = grade_of(planes[0], intake.flip, intake.skips_nan);
  return planes;
}

template <class V, class Pick>
HWY_INLINE void count_in(V& count, const Pick& pick) {
  count = count + pick.or_zero(constant_like(count, 1));
}

/// `a` in the lanes of the mask, and `b` in the others.
template <class Mask, class V, int N>
HWY_INLINE Pack<V, N> chosen(Mask takes_a, const Pack<V, N>& a, const Pack<V, N>& b) {
  Pack<V, N> either;
#pragma GCC unroll 24
  for (int i = 0; i < N; ++i) either[i] = hn::IfThenElse(takes_a, a[i], b[i]);
  return either;
}

template <class A, class V>
HWY_INLINE Pivot<A, V> pivot_of(const Pack<V, A::kSums>& sums) {
  Pivot<A, V> pivot;
  for (int i = 0; i < A::kPivots; ++i) pivot[i] = sums[kAddedSums<A> + i];
  return pivot;
}

template <class A, class V>
HWY_INLINE void set_pivot(Pack<V, A::kSums>& sums, const Pivot<A, V>& pivot) {
  for (int i = 0; i < A::kPivots; ++i) sums[kAddedSums<A> + i] = pivot[i];
}

/// Sums whose `count` is 0 take the term as their pivot. If that term is then not picked, the count
/// stays 0, and the next term replaces the pivot.
template <class A, class V>
HWY_INLINE void offer_pivot([[maybe_unused]] Pack<V, A::kSums>& sums, [[maybe_unused]] V count,
                            [[maybe_unused]] const Term<A, V>& term) {
  if constexpr (HasPivot<A>) {
    set_pivot<A>(sums, chosen(count == constant_like(count, 0), leading<A::kPivots>(term),
                              pivot_of<A>(sums)));
  }
}

/// Adds to the `Twofold` whose high part is sum `high`. Half of the work goes to the multipliers.
template <class V, int N>
HWY_INLINE void accumulate_at(Pack<V, N>& sums, int high, V term) {
  const Twofold<V> sum = accumulate_evenly({sums[high], sums[high + 1]}, term);
  sums[high] = sum.high;
  sums[high + 1] = sum.low;
}

template <class V, int N>
HWY_INLINE void accumulate_at(Pack<V, N>& sums, int high, Twofold<V> term) {
  sums[high + 1] = add_on_multiplier(sums[high + 1], term.low);
  accumulate_at(sums, high, term.high);
}

AXISFOLD_TARGET_END
