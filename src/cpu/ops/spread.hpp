#pragma once

// The state of var, std and `Moments`: a count, a mean, and the sum of squared deviations.

#include "cpu/ops/terms.hpp"

AXISFOLD_TARGET_BEGIN

/// The mean is (origin + offset) * unit, and the squares are scaled by unit^2. The offset is a
/// `Twofold` because a merge squares the gap between two means, which may differ only in bits
/// that lie below a double's last: with 2^62 + {0, 1}, two doubles would leave the gap 44 bits.
struct Spread {
  using Lane = double;
  enum Plane : int {
    kCount,
    kOrigin,
    kOffsetHigh,
    kOffsetLow,
    kSquaresHigh,
    kSquaresLow,
    kUnit,
    kPlanes
  };
  using State = Pack<Real, kPlanes>;
  static constexpr int kResults = 2;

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

  /// Chan, Golub and LeVeque's update. Equal means have a gap of exactly 0.
  static HWY_INLINE State merge(State a, State b) {
    if (!hn::AllTrue(Doubles(), a[kUnit] == b[kUnit])) {
      const CommonUnit common(a[kUnit], is_zero(a), b[kUnit], is_zero(b));
      a = rescaled(a, common.a_factor, common.unit);
      b = rescaled(b, common.b_factor, common.unit);
    }
    const Real count = a[kCount] + b[kCount];
    const Real divisor = hn::Max(count, real(1));
    // A true division, so that the share is exactly 1 beside an empty state.
    const Real rough_share = b[kCount] / divisor;
    const Twofold<Real> share{rough_share,
                              remainder_of({b[kCount], real(0)}, rough_share, divisor) / divisor};
    const Twofold<Real> gap =
        add(exact_sum(b[kOrigin], hn::Neg(a[kOrigin])), accumulate(offset(b), negated(offset(a))));
    const Twofold<Real> shift = multiply(gap, share);
    const Twofold<Real> between = multiply(multiply(shift, gap), {a[kCount], real(0)});
    const Twofold<Real> moved = add(offset(a), shift);
    const Twofold<Real> origin = exact_sum(a[kOrigin], moved.high);
    // An infinite mean makes the gap NaN. The mean is then what plain addition gives.
    return make(count, unless_nan(origin.high, a[kOrigin] + b[kOrigin]),
                exact_sum(origin.low, moved.low), add(accumulate(squares(a), squares(b)), between),
                a[kUnit]);
  }

  /// Result 0 is the variance or the deviation, and result 1 the mean.
  template <int kResult>
  static HWY_INLINE Real finish(const State& s, const Arguments& arguments) {
    if constexpr (kResult == 0) return finish_squares(squares(s), s[kCount], s[kUnit], arguments);
    const Real mean = rounded(Twofold<Real>{s[kOrigin], s[kOffsetHigh]}) * s[kUnit];
    return hn::IfThenElse(s[kCount] > real(0), mean, hn::NaN(Doubles()));
  }

 private:
  static HWY_INLINE hn::Mask<Doubles> is_zero(const State& s) {
    return hn::And(s[kOrigin] == real(0), s[kSquaresHigh] == real(0));
  }
  static HWY_INLINE State rescaled(const State& s, Real factor, Real unit) {
    return make(s[kCount], s[kOrigin] * factor, scaled(offset(s), factor),
                scaled(scaled(squares(s), factor), factor), unit);
  }
};

template <bool kSkipNan>
HWY_INLINE Real divisor_of(Real count) {
  return kSkipNan ? hn::Max(count, real(1)) : count;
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

  /// The variance or the deviation, by one correctly rounded division. A narrow result can do
  /// with a multiplication, whose factor leaves the loop.
  template <bool kIsNarrow = false>
  [[nodiscard]] HWY_INLINE Real spread(const Arguments& arguments) const {
    const Real divisor = hn::Max(count - real(arguments.correction), real(0));
    Real value = kIsNarrow ? scaled_squares * (real(1) / (count * divisor))
                           : scaled_squares / (count * divisor);
    if (arguments.skip_nan) value = hn::IfThenElse(divisor > real(0), value, hn::NaN(Doubles()));
    return arguments.root ? hn::Sqrt(value) : value;
  }
};

/// The base of an operator that has `TileSums sums(work, lane, terms)`.
template <class Op, bool kSkipNan = false>
struct OnePassMoments {
  using Algebra = Spread;

  static HWY_INLINE Spread::State close(Planes work, int64_t lane, int64_t terms) {
    const TileSums tile = Op::sums(work, lane, terms);
    const Real divisor = divisor_of<kSkipNan>(tile.count);
    const Real origin = rounded(divide({tile.sum, real(0)}, divisor));
    const Real rest = remainder_of({tile.sum, real(0)}, origin, divisor);
    return Spread::make(tile.count, origin, divide({rest, real(0)}, divisor),
                        divide({tile.scaled_squares, real(0)}, divisor), real(1));
  }

  template <int kResult>
  static HWY_INLINE Real finish_tile(Planes work, int64_t lane, int64_t terms,
                                     const Arguments& arguments) {
    const TileSums tile = Op::sums(work, lane, terms);
    return kResult == 0 ? tile.spread(arguments) : tile.sum / tile.count;
  }
};

AXISFOLD_TARGET_END
