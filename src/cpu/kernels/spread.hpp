#pragma once

// The state of var, std and `Moments`: a count, a mean, and the sum of squared deviations.

#include "cpu/kernels/terms.hpp"

AXISFOLD_TARGET_BEGIN

/// The mean is (origin + offset) * unit, and the squares are scaled by unit^2. The offset is a
/// `Twofold` because a merge squares the gap between two means, which may differ only in bits
/// that lie below a double's last: with 2^62 + {0, 1}, two doubles would leave the gap 44 bits.
struct Spread {
  using Lane = double;
  enum Field : int { kCount, kOrigin, kOffsetHigh, kOffsetLow, kSquaresHigh, kSquaresLow, kUnit };
  using Fields = std::tuple<double, double, double, double, double, double, PowerOfTwo>;
  using State = Pack<Real, 7>;
  static constexpr bool kCounts = true;
  static constexpr std::array kLoneStatistics{Statistic::variance, Statistic::deviation,
                                              Statistic::mean};
  static constexpr std::array kStatistics{
      Statistic::variance, Statistic::deviation, Statistic::mean,
      Statistic::count,    Statistic::weight,    Statistic::scale,
      Statistic::origin,   Statistic::offset,    Statistic::factor};

  static HWY_INLINE State make(Real count, Real origin, Twofold<Real> offset, Twofold<Real> squares,
                               Real unit) {
    return {count, origin, offset.high, offset.low, squares.high, squares.low, unit};
  }
  static HWY_INLINE Twofold<Real> offset(const State& s) { return {s[kOffsetHigh], s[kOffsetLow]}; }
  static HWY_INLINE Twofold<Real> squares(const State& s) {
    return {s[kSquaresHigh], s[kSquaresLow]};
  }

  static HWY_INLINE State identity() {
    return make(real(0), real(0), {real(0), real(0)}, {real(0), real(0)}, real(1));
  }

  static HWY_INLINE State merge(const State& a, const State& b) {
    const Real divisor = hn::Max(a[kCount] + b[kCount], real(1));
    return join(a, b, {a[kCount], real(0)}, divide({b[kCount], real(0)}, divisor));
  }

  /// Chan, Golub and LeVeque's update, given the weight of `a`, and the share of `b` in that of
  /// both. Equal means have a gap of exactly 0.
  static HWY_INLINE State join(State a, State b, Twofold<Real> a_weight, Twofold<Real> share) {
    if (!hn::AllTrue(Doubles(), a[kUnit] == b[kUnit])) {
      const CommonUnit common(a[kUnit], is_zero(a), b[kUnit], is_zero(b));
      a = rescaled(a, common.a_factor, common.unit);
      b = rescaled(b, common.b_factor, common.unit);
    }
    return join_alike(a, b, a_weight, share);
  }
  /// The same for a caller that has chosen one unit for both, and keeps sums of its own in it.
  static HWY_INLINE State join_alike(State a, const State& b, Twofold<Real> a_weight,
                                     Twofold<Real> share) {
    // An empty state has no mean, and takes the other's. A gap has only two doubles, so moving
    // there from 0 would lose the last of that mean's three.
    const auto is_empty = a_weight.high == real(0);
    for (const int field : {kOrigin, kOffsetHigh, kOffsetLow}) {
      a[field] = hn::IfThenElse(is_empty, b[field], a[field]);
    }
    const Real count = a[kCount] + b[kCount];
    const Twofold<Real> gap = gap_between(a, b);
    const Twofold<Real> shift = multiply(gap, share);
    const Twofold<Real> between = multiply(multiply(shift, gap), a_weight);
    const Twofold<Real> moved = add(offset(a), shift);
    const Twofold<Real> origin = exact_sum(a[kOrigin], moved.high);
    // An infinite mean makes the gap NaN. The mean is then what plain addition gives.
    return make(count, unless_nan(origin.high, a[kOrigin] + b[kOrigin]),
                exact_sum(origin.low, moved.low), add(accumulate(squares(a), squares(b)), between),
                a[kUnit]);
  }

  template <Statistic kStatistic>
  static HWY_INLINE Real finish(const State& s, const Arguments& arguments) {
    if constexpr (kStatistic == Statistic::count) {
      return hn::BitCast(Doubles(), hn::ConvertTo(Full<std::int64_t>(), s[kCount]));
    } else if constexpr (kStatistic == Statistic::mean) {
      return mean(s, s[kCount]);
    } else if constexpr (kStatistic == Statistic::weight) {
      return s[kCount];
    } else if constexpr (kStatistic == Statistic::scale) {
      return coefficients(s, arguments).scale;
    } else if constexpr (kStatistic == Statistic::origin) {
      return coefficients(s, arguments).origin;
    } else if constexpr (kStatistic == Statistic::offset) {
      return coefficients(s, arguments).offset;
    } else if constexpr (kStatistic == Statistic::factor) {
      return coefficients(s, arguments).factor;
    } else {
      return finish_variance(squares(s), s[kCount], s[kUnit], arguments, kStatistic);
    }
  }

  static HWY_INLINE Real mean(const State& s, Real weight) {
    const Real value = rounded(Twofold<Real>{s[kOrigin], s[kOffsetHigh]}) * s[kUnit];
    return hn::IfThenElse(weight > real(0), value, hn::NaN(Doubles()));
  }

  /// `standardize` computes ((x * scale - origin) - offset) * factor.
  struct Coefficients {
    Real scale, origin, offset, factor;
  };

  /// The factor is 1 / sqrt(variance + eps), or 0 if that sum is 0. `arguments` holds sqrt(eps).
  static HWY_INLINE Coefficients coefficients(const State& s, const Arguments& arguments) {
    const Real unit = s[kUnit];
    const auto root_of_eps = arguments.own_as<double>();
    const Real floor = real(root_of_eps) * unit_of(unit);
    // `floor` is sqrt(eps) in the state's unit. Where its square could overflow, the deviation is
    // negligible beside it.
    const auto is_all_eps = floor > real(0x1p500);
    Real root = finish_variance(squares(s), s[kCount], real(1), arguments, Statistic::deviation);
    const auto is_constant = root == real(0);
    if (root_of_eps > 0) {
      // Lifted where both squares would underflow.
      const Real lift = hn::IfThenElse(root + floor < real(0x1p-450), real(kLargeUnit), real(1));
      const Real a = root * lift;
      const Real b = floor * lift;
      root = hn::IfThenElse(is_all_eps, floor + root,
                            hn::Sqrt(hn::MulAdd(a, a, b * b)) * unit_of(lift));
    }
    // An element that a mask left out may be far larger than the rest, and overflow when scaled up.
    // So that scale stays only where the factor is above 1, and the result would overflow anyway.
    auto drops_scale = hn::And(unit < real(1), hn::Or(root == real(0), root > real(0x1p-300)));
    // For constant data the root is sqrt(eps) alone, and a small eps would underflow if it were
    // scaled down.
    if (root_of_eps > 0 && root_of_eps < 1) drops_scale = hn::Or(drops_scale, is_constant);
    const Real back = hn::IfThenElse(drops_scale, unit, real(1));
    root = hn::IfThenElse(hn::And(drops_scale, hn::Or(is_all_eps, is_constant)), real(root_of_eps),
                          root * back);
    return {unit_of(unit) * back, s[kOrigin] * back, s[kOffsetHigh] * back,
            hn::IfThenZeroElse(root == real(0), real(1) / root)};
  }

  /// From the mean of `a` to that of `b`, which have one unit.
  static HWY_INLINE Twofold<Real> gap_between(const State& a, const State& b) {
    return add(exact_sum(b[kOrigin], hn::Neg(a[kOrigin])),
               accumulate(offset(b), negated(offset(a))));
  }
  static HWY_INLINE hn::Mask<Doubles> is_zero(const State& s) {
    return hn::And(s[kOrigin] == real(0), s[kSquaresHigh] == real(0));
  }
  static HWY_INLINE State rescaled(const State& s, Real factor, Real unit) {
    return make(s[kCount], s[kOrigin] * factor, scaled(offset(s), factor),
                scaled(scaled(squares(s), factor), factor), unit);
  }
};

/// Finds a selected element that is not NaN, if there is one.
template <class Input>
struct AnyNumber {
  using In = Input;
  using Lane = double;
  static constexpr int kContexts = 0, kSums = 1;

  template <class D>
  static HWY_INLINE Pack<hn::Vec<D>, 1> identity(D d) {
    return {hn::NaN(d)};
  }
  template <class V, class Pick>
  static HWY_INLINE void step(Pack<V, 1>& found, const Pack<V, 0>& /*context*/, const Pick& pick,
                              V x) {
    found = combine(found, {pick.or_else(x, found[0])});
  }
  template <class V>
  static HWY_INLINE Pack<V, 1> combine(Pack<V, 1> a, Pack<V, 1> b) {
    return {unless_nan(a[0], b[0])};
  }
  template <class V>
  static HWY_INLINE auto settled(Pack<V, 1> found) {
    return is_number(found[0]);
  }
};

inline bool are_numbers(Planes plane, int64_t count) {
  return holds_for_all(Doubles(), count, [&](int64_t i) HWY_ATTR {
    return is_number(load_plane(Doubles(), plane, 0, i));
  });
}

/// Writes a selected element that is not NaN for each output, or NaN where there is none.
template <class In, class Search = AnyNumber<In>>
void find_pivots(Tile& tile, Planes pivots) {
  const Fold& search = kFold<Search>;
  if (tile.fold_head(search, pivots, pivots) && are_numbers(pivots, tile.outputs())) return;
  tile.fold(search, pivots, pivots);
}

/// The count, or 1 where nothing was selected, so that sums of 0 stay 0.
template <class In>
HWY_INLINE Real divisor_of(Real count) {
  return In::kSkips ? hn::Max(count, real(1)) : count;
}

/// What one pass over a tile knows of each output.
struct TileSums {
  Real count;
  Real sum;
  Real scaled_squares;  ///< The count times the squared deviations.

  /// From the squared distances to `pivot`.
  static HWY_INLINE TileSums about(Real pivot, Real count, Real sum, Real squares) {
    const Real gaps = hn::NegMulAdd(count, pivot, sum);
    return {count, sum, hn::NegMulAdd(gaps, gaps, count * squares)};
  }

  /// The variance or the deviation of a lone tile. Plain doubles have bits to spare for its data,
  /// so one division does what `finish_variance` needs 20 operations for. A result of type `To`
  /// that is narrow can multiply by the inverse, which the compiler moves out of the loop.
  template <class In, class To>
  [[nodiscard]] HWY_INLINE Real finish(const Arguments& arguments, Statistic statistic) const {
    const Real divisor = hn::Max(count - real(arguments.correction), real(arguments.least_divisor));
    // With nothing selected and a negative correction, 0 is divided by more than 0, as in NumPy.
    const Real both = divisor_of<In>(count) * divisor;
    Real value =
        sizeof(To) < sizeof(double) ? scaled_squares * (real(1) / both) : scaled_squares / both;
    if (arguments.skips_nan) {
      value = hn::IfThenElse(hn::Min(count, divisor) > real(0), value, hn::NaN(Doubles()));
    }
    return statistic == Statistic::deviation ? hn::Sqrt(value) : value;
  }
};

/// The base of a kernel that has `TileSums sums(work, lane, terms)`.
template <class K, class In>
struct FromTileSums {
  using Algebra = Spread;

  static HWY_INLINE Spread::State close(Planes work, int64_t lane, int64_t terms) {
    const TileSums tile = K::sums(work, lane, terms);
    const Real divisor = divisor_of<In>(tile.count);
    const Real origin = rounded(divide({tile.sum, real(0)}, divisor));
    const Real rest = remainder_of({tile.sum, real(0)}, origin, divisor);
    return Spread::make(tile.count, origin, divide({rest, real(0)}, divisor),
                        divide({tile.scaled_squares, real(0)}, divisor), real(1));
  }

  template <Statistic kStatistic, class To>
    requires(kStatistic == Statistic::mean || core::type_of(kStatistic) == core::ResultType::real)
  static HWY_INLINE Real finish_lone(Planes work, int64_t lane, int64_t terms,
                                     const Arguments& arguments) {
    const TileSums tile = K::sums(work, lane, terms);
    return kStatistic == Statistic::mean ? tile.sum / tile.count
                                         : tile.finish<In, To>(arguments, kStatistic);
  }
};

AXISFOLD_TARGET_END
