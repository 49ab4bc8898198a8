#pragma once

// The accumulator that any algebra gives: each term becomes a state with its own scale, and is
// merged. No magnitude and no spread of weights can cost it accuracy, but it takes about ten times
// as long as plain sums do.

#include <tuple>

#include "cpu/kernels/weighted_states.hpp"
#include "cpu/loops/accumulator.hpp"

AXISFOLD_TARGET_BEGIN
namespace accumulators {

inline constexpr double kLeastOwnUnit = 0x1p-1022;

/// The power of two of x, as far as its inverse is a normal number too.
HWY_INLINE Real own_unit(Real x) {
  return hn::Min(hn::Max(hn::And(hn::Inf(Doubles()), x), real(kLeastOwnUnit)),
                 real(1 / kLeastOwnUnit));
}

/// A term, as a state takes it: x is (high + low) * unit, and so is the weight in its own unit.
struct ScaledTerm {
  HWY_INLINE ScaledTerm(const Pack<Real, 3>& term, Real scale)
      : x{term[0] * scale, term[1] * scale}, unit(unit_of(scale)) {
    const Real weight_scale = scale_for_weight(term[2]);
    weight = term[2] * weight_scale;
    weight_unit = unit_of(weight_scale);
  }
  HWY_INLINE explicit ScaledTerm(const Pack<Real, 3>& term)
      : ScaledTerm(term, scale_for(hn::Abs(term[0]))) {}

  /// As the state of a variance. An infinite term has no finite deviation.
  [[nodiscard]] HWY_INLINE Spread::State spread() const {
    return Spread::make(real(1), x.high, {x.low, real(0)}, {x.high * real(0), real(0)}, unit);
  }

  Twofold<Real> x;
  Real unit;
  Real weight;
  Real weight_unit;
};

/// `S` has the `Algebra`, whose field 0 is the count, and `state_of(term)`.
template <class S, Form kTermForm = Form::general>
struct Merging : AccumulatorDefaults {
  using Algebra = typename S::Algebra;
  using State = typename Algebra::State;
  static constexpr Form kForm = kTermForm;
  static constexpr int kPlanes = planes_of(kForm);
  static constexpr int kSums = std::tuple_size_v<typename Algebra::Fields>;

  template <class V, class Pick>
  static HWY_INLINE void add(Pack<V, kSums>& sums, const Pick& pick, Pack<V, kPlanes> picked) {
    for (int i = 0; i < kPlanes; ++i) picked[i] = pick.or_zero(picked[i]);
    sums = narrowed<V>(with_term(widened(sums), widened(picked)));
  }
  template <class V>
  static HWY_INLINE Pack<V, kSums> combine(const Pack<V, kSums>& a, const Pack<V, kSums>& b) {
    return narrowed<V>(merged(widened(a), widened(b)));
  }
  /// Sums of zeros have units of 0, which a merge allows in an empty state, but a finish does not.
  static HWY_INLINE State close(const State& sums) { return unless_empty(sums, sums[0]); }
  static HWY_INLINE State open(const State& state) { return state; }
  static HWY_INLINE Real score(const State& sums, Twofold<Real> own, const Arguments& arguments) {
    return S::score(close(sums), own, arguments);
  }

 private:
  static HWY_INLINE State unless_empty(State state, Real weight) {
    const State empty = Algebra::identity();
    for (int i = 0; i < kSums; ++i) {
      state[i] = hn::IfThenElse(weight == real(0), empty[i], state[i]);
    }
    return state;
  }
  // Out of line, so that each algebra's merge is compiled once and not in every loop.
  static HWY_NOINLINE State merged(const State& a, const State& b) { return Algebra::merge(a, b); }
  static HWY_NOINLINE State with_term(const State& sums, const Pack<Real, kPlanes>& term) {
    return merged(sums, unless_empty(S::state_of(term), term[2]));
  }

  /// Algebras take only whole vectors.
  template <class V, int N>
  static HWY_INLINE Pack<Real, N> widened(const Pack<V, N>& pack) {
    using D = hn::DFromV<V>;
    if constexpr (kLanes<D> == kLanes<Doubles>) {
      return pack;
    } else {
      Pack<hn::Vec<hn::Twice<D>>, N> twice;
      for (int i = 0; i < N; ++i) twice[i] = hn::Combine(hn::Twice<D>(), pack[i], pack[i]);
      return widened(twice);
    }
  }
  template <class V, class Whole>
  static HWY_INLINE Pack<V, kSums> narrowed(const Pack<Whole, kSums>& pack) {
    if constexpr (std::is_same_v<V, Whole>) {
      return pack;
    } else {
      const hn::Half<hn::DFromV<Whole>> half;
      Pack<hn::Vec<decltype(half)>, kSums> lower;
      for (int i = 0; i < kSums; ++i) lower[i] = hn::LowerHalf(half, pack[i]);
      return narrowed<V>(lower);
    }
  }
};

}  // namespace accumulators
AXISFOLD_TARGET_END
