#pragma once

// The sums from which central moments are made.

#include <type_traits>

#include "cpu/kernels/spread.hpp"
#include "cpu/loops/accumulator.hpp"

AXISFOLD_TARGET_BEGIN
namespace accumulators {

/// The count, the sums of the powers of x - pivot from the first to `kHighest`, and the pivot. The
/// pivot is one of the terms, or a mean of many, so moving the sums to their own mean cancels only
/// a bounded number of bits. A double has that many to spare beside a narrow term. Sums of any
/// other terms are held in two doubles.
template <Form kTermForm, int kHighest>
struct PowerSums : AccumulatorDefaults {
  static constexpr Form kForm = kTermForm;
  static constexpr bool kIsNarrow = kForm == Form::narrow;
  static constexpr int kPivot = 1 + kHighest * (kIsNarrow ? 1 : 2);
  static constexpr int kSums = kPivot + 1;
  static constexpr int kDegree = kForm == Form::wide ? kHighest : 0;
  static constexpr bool kSpills = true;
  static constexpr int kPivots = 1;

  using Sums = Pack<Real, kSums>;

  template <class V, class Pick>
  static HWY_INLINE void add(Pack<V, kSums>& sums, const Pick& pick,
                             const Term<PowerSums, V>& term) {
    count_in(sums[0], pick);
    if constexpr (kIsNarrow) {
      const V gap = pick.or_zero(term[0] - sums[kPivot]);
      V power = gap;
      sums[1] = sums[1] + gap;
#pragma GCC unroll 4
      for (int k = 2; k <= kHighest; ++k, power = power * gap) {
        sums[k] = hn::MulAdd(power, gap, sums[k]);
      }
    } else {
      Twofold<V> gap = exact_sum(term[0], hn::Neg(sums[kPivot]));
      if constexpr (kForm == Form::paired) gap = exact_sum(gap.high, gap.low + term[1]);
      gap = {pick.or_zero(gap.high), pick.or_zero(gap.low)};
      Twofold<V> power = gap;
#pragma GCC unroll 4
      for (int k = 1; k <= kHighest; ++k, power = multiply(power, gap)) {
        accumulate_at(sums, 2 * k - 1, power);
      }
    }
  }

  template <class V>
  static HWY_INLINE Pack<V, kSums> combine(const Pack<V, kSums>& a, const Pack<V, kSums>& b) {
    Pack<V, kSums> both;
    both[0] = a[0] + b[0];
    both[kPivot] = a[kPivot];
#pragma GCC unroll 4
    for (int k = 1; k <= kHighest; ++k) {
      if constexpr (kIsNarrow) {
        both[k] = a[k] + b[k];
      } else {
        both[2 * k - 1] = a[2 * k - 1];
        both[2 * k] = a[2 * k];
        accumulate_at(both, 2 * k - 1, Twofold<V>{b[2 * k - 1], b[2 * k]});
      }
    }
    return both;
  }

  static HWY_INLINE Sums shifted(const Sums& sums, const Sums& like) {
    Powers powers;
    powers[0] = {sums[0], real(0)};
#pragma GCC unroll 4
    for (int k = 1; k <= kHighest; ++k) powers[k] = power(sums, k);
    return moved<!kIsNarrow>(powers, exact_sum(sums[kPivot], hn::Neg(like[kPivot])), like[kPivot]);
  }

 protected:
  static HWY_INLINE Twofold<Real> power(const Sums& sums, int k) {
    if constexpr (kIsNarrow) {
      return {sums[k], real(0)};
    } else {
      return {sums[2 * k - 1], sums[2 * k]};
    }
  }

  /// The pivot, or 0 without terms, where it may be anything.
  static HWY_INLINE Real origin(const Sums& sums) {
    return hn::IfThenZeroElse(sums[0] == real(0), sums[kPivot]);
  }

  /// The sums of a variance's state, and of any `higher` central powers. About an outlier, those of
  /// a long window would cancel beyond any spare bits, so the pivot is the double nearest to the
  /// mean.
  template <class... Higher>
  static HWY_INLINE Sums about_mean(const Spread::State& state, Higher... higher) {
    const Twofold<Real> mean = exact_sum(state[Spread::kOrigin], state[Spread::kOffsetHigh]);
    const Twofold<Real> offset = exact_sum(mean.low, state[Spread::kOffsetLow]);
    return moved<true>(
        {{{state[Spread::kCount], real(0)}, {real(0), real(0)}, Spread::squares(state), higher...}},
        offset, mean.high);
  }

 private:
  using Powers = Pack<Twofold<Real>, kHighest + 1>;

  /// The sums once `offset` is added to every gap. Without `kInPairs`, only the high parts count.
  template <bool kInPairs>
  static HWY_INLINE Sums moved(Powers powers, Twofold<Real> offset, Real pivot) {
    // Each round of Horner's scheme adds one factor of (gap + offset) to the powers from `round`
    // up.
#pragma GCC unroll 4
    for (int round = 1; round <= kHighest; ++round) {
#pragma GCC unroll 4
      for (int k = kHighest; k >= round; --k) {
        powers[k] = accumulate(powers[k], multiply(offset, powers[k - 1]));
      }
    }
    Sums sums;
    sums[0] = powers[0].high;
#pragma GCC unroll 4
    for (int k = 1; k <= kHighest; ++k) {
      if constexpr (kIsNarrow) {
        sums[k] = kInPairs ? rounded(powers[k]) : powers[k].high;
      } else {
        sums[2 * k - 1] = powers[k].high;
        sums[2 * k] = powers[k].low;
      }
    }
    sums[kPivot] = pivot;
    return sums;
  }
};

}  // namespace accumulators
AXISFOLD_TARGET_END
