#pragma once

// The state of two variables, the sums that it is made of, and what can be made of it.
// docs/internals/error-bounds.md derives the bounds.

#include <tuple>

#include "cpu/accumulators/assemble.hpp"
#include "cpu/accumulators/merging.hpp"

AXISFOLD_TARGET_BEGIN
namespace accumulators {

/// What the results are made of. The first three are the sums of the deviations' products, times
/// any one factor, and no product of two of them leaves the range.
struct CoMoments {
  Real xx, yy, xy;
  Real divisor;  ///< Of a covariance, times that factor.
  Real count;
  Real sample;  ///< How many independent pairs they are worth.
  Real x_mean, y_mean;
};

/// Each variable's deviations are in `spread * unit`, and its mean is in `unit`.
struct Units {
  Real spread = real(1);
  Real unit = real(1);
};

/// `arguments` holds whether the engine's x is the caller's y.
template <bool kHasUnits>
HWY_INLINE Real finish_pairs(CoMoments m, Statistic statistic, const Arguments& arguments,
                             Units x = {}, Units y = {}) {
  const Real nan = hn::NaN(Doubles());
  const auto in_units = [](Real value, Real by, Real a, Real b)
                            HWY_ATTR { return kHasUnits ? times_units(value * by, a, b) : value; };
  m.xy = hn::IfThenElse(is_number(m.xx + m.yy), m.xy, nan);  // An infinite term has no deviation.
  if (statistic == Statistic::correlation) {
    const Real r = m.xy / hn::Sqrt(m.xx * m.yy);
    const Real within = hn::IfThenElse(hn::Abs(r) > real(1), hn::CopySign(real(1), r), r);
    return hn::IfThenElse(hn::And(m.xx > real(0), m.yy > real(0)), within, nan);
  }
  if (statistic == Statistic::covariance) {
    const Real value = in_units(m.xy / m.divisor, x.spread * y.spread, x.unit, y.unit);
    return hn::IfThenElse(hn::Min(m.count, m.divisor) > real(0), value, nan);
  }
  if (statistic == Statistic::pairs) return as_integer(m.count);
  if (arguments.own_as<bool>()) {
    m = {m.yy, m.xx, m.xy, m.divisor, m.count, m.sample, m.y_mean, m.x_mean};
    const Units first = x;
    x = y;
    y = first;
  }
  Real value = hn::IfThenElse(m.xx > real(0), m.xy / m.xx, nan);
  const Real ratio = y.spread * unit_of(x.spread);
  if (statistic == Statistic::intercept) {
    return hn::NegMulAdd(value * ratio, m.x_mean, m.y_mean) * y.unit;
  }
  if (statistic == Statistic::slope_error) {
    const Real left = hn::NegMulAdd(value, m.xy, m.yy);
    const Real residual = hn::IfThenZeroElse(left < real(0), left);
    // As in SciPy, a line through two points has an error of 0.
    value = hn::IfThenElse(m.sample > real(2), hn::Sqrt(residual / m.xx / (m.sample - real(2))),
                           hn::IfThenElse(m.count == real(2), residual * real(0), nan));
  }
  return in_units(value, ratio, y.unit, unit_of(x.unit));
}

/// The same for sums of any size, which are first brought near 1.
HWY_INLINE Real finish_any_pairs(CoMoments m, Statistic statistic, const Arguments& arguments,
                                 Real x_unit, Real y_unit) {
  const auto spread_of = [](Real squares) HWY_ATTR {
    // Half of the exponent, with the other half of its bias.
    const Real binade = as_doubles(hn::ShiftLeft<52>(hn::ShiftRight<53>(as_words(squares))) +
                                   as_words(real(0x1p-511)));
    return hn::IfThenElse(hn::And(squares > real(0), hn::IsFinite(squares)), binade, real(1));
  };
  const Units x{spread_of(m.xx), x_unit};
  const Units y{spread_of(m.yy), y_unit};
  m.xx = m.xx * unit_of(x.spread) * unit_of(x.spread);
  m.yy = m.yy * unit_of(y.spread) * unit_of(y.spread);
  m.xy = m.xy * unit_of(x.spread) * unit_of(y.spread);
  return finish_pairs<true>(m, statistic, arguments, x, y);
}

/// The state of a weighted variance of x, that of y without its count, and the sum of the products
/// of their deviations.
struct CoSpread {
  using Lane = double;
  using First = WeightedSpread;
  enum Field : int {
    kSecond = First::kWeightUnit + 1,
    kCross = kSecond + Spread::kUnit,
    kFields = kCross + 2
  };
  using Fields = decltype(std::tuple_cat(
      First::Fields(),
      std::tuple<double, double, double, double, double, PowerOfTwo, double, double>()));
  using State = Pack<Real, kFields>;
  static constexpr bool kCounts = true;
  static constexpr std::array kStatistics{Statistic::covariance,  Statistic::correlation,
                                          Statistic::slope,       Statistic::intercept,
                                          Statistic::slope_error, Statistic::pairs};

  /// A state, taken apart.
  struct Parts {
    Spread::State x, y;
    Twofold<Real> cross, weight;
    Real weight_unit;
  };

  static HWY_INLINE State make(const Parts& p) {
    return joined(First::make(p.x, p.weight, p.weight_unit), p.y[1], p.y[2], p.y[3], p.y[4], p.y[5],
                  p.y[6], p.cross.high, p.cross.low);
  }
  static HWY_INLINE Parts parts(const State& s) {
    Parts p{leading<First::kPlainFields>(s),
            {s[0]},
            {s[kCross], s[kCross + 1]},
            {s[First::kWeightHigh], s[First::kWeightLow]},
            s[First::kWeightUnit]};
    for (int i = 1; i < First::kPlainFields; ++i) p.y[i] = s[kSecond + i - 1];
    return p;
  }
  static HWY_INLINE State identity() {
    return make(
        {Spread::identity(), Spread::identity(), {real(0), real(0)}, {real(0), real(0)}, real(1)});
  }

  /// As `WeightedSpread::merge`, where the heavier state goes first.
  static HWY_NOINLINE State merge(const State& first, const State& second) {
    Parts a = parts(first);
    Parts b = parts(second);
    share_units(a, b);
    const auto swaps = b.weight.high > a.weight.high;
    const State lighter = chosen(swaps, make(a), make(b));
    a = parts(chosen(swaps, make(b), make(a)));
    b = parts(lighter);
    const Twofold<Real> total = add(a.weight, b.weight);
    const Twofold<Real> share = divide(
        b.weight,
        Twofold<Real>{hn::IfThenElse(total.high == real(0), real(1), total.high), total.low});
    const Twofold<Real> between = multiply(
        multiply(multiply(Spread::gap_between(a.x, b.x), share), Spread::gap_between(a.y, b.y)),
        a.weight);
    return make({join(a.x, b.x, a.weight, share), join(a.y, b.y, a.weight, share),
                 add(accumulate(a.cross, b.cross), between), total, a.weight_unit});
  }

  template <Statistic kStatistic>
  static HWY_INLINE Real finish(const State& s, const Arguments& arguments) {
    const auto [x, y, cross, weight, weight_unit] = parts(s);
    const Real rest =
        rounded(add(weight, {real(-arguments.correction) * unit_of(weight_unit), real(0)}));
    // Without weights, the count is exact. With them, so small a rest is mostly their rounding.
    const auto is_noise =
        hn::And(rest < weight.high * real(0x1p-16), weight.high * weight_unit != x[0]);
    return finish_any_pairs(
        {rounded(Spread::squares(x)), rounded(Spread::squares(y)), rounded(cross),
         hn::IfThenZeroElse(is_noise, rest), x[0], weight.high * weight_unit,
         x[Spread::kOrigin] + x[Spread::kOffsetHigh], y[Spread::kOrigin] + y[Spread::kOffsetHigh]},
        kStatistic, arguments, x[Spread::kUnit], y[Spread::kUnit]);
  }

 private:
  static HWY_NOINLINE Spread::State join(const Spread::State& a, const Spread::State& b,
                                         Twofold<Real> weight, Twofold<Real> share) {
    return Spread::join_alike(a, b, weight, share);
  }
  static HWY_INLINE void share_units(Parts& a, Parts& b) {
    constexpr int kUnit = Spread::kUnit;
    const auto are_same = hn::And(a.x[kUnit] == b.x[kUnit], a.y[kUnit] == b.y[kUnit]);
    if (hn::AllTrue(Doubles(), hn::And(are_same, a.weight_unit == b.weight_unit))) return;
    const CommonUnit x(a.x[kUnit], Spread::is_zero(a.x), b.x[kUnit], Spread::is_zero(b.x),
                       kLeastOwnUnit);
    const CommonUnit y(a.y[kUnit], Spread::is_zero(a.y), b.y[kUnit], Spread::is_zero(b.y),
                       kLeastOwnUnit);
    const CommonUnit w(a.weight_unit, a.weight.high == real(0), b.weight_unit,
                       b.weight.high == real(0), kLeastWeightUnit);
    const auto rescale = [&](Parts& p, Real x_by, Real y_by, Real weight_by) HWY_ATTR {
      p = {Spread::rescaled(p.x, x_by, x.unit), Spread::rescaled(p.y, y_by, y.unit),
           scaled(scaled(scaled(p.cross, x_by), y_by), weight_by), scaled(p.weight, weight_by),
           w.unit};
      for (const int field : {Spread::kSquaresHigh, Spread::kSquaresLow}) {
        p.x[field] *= weight_by;
        p.y[field] *= weight_by;
      }
    };
    rescale(a, x.a_factor, y.a_factor, w.a_factor);
    rescale(b, x.b_factor, y.b_factor, w.b_factor);
  }
};

/// Sums about a pivot: of the deviations of x and y, and of their three products.
template <class V>
struct PairSums {
  Twofold<V> x, y, xx, yy, xy;
};

/// The state of `count` pairs that have these sums about `x_pivot` and `y_pivot`.
HWY_INLINE CoSpread::State pair_state(const PairSums<Real>& sums, Real count, Twofold<Real> weight,
                                      Real x_pivot, Real y_pivot) {
  const auto is_empty = count == real(0);
  const Twofold<Real> divisor{hn::IfThenElse(is_empty, real(1), weight.high), weight.low};
  const Twofold<Real> x = exact_sum(sums.x.high, sums.x.low);
  const Twofold<Real> y = exact_sum(sums.y.high, sums.y.low);
  const Twofold<Real> x_offset = divide(x, divisor);
  const Twofold<Real> y_offset = divide(y, divisor);
  const auto central = [](Twofold<Real> products, Twofold<Real> offset, Twofold<Real> sum)
                           HWY_ATTR { return add(products, negated(multiply(offset, sum))); };
  return CoSpread::make({Spread::make(count, hn::IfThenZeroElse(is_empty, x_pivot), x_offset,
                                      central(sums.xx, x_offset, x), real(1)),
                         Spread::make(count, hn::IfThenZeroElse(is_empty, y_pivot), y_offset,
                                      central(sums.yy, y_offset, y), real(1)),
                         central(sums.xy, x_offset, y), weight, real(1)});
}

/// The count, the `PairSums` and the pivot, which is a pair of the extent or a mean of many. As in
/// `PowerSums`, a double's spare bits take what cancels of narrow terms, and others need two
/// doubles. Without `kSquares` it serves only a covariance, and its states merge only with each
/// other.
template <Form kTermForm, bool kSquares = true>
struct CoSums : AccumulatorDefaults {
  using Algebra = CoSpread;
  static constexpr Form kForm = kTermForm;
  static constexpr bool kIsNarrow = kForm == Form::two_narrow;
  static constexpr int kWidth = kIsNarrow ? 1 : 2;
  static constexpr int kKinds = kSquares ? 5 : 3;  ///< In the order x, y, xy, xx, yy.
  static constexpr int kPivots = 2, kPivot = 1 + kKinds * kWidth, kSums = kPivot + kPivots;
  static constexpr int kDegree = kIsNarrow ? 0 : 4;  // A correlation multiplies two variances.
  static constexpr bool kSpills = true;
  using Sums = Pack<Real, kSums>;

  template <class V, class Pick>
  static HWY_INLINE void add(Pack<V, kSums>& sums, const Pick& pick, const Pack<V, 2>& term) {
    count_in(sums[0], pick);
    if constexpr (kIsNarrow) {
      const V x = pick.or_zero(term[0] - sums[kPivot]);
      const V y = pick.or_zero(term[1] - sums[kPivot + 1]);
      sums = {sums[0],
              sums[1] + x,
              sums[2] + y,
              hn::MulAdd(x, y, sums[3]),
              hn::MulAdd(x, x, sums[4]),
              hn::MulAdd(y, y, sums[5]),
              sums[kPivot],
              sums[kPivot + 1]};
    } else {
      const auto gap = [&](int i) HWY_ATTR {
        const Twofold<V> exact = exact_sum(term[i], hn::Neg(sums[kPivot + i]));
        return Twofold<V>{pick.or_zero(exact.high), pick.or_zero(exact.low)};
      };
      const Twofold<V> x = gap(0);
      const Twofold<V> y = gap(1);
      accumulate_at(sums, 1, x);
      accumulate_at(sums, 3, y);
      accumulate_at(sums, 5, multiply(x, y));
      if constexpr (kSquares) {
        accumulate_at(sums, 7, multiply(x, x));
        accumulate_at(sums, 9, multiply(y, y));
      }
    }
  }
  template <class V>
  static HWY_INLINE Pack<V, kSums> combine(Pack<V, kSums> a, const Pack<V, kSums>& b) {
    a[0] = a[0] + b[0];
#pragma GCC unroll 5
    for (int i = 1; i < kPivot; i += kWidth) {
      if constexpr (kIsNarrow) {
        a[i] = a[i] + b[i];
      } else {
        accumulate_at(a, i, Twofold<V>{b[i], b[i + 1]});
      }
    }
    return a;
  }

  static HWY_INLINE CoSpread::State close(const Sums& sums) {
    return pair_state(unpacked(sums), sums[0], {sums[0], real(0)}, sums[kPivot], sums[kPivot + 1]);
  }
  /// The pivot is the pair of doubles nearest to the means.
  static HWY_INLINE Sums open(const CoSpread::State& state) {
    const auto [x, y, cross, weight, weight_unit] = CoSpread::parts(state);
    const Twofold<Real> x_mean = exact_sum(x[Spread::kOrigin], x[Spread::kOffsetHigh]);
    const Twofold<Real> y_mean = exact_sum(y[Spread::kOrigin], y[Spread::kOffsetHigh]);
    return moved<true>(
        {{real(0), real(0)}, {real(0), real(0)}, Spread::squares(x), Spread::squares(y), cross},
        x[0], exact_sum(x_mean.low, x[Spread::kOffsetLow]),
        exact_sum(y_mean.low, y[Spread::kOffsetLow]), x_mean.high, y_mean.high);
  }
  static HWY_INLINE Sums shifted(const Sums& sums, const Sums& like) {
    const auto step = [&](int i) HWY_ATTR { return exact_sum(sums[i], hn::Neg(like[i])); };
    return moved<!kIsNarrow>(unpacked(sums), sums[0], step(kPivot), step(kPivot + 1), like[kPivot],
                             like[kPivot + 1]);
  }

  static HWY_INLINE Real finish(const Sums& sums, Statistic statistic, const Arguments& arguments) {
    const Real count = sums[0];
    const auto [x, y, xx, yy, xy] = unpacked(sums);
    // The count times a central sum.
    const auto central = [count](Twofold<Real> products, Twofold<Real> a,
                                 Twofold<Real> b) HWY_ATTR {
      if constexpr (kIsNarrow) return hn::NegMulAdd(a.high, b.high, count * products.high);
      const Twofold<Real> whole = exact_product(count, products.high);
      const Twofold<Real> shift = multiply(a, b);
      return (whole.high - shift.high) + (hn::MulAdd(count, products.low, whole.low) - shift.low);
    };
    CoMoments m{central(xx, x, x),
                central(yy, y, y),
                central(xy, x, y),
                count * (count - real(arguments.correction)),
                count,
                count,
                real(0),
                real(0)};
    if constexpr (!kSquares) {
      m.xx = m.yy = real(0);  // An infinite term has made a NaN of xy already.
      return finish_pairs<false>(m, Statistic::covariance, arguments);
    }
    if (statistic == Statistic::intercept) {
      // The pivot may lie far from the mean, so the two cancel.
      const auto mean = [count](Real pivot, Twofold<Real> sum)
                            HWY_ATTR { return rounded(accumulate(divide(sum, count), pivot)); };
      m.x_mean = mean(sums[kPivot], x);
      m.y_mean = mean(sums[kPivot + 1], y);
    }
    return finish_pairs<false>(m, statistic, arguments);
  }

 private:
  static HWY_INLINE PairSums<Real> unpacked(const Sums& sums) {
    const auto at = [&](int i) HWY_ATTR {
      return Twofold<Real>{sums[1 + i * kWidth], kIsNarrow ? real(0) : sums[2 + i * kWidth]};
    };
    if constexpr (kSquares) return {at(0), at(1), at(3), at(4), at(2)};
    return {at(0), at(1), {real(0), real(0)}, {real(0), real(0)}, at(2)};
  }
  /// The sums once `dx` and `dy` are added to every deviation. See `PowerSums::moved`.
  template <bool kInPairs>
  static HWY_INLINE Sums moved(const PairSums<Real>& s, Real count, Twofold<Real> dx,
                               Twofold<Real> dy, Real x_pivot, Real y_pivot) {
    const auto plus = [](Twofold<Real> sum, Twofold<Real> a, Twofold<Real> b)
                          HWY_ATTR { return accumulate(sum, multiply(a, b)); };
    const Twofold<Real> x = plus(s.x, dx, {count, real(0)});
    const Twofold<Real> y = plus(s.y, dy, {count, real(0)});
    const Pack<Twofold<Real>, 5> all{{x, y, plus(plus(s.xy, dx, s.y), dy, x),
                                      plus(s.xx, dx, accumulate(s.x, x)),
                                      plus(s.yy, dy, accumulate(s.y, y))}};
    Sums sums;
    sums[0] = count;
#pragma GCC unroll 5
    for (int i = 0; i < kKinds; ++i) {
      sums[1 + i * kWidth] = kIsNarrow && kInPairs ? rounded(all[i]) : all[i].high;
      if constexpr (!kIsNarrow) sums[2 + i * kWidth] = all[i].low;
    }
    set_pivot<CoSums>(sums, {x_pivot, y_pivot});
    return sums;
  }
};

struct ScaledPair {
  using Algebra = CoSpread;

  static HWY_INLINE CoSpread::State state_of(const Pack<Real, 5>& planes) {
    // Three units would leave a tiny term no room for a small weight, so any power of two is one.
    const auto scaled_term = [&](int plane) HWY_ATTR {
      const Real scale = unit_of(own_unit(planes[plane]));
      return ScaledTerm(
          {planes[plane], planes[plane + 1], planes[2]},
          hn::IfThenElse(is_unusual(planes[plane], ordinary_range(4)), scale, real(1)));
    };
    const ScaledTerm x = scaled_term(0);
    const ScaledTerm y = scaled_term(3);
    return CoSpread::make({x.spread(),
                           y.spread(),
                           {x.x.high * real(0) * y.x.high, real(0)},
                           {x.weight, real(0)},
                           x.weight_unit});
  }
};

using MergingPairs = Merging<ScaledPair, Form::two_general>;

/// Whether doubles hold both variables exactly.
inline bool fit_doubles(const Signature& signature) {
  return signature.scalars.fit_doubles ||
         (!core::is_long_integer(signature.x()) && !core::is_long_integer(signature.partner()));
}

}  // namespace accumulators
AXISFOLD_TARGET_END
