// Sums, means, variances and covariances over a decay. The terms arrive in their order, and each
// step of the axis multiplies the weights so far by a factor. docs/internals/error-bounds.md
// derives the bound.

#include <cmath>

#include "core/bounds.hpp"
#include "cpu/accumulators/faded.hpp"

AXISFOLD_TARGET_BEGIN
namespace accumulators {
namespace {

/// Each term becomes a stretch of its own, which `Faded` then appends to the stretch so far.
/// `kAdjusts` is pandas' `adjust`. `kScales` makes the slow second pass, for extreme magnitudes.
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

  /// Over a coordinate, each term brings the factor by which earlier weights fade. A factor of -1
  /// starts a new series. Any other negative one stands for 1 plus itself, which keeps the digits
  /// of a factor that is very near 1.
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

  /// The element's distance from the mean, or its z-score. It is instantiated only with `kScales`.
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

/// Anomalies and z-scores over a decay are rarely asked for, so they always take the slow
/// accumulator, which saves the build a fast one.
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
