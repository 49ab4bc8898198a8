// Sums, means, variances and covariances over a decay. The terms arrive in their order, and each
// step of the axis multiplies the weights so far by a factor. docs/accuracy.md derives the bound.

#include <cmath>
#include <tuple>

#include "core/bounds.hpp"
#include "cpu/accumulators/comoments.hpp"

AXISFOLD_TARGET_BEGIN
namespace accumulators {
namespace {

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

/// With `kIsOneTerm`, `later` has no spread and no freedom. With `kAdjusts` no term outweighs
/// the latest, which is then a good anchor. Without, it may weigh nothing, and so may both sides.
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
    kWeight,   ///< Of the mixture, at the last term. A sum keeps itself here.
    kMixture,
    kFirstWeight = kMixture + 4,
    kFirstAnchor,
    kFirstOffset,
    kLeadLoss,  ///< 1 - `kLead`, with all its digits. So is the next for `kTrail`.
    kTrailLoss,
    kAlpha,  ///< The weight of a new term, or 0 if it takes all that the others have lost.
  };
  /// A mean alone can keep its offset times the weight, which takes the division out of a step.
  /// Only ordinary terms leave room for that.
  static constexpr bool kIsWeighed = kKept == Kept::mean && kAdjusts && !kScales;
  /// Pairs then have the second variable, the cross term, and with `adjust=False` the first term's
  /// y.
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

template <Form kTermForm, Kept kKept, bool kAdjusts, bool kScales>
struct Decayed : AccumulatorDefaults {
  using Algebra = Faded<kKept, kAdjusts, kScales>;
  using State = typename Algebra::State;
  using S = Algebra;
  static constexpr Form kForm = kTermForm;
  static constexpr int kSums = Algebra::kSums;
  static constexpr int kDegree = kScales ? 0 : (kKept >= Kept::variance ? 2 : 1);
  static constexpr bool kIsOrdered = true, kDecays = true;
  static constexpr bool kIsTimed = form_of_x(kForm) == Form::timed;
  /// The scaling pass multiplies the terms by this, so that no sum or difference overflows.
  static constexpr double kShrink = kKept == Kept::sum ? 0x1p-64 : 0x1p-3;

  static HWY_INLINE State empty() { return Algebra::identity(); }
  static HWY_INLINE State close(const State& sums) { return sums; }
  static HWY_INLINE State open(const State& state) { return state; }

  /// A factor of -1 starts a new series. For any other below 0, see `TermKernels::fade`.
  static HWY_INLINE void add(State& sums, const PickSome<Doubles>& pick,
                             const Term<Decayed, Real>& term, const Intake& intake) {
    Real factor = real(intake.factor);
    if constexpr (kIsTimed) {
      factor = term[2];
      if (const auto starts = factor == real(-1); HWY_UNLIKELY(!hn::AllFalse(Doubles(), starts))) {
        State fresh = empty();
        fresh[S::kSealed] = real(1);
        sums = chosen(starts, fresh, sums);
        factor = hn::IfThenElse(starts, real(1), factor);
      }
    }
    [[maybe_unused]] const Real loss =
        hn::IfThenElse(factor < real(0), hn::Neg(factor), real(1) - factor);
    if constexpr (!kAdjusts) factor = hn::IfThenElse(factor < real(0), real(1) + factor, factor);
    const auto variable_at = [&](int plane) HWY_ATTR {
      Twofold<Real> value{term[plane], real(0)};
      if constexpr (kIsTimed) value.low = term[plane + 1];
      if constexpr (kScales) value = scaled(value, real(kShrink));
      return one_value<kScales>(value.high, value.low);
    };
    Mixture alone{variable_at(0), {}};
    if constexpr (S::kHasPairs) alone.y = variable_at(planes_of(form_of_x(kForm)));
    State one = empty();
    one[S::kCount] = real(1);
    one[S::kLead] = factor;
    one[S::kSpecial] = S::kHasPairs ? alone.x.anchor + alone.y.anchor : alone.x.anchor;
    S::set_mixture(one, alone);
    State next;
    if constexpr (kAdjusts) {
      one[S::kWeight] = kKept == Kept::sum ? alone.x.anchor + rest_of<kScales>(alone.x) : real(1);
      next = S::template followed<true>(sums, one);
      // A product that has faded away becomes 0, since subnormal numbers are slow on some CPUs.
      const Real lead = sums[S::kLead] * (sums[S::kTrail] * factor);
      next[S::kLead] = hn::IfThenElseZero(lead > real(0x1p-1000), lead);
    } else {
      one[S::kFirstWeight] = real(1);
      S::set_first_term(one, alone);
      one[S::kLeadLoss] = loss;
      one[S::kAlpha] = real(intake.alpha);
      const auto has_terms = sums[S::kCount] > real(0);
      next = chosen(has_terms, S::template followed<true>(sums, one), one);
      next[S::kLead] = hn::IfThenElse(has_terms, sums[S::kLead], sums[S::kTrail] * factor);
      sums[S::kTrailLoss] = S::loss_after(sums, loss);
      next[S::kLeadLoss] = hn::IfThenElse(has_terms, sums[S::kLeadLoss], sums[S::kTrailLoss]);
    }
    next[S::kSealed] = sums[S::kSealed];
    sums[S::kTrail] *= factor;
    sums = chosen(pick.selected, next, sums);
  }

  static HWY_INLINE Real finish(const State& s, Statistic statistic, const Arguments& arguments,
                                Real unit = real(kScales ? 1 / kShrink : 1)) {
    const Real special = s[S::kSpecial];
    if constexpr (kKept == Kept::sum) {
      return hn::IfThenElse(hn::IsFinite(special), s[S::kWeight] * s[S::kTrail] * unit, special);
    }
    Mixture all = whole(s);
    if constexpr (S::kIsWeighed) all.x.offset /= s[S::kWeight];
    Real result = hn::IfThenElse(hn::IsFinite(special),
                                 (all.x.anchor + rest_of<kScales>(all.x)) * unit, special);
    auto has_value = s[S::kCount] > real(0);
    if constexpr (S::kHasPairs) {
      result = finish_pairs_of(all, s[S::kCount], statistic, arguments);
      has_value = hn::And(has_value, hn::IsFinite(special));
    } else if constexpr (kKept == Kept::variance) {
      const Real divisor = divisor_of(all, arguments);
      if constexpr (kScales) {
        result = all.x.spread / hn::Sqrt(divisor) * unit;
        if (statistic == Statistic::variance) result *= result;
      } else {
        result = all.x.spread / divisor;
        if (statistic == Statistic::deviation) result = hn::Sqrt(result);
      }
      has_value = hn::And(has_value, hn::IsFinite(special));
      if (arguments.skips_nan) has_value = hn::And(has_value, divisor > real(0));
    }
    return hn::IfThenElse(has_value, result, hn::NaN(Doubles()));
  }

  /// Only with `kScales`.
  static HWY_INLINE Real score(const State& s, Twofold<Real> own, const Arguments& arguments) {
    const Mixture all = whole(s);
    const Real special = s[S::kSpecial];
    const Real gap = less_mean(scaled(own, real(kShrink)), all.x.anchor, rest_of<true>(all.x));
    if constexpr (kKept == Kept::variance) {
      return in_deviations(gap, finish(s, Statistic::deviation, arguments, real(1)),
                           real(arguments.own_as<double>() * kShrink));
    }
    const Real anomaly =
        hn::IfThenElse(hn::IsFinite(special), gap * real(1 / kShrink), own.high - special);
    return hn::IfThenElse(s[S::kCount] > real(0), anomaly, hn::NaN(Doubles()));
  }

 private:
  static HWY_INLINE Real divisor_of(const Mixture& all, const Arguments& arguments) {
    const Real correction = real(arguments.correction);
    return hn::Max(hn::MulAdd(correction, all.freedom, real(1) - correction), real(0));
  }
  static HWY_INLINE Real finish_pairs_of(const Mixture& all, Real count, Statistic statistic,
                                         const Arguments& arguments) {
    const auto& [x, y, freedom, cross] = all;
    CoMoments m{x.spread,
                y.spread,
                cross,
                divisor_of(all, arguments),
                count,
                real(1) / (real(1) - freedom),
                x.anchor + rest_of<kScales>(x),
                y.anchor + rest_of<kScales>(y)};
    // A spread that has faded this far has lost its digits.
    const auto unless_faded = [](Real spread) HWY_ATTR {
      return hn::IfThenZeroElse(spread < real(0x1p-1010), spread);
    };
    if constexpr (!kScales) {
      m.xx = unless_faded(m.xx);
      m.yy = unless_faded(m.yy);
      return finish_any_pairs(m, statistic, arguments, real(1), real(1));
    }
    // Each deviation's power of two becomes that variable's unit.
    const auto binade_of = [](Real deviation) HWY_ATTR {
      return hn::IfThenElse(deviation < real(0x1p-1010), real(1),
                            hn::And(deviation, hn::Inf(Doubles())));
    };
    const Real x_unit = binade_of(x.spread);
    const Real y_unit = binade_of(y.spread);
    const Real a = unless_faded(x.spread) / x_unit;
    const Real b = unless_faded(y.spread) / y_unit;
    m = {a * a, b * b,    cross * a * b,     m.divisor,
         count, m.sample, m.x_mean / x_unit, m.y_mean / y_unit};
    const Real result =
        finish_pairs<true>(m, statistic, arguments, {real(1), x_unit}, {real(1), y_unit});
    if (statistic == Statistic::covariance) return result * real(1 / kShrink / kShrink);
    return statistic == Statistic::intercept ? result * real(1 / kShrink) : result;
  }
  static HWY_INLINE Mixture whole(const State& s) {
    if constexpr (kAdjusts) {
      return S::mixture(s);
    } else {
      return mixed<kAdjusts, kScales, false>(S::first_term(s), s[S::kFirstWeight], S::mixture(s),
                                             s[S::kWeight]);
    }
  }
};

bool has_even_steps(const core::Extent& decay) {
  return !decay.is_timed && (!decay.is_keyed || decay.is_swept);
}

template <class A>
Accumulation decaying(const Signature& signature, const Accumulator& usual) {
  Accumulation found = accumulation<typename A::Algebra>(signature, usual, &kForWindows<A>);
  if (!signature.extent.is_timed) {
    found.rule.alpha = core::nearest_double(signature.extent.span);
    found.rule.factor = 1 - found.rule.alpha;
  }
  return found;
}

template <Kept kKept, bool kAdjusts>
Accumulation decayed(const Signature& signature) {
  const Accumulator* usual = &kForWindows<Decayed<Form::timed, kKept, kAdjusts, false>>;
  if constexpr (kAdjusts) {
    if (has_even_steps(signature.extent) && !core::is_long_integer(signature.x())) {
      usual = core::is_narrow_float(signature.x())
                  ? &kForWindows<Decayed<Form::narrow, kKept, true, false>>
                  : &kForWindows<Decayed<Form::wide, kKept, true, false>>;
    }
  }
  return decaying<Decayed<Form::timed, kKept, kAdjusts, true>>(signature, *usual);
}

template <bool kAdjusts>
Accumulation paired(const Signature& signature) {
  const Accumulator* usual =
      &kForWindows<Decayed<Form::two_timed, Kept::covariance, kAdjusts, false>>;
  if constexpr (kAdjusts) {
    if (has_even_steps(signature.extent)) {
      usual = &kForWindows<Decayed<Form::two_wide, Kept::covariance, true, false>>;
    }
  }
  using Scaling = Decayed<Form::two_timed, Kept::covariance, kAdjusts, true>;
  return decaying<Scaling>(signature, fit_doubles(signature) ? *usual : kForWindows<Scaling>);
}

/// Scores are rare enough to make do with the accumulator that scales.
template <Kept kKept, bool kAdjusts>
Accumulation scored(const Signature& signature) {
  using A = Scoring<Decayed<Form::timed, kKept, kAdjusts, true>, 0>;
  return decaying<A>(signature, kForWindows<A>);
}

}  // namespace

Accumulation decayed_pairs(const Signature& signature) {
  return signature.extent.adjusts ? paired<true>(signature) : paired<false>(signature);
}

Accumulation decayed_scores(const Signature& signature) {
  const bool adjusts = signature.extent.adjusts;
  if (signature.row().results[0] == Statistic::anomaly) {
    return adjusts ? scored<Kept::mean, true>(signature) : scored<Kept::mean, false>(signature);
  }
  return adjusts ? scored<Kept::variance, true>(signature)
                 : scored<Kept::variance, false>(signature);
}

Accumulation decayed_total(const Signature& signature) {
  if (signature.row().results[0] == Statistic::sum) return decayed<Kept::sum, true>(signature);
  return signature.extent.adjusts ? decayed<Kept::mean, true>(signature)
                                  : decayed<Kept::mean, false>(signature);
}

Accumulation decayed_moments(const Signature& signature) {
  return signature.extent.adjusts ? decayed<Kept::variance, true>(signature)
                                  : decayed<Kept::variance, false>(signature);
}

}  // namespace accumulators
AXISFOLD_TARGET_END
