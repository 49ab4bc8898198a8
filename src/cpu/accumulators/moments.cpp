// Variances, standard deviations and standard scores.

#include <cmath>

#include "cpu/accumulators/assemble.hpp"
#include "cpu/accumulators/merging.hpp"
#include "cpu/accumulators/powers.hpp"

AXISFOLD_TARGET_BEGIN
namespace accumulators {
namespace {

template <Form kTermForm>
struct Variance : PowerSums<kTermForm, 2> {
  using Base = PowerSums<kTermForm, 2>;
  using Algebra = Spread;
  using Sums = typename Base::Sums;

  static HWY_INLINE Spread::State close(const Sums& sums) {
    const Twofold<Real> first = Base::power(sums, 1);
    const Twofold<Real> gaps = Base::kIsNarrow ? first : exact_sum(first.high, first.low);
    const Twofold<Real> offset = divide_to_nearest(gaps, hn::Max(sums[0], real(1)));
    const Twofold<Real> squares =
        AXISFOLD_ISA::add(Base::power(sums, 2), negated(multiply(offset, gaps)));
    return Spread::make(sums[0], Base::origin(sums), offset, squares, real(1));
  }

  static HWY_INLINE Sums open(const Spread::State& state) { return Base::about_mean(state); }

  static HWY_INLINE Real finish(const Sums& sums, Statistic statistic, const Arguments& arguments) {
    const Real count = sums[0];
    const Twofold<Real> gaps = Base::power(sums, 1);
    const Twofold<Real> squares = Base::power(sums, 2);
    Real scaled_squares = hn::NegMulAdd(gaps.high, gaps.high, count * squares.high);
    if constexpr (!Base::kIsNarrow) {
      const Twofold<Real> whole = exact_product(count, squares.high);
      const Twofold<Real> shift = exact_product(gaps.high, gaps.high);
      // `whole` is the larger, so two more steps give the error of this subtraction.
      const Real high = whole.high - shift.high;
      const Real low = ((whole.high - high) - shift.high) + (whole.low - shift.low);
      scaled_squares = high + hn::NegMulAdd(gaps.high + gaps.high, gaps.low,
                                            hn::MulAdd(count, squares.low, low));
    }
    return TileSums{count, gaps.high, scaled_squares}.finish<Reads<double, SelectNumbers>, double>(
        arguments, statistic);
  }

  static HWY_INLINE Real score(const Sums& sums, Twofold<Real> own, const Arguments& arguments) {
    // The pivot may lie far from the mean, so the distance from it must keep all its digits.
    const Twofold<Real> offset = divide(Base::power(sums, 1), sums[0]);
    const Twofold<Real> gap = accumulate(exact_sum(own.high, hn::Neg(sums[Base::kPivot])), own.low);
    return in_deviations(
        Base::kIsNarrow ? gap.high - offset.high : rounded(accumulate(gap, negated(offset))),
        finish(sums, Statistic::deviation, arguments), real(arguments.own_as<double>()));
  }
};

struct ScaledVariance {
  using Algebra = Spread;

  static HWY_INLINE Spread::State state_of(const Pack<Real, 3>& planes) {
    return ScaledTerm(planes).spread();
  }
  static HWY_INLINE Real score(const Spread::State& state, Twofold<Real> own,
                               const Arguments& arguments) {
    const auto [scale, origin, offset, factor] = Spread::coefficients(state, arguments);
    return less_mean(scaled(own, scale), origin, offset) * factor;
  }
};

/// A pivot may weigh next to nothing, and then bounds no cancellation. So weights always merge.
struct ScaledWeightedVariance {
  using Algebra = WeightedSpread;

  static HWY_INLINE Algebra::State state_of(const Pack<Real, 3>& planes) {
    const ScaledTerm term(planes);
    return Algebra::make(term.spread(), {term.weight, real(0)}, term.weight_unit);
  }
};

}  // namespace

Accumulation moments(const Signature& signature) {
  if (signature.extent.decays()) return decayed_moments(signature);
  if (signature.has(Role::weights)) {
    return accumulation<WeightedSpread>(signature, kForAll<Merging<ScaledWeightedVariance>>);
  }
  const Accumulator& scaling = kForAll<Merging<ScaledVariance>>;
  // The quick finish cannot scale the divisor that a huge negative correction leaves.
  const bool has_huge_divisor = Arguments::of(signature).divisor_scale != 1;
  return accumulation<Spread>(
      signature, has_huge_divisor ? scaling : for_dtype<Variance>(signature), &scaling);
}

Accumulation standard_form(const Signature& signature) {
  Accumulation form = moments(signature);
  form.arguments = Arguments::of(signature, std::sqrt(signature.scalars.eps));
  return form;
}

Accumulation scores(const Signature& signature) {
  const Accumulator& scaling = kForWindows<Scoring<Merging<ScaledVariance>, 0>>;
  const Accumulator& usual = is_narrow(signature) ? kForWindows<Scoring<Variance<Form::narrow>, 2>>
                                                  : kForWindows<Scoring<Variance<Form::paired>, 2>>;
  const bool has_huge_divisor = Arguments::of(signature).divisor_scale != 1;
  Accumulation found =
      signature.extent.decays()
          ? decayed_scores(signature)
          : accumulation<Spread>(signature, has_huge_divisor ? scaling : usual, &scaling);
  found.arguments = Arguments::of(signature, std::sqrt(signature.scalars.eps));
  return found;
}

// A summary's results are run one by one, and no face gives the other an extent.
Accumulation summary(const Signature& /*signature*/) { fail_for_missing_result(); }
Accumulation centered_dot(const Signature& /*signature*/) { fail_for_missing_result(); }

}  // namespace accumulators
AXISFOLD_TARGET_END
