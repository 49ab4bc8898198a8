#pragma once

// Keeps float64 data clear of overflow and underflow. A tile is first scanned as it is. Only if a
// result leaves the safe range is it read again, from cache, with a power-of-two scale for each
// output. A state records the inverse of that scale as its `unit`. Where the head of a tile already
// shows that squares will leave the range, the first scan is scaled.

#include <cstring>

#include "cpu/kernels/assemble.hpp"
#include "cpu/simd/twofold.hpp"

AXISFOLD_TARGET_BEGIN

/// A unit is 1 or one of these two. Scaled data lies between 2^-474 and 2^450, so that 2^63 squares
/// of it can be added, and the square of its last bit is still a normal number.
inline constexpr double kLargeUnit = 0x1p600;
inline constexpr double kSmallUnit = 0x1p-600;

HWY_INLINE Real real(double value) { return hn::Set(Doubles(), value); }

/// Whether a sum of squares leaves room to be merged, and lost nothing to underflow.
HWY_INLINE hn::Mask<Doubles> is_safe_square(Real square) {
  return hn::And(square > real(0x1p-700), square < real(0x1p900));
}

HWY_INLINE Real unit_of(Real scale) {
  // For a power of two, the inverse is the exponent's mirror image.
  const Full<std::uint64_t> words;
  return hn::BitCast(Doubles(), hn::BitCast(words, real(0x1p1023)) - hn::BitCast(words, scale));
}

/// Units on either side of 1 are multiplied first, so that no step leaves the range early.
HWY_INLINE Real times_units(Real value, Real a, Real b) {
  return hn::IfThenElse(hn::Xor(a > real(1), b > real(1)), value * (a * b), value * a * b);
}

/// The factors that bring two states to the larger of their units. A state that is zero fits any
/// unit, so it counts as having the smallest.
struct CommonUnit {
  HWY_INLINE CommonUnit(Real a, hn::Mask<Doubles> a_is_zero, Real b, hn::Mask<Doubles> b_is_zero,
                        double smallest = kSmallUnit) {
    a = hn::IfThenElse(a_is_zero, real(smallest), a);
    b = hn::IfThenElse(b_is_zero, real(smallest), b);
    unit = hn::Max(a, b);
    a_factor = a * unit_of(unit);
    b_factor = b * unit_of(unit);
  }

  Real unit;
  Real a_factor;
  Real b_factor;
};

/// A scaled fold's first context.
template <bool kScaled, class V, int N>
HWY_INLINE V scale_in(const Pack<V, N>& context) {
  return kScaled ? context[0] : hn::Set(hn::DFromV<V>(), 1);
}

/// x * scale. Intel's processors take over 100 cycles to multiply a subnormal, so one that is
/// scaled up is first moved 2^-1022 away from 0, which is exact, and only sets a bit.
template <class V>
HWY_INLINE V times_scale(V x, V scale) {
  const auto scales_up = scale > constant_like(x, 1);
  if (hn::AllFalse(hn::DFromV<V>(), scales_up)) return x * scale;
  const V least_normal = hn::IfThenElseZero(scales_up, constant_like(x, 0x1p-1022));
  const V lift = hn::IfThenElseZero(hn::Abs(x) < least_normal, hn::CopySignToAbs(least_normal, x));
  return hn::MulSub(hn::Or(x, lift), scale, lift * scale);
}

/// The base of a fold that finds the largest magnitude. It passes over NaN.
struct Peak {
  static constexpr int kSums = 1;

  template <class V>
  static HWY_INLINE Pack<V, 1> combine(Pack<V, 1> a, Pack<V, 1> b) {
    return {hn::IfThenElse(b[0] > a[0], b[0], a[0])};
  }
};

template <class Input, class LaneType = double>
struct PeakOfInput : Peak {
  using In = Input;
  using Lane = LaneType;
  static constexpr bool kIsCommon = In::kInputs == 1;
  static constexpr int kContexts = 0;

  template <class V, class Pick>
  static HWY_INLINE void step(Pack<V, 1>& peak, const Pack<V, 0>& /*context*/, const Pick& pick,
                              V x) {
    peak = combine(peak, {hn::Abs(pick.or_zero(x))});
  }
  template <class V>
  static HWY_INLINE auto settled(Pack<V, 1> peak) {
    return peak[0] == hn::Inf(hn::DFromV<V>());
  }
};

HWY_INLINE hn::Mask<Doubles> is_too_large(Real peak) { return peak > real(0x1p400); }

HWY_INLINE hn::Mask<Doubles> is_too_small(Real peak) {
  return hn::And(real(0) < peak, peak < real(0x1p-300));
}

/// The scale that brings data of this peak into the safe range.
HWY_INLINE Real scale_for(Real peak) {
  const Real scale = hn::IfThenElse(is_too_small(peak), real(kLargeUnit), real(1));
  return hn::IfThenElse(is_too_large(peak), real(kSmallUnit), scale);
}

/// What a pass already knows of its data.
enum class Range { unknown, safe };

/// Turns the peaks in plane 0 of `work` into scales. Returns whether any that is not exempt needs
/// one. An exempt output gets its scale too: a second scan adds in another order, and without the
/// scale its finite terms could overflow against the infinite one.
template <class IsExempt>
HWY_INLINE bool scale_peaks(Planes work, int64_t outputs, const IsExempt& is_exempt) {
  return !holds_for_all(Doubles(), outputs, [&](int64_t i) HWY_ATTR {
    const Real peak = load_plane(Doubles(), work, 0, i);
    const Real scale = scale_for(peak);
    store_plane(scale, Doubles(), work, 0, i);
    return hn::Or(scale == real(1), is_exempt(peak, i));
  });
}

HWY_INLINE hn::Mask<Doubles> is_infinite(Real value) {
  return hn::Abs(value) == hn::Inf(Doubles());
}

/// If a sample element is out of range, scans with the scales that the tile's head calls for.
/// Returns false if it calls for none, or if the rest of the tile did not fit them.
template <class K>
bool scan_with_guessed_scales(Tile& tile, Planes work, const Fold& find_peak) {
  double element = 0;
  std::memcpy(&element, tile.some_element(), sizeof(element));
  const Real sample = hn::Abs(real(element));
  const auto is_out_of_range = hn::Or(is_too_small(sample), is_too_large(sample));
  if (hn::AllFalse(Doubles(), hn::AndNot(is_infinite(sample), is_out_of_range))) return false;
  if (!tile.fold_head(find_peak, work.from(1), work)) tile.fold(find_peak, work.from(1), work);
  const auto is_exempt = [](Real peak, int64_t /*lane*/) HWY_ATTR { return is_infinite(peak); };
  if (!scale_peaks(work, tile.outputs(), is_exempt)) return false;
  K::template scan_with<true>(tile, work);
  return holds_for_all(Doubles(), tile.outputs(), [&](int64_t i) HWY_ATTR {
    const Real square = K::square_of(work, i);
    const auto is_scaled = hn::Not(load_plane(Doubles(), work, 0, i) == real(1));
    return hn::Or(is_safe_square(square), hn::And(is_scaled, square < real(0x1p900)));
  });
}

/// Plane 0 of `work` is the scale. `K` has
///   scan_with<scaled>(tile, work)  its folds. Leaving out the scale frees a register
///   is_safe(work, lane)            the outputs whose sums need no scale
///   square_of(work, lane)          with `kGuessesScale`: the sum that must stay in range
///   total_of(work, lane)           optional: the sum. If both it and a term are infinite, that is
///                                  the answer and no overflow, so it calls for no scale
template <class K, class FindPeak,
          bool kMayLeaveRange = !std::is_integral_v<typename K::In::Source>>
void scan_in_range(Tile& tile, Planes work) {
  const Doubles d;
  const int64_t count = tile.outputs();
  // An element that a mask leaves out must change no bit, and so must not choose the way.
  if constexpr (kMayLeaveRange && K::kGuessesScale && K::In::kInputs == 1) {
    if (scan_with_guessed_scales<K>(tile, work, kFold<FindPeak>)) return;
  }
  for (int64_t i = 0; i < count; i += kLanes<Doubles>) store_plane(real(1), d, work, 0, i);
  [[maybe_unused]] const Range range = K::template scan_with<false>(tile, work);
  if constexpr (kMayLeaveRange) {
    if (range == Range::safe) return;
    if (holds_for_all(d, count, [&](int64_t i) HWY_ATTR { return K::is_safe(work, i); })) return;
    // Sums that are 0 or NaN also fail that test. Their peaks then show that no scale is needed.
    tile.fold(kFold<FindPeak>, work.from(1), work);
    const auto is_exempt = [&]([[maybe_unused]] Real peak, [[maybe_unused]] int64_t i) HWY_ATTR {
      if constexpr (requires { K::total_of(work, i); }) {
        return hn::And(is_infinite(peak), is_infinite(K::total_of(work, i)));
      } else {
        return hn::FirstN(d, 0);
      }
    };
    if (scale_peaks(work, count, is_exempt)) K::template scan_with<true>(tile, work);
  }
}

/// Leaves to `scan_in_range` the columns that it would scale.
template <class Column>
HWY_INLINE void decline_if_out_of_range(Column& column, hn::Mask<Doubles> is_safe) {
  if (HWY_LIKELY(hn::AllTrue(Doubles(), is_safe))) return;
  const Real peak = column.template fold<PeakOfInput<Reads<double>>>()[0];
  if (!hn::AllFalse(Doubles(), hn::Or(is_too_large(peak), is_too_small(peak)))) column.decline();
}

/// The variance or the deviation of every state, and of all 64-bit data. `corrected` is the count
/// less the correction, which no single double holds if that is fractional.
HWY_INLINE Real finish_variance(Twofold<Real> squares, Real count, Twofold<Real> corrected,
                                Real unit, const Arguments& arguments, Statistic statistic) {
  const Real scale = real(arguments.divisor_scale);
  const Twofold<Real> exact = scaled(corrected, scale * scale);
  const Real divisor = hn::Max(exact.high, real(arguments.least_divisor));
  Real value = rounded(divide(squares, Twofold<Real>{divisor, exact.low}));
  // As in numpy.nanvar, too few values give NaN and not infinity.
  if (arguments.skips_nan) {
    value = hn::IfThenElse(hn::Min(count, divisor) > real(0), value, hn::NaN(Doubles()));
  }
  unit = unit * scale;
  return statistic == Statistic::deviation ? hn::Sqrt(value) * unit : value * unit * unit;
}

HWY_INLINE Real finish_variance(Twofold<Real> squares, Real count, Real unit,
                                const Arguments& arguments, Statistic statistic) {
  return finish_variance(squares, count, exact_sum(count, real(-arguments.correction)), unit,
                         arguments, statistic);
}

AXISFOLD_TARGET_END
