// Sums, means, norms, and the distance of an element from a mean.

#include <cstdint>

#include "cpu/accumulators/assemble.hpp"
#include "cpu/accumulators/merging.hpp"

AXISFOLD_TARGET_BEGIN
namespace accumulators {
namespace {

using Sum = Totals<1>;

/// The same state, for an integer result. Two doubles hold a sum of integers exactly up to 2^104.
struct IntegerSum : Sum {
  using Total = std::int64_t;
  static constexpr std::array kStatistics{Statistic::sum, Statistic::some, Statistic::every};

  template <Statistic kStatistic>
  static HWY_INLINE Real finish(const State& s, const Arguments& arguments) {
    return finish_integer<kStatistic>({s[kHigh], s[kLow]}, s[kCount], arguments);
  }
};

/// The count and the sum. If `kIsNarrow`, a double's spare bits absorb the rounding. Any other
/// terms keep their rounding errors in a second double.
template <Form kTermForm, bool kIsNarrow = kTermForm == Form::narrow>
struct RunningSum : AccumulatorDefaults {
  using Algebra = Sum;
  enum Field : int { kCount, kHigh, kLow };
  static constexpr Form kForm = kTermForm;
  static constexpr int kSums = kIsNarrow ? 2 : 3;
  static constexpr int kDegree = kForm == Form::wide && !kIsNarrow ? 1 : 0;
  static constexpr bool kSpills = true, kIsCountAndSum = kIsNarrow;

  template <class V, class Pick>
  static HWY_INLINE void add(Pack<V, kSums>& sums, const Pick& pick,
                             const Term<RunningSum, V>& term) {
    count_in(sums[kCount], pick);
    if constexpr (kIsNarrow) {
      sums[kHigh] = sums[kHigh] + pick.or_zero(term[0]);
    } else if constexpr (kForm == Form::paired) {
      accumulate_at(sums, kHigh, Twofold<V>{pick.or_zero(term[0]), pick.or_zero(term[1])});
    } else {
      accumulate_at(sums, kHigh, pick.or_zero(term[0]));
    }
  }
  template <class V>
  static HWY_INLINE Pack<V, kSums> combine(Pack<V, kSums> a, const Pack<V, kSums>& b) {
    if constexpr (kIsNarrow) {
      return Additive::combine(a, b);
    } else {
      a[kCount] = a[kCount] + b[kCount];
      accumulate_at(a, kHigh, Twofold<V>{b[kHigh], b[kLow]});
      return a;
    }
  }
  static HWY_INLINE Sum::State close(const Pack<Real, kSums>& sums) {
    if constexpr (kIsNarrow) {
      return {sums[kCount], sums[kHigh], real(0), real(1)};
    } else {
      // A merge may drop a high and a low part that cancel, but only if some lane's units differ.
      // They are cancelled here, so that no result depends on the other lanes.
      const Twofold<Real> sum = exact_sum(sums[kHigh], sums[kLow]);
      return {sums[kCount], unless_nan(sum.high, sums[kHigh]), sum.low, real(1)};
    }
  }
  static HWY_INLINE Pack<Real, kSums> open(const Sum::State& state) {
    return leading<kSums>(state);
  }
  static HWY_INLINE Real score(const Pack<Real, kSums>& sums, Twofold<Real> own,
                               const Arguments& /*arguments*/) {
    const Twofold<Real> mean = Sum::exact_mean(close(sums));
    return less_mean(own, mean.high, mean.low);
  }
};

/// With a quick finish. Sums of integers have none, so that they can be finished as integers.
template <Form kTermForm>
struct FloatSum : RunningSum<kTermForm> {
  static HWY_INLINE Real finish(const Pack<Real, FloatSum::kSums>& sums, Statistic statistic,
                                const Arguments& /*arguments*/) {
    if constexpr (kTermForm == Form::narrow) {
      return statistic == Statistic::mean ? sums[1] / sums[0] : sums[1];
    } else {
      const Twofold<Real> sum{sums[1], sums[2]};
      if (statistic == Statistic::mean) return rounded(divide(sum, sums[0]));
      return statistic == Statistic::norm ? hn::Sqrt(rounded(sum)) : rounded(sum);
    }
  }
};

template <Form kForm>
using SumOf = std::conditional_t<kForm == Form::paired, RunningSum<kForm>, FloatSum<kForm>>;

/// The sum of doubles with no count, in half the cell. It cannot tell when to spill, so it moves
/// what it can into the high part after each term, and errors then grow only in line with the
/// terms.
struct UncountedSum : AccumulatorDefaults {
  using Algebra = Sum;
  static constexpr Form kForm = Form::wide;
  static constexpr int kSums = 2, kDegree = 1;

  template <class V, class Pick>
  static HWY_INLINE void add(Pack<V, 2>& sums, const Pick& pick, const Pack<V, 1>& term) {
    accumulate_at(sums, 0, pick.or_zero(term[0]));
    const V high = sums[0] + sums[1];
    sums = {unless_nan(high, sums[0]), sums[1] - (high - sums[0])};
  }
  template <class V>
  static HWY_INLINE Pack<V, 2> combine(const Pack<V, 2>& a, const Pack<V, 2>& b) {
    const Twofold<V> sum = AXISFOLD_ISA::add(Compensated::get(a), Compensated::get(b));
    return {sum.high, sum.low};
  }
  static HWY_INLINE Sum::State close(const Pack<Real, 2>& sums) {
    return {real(0), sums[0], sums[1], real(1)};
  }
};

/// The count, and in two doubles each, the sum of the exact products and that of the weights.
struct WeightedSum : AccumulatorDefaults {
  using Algebra = WeightedTotals<1>;
  enum Field : int { kCount, kSum, kWeight = kSum + 2, kSums = kWeight + 2 };
  static constexpr Form kForm = Form::weighted;
  static constexpr int kDegree = 2;
  static constexpr bool kSpills = true;

  template <class V, class Pick>
  static HWY_INLINE void add(Pack<V, kSums>& sums, const Pick& pick, const Pack<V, 2>& term) {
    const V weight = pick.or_zero(term[1]);
    count_in(sums[kCount], pick);
    accumulate_at(sums, kSum, exact_product(pick.or_zero(term[0]), weight));
    accumulate_at(sums, kWeight, weight);
  }
  template <class V>
  static HWY_INLINE Pack<V, kSums> combine(Pack<V, kSums> a, const Pack<V, kSums>& b) {
    a[kCount] = a[kCount] + b[kCount];
    for (const int high : {kSum, kWeight}) accumulate_at(a, high, Twofold<V>{b[high], b[high + 1]});
    return a;
  }
  static HWY_INLINE Algebra::State close(const Pack<Real, kSums>& sums) {
    return Algebra::make(RunningSum<Form::wide>::close(leading<3>(sums)),
                         exact_sum(sums[kWeight], sums[kWeight + 1]), real(1));
  }
  static HWY_INLINE Pack<Real, kSums> open(const Algebra::State& state) {
    return joined(leading<3>(state), state[Algebra::kWeightHigh], state[Algebra::kWeightLow]);
  }
  static HWY_INLINE Real finish(const Pack<Real, kSums>& sums, Statistic statistic,
                                const Arguments& /*arguments*/) {
    const Twofold<Real> sum{sums[kSum], sums[kSum + 1]};
    if (statistic != Statistic::mean) return rounded(sum);
    return rounded(divide(sum, exact_sum(sums[kWeight], sums[kWeight + 1])));
  }
};

template <int kPower>
struct ScaledSum {
  using Algebra = Totals<kPower>;

  static HWY_INLINE typename Algebra::State state_of(const Pack<Real, 3>& planes) {
    const ScaledTerm term(planes);
    const Twofold<Real> power = kPower == 1 ? term.x : multiply(term.x, term.x);
    return {real(1), power.high, power.low, term.unit};
  }
  static HWY_INLINE Real score(const Sum::State& state, Twofold<Real> own,
                               const Arguments& /*arguments*/) {
    const Twofold<Real> mean = Sum::exact_mean(state);
    return less_mean(own, mean.high, mean.low);
  }
};

struct ScaledWeightedSum {
  using Algebra = WeightedTotals<1>;

  static HWY_INLINE Algebra::State state_of(const Pack<Real, 3>& planes) {
    const ScaledTerm term(planes);
    const Twofold<Real> weight{term.weight, real(0)};
    Twofold<Real> product = exact_product(term.x.high, term.weight);
    product.low = hn::MulAdd(term.x.low, term.weight, product.low);
    return Algebra::make({real(1), product.high, product.low, term.unit}, weight, term.weight_unit);
  }
};

/// A group's tally spills long before a sum of integers of up to 32 bits could outgrow a double.
bool sums_exactly(const Signature& signature) {
  const DType x = signature.x();
  return !signature.extent.moves() && !core::is_float(x) && !core::is_long_integer(x);
}

constexpr const Accumulator& kExactSum = kForGroups<RunningSum<Form::wide, true>>;

Accumulation integer_total(const Signature& signature) {
  Accumulation sum = accumulation<IntegerSum>(
      signature, sums_exactly(signature) ? kExactSum : kForAll<SumOf<Form::paired>>);
  sum.arguments = Arguments::of(signature, IntegerLimits::of(signature));
  return sum;
}

}  // namespace

Accumulation total(const Signature& signature) {
  if (signature.extent.decays()) return decayed_total(signature);
  if (!core::is_float(signature.result)) return integer_total(signature);
  if (signature.has(Role::weights)) {
    const Accumulator& scaling = kForAll<Merging<ScaledWeightedSum>>;
    const bool is_long = core::is_long_integer(signature.x());
    return accumulation<WeightedTotals<1>>(signature, is_long ? scaling : kForAll<WeightedSum>,
                                           &scaling);
  }
  if (sums_exactly(signature)) return accumulation<Sum>(signature, kExactSum);
  Accumulation sum =
      accumulation<Sum>(signature, for_dtype<SumOf>(signature), &kForAll<Merging<ScaledSum<1>>>);
  if (sum.usual->form == Form::wide && sum.statistic == Statistic::sum &&
      sum.arguments.min_count == 0) {
    sum.uncounted = &kForGroups<UncountedSum>;
  }
  return sum;
}

Accumulation centering(const Signature& signature) {
  return accumulation<Sum>(signature, for_dtype<SumOf>(signature), &kForAll<Merging<ScaledSum<1>>>);
}

Accumulation anomalies(const Signature& signature) {
  if (signature.extent.decays()) return decayed_scores(signature);
  return accumulation<Sum>(signature,
                           is_narrow(signature) ? kForWindows<Scoring<RunningSum<Form::narrow>, 1>>
                                                : kForWindows<Scoring<RunningSum<Form::paired>, 1>>,
                           &kForWindows<Scoring<Merging<ScaledSum<1>>, 0>>);
}

Accumulation norms(const Signature& signature) {
  if (signature.scalars.ord > 2) return greatest_magnitude(signature);
  const Accumulator& usual = kForAll<SumOf<Form::wide>>;
  if (signature.scalars.ord == 2) {
    Accumulation norm = accumulation<Totals<2>>(signature, usual, &kForAll<Merging<ScaledSum<2>>>);
    norm.rule.map = TermRule::Map::square;
    return norm;
  }
  Accumulation norm = accumulation<Sum>(signature, usual, &kForAll<Merging<ScaledSum<1>>>);
  norm.statistic = Statistic::sum;
  norm.rule.map = TermRule::Map::magnitude;
  return norm;
}

}  // namespace accumulators
AXISFOLD_TARGET_END
