#pragma once

// The folds and the state that sums, means, norms and variances have in common.

#include <cstdint>
#include <type_traits>

#include "cpu/kernels/scaling.hpp"

AXISFOLD_TARGET_BEGIN

HWY_INLINE Real unless_too_few(Real sum, Real count, const Arguments& arguments) {
  return hn::IfThenElse(count < real(arguments.min_count), hn::NaN(Doubles()), sum);
}

/// A sum of values (`kPower` 1) or of squares (2): (high + low) * unit^kPower, over `count` terms.
template <int kPower>
struct Totals {
  using Lane = double;
  enum Field : int { kCount, kHigh, kLow, kUnit };
  using Fields = std::tuple<double, double, double, PowerOfTwo>;
  using State = Pack<Real, 4>;
  static constexpr bool kCounts = true;
  static constexpr auto kLoneStatistics = [] {
    using enum Statistic;
    if constexpr (kPower == 1) {
      return std::array{sum, mean};
    } else {
      return std::array{norm, variance, deviation};
    }
  }();
  static constexpr auto kStatistics = [] {
    using enum Statistic;
    if constexpr (kPower == 1) {
      return std::array{sum, mean, scale, origin, offset, factor};
    } else {
      return kLoneStatistics;
    }
  }();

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

  template <Statistic kStatistic>
  static HWY_INLINE Real finish(const State& state, const Arguments& arguments) {
    const Twofold<Real> sum{state[kHigh], state[kLow]};
    if constexpr (kStatistic == Statistic::sum) {
      return unless_too_few(rounded(sum) * state[kUnit], state[kCount], arguments);
    } else if constexpr (kStatistic == Statistic::mean) {
      return rounded(divide(sum, state[kCount])) * state[kUnit];
    } else if constexpr (kStatistic == Statistic::norm) {
      return hn::Sqrt(rounded(sum)) * state[kUnit];
    } else if constexpr (kStatistic == Statistic::origin) {
      return exact_mean(state).high;
    } else if constexpr (kStatistic == Statistic::offset) {
      return unless_nan(exact_mean(state).low, real(0));
    } else if constexpr (core::type_of(kStatistic) == core::ResultType::precise) {
      return real(1);  // `demean` has no scale and no factor.
    } else {
      return finish_variance(sum, state[kCount], state[kUnit], arguments, kStatistic);
    }
  }

  static HWY_INLINE Twofold<Real> exact_mean(const State& state) {
    return scaled(divide_to_nearest({state[kHigh], state[kLow]}, state[kCount]), state[kUnit]);
  }
};

/// A fold with a selection keeps one more sum, its last, for the count.
template <class In>
inline constexpr int kCountSums = In::kSkips ? 1 : 0;

template <class In, class V, int N, class Pick>
HWY_INLINE void count_picked(Pack<V, N>& sums, const Pick& pick) {
  if constexpr (In::kSkips) sums[N - 1] = pick.add(sums[N - 1], hn::Set(hn::DFromV<V>(), 1));
}

/// The number of terms: the same for every output, or with a selection, a plane of `work`.
template <class In>
HWY_INLINE Real count_of(Planes work, int plane, int64_t lane, int64_t terms) {
  return In::kSkips ? load_plane(Doubles(), work, plane, lane) : real(static_cast<double>(terms));
}

template <class V>
HWY_INLINE V sum_of_squares(const Batch<V>& x) {
  V sum = x[0] * x[0];
  for (int i = 1; i < kBatch; ++i) sum = hn::MulAdd(x[i], x[i], sum);
  return sum;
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

/// The sum of 64-bit elements. Context: the scale, if any.
template <class Input, bool kScaled>
struct CompensatedSum : Compensated {
  using In = Input;
  using Source = typename In::Source;
  static constexpr int kContexts = kScaled ? 1 : 0, kSums = 2 + kCountSums<In>;
  static constexpr bool kIsCommon = is_usual<In>() && !kScaled;

  template <class V, class Pick>
  static HWY_INLINE void step(Pack<V, kSums>& sums, const Pack<V, kContexts>& context,
                              const Pick& pick, V x) {
    x = pick.or_zero(x);
    if constexpr (std::is_integral_v<Source>) {
      set(sums, accumulate(get(sums), integer_value<Source>(x)));
    } else {
      set(sums,
          accumulate_evenly(get(sums), kScaled ? times_scale(x, scale_in<kScaled>(context)) : x));
    }
    count_picked<In>(sums, pick);
  }
};

// Several files run these, and shared_folds.cpp compiles them.
#define AXISFOLD_SHARED_FOLDS(X)                               \
  X(CompensatedSum<Reads<double>, false>)                      \
  X(CompensatedSum<Reads<double>, true>)                       \
  X(CompensatedSum<Reads<double, SelectNumbers>, false>)       \
  X(CompensatedSum<Reads<double, SelectNumbers>, true>)        \
  X(CompensatedSum<Reads<double, SelectMasked>, false>)        \
  X(CompensatedSum<Reads<double, SelectMasked>, true>)         \
  X(CompensatedSum<Reads<std::int64_t>, false>)                \
  X(CompensatedSum<Reads<std::int64_t, SelectMasked>, false>)  \
  X(CompensatedSum<Reads<std::uint64_t>, false>)               \
  X(CompensatedSum<Reads<std::uint64_t, SelectMasked>, false>) \
  X(PeakOfInput<Reads<double>>)                                \
  X(PeakOfInput<Reads<double, SelectMasked>>)
#define AXISFOLD_DECLARE(...) extern template struct Compiled<__VA_ARGS__>;
AXISFOLD_SHARED_FOLDS(AXISFOLD_DECLARE)
#undef AXISFOLD_DECLARE

/// x - center for a 64-bit integer x, rounded once.
template <class Source, class V>
HWY_INLINE V integer_deviation(V x, V center) {
  const Twofold<V> value = integer_value<Source>(x);
  const Twofold<V> gap = exact_sum(value.high, hn::Neg(center));
  return rounded(Twofold<V>{gap.high, gap.low + value.low});
}

/// (x - center) * scale, for a center that the caller gave.
template <class Source, class V>
HWY_INLINE V scaled_deviation(V x, V center, V scale) {
  if constexpr (std::is_integral_v<Source>) {
    return integer_deviation<Source>(x, center) * scale;
  } else {
    // Scale down before subtracting, and up after it: neither step can then overflow.
    const V down = hn::Min(scale, constant_like(x, 1));
    return (x * down - center * down) * hn::Max(scale, constant_like(x, 1));
  }
}

AXISFOLD_TARGET_END
