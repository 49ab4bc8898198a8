#pragma once

// The states of the operators with weights: an unweighted state, followed by the sum of the
// weights. That sum has a unit of its own, by which every sum of the first state is scaled too.

#include "cpu/kernels/spread.hpp"

AXISFOLD_TARGET_BEGIN

/// The least and the greatest unit of weights. Each is the other's inverse.
inline constexpr double kLeastWeightUnit = 0x1p-1022;
inline constexpr double kGreatestWeightUnit = 0x1p1022;

/// A sum of weights in this range needs no scale. It cannot underflow to 0.
HWY_INLINE hn::Mask<Doubles> is_safe_weight(Real sum) {
  return hn::Or(sum == real(0), hn::And(sum > real(0x1p-64), sum < real(0x1p64)));
}

/// Brings the heaviest weight of a tile near 1, if their sum would not be safe.
HWY_INLINE Real scale_for_weight(Real heaviest) {
  const Real binade =
      hn::Min(hn::Max(hn::And(hn::Inf(Doubles()), heaviest), real(kLeastWeightUnit)),
              real(kGreatestWeightUnit));
  const auto is_safe = hn::And(is_safe_weight(heaviest), heaviest < real(0x1p49));
  return hn::IfThenElse(is_safe, real(1), unit_of(binade));
}

/// The first state's count is of the terms that carry weight. Kernels leave it 0 unless it is read.
template <class Plain>
struct WithWeights {
  using Lane = double;
  static constexpr int kPlainFields = std::tuple_size_v<typename Plain::Fields>;
  enum Field : int { kWeightHigh = kPlainFields, kWeightLow, kWeightUnit };
  using Fields =
      decltype(std::tuple_cat(typename Plain::Fields(), std::tuple<double, double, PowerOfTwo>()));
  using State = Pack<Real, kWeightUnit + 1>;
  static constexpr bool kCounts = true;

  static HWY_INLINE State make(const typename Plain::State& plain, Twofold<Real> weight,
                               Real unit) {
    return joined(plain, weight.high, weight.low, unit);
  }
  static HWY_INLINE State identity() {
    return make(Plain::identity(), {real(0), real(0)}, real(1));
  }
  static HWY_INLINE typename Plain::State plain(const State& s) { return leading<kPlainFields>(s); }
  static HWY_INLINE Twofold<Real> weight(const State& s) { return {s[kWeightHigh], s[kWeightLow]}; }

 protected:
  /// Gives both states one unit of weight. `high` is the field of the pair that scales with it.
  static HWY_INLINE void share_unit(State& a, State& b, int high) {
    if (hn::AllTrue(Doubles(), a[kWeightUnit] == b[kWeightUnit])) return;
    const CommonUnit common(a[kWeightUnit], a[kWeightHigh] == real(0), b[kWeightUnit],
                            b[kWeightHigh] == real(0), kLeastWeightUnit);
    // A factor that has underflowed would turn an infinite sum into NaN.
    const Real least = real(0x1p-1074);
    for (const int field : {high, high + 1, int{kWeightHigh}, int{kWeightLow}}) {
      a[field] = a[field] * hn::Max(common.a_factor, least);
      b[field] = b[field] * hn::Max(common.b_factor, least);
    }
    a[kWeightUnit] = b[kWeightUnit] = common.unit;
  }

  static HWY_INLINE Real variance(const State& s, Twofold<Real> squares, Real unit,
                                  const Arguments& arguments, Statistic statistic) {
    const Real correction = real(-arguments.correction) * unit_of(s[kWeightUnit]);
    const Twofold<Real> rest = add(weight(s), {correction, real(0)});
    // So small a rest is mostly the rounding of the weights, as of ten times 0.1, and counts as 0.
    const auto is_noise = rest.high < s[kWeightHigh] * real(0x1p-16);
    const Twofold<Real> divisor{hn::IfThenZeroElse(is_noise, rest.high),
                                hn::IfThenZeroElse(is_noise, rest.low)};
    return finish_variance(squares, s[kWeightHigh], divisor, unit, arguments, statistic);
  }
};

template <int kPower>
struct WeightedTotals : WithWeights<Totals<kPower>> {
  using Plain = Totals<kPower>;
  using Base = WithWeights<Plain>;
  using State = typename Base::State;
  static constexpr auto kStatistics = kPower == 1
                                          ? std::array{Statistic::sum, Statistic::mean}
                                          : std::array{Statistic::variance, Statistic::deviation};

  static HWY_INLINE State merge(State a, State b) {
    Base::share_unit(a, b, Plain::kHigh);
    return Base::make(Plain::merge(Base::plain(a), Base::plain(b)),
                      add(Base::weight(a), Base::weight(b)), a[Base::kWeightUnit]);
  }

  template <Statistic kStatistic>
  static HWY_INLINE Real finish(const State& s, const Arguments& arguments) {
    const Twofold<Real> sum{s[Plain::kHigh], s[Plain::kLow]};
    const Real unit = s[Plain::kUnit];
    if constexpr (kStatistic == Statistic::sum) {
      return unless_too_few(times_units(rounded(sum), unit, s[Base::kWeightUnit]), s[Plain::kCount],
                            arguments);
    } else if constexpr (kStatistic == Statistic::mean) {
      return rounded(divide(sum, Base::weight(s))) * unit;
    } else {
      return Base::variance(s, sum, unit, arguments, kStatistic);
    }
  }
};

struct WeightedSpread : WithWeights<Spread> {
  static constexpr auto kLoneStatistics = Spread::kLoneStatistics;
  static constexpr std::array kStatistics{Statistic::variance, Statistic::deviation,
                                          Statistic::mean, Statistic::count, Statistic::weight};

  static HWY_INLINE State merge(State a, State b) {
    share_unit(a, b, Spread::kSquaresHigh);
    const Twofold<Real> total = add(weight(a), weight(b));
    // `join` moves the first mean by a share of the gap, whose rounding must be small beside the
    // deviation. So the heavier state goes first.
    const auto swaps = b[kWeightHigh] > a[kWeightHigh];
    for (int field = 0; field <= kWeightLow; ++field) {
      const Real first = hn::IfThenElse(swaps, b[field], a[field]);
      b[field] = hn::IfThenElse(swaps, a[field], b[field]);
      a[field] = first;
    }
    const Twofold<Real> divisor{hn::IfThenElse(total.high == real(0), real(1), total.high),
                                total.low};
    return make(Spread::join(plain(a), plain(b), weight(a), divide(weight(b), divisor)), total,
                a[kWeightUnit]);
  }

  template <Statistic kStatistic>
  static HWY_INLINE Real finish(const State& s, const Arguments& arguments) {
    if constexpr (kStatistic == Statistic::count) {
      return Spread::finish<kStatistic>(plain(s), arguments);
    } else if constexpr (kStatistic == Statistic::weight) {
      return rounded(weight(s)) * s[kWeightUnit];
    } else if constexpr (kStatistic == Statistic::mean) {
      return Spread::mean(plain(s), s[kWeightHigh]);
    } else {
      return variance(s, Spread::squares(plain(s)), s[Spread::kUnit], arguments, kStatistic);
    }
  }
};

AXISFOLD_TARGET_END
