#pragma once

// The folds of the operators with weights, and the planes that their kernels have in common.

#include <type_traits>

#include "cpu/kernels/terms.hpp"

AXISFOLD_TARGET_BEGIN

/// The first three are the context of every weighted fold.
enum WeightedPlane : int {
  kValueScale,  ///< 64-bit integers need no scale, and keep their center's low part here.
  kCenter,
  kWeightScale,
  // The sums of `Survey`.
  kPeak,
  kHeaviestWeight,
  kHeaviestValue,
  kSelected,
  kFirstOwnPlane,
};

template <class Input>
struct WeightedFold {
  using In = Input;
  using Source = typename In::Source;
  using Lane = double;
  static constexpr int kContexts = 3;
  /// Sums and products of float32 weights stay within a double's range, and need no scale.
  static constexpr bool kScalesWeights = std::is_same_v<typename In::Selection::Input, double>;

  /// Scaling takes no weight down to 0, which would turn an infinite term into NaN.
  template <class V, class Pick>
  static HWY_INLINE V weight_of(const Pack<V, kContexts>& context, const Pick& pick) {
    if constexpr (!kScalesWeights) return pick.weight;
    const V scaled = pick.weight * context[kWeightScale];
    if constexpr (std::is_integral_v<Source>) return scaled;
    return hn::Max(scaled, pick.or_zero(constant_like(scaled, 0x1p-1074)));
  }
};

/// Sums: the largest magnitude, the heaviest weight, the value that has it, and the count. A tile
/// is surveyed only if its first pass was not good enough, or if its count is wanted.
template <class Input>
struct Survey {
  using In = Input;
  using Lane = double;
  static constexpr int kContexts = 0, kSums = 4;
  static constexpr bool kIsCommon = false;

  template <class V>
  static HWY_INLINE Pack<V, 4> combine(const Pack<V, 4>& a, const Pack<V, 4>& b) {
    const auto is_heavier = b[1] > a[1];
    return {hn::IfThenElse(b[0] > a[0], b[0], a[0]), hn::IfThenElse(is_heavier, b[1], a[1]),
            hn::IfThenElse(is_heavier, b[2], a[2]), a[3] + b[3]};
  }
  template <class V, class Pick>
  static HWY_INLINE void step(Pack<V, 4>& sums, const Pack<V, 0>& /*context*/, const Pick& pick,
                              V x) {
    sums = combine(sums, {hn::Abs(pick.or_zero(x)), pick.weight, x, pick.ones()});
  }
  template <class V, class Pick>
  static HWY_INLINE void step(Pack<V, 4>& sums, const Pack<V, 0>& context, const Pick& pick, V x,
                              V mean) {
    step(sums, context, pick, scaled_deviation<typename In::Source>(x, mean, constant_like(x, 1)));
  }
};

/// Narrow floats. Sums: w, and w x.
template <class Input>
struct PlainWeightedSum : WeightedFold<Input>, Additive {
  static constexpr int kSums = 2;

  template <class V, class Pick>
  static HWY_INLINE void step(Pack<V, 2>& sums, const Pack<V, 3>& context, const Pick& pick, V x) {
    const V weight = WeightedFold<Input>::weight_of(context, pick);
    sums = {sums[0] + weight, pick.mul_add(weight, x, sums[1])};
  }
};

/// Narrow floats. Sums: w, w g and w g^2, for the gap g to the center.
template <class Input>
struct PlainWeightedGaps : WeightedFold<Input>, Additive {
  static constexpr int kSums = 3;

  template <class V, class Pick>
  static HWY_INLINE void step(Pack<V, 3>& sums, const Pack<V, 3>& context, const Pick& pick, V x) {
    const V weight = WeightedFold<Input>::weight_of(context, pick);
    const V gap = pick.or_zero(x - context[kCenter]);
    const V term = weight * gap;
    sums = {sums[0] + weight, sums[1] + term, hn::MulAdd(term, gap, sums[2])};
  }
};

/// The base of a fold of 64-bit elements, whose sums are `Twofold`s.
template <class Input, int kPairs>
struct CompensatedWeightedFold : WeightedFold<Input> {
  using Source = typename Input::Source;
  static constexpr int kSums = 2 * kPairs;

  template <class V>
  static HWY_INLINE Twofold<V> get(const Pack<V, kSums>& sums, int pair) {
    return {sums[2 * pair], sums[2 * pair + 1]};
  }
  template <class V>
  static HWY_INLINE void set(Pack<V, kSums>& sums, int pair, Twofold<V> value) {
    sums[2 * pair] = value.high;
    sums[2 * pair + 1] = value.low;
  }
  template <class V>
  static HWY_INLINE Pack<V, kSums> combine(Pack<V, kSums> a, const Pack<V, kSums>& b) {
    for (int pair = 0; pair < kPairs; ++pair) set(a, pair, accumulate(get(a, pair), get(b, pair)));
    return a;
  }

  /// The scaled x less the center. That is exact for a center of 0, and for one near x.
  template <class V>
  static HWY_INLINE Twofold<V> gap_of(const Pack<V, 3>& context, V x) {
    if constexpr (std::is_integral_v<Source>) {
      const Twofold<V> value = integer_value<Source>(x);
      const Twofold<V> gap = exact_sum(value.high, hn::Neg(context[kCenter]));
      return exact_sum(gap.high, gap.low + (value.low - context[kValueScale]));
    } else {
      return {hn::MulSub(x, context[kValueScale], context[kCenter]), constant_like(x, 0)};
    }
  }
  /// The error is at most that of rounding the term twice.
  template <class V>
  static HWY_INLINE Twofold<V> with_square(Twofold<V> sum, V weight, V gap) {
#if HWY_NATIVE_FMA
    const V term = weight * gap;
    const V high = hn::MulAdd(term, gap, sum.high);
    return {high, sum.low + hn::MulAdd(term, gap, sum.high - high)};
#else
    return accumulate(sum, weight * gap * gap);
#endif
  }
};

/// Sums: w, and w g.
template <class Input>
struct WeightedSum : CompensatedWeightedFold<Input, 2> {
  using Base = CompensatedWeightedFold<Input, 2>;

  template <class V, class Pick>
  static HWY_INLINE void step(Pack<V, 4>& sums, const Pack<V, 3>& context, const Pick& pick, V x) {
    const V weight = Base::weight_of(context, pick);
    const Twofold<V> gap = Base::gap_of(context, x);
    Twofold<V> term = exact_product(weight, pick.or_zero(gap.high));
    if constexpr (std::is_integral_v<typename Input::Source>) {
      term.low = hn::MulAdd(weight, gap.low, term.low);
    }
    Base::set(sums, 0, accumulate_evenly(Base::get(sums, 0), weight));
    Base::set(sums, 1, accumulate(Base::get(sums, 1), term));
  }
};

/// Sums: w g^2.
template <class Input>
struct WeightedSquares : CompensatedWeightedFold<Input, 1> {
  using Base = CompensatedWeightedFold<Input, 1>;

  template <class V, class Pick>
  static HWY_INLINE void step(Pack<V, 2>& sums, const Pack<V, 3>& context, const Pick& pick, V x) {
    const V gap = pick.or_zero(Base::gap_of(context, x).high);
    Base::set(sums, 0, Base::with_square(Base::get(sums, 0), Base::weight_of(context, pick), gap));
  }
};

/// Sums: w, and w g^2 for the gap to the caller's mean.
template <class Input>
struct WeightedDistance : CompensatedWeightedFold<Input, 2> {
  using Base = CompensatedWeightedFold<Input, 2>;

  template <class V, class Pick>
  static HWY_INLINE void step(Pack<V, 4>& sums, const Pack<V, 3>& context, const Pick& pick, V x,
                              V mean) {
    const V weight = Base::weight_of(context, pick);
    const V gap = scaled_deviation<typename Input::Source>(x, mean, context[kValueScale]);
    Base::set(sums, 0, accumulate(Base::get(sums, 0), weight));
    Base::set(sums, 1, Base::with_square(Base::get(sums, 1), weight, pick.or_zero(gap)));
  }
};

AXISFOLD_TARGET_END
