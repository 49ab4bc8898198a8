// Skewness and kurtosis: the central moments up to the fourth.

#include <tuple>

#include "cpu/accumulators/assemble.hpp"
#include "cpu/accumulators/merging.hpp"
#include "cpu/accumulators/powers.hpp"
#include "cpu/accumulators/tiles.hpp"

AXISFOLD_TARGET_BEGIN
namespace accumulators {
namespace {

using Pair = Twofold<Real>;

/// From the sums of the deviations' powers. `count` is the weight in its true unit. With any
/// correction, the result is SciPy's unbiased one, where the count allows that.
HWY_INLINE Real standardized(Real weight, Real count, Real squares, Real cubes, Real fourths,
                             Statistic statistic, const Arguments& arguments) {
  const Real inverse = weight / squares;  // Infinite for a constant, which so gives NaN.
  const Real n = hn::Min(count, real(0x1p100));
  if (statistic == Statistic::skewness) {
    const Real skewness = cubes / squares * hn::Sqrt(inverse);
    if (arguments.correction == 0) return skewness;
    const Real factor = hn::Sqrt(n * (n - real(1))) / (n - real(2));
    return hn::IfThenElse(n > real(2), skewness * factor, skewness);
  }
  const Real excess = hn::MulSub(fourths / squares, inverse, real(3));
  if (arguments.correction == 0) return excess;
  const Real factor = (n - real(1)) / ((n - real(2)) * (n - real(3)));
  return hn::IfThenElse(n > real(3), hn::MulAdd(n + real(1), excess, real(6)) * factor, excess);
}

/// The state of a weighted variance, and the sums of the third and fourth powers. A variance scales
/// its terms by one of only three units, within each of which a fourth power could still overflow.
/// So here a unit is any power of two.
struct Shape {
  using Lane = double;
  using Lower = WeightedSpread;
  enum Field : int {
    kCubes = Lower::kWeightUnit + 1,
    kFourths = kCubes + 2,
    kFields = kFourths + 2
  };
  using Fields =
      decltype(std::tuple_cat(Lower::Fields(), std::tuple<double, double, double, double>()));
  using State = Pack<Real, kFields>;
  static constexpr bool kCounts = true;
  static constexpr std::array kStatistics{Statistic::skewness, Statistic::kurtosis};

  static HWY_INLINE State make(const Lower::State& lower, Pair cubes, Pair fourths) {
    return joined(lower, cubes.high, cubes.low, fourths.high, fourths.low);
  }
  static HWY_INLINE Pair pair_at(const State& s, int high) { return {s[high], s[high + 1]}; }
  static HWY_INLINE State identity() {
    return make(Lower::identity(), {real(0), real(0)}, {real(0), real(0)});
  }

  /// Pébay's update: the moments of each state move from its own mean to that of both.
  static HWY_NOINLINE State merge(State a, State b) {
    const CommonUnit values(a[Spread::kUnit], is_zero(a), b[Spread::kUnit], is_zero(b),
                            kLeastOwnUnit);
    const CommonUnit weights(a[Lower::kWeightUnit], a[Lower::kWeightHigh] == real(0),
                             b[Lower::kWeightUnit], b[Lower::kWeightHigh] == real(0),
                             kLeastWeightUnit);
    rescale(a, values.a_factor, weights.a_factor, values.unit, weights.unit);
    rescale(b, values.b_factor, weights.b_factor, values.unit, weights.unit);
    const Real gap = rounded(
        add(exact_sum(b[Spread::kOrigin], hn::Neg(a[Spread::kOrigin])),
            accumulate(pair_at(b, Spread::kOffsetHigh), negated(pair_at(a, Spread::kOffsetHigh)))));
    const Real total = a[Lower::kWeightHigh] + b[Lower::kWeightHigh];
    const Real step = hn::IfThenZeroElse(total == real(0), gap / total);
    move_by(a, hn::Neg(step * b[Lower::kWeightHigh]));
    move_by(b, step * a[Lower::kWeightHigh]);
    // The variance's merge may move a state to one of its own three units, so it is shown only 1.
    a[Spread::kUnit] = b[Spread::kUnit] = real(1);
    Lower::State lower = Lower::merge(leading<kCubes>(a), leading<kCubes>(b));
    lower[Spread::kUnit] = values.unit;
    return make(lower, add(pair_at(a, kCubes), pair_at(b, kCubes)),
                add(pair_at(a, kFourths), pair_at(b, kFourths)));
  }

  template <Statistic kStatistic>
  static HWY_INLINE Real finish(const State& s, const Arguments& arguments) {
    const Real weight = rounded(pair_at(s, Lower::kWeightHigh));
    return standardized(weight, weight * s[Lower::kWeightUnit],
                        rounded(pair_at(s, Spread::kSquaresHigh)), rounded(pair_at(s, kCubes)),
                        rounded(pair_at(s, kFourths)), kStatistic, arguments);
  }

 private:
  static HWY_INLINE hn::Mask<Doubles> is_zero(const State& s) {
    return hn::And(s[Spread::kOrigin] == real(0), s[Spread::kSquaresHigh] == real(0));
  }
  static HWY_INLINE void rescale(State& s, Real by, Real weight_by, Real unit, Real weight_unit) {
    for (const int field : {Spread::kOrigin, Spread::kOffsetHigh, Spread::kOffsetLow}) {
      s[field] *= by;
    }
    Real factor = weight_by;
    for (const int high :
         {int{Lower::kWeightHigh}, int{Spread::kSquaresHigh}, int{kCubes}, int{kFourths}}) {
      s[high] *= factor;
      s[high + 1] *= factor;
      factor *= high == Lower::kWeightHigh ? by * by : by;
    }
    s[Spread::kUnit] = unit;
    s[Lower::kWeightUnit] = weight_unit;
  }
  /// Adds `shift` to every deviation, in the third and the fourth powers alone.
  static HWY_INLINE void move_by(State& s, Real shift) {
    const Real squares = rounded(pair_at(s, Spread::kSquaresHigh));
    const Real of_mean = s[Lower::kWeightHigh] * shift * shift;
    const Real more_fourths = shift * hn::MulAdd(shift, hn::MulAdd(real(6), squares, of_mean),
                                                 real(4) * rounded(pair_at(s, kCubes)));
    accumulate_at(s, kFourths, more_fourths);
    accumulate_at(s, kCubes, shift * hn::MulAdd(real(3), squares, of_mean));
  }
};

template <Form kTermForm>
struct FourMoments : PowerSums<kTermForm, 4> {
  using Base = PowerSums<kTermForm, 4>;
  using Algebra = Shape;
  using Sums = typename Base::Sums;

  static HWY_INLINE Shape::State close(const Sums& sums) {
    const auto [offset, squares, cubes, fourths] = central<true>(sums);
    const Spread::State spread =
        Spread::make(sums[0], Base::origin(sums), offset, tidy(squares), real(1));
    return Shape::make(Shape::Lower::make(spread, {sums[0], real(0)}, real(1)), tidy(cubes),
                       tidy(fourths));
  }
  static HWY_INLINE Sums open(const Shape::State& state) {
    return Base::about_mean(leading<Shape::Lower::kPlainFields>(state),
                            Shape::pair_at(state, Shape::kCubes),
                            Shape::pair_at(state, Shape::kFourths));
  }
  static HWY_INLINE Real finish(const Sums& sums, Statistic statistic, const Arguments& arguments) {
    const auto [offset, squares, cubes, fourths] = central<!Base::kIsNarrow>(sums);
    const auto value = [](Pair sum)
                           HWY_ATTR { return Base::kIsNarrow ? sum.high : sum.high + sum.low; };
    return standardized(sums[0], sums[0], value(squares), value(cubes), value(fourths), statistic,
                        arguments);
  }

 private:
  struct Central {
    Pair offset, squares, cubes, fourths;
  };

  static HWY_INLINE Pair tidy(Pair sum) { return exact_sum(sum.high, sum.low); }

  /// Without `kIsPaired`, only the high parts are right, and the compiler drops the rest.
  template <bool kIsPaired>
  static HWY_INLINE Central central(const Sums& sums) {
    const auto s = [&](int k) HWY_ATTR { return Base::power(sums, k); };
    const Real count = hn::Max(sums[0], real(1));
    const Pair gaps = kIsPaired ? tidy(s(1)) : s(1);
    const Pair offset =
        kIsPaired ? divide_to_nearest(gaps, count) : Pair{gaps.high / count, real(0)};
    const auto less = [&](Pair sum, Pair times_offset) HWY_ATTR {
      return accumulate(sum, negated(multiply(offset, times_offset)));
    };
    const Pair squares = less(s(2), gaps);
    const Pair both = accumulate(s(2), squares);
    const Pair thrice = accumulate(both, scaled(both, real(2)));
    return {offset, squares, less(s(3), accumulate(both, squares)),
            less(s(4), less(scaled(s(3), real(4)), thrice))};
  }
};

struct ScaledShape {
  using Algebra = Shape;

  static HWY_INLINE Shape::State state_of(const Pack<Real, 3>& planes) {
    const ScaledTerm term(planes, unit_of(own_unit(planes[0])));
    return Shape::make(Shape::Lower::make(term.spread(), {term.weight, real(0)}, term.weight_unit),
                       {real(0), real(0)}, {real(0), real(0)});
  }
};

}  // namespace

Accumulation shape(const Signature& signature) {
  const Accumulator& scaling = kForAll<Merging<ScaledShape>>;
  const bool is_weighted = signature.has(Role::weights);
  return accumulation<Shape>(signature, is_weighted ? scaling : for_dtype<FourMoments>(signature),
                             &scaling);
}

}  // namespace accumulators

Choice shape(const Signature& signature) {
  using namespace accumulators;
  return kernel_from<FourMoments, Merging<ScaledShape>>(signature);
}

AXISFOLD_TARGET_END
