#pragma once

// The arithmetic of the moving statistics, one element at a time. An algebra has
//   State, empty(), add(state, x)     a scan, whose first field counts the numbers that it has met;
//   finish(tail, head, count)         an output, from the states of two scans;
//   Summary, summary_of, resume       a state as it is kept between scans, and the way back;
//   merge(summary, summary)           for the cores of long windows.
// docs/windows.md derives the error bounds.

#include <cstdint>
#include <limits>
#include <type_traits>

#include "cpu/simd/order.hpp"
#include "cpu/simd/pack.hpp"
#include "cpu/simd/store.hpp"
#include "cpu/simd/twofold.hpp"
#include "cpu/windows/kernels.hpp"

AXISFOLD_TARGET_BEGIN
namespace moving {

using core::Moving;
using windows::Staged;
using Pair = Twofold<Real>;
using Lanes = hn::Mask<Doubles>;

HWY_INLINE Real all_lanes(double value) { return hn::Set(Doubles(), value); }
HWY_INLINE Real one_where(Lanes lanes) { return hn::IfThenElseZero(lanes, all_lanes(1)); }
HWY_INLINE Pair either(Lanes lanes, Pair yes, Pair no) {
  return {hn::IfThenElse(lanes, yes.high, no.high), hn::IfThenElse(lanes, yes.low, no.low)};
}

/// As `accumulate`, spread over the adders and the multipliers.
HWY_INLINE Pair plus(Pair sum, Pair term) {
  return accumulate_evenly(Pair{sum.high, sum.low + term.low}, term.high);
}

/// What all algebras share: how elements are read and results written.
template <Staged kStaged>
struct Algebra {
  /// Doubles then have bits to spare, and need no low part.
  static constexpr bool kIsNarrow = kStaged == Staged::float32;
  static constexpr bool kIsPaired = kStaged == Staged::paired;
  static constexpr bool kHasPivot = false;
  using Element = std::conditional_t<kIsNarrow, float, double>;
  using Result = Element;

  static HWY_INLINE Pair load(const std::byte* at, int64_t low_offset) {
    return {load_as<Element>(Doubles(), at),
            kIsPaired ? load_bytes(Doubles(), at + low_offset) : all_lanes(0)};
  }
};

template <Staged kStaged>
struct Counts : Algebra<kStaged> {
  using Result = std::int64_t;
  using State = Pack<Real, 1>;
  using Summary = State;

  HWY_INLINE Counts(Moving /*statistic*/, double /*correction*/) {}

  static HWY_INLINE State empty() { return zero_pack<1>(Doubles()); }
  static HWY_INLINE void add(State& state, Pair x) { state[0] += one_where(is_number(x.high)); }
  /// The count as the bits of an int64: adding 2^52 leaves it in the mantissa.
  static HWY_INLINE Real finish(const State& /*tail*/, const State& /*head*/, Real count) {
    return hn::Xor(count + all_lanes(0x1p52), all_lanes(0x1p52));
  }
  static HWY_INLINE Summary summary_of(const State& state) { return state; }
  static HWY_INLINE State resume(const Summary& summary) { return summary; }
  static HWY_INLINE Summary merge(const Summary& a, const Summary& b) { return {a[0] + b[0]}; }
};

/// The count, and the least key. For a maximum, the keys' bits are inverted.
template <Staged kStaged>
struct Extremes : Algebra<kStaged> {
  using State = Pack<Real, 2>;
  using Summary = State;
  using Keys = Full<std::int64_t>;

  HWY_INLINE Extremes(Moving statistic, double /*correction*/)
      : inversion(with_bits(statistic == Moving::max ? -1 : 0)) {}

  static HWY_INLINE Real with_bits(std::int64_t bits) {
    return hn::BitCast(Doubles(), hn::Set(Keys(), bits));
  }
  static HWY_INLINE Real least(Real a, Real b) {
    return hn::BitCast(Doubles(), hn::Min(hn::BitCast(Keys(), a), hn::BitCast(Keys(), b)));
  }

  static HWY_INLINE State empty() {
    return {all_lanes(0), with_bits(std::numeric_limits<std::int64_t>::max())};
  }
  HWY_INLINE void add(State& state, Pair x) const {
    const Lanes counts = is_number(x.high);
    const Real key = hn::Xor(float_key(x.high), inversion);
    state = merge(state, {one_where(counts), hn::IfThenElse(counts, key, empty()[1])});
  }
  [[nodiscard]] HWY_INLINE Real finish(const State& tail, const State& head, Real /*count*/) const {
    return float_key(hn::Xor(least(tail[1], head[1]), inversion));
  }
  static HWY_INLINE Summary summary_of(const State& state) { return state; }
  static HWY_INLINE State resume(const Summary& summary) { return summary; }
  static HWY_INLINE Summary merge(const Summary& a, const Summary& b) {
    return {a[0] + b[0], least(a[1], b[1])};
  }

  Real inversion;
};

/// The count and the sum, with its low part unless the elements are narrow.
template <Staged kStaged>
struct Sums : Algebra<kStaged> {
  using Algebra<kStaged>::kIsNarrow;
  using State = Pack<Real, kIsNarrow ? 2 : 3>;
  using Summary = State;

  HWY_INLINE Sums(Moving statistic, double /*correction*/) : is_mean(statistic == Moving::mean) {}

  static HWY_INLINE State empty() { return zero_pack<sizeof(State) / sizeof(Real)>(Doubles()); }
  static HWY_INLINE void add(State& state, Pair x) {
    const Lanes counts = is_number(x.high);
    const Real term = hn::IfThenElseZero(counts, x.high);
    state[0] += one_where(counts);
    if constexpr (kIsNarrow) {
      state[1] += term;
    } else {
      if constexpr (Sums::kIsPaired) state[2] += hn::IfThenElseZero(counts, x.low);
      const Pair sum = accumulate_evenly(Pair{state[1], state[2]}, term);
      state[1] = sum.high;
      state[2] = sum.low;
    }
  }
  [[nodiscard]] HWY_INLINE Real finish(const State& tail, const State& head, Real count) const {
    const State both = merge(tail, head);
    if constexpr (kIsNarrow) {
      return is_mean ? both[1] / count : both[1];
    } else {
      Pair result{both[1], both[2]};
      if (is_mean) result = divide(result, count);
      // Unlike `rounded`, this lets a low part that has overflowed show.
      return hn::IfThenElse(hn::IsFinite(result.high), result.high + result.low, result.high);
    }
  }
  static HWY_INLINE Summary summary_of(const State& state) { return state; }
  static HWY_INLINE State resume(const Summary& summary) { return summary; }
  static HWY_INLINE Summary merge(const Summary& a, const Summary& b) {
    if constexpr (kIsNarrow) {
      return {a[0] + b[0], a[1] + b[1]};
    } else {
      const Pair sum = plus({a[1], a[2]}, {b[1], b[2]});
      return {a[0] + b[0], sum.high, sum.low};
    }
  }

  bool is_mean;
};

/// The summary of a variance: the count, a pivot, and the sum and the squares of the deviations
/// from it. The pivot is one of the elements, or 0 if there are none.
struct Deviations {
  using Fields = Pack<Real, 7>;

  static HWY_INLINE Deviations from(const Fields& f) {
    return {f[0], {f[1], f[2]}, {f[3], f[4]}, {f[5], f[6]}};
  }
  [[nodiscard]] HWY_INLINE Fields fields() const {
    return {count, pivot.high, pivot.low, sum.high, sum.low, squares.high, squares.low};
  }

  /// Exact, because low parts are 0 or small integers.
  static HWY_INLINE Pair difference(Pair a, Pair b) {
    const Pair highs = exact_sum(a.high, hn::Neg(b.high));
    return exact_sum(highs.high, highs.low + (a.low - b.low));
  }

  [[nodiscard]] HWY_INLINE Deviations about(Pair other) const {
    const Pair zero{all_lanes(0), all_lanes(0)};
    const Pair shift = either(count > zero.high, difference(pivot, other), zero);
    const Pair moved = plus(sum, multiply(shift, {count, zero.low}));
    return {count, other, moved, plus(squares, multiply(shift, plus(sum, moved)))};
  }

  static HWY_INLINE Fields merge(const Fields& first, const Fields& second) {
    const Deviations a = from(first);
    Deviations b = from(second);
    b = b.about(either(a.count > all_lanes(0), a.pivot, b.pivot));
    return Deviations{a.count + b.count, b.pivot, plus(a.sum, b.sum), plus(a.squares, b.squares)}
        .fields();
  }

  Real count;
  Pair pivot;
  Pair sum;
  Pair squares;
};

/// The count, and the sum and the squares of the deviations from a pivot, followed by their low
/// parts unless the elements are narrow. Both scans of a segment have the same pivot.
template <Staged kStaged>
struct Spreads : Algebra<kStaged> {
  using Algebra<kStaged>::kIsNarrow;
  static constexpr bool kHasPivot = true;
  using State = Pack<Real, kIsNarrow ? 3 : 5>;
  using Summary = Deviations::Fields;

  HWY_INLINE Spreads(Moving statistic, double given_correction)
      : pivot{all_lanes(0), all_lanes(0)},
        correction(all_lanes(given_correction)),
        takes_root(statistic == Moving::std) {}

  static HWY_INLINE State empty() { return zero_pack<sizeof(State) / sizeof(Real)>(Doubles()); }

  HWY_INLINE void add(State& state, Pair x) const {
    const Lanes counts = is_number(x.high);
    state[0] += one_where(counts);
    if constexpr (kIsNarrow) {
      const Real gap = hn::IfThenElseZero(counts, x.high - pivot.high);
      state[1] += gap;
      state[2] = hn::MulAdd(gap, gap, state[2]);
    } else {
      x = either(counts, x, pivot);
      const Pair gap = Spreads::kIsPaired ? Deviations::difference(x, pivot)
                                          : exact_sum(x.high, hn::Neg(pivot.high));
      Pair square = exact_product(gap.high, gap.high);
      square.low = hn::MulAdd(gap.high + gap.high, gap.low, square.low);
      const Pair sum = plus({state[1], state[3]}, gap);
      const Pair squares = plus({state[2], state[4]}, square);
      state = {state[0], sum.high, squares.high, sum.low, squares.low};
    }
  }

  /// (count * squares - sum^2) / (count * (count - correction)).
  [[nodiscard]] HWY_INLINE Real finish(const State& tail, const State& head, Real count) const {
    Real spread;
    if constexpr (kIsNarrow) {
      const Real sum = tail[1] + head[1];
      spread = hn::NegMulAdd(sum, sum, count * (tail[2] + head[2]));
    } else {
      const Pair sum = plus({tail[1], tail[3]}, {head[1], head[3]});
      const Pair squares = plus({tail[2], tail[4]}, {head[2], head[4]});
      const Pair whole = exact_product(count, squares.high);
      const Pair shift = exact_product(sum.high, sum.high);
      // `whole` is the larger, so two more steps give the error of this subtraction.
      const Real high = whole.high - shift.high;
      const Real low = ((whole.high - high) - shift.high) + (whole.low - shift.low);
      spread =
          high + hn::NegMulAdd(sum.high + sum.high, sum.low, hn::MulAdd(count, squares.low, low));
    }
    const Real freedom = count - correction;
    const Real variance =
        hn::IfThenElse(freedom > all_lanes(0), spread / (count * freedom), hn::NaN(Doubles()));
    return takes_root ? hn::Sqrt(variance) : variance;
  }

  [[nodiscard]] HWY_INLINE Summary summary_of(const State& state) const {
    Deviations all{state[0], pivot, {state[1], all_lanes(0)}, {state[2], all_lanes(0)}};
    if constexpr (!kIsNarrow) {
      all.sum.low = state[3];
      all.squares.low = state[4];
    }
    return all.fields();
  }

  /// Also takes its pivot from the summary.
  HWY_INLINE State resume(const Summary& summary) {
    Deviations core = Deviations::from(summary);
    if constexpr (kIsNarrow) {
      // About an outlier, the squares of a long window would cancel beyond a double's spare bits.
      const Real mean = core.pivot.high + rounded(core.sum) / hn::Max(core.count, all_lanes(1));
      core = core.about({mean, all_lanes(0)});
    }
    pivot = core.pivot;
    if constexpr (kIsNarrow) {
      return {core.count, core.sum.high + core.sum.low, core.squares.high + core.squares.low};
    } else {
      return {core.count, core.sum.high, core.squares.high, core.sum.low, core.squares.low};
    }
  }

  Pair pivot;
  Real correction;
  bool takes_root;
};

}  // namespace moving
AXISFOLD_TARGET_END
