#pragma once

#include <tuple>

#include "cpu/kernels/scaling.hpp"
#include "cpu/loops/accumulator.hpp"

AXISFOLD_TARGET_BEGIN
namespace accumulators {

/// The count of numbers, the greatest grade, and the *place* that goes with it. Among equal grades
/// the greatest place wins, so sums of zeros lose to every term that has a grade or a place.
struct Best : AccumulatorDefaults {
  enum Field : int { kCount, kGrade, kPlace, kSums };
  static constexpr Form kForm = Form::graded;

  using Algebra = Best;
  using Lane = double;
  using Fields = std::tuple<double, double, double>;
  using State = Pack<Real, kSums>;
  static constexpr bool kCounts = true;

  template <class V, class Pick>
  static HWY_INLINE void add(Pack<V, kSums>& sums, const Pick& pick, const Pack<V, 3>& term) {
    const V one = hn::IfThenElseZero(is_number(term[0]), constant_like(term[0], 1));
    sums = combine(sums, {pick.or_zero(one), pick.or_zero(term[1]), pick.or_zero(term[2])});
  }
  template <class V>
  static HWY_INLINE Pack<V, kSums> combine(const Pack<V, kSums>& a, const Pack<V, kSums>& b) {
    const auto ties = hn::And(as_words(a[kGrade]) == as_words(b[kGrade]),
                              as_words(a[kPlace]) < as_words(b[kPlace]));
    const auto b_wins =
        hn::RebindMask(hn::DFromV<V>(), hn::Or(as_words(a[kGrade]) < as_words(b[kGrade]), ties));
    return {a[kCount] + b[kCount], hn::IfThenElse(b_wins, b[kGrade], a[kGrade]),
            hn::IfThenElse(b_wins, b[kPlace], a[kPlace])};
  }
  static HWY_INLINE State close(const State& sums) { return sums; }
  static HWY_INLINE State open(const State& state) { return state; }
  static HWY_INLINE State identity() { return zero_pack<kSums>(Doubles()); }
  static HWY_INLINE State merge(const State& a, const State& b) { return combine(a, b); }
};

/// With its loops, which are compiled once.
const Accumulator& best_accumulator();

}  // namespace accumulators
AXISFOLD_TARGET_END
