// nancount and the logical reductions. Staging keeps only the elements that decide a logical one,
// so each is a count too.

#include <cstdint>
#include <limits>

#include "core/bounds.hpp"
#include "cpu/accumulators/assemble.hpp"

AXISFOLD_TARGET_BEGIN
namespace accumulators {
namespace {

struct Counted {
  using Lane = double;
  using Fields = std::tuple<double>;
  using State = Pack<Real, 1>;
  static constexpr bool kCounts = true;
  static constexpr std::array kStatistics{Statistic::count, Statistic::every, Statistic::some};

  static HWY_INLINE State identity() { return {real(0)}; }
  static HWY_INLINE State merge(State a, State b) { return {a[0] + b[0]}; }
  template <Statistic kStatistic>
  static HWY_INLINE Real finish(State state, const Arguments& /*arguments*/) {
    if constexpr (kStatistic == Statistic::count) return as_integer(state[0]);
    return as_truth(kStatistic == Statistic::every ? state[0] == real(0) : state[0] > real(0));
  }
};

template <Form kTermForm>
struct Count : AccumulatorDefaults, Additive {
  using Algebra = Counted;
  static constexpr Form kForm = kTermForm;
  static constexpr int kSums = 1;

  template <class V, class Pick>
  static HWY_INLINE void add(Pack<V, 1>& sums, const Pick& pick, const Pack<V, 1>& /*term*/) {
    count_in(sums[0], pick);
  }
  static HWY_INLINE Counted::State close(Counted::State sums) { return sums; }
  static HWY_INLINE Counted::State open(Counted::State state) { return state; }
  static HWY_INLINE Real finish(Counted::State sums, Statistic statistic, const Arguments& given) {
    if (statistic == Statistic::count) return Counted::finish<Statistic::count>(sums, given);
    return statistic == Statistic::every ? Counted::finish<Statistic::every>(sums, given)
                                         : Counted::finish<Statistic::some>(sums, given);
  }
};

ExactNumber exactly(const Bound& bound) {
  const double nearest = core::nearest_double(bound);
  if (std::holds_alternative<double>(bound.value())) return {nearest};
  const core::Int128 whole = core::integer_toward(core::Toward::below, bound);
  return {nearest, static_cast<double>(whole - static_cast<core::Int128>(nearest))};
}

/// Counts the elements on one side of a range.
Accumulation count_of(const Signature& signature, TermRule::Map side, ExactNumber low,
                      ExactNumber high) {
  Accumulation counting = accumulation<Counted>(signature, kForAll<Count<Form::wide>>);
  counting.rule = {.map = side, .skips_nan = true, .low = low, .high = high};
  return counting;
}

}  // namespace

using enum TermRule::Map;

Accumulation numbers(const Signature& signature) {
  Accumulation counting =
      accumulation<Counted>(signature, fits_float32(signature.x()) ? kForAll<Count<Form::narrow>>
                                                                   : kForAll<Count<Form::wide>>);
  counting.rule.skips_nan = true;
  return counting;
}

Accumulation non_zero(const Signature& signature) { return count_of(signature, inside, {}, {}); }

Accumulation zero(const Signature& signature) { return count_of(signature, outside, {}, {}); }

Accumulation finite(const Signature& signature) {
  constexpr double kGreatest = std::numeric_limits<double>::max();
  return count_of(signature, outside, {-kGreatest}, {kGreatest});
}

Accumulation only_nan(const Signature& signature) { return numbers(signature); }

Accumulation no_nan(const Signature& signature) {
  return count_of(signature, outside, {-kInfinity}, {kInfinity});
}

Accumulation between(const Signature& signature) {
  return count_of(signature, outside, exactly(signature.scalars.low.value_or(0)),
                  exactly(signature.scalars.high.value_or(0)));
}

}  // namespace accumulators
AXISFOLD_TARGET_END
