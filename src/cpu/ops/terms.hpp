#pragma once

// The passes and the state that sums, means, norms and moments have in common.

#include <cstdint>
#include <type_traits>

#include "cpu/ops/scaling.hpp"

AXISFOLD_TARGET_BEGIN

/// A sum of values (`kPower` 1) or of squares (2): (high + low) * unit^kPower, over `count` terms.
template <int kPower>
struct Totals {
  using Lane = double;
  enum Plane : int { kCount, kHigh, kLow, kUnit, kPlanes };
  using State = Pack<Real, kPlanes>;
  static constexpr int kResults = 1;

  static HWY_INLINE State identity() { return {real(0), real(0), real(0), real(1)}; }

  static HWY_INLINE State merge(const State& a, const State& b) {
    Twofold<Real> a_sum{a[kHigh], a[kLow]};
    Twofold<Real> b_sum{b[kHigh], b[kLow]};
    Real unit = a[kUnit];
    if (!hn::AllTrue(Doubles(), a[kUnit] == b[kUnit])) {
      const CommonUnit common(a[kUnit], rounded(a_sum) == real(0), b[kUnit],
                              rounded(b_sum) == real(0));
      for (int i = 0; i < kPower; ++i) {
        a_sum = scaled(a_sum, common.a_factor);
        b_sum = scaled(b_sum, common.b_factor);
      }
      unit = common.unit;
    }
    const Twofold<Real> sum = add(a_sum, b_sum);
    return {a[kCount] + b[kCount], sum.high, sum.low, unit};
  }

  template <int>
  static HWY_INLINE Real finish(const State& state, const Arguments& arguments) {
    const Twofold<Real> sum{state[kHigh], state[kLow]};
    if constexpr (kPower == 2) return finish_squares(sum, state[kCount], state[kUnit], arguments);
    return rounded(arguments.divide ? divide(sum, state[kCount]) : sum) * state[kUnit];
  }
};

/// Counts the lanes of `x` that are not NaN, and returns `x` with zeros in the others.
template <class V>
HWY_INLINE V count_numbers(V& count, V x) {
  count = count + hn::IfThenElseZero(is_number(x), constant_like(x, 1));
  return hn::IfThenElseZero(is_number(x), x);
}

template <class V>
HWY_INLINE V sum_of_squares(const Batch<V>& x) {
  V sum = x[0] * x[0];
  for (int i = 1; i < kBatch; ++i) sum = hn::MulAdd(x[i], x[i], sum);
  return sum;
}

/// The number of terms: the same for every output, or with NaN skipped, a plane of `work`.
template <bool kSkipNan>
HWY_INLINE Real count_of(Planes work, int plane, int64_t lane, int64_t terms) {
  return kSkipNan ? load_plane(Doubles(), work, plane, lane) : real(static_cast<double>(terms));
}

HWY_INLINE Twofold<Real> load_twofold(Planes work, int high_plane, int64_t lane) {
  return {load_plane(Doubles(), work, high_plane, lane),
          load_plane(Doubles(), work, high_plane + 1, lane)};
}

/// The base of a fold whose first two sums are a `Twofold`.
struct Compensated {
  using Lane = double;

  template <class V, int N>
  static HWY_INLINE Twofold<V> get(const Pack<V, N>& sums) {
    return {sums[0], sums[1]};
  }
  template <class V, int N>
  static HWY_INLINE void set(Pack<V, N>& sums, Twofold<V> value) {
    sums[0] = value.high;
    sums[1] = value.low;
  }
  template <class V, int N>
  static HWY_INLINE Pack<V, N> combine(Pack<V, N> a, const Pack<V, N>& b) {
    set(a, accumulate(get(a), get(b)));
    for (int i = 2; i < N; ++i) a[i] = a[i] + b[i];
    return a;
  }
};

/// The sum of 64-bit elements. Sums: high, low, and the count if NaN is skipped.
template <class Element, bool kSkipNan, bool kScaled>
struct CompensatedSum : Compensated {
  using Source = Element;
  static constexpr int kInputs = 1, kContexts = kScaled ? 1 : 0, kSums = kSkipNan ? 3 : 2;

  template <class V>
  static HWY_INLINE void step(Pack<V, kSums>& sums, const Pack<V, kContexts>& context, V x) {
    if constexpr (std::is_integral_v<Source>) {
      set(sums, accumulate(get(sums), integer_value<Source>(x)));
    } else {
      if constexpr (kSkipNan) x = count_numbers(sums[2], x);
      set(sums, accumulate_scaled(get(sums), x, scale_in<kScaled>(context)));
    }
  }
};

/// x - center for a 64-bit integer x, rounded once.
template <class Source, class V>
HWY_INLINE V integer_deviation(V x, V center) {
  const Twofold<V> value = integer_value<Source>(x);
  const Twofold<V> gap = exact_sum(value.high, hn::Neg(center));
  return rounded(Twofold<V>{gap.high, gap.low + value.low});
}

/// Sums of integers in lanes that a tile cannot overflow, or where they wrap as the result does.
template <class Element>
struct IntegerSum : Additive {
  using Source = Element;
  using Lane = std::conditional_t<sizeof(Source) <= 2, std::int32_t, std::int64_t>;
  static constexpr int kInputs = 1, kContexts = 0, kSums = 1;

  template <class V>
  static HWY_INLINE void step(Pack<V, 1>& sums, const Pack<V, 0>& /*context*/, V x) {
    sums[0] = sums[0] + x;
  }
};

AXISFOLD_TARGET_END
