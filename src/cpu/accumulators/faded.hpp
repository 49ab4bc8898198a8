#pragma once

// The algebra of a decay: how two stretches of the axis merge, once the earlier has faded.

#include <cmath>
#include <tuple>

#include "cpu/accumulators/comoments.hpp"

AXISFOLD_TARGET_BEGIN
namespace accumulators {

enum class Kept : std::uint8_t { sum, mean, variance, covariance };

/// One variable of some terms. Its mean is `anchor + offset`, so that no offset of the data costs
/// accuracy, and a constant stays exact.
struct Variable {
  Real anchor = real(0);
  Real offset = real(0);
  /// The variance. In the scaling pass it is the deviation, which stays in range.
  Real spread = real(0);
  /// Only in the scaling pass: the anchor's second double, beside which `offset` would be rounded.
  Real low = real(0);
};

/// A term that is the sum of two doubles.
template <bool kScales>
HWY_INLINE Variable one_value(Real high, Real low) {
  return kScales ? Variable{.anchor = high, .low = low} : Variable{high, low};
}

/// The mean less the anchor.
template <bool kScales>
HWY_INLINE Real rest_of(const Variable& variable) {
  return kScales ? variable.low + variable.offset : variable.offset;
}

/// Some terms whose weights add up to 1. The compiler drops what a statistic does not keep.
struct Mixture {
  Variable x, y;
  Real freedom = real(0);  ///< 1 less the sum of the squared weights.
  Real cross = real(0);    ///< The covariance, or in the scaling pass, the correlation.
};

/// The earlier side has the share `keep`. `gap` receives the distance from its mean to the other's.
template <bool kAdjusts, bool kScales, bool kIsOneTerm>
HWY_INLINE Variable mixed(const Variable& earlier, Real keep, const Variable& later, Real share,
                          Real& gap) {
  Real step = later.anchor - earlier.anchor;
  if constexpr (kScales) step += later.low - earlier.low;
  gap = step + (later.offset - earlier.offset);
  Variable both{later.anchor, hn::NegMulAdd(keep, gap, later.offset),
                keep * hn::MulAdd(share * gap, gap, earlier.spread), later.low};
  if constexpr (!kAdjusts) {
    const auto stays = keep > share;
    Twofold<Real> rest{hn::IfThenElse(stays, hn::MulAdd(share, gap, earlier.offset), both.offset),
                       real(0)};
    if constexpr (kScales) {
      rest = exact_sum(hn::IfThenElse(stays, earlier.low, later.low), rest.high);
    }
    const Twofold<Real> mean =
        exact_sum(hn::IfThenElse(stays, earlier.anchor, later.anchor), rest.high);
    both = kScales ? Variable{mean.high, rest.low, both.spread, mean.low}
                   : Variable{mean.high, mean.low, both.spread};
  }
  if constexpr (kScales) {
    both.spread = hn::Sqrt(keep) * hypotenuse(earlier.spread, hn::Sqrt(share) * hn::Abs(gap));
  }
  if constexpr (!kIsOneTerm) {
    both.spread = kScales ? hypotenuse(both.spread, hn::Sqrt(share) * later.spread)
                          : hn::MulAdd(share, later.spread, both.spread);
  }
  return both;
}

/// The mixture of two others, by their weights. With `kIsOneTerm`, `later` is a single term, and so
/// has no spread. With `kAdjusts`, the latest term is the heaviest, which makes it a good anchor.
/// Otherwise it may weigh nothing, so the heavier side gives the anchor, and the total may be 0.
template <bool kAdjusts, bool kScales, bool kIsOneTerm>
HWY_INLINE Mixture mixed(const Mixture& earlier, Real earlier_weight, const Mixture& later,
                         Real later_weight) {
  const Real total = earlier_weight + later_weight;
  const Real inverse = real(1) / (kAdjusts ? total : hn::Max(total, real(0x1p-1000)));
  const Real keep = earlier_weight * inverse;
  const Real share = later_weight * inverse;
  Real x_gap;
  Real y_gap;
  Mixture both{mixed<kAdjusts, kScales, kIsOneTerm>(earlier.x, keep, later.x, share, x_gap),
               mixed<kAdjusts, kScales, kIsOneTerm>(earlier.y, keep, later.y, share, y_gap),
               keep * hn::MulAdd(keep, earlier.freedom, share + share)};
  if constexpr (!kIsOneTerm) both.freedom = hn::MulAdd(share * share, later.freedom, both.freedom);
  // A weight times the product of two distances, or when scaling, of their shares of the
  // deviations.
  const auto product = [&](Real weight, Real x, Real y) HWY_ATTR {
    if constexpr (!kScales) return weight * x * y;
    const Real root = hn::Sqrt(weight);
    return hn::IfThenElseZero(hn::Min(both.x.spread, both.y.spread) > real(0),
                              root * x / both.x.spread * (root * y / both.y.spread));
  };
  const auto part = [&](Real weight, const Mixture& side) HWY_ATTR {
    return side.cross * (kScales ? product(weight, side.x.spread, side.y.spread) : weight);
  };
  both.cross = product(keep * share, x_gap, y_gap) + part(keep, earlier);
  if constexpr (!kIsOneTerm) both.cross += part(share, later);
  return both;
}

/// The state of a stretch of the axis. Fading after its last term waits in `kTrail` until the next
/// one comes, so that no gap, however long, wipes out the mean.
///
/// With `adjust=False`, a term's weight depends on how long before it the last one came. For a
/// stretch's first term only an earlier stretch can tell, so that term is kept out of the mixture.
template <Kept kKept, bool kAdjusts, bool kScales>
struct Faded {
  enum Field : int {
    kCount,
    kSealed,  ///< Not 0 if a new series started in the stretch, which then needs no earlier one.
    /// The product of the factors up to the last term or, with `adjust=False`, up to the first.
    kLead,
    kTrail,    ///< That of the factors after the last term.
    kSpecial,  ///< Not finite if a term is not, and then their sum.
    kWeight,   ///< The mixture's weight at the last term. For a sum, it is the sum itself.
    kMixture,
    kFirstWeight = kMixture + 4,
    kFirstAnchor,
    kFirstOffset,
    kLeadLoss,   ///< 1 - `kLead`, kept apart because that subtraction would lose its digits.
    kTrailLoss,  ///< The same for `kTrail`.
    kAlpha,      ///< The weight of a new term, or 0 if it takes all that the others have lost.
  };
  /// A mean alone can keep its offset times the weight, which takes the division out of a step.
  /// Only ordinary terms leave room for that.
  static constexpr bool kIsWeighed = kKept == Kept::mean && kAdjusts && !kScales;
  /// A covariance has more fields after those: the second variable, the cross term, and with
  /// `adjust=False`, the first term's y.
  static constexpr bool kHasPairs = kKept == Kept::covariance;
  static constexpr int kSecond = kAdjusts ? kFirstWeight : kAlpha + 1;
  static constexpr int kCross = kSecond + 3, kFirstY = kCross + 1;
  /// The scaling pass has each variable's `low` last, so that the other fields keep their places.
  static constexpr int kLow = kHasPairs ? kFirstY + (kAdjusts ? 0 : 2) : kSecond;
  static constexpr int kSums = kLow + (kScales ? 1 : 0) + (kScales && kHasPairs ? 1 : 0);

  using Lane = double;
  using Fields = decltype(std::tuple_cat(std::array<double, kSums>()));
  using State = Pack<Real, kSums>;
  static constexpr bool kCounts = true;
  static constexpr std::array kStatistics{Statistic::count};

  static HWY_INLINE State identity() {
    State empty = zero_pack<kSums>(Doubles());
    empty[kLead] = empty[kTrail] = real(1);
    return empty;
  }
  template <Statistic>
  static HWY_INLINE Real finish(const State& s, const Arguments& /*arguments*/) {
    return as_integer(s[kCount]);
  }

  static HWY_INLINE State merge(const State& later, const State& earlier) {
    State both = chosen(earlier[kCount] > real(0), followed<false>(earlier, later), later);
    const Real lead = earlier[kLead] * earlier[kTrail] * later[kLead];
    both[kLead] = kAdjusts ? lead : hn::IfThenElse(earlier[kCount] > real(0), earlier[kLead], lead);
    State waiting = earlier;
    if constexpr (!kAdjusts) {
      both[kLeadLoss] = hn::IfThenElse(earlier[kCount] > real(0), earlier[kLeadLoss],
                                       loss_after(earlier, later[kLeadLoss]));
      waiting[kTrailLoss] = loss_after(earlier, later[kTrailLoss]);
    }
    waiting[kTrail] = earlier[kTrail] * later[kTrail];
    both = chosen(later[kCount] > real(0), both, waiting);
    both[kSealed] = earlier[kSealed];
    return chosen(later[kSealed] == real(0), both, later);
  }

  static HWY_INLINE Mixture mixture(const State& s) {
    Mixture all{{s[kMixture], s[kMixture + 1], s[kMixture + 2]}, {}, s[kMixture + 3]};
    if constexpr (kHasPairs) {
      all.y = {s[kSecond], s[kSecond + 1], s[kSecond + 2]};
      all.cross = s[kCross];
    }
    if constexpr (kScales) all.x.low = s[kLow];
    if constexpr (kScales && kHasPairs) all.y.low = s[kLow + 1];
    return all;
  }
  static HWY_INLINE void set_mixture(State& s, const Mixture& all) {
    s[kMixture] = all.x.anchor;
    s[kMixture + 1] = all.x.offset;
    if constexpr (kKept >= Kept::variance) {
      s[kMixture + 2] = all.x.spread;
      s[kMixture + 3] = all.freedom;
    }
    if constexpr (kHasPairs) {
      s[kSecond] = all.y.anchor;
      s[kSecond + 1] = all.y.offset;
      s[kSecond + 2] = all.y.spread;
      s[kCross] = all.cross;
    }
    if constexpr (kScales) s[kLow] = all.x.low;
    if constexpr (kScales && kHasPairs) s[kLow + 1] = all.y.low;
  }
  static HWY_INLINE Mixture first_term(const State& s) {
    Mixture first{one_value<kScales>(s[kFirstAnchor], s[kFirstOffset]), {}};
    if constexpr (kHasPairs) first.y = one_value<kScales>(s[kFirstY], s[kFirstY + 1]);
    return first;
  }
  static HWY_INLINE void set_first_term(State& s, const Mixture& first) {
    s[kFirstAnchor] = first.x.anchor;
    s[kFirstOffset] = rest_of<kScales>(first.x);
    if constexpr (kHasPairs) {
      s[kFirstY] = first.y.anchor;
      s[kFirstY + 1] = rest_of<kScales>(first.y);
    }
  }
  /// What a weight loses from the last term of `s` until the end of a further step.
  static HWY_INLINE Real loss_after(const State& s, Real loss_of_step) {
    return hn::MulAdd(s[kTrail], loss_of_step, s[kTrailLoss]);
  }

  /// The terms of two stretches that both have some.
  template <bool kIsOneTerm>
  static HWY_INLINE State followed(const State& earlier, const State& later) {
    State both = later;
    both[kCount] = earlier[kCount] + later[kCount];
    both[kSpecial] = hn::MulAdd(earlier[kSpecial], real(0.5), later[kSpecial] * real(0.5));
    const Real fade = earlier[kTrail] * later[kLead];
    Mixture all{};
    if constexpr (kAdjusts) {
      both[kWeight] = hn::MulAdd(earlier[kWeight], fade, later[kWeight]);
      if constexpr (kKept == Kept::sum) return both;
      if constexpr (kIsWeighed) {
        const Real moved = earlier[kWeight] * fade * (later[kMixture] - earlier[kMixture]);
        both[kMixture + 1] = hn::MulAdd(fade, earlier[kMixture + 1], later[kMixture + 1] - moved);
        return both;
      }
      all = mixed<kAdjusts, kScales, kIsOneTerm>(mixture(earlier), earlier[kWeight] * fade,
                                                 mixture(later), later[kWeight]);
    } else {
      const Real alpha = hn::IfThenElse(later[kAlpha] == real(0),
                                        loss_after(earlier, later[kLeadLoss]), later[kAlpha]);
      const Real inverse = later[kFirstWeight] / (fade + alpha);
      const Real kept = earlier[kWeight] * fade * inverse;
      const Real added = alpha * inverse;
      all = mixed<kAdjusts, kScales, true>(mixture(earlier), kept, first_term(later), added);
      both[kWeight] = kept + added;
      if constexpr (!kIsOneTerm) {
        all = mixed<kAdjusts, kScales, false>(all, both[kWeight], mixture(later), later[kWeight]);
        both[kWeight] += later[kWeight];
      }
      both[kFirstWeight] = earlier[kFirstWeight] * fade * inverse;
      set_first_term(both, first_term(earlier));
    }
    set_mixture(both, all);
    return both;
  }
};

}  // namespace accumulators
AXISFOLD_TARGET_END
