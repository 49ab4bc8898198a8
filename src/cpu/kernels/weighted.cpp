// sum, mean, var and std with weights. A tile is first read with no scales. Only if its sums show
// that this was not good enough is it surveyed and read again. docs/internals/error-bounds.md
// derives the bounds.

#include <cstdint>
#include <type_traits>

#include "cpu/kernels/choose.hpp"
#include "cpu/kernels/weighted_folds.hpp"
#include "cpu/kernels/weighted_states.hpp"

AXISFOLD_TARGET_BEGIN
namespace {

HWY_INLINE Real plane_at(Planes work, int plane, int64_t lane) {
  return load_plane(Doubles(), work, plane, lane);
}

HWY_INLINE void set_plane(Planes work, int plane, int64_t lane, Real value) {
  store_plane(value, Doubles(), work, plane, lane);
}

void fill_plane(Planes work, int plane, int64_t count, double value) {
  for (int64_t i = 0; i < count; i += kLanes<Doubles>) set_plane(work, plane, i, real(value));
}

/// The weight, or 1 where nothing was selected, so that sums of 0 stay 0.
HWY_INLINE Real as_divisor(Real weight) {
  return hn::IfThenElse(weight == real(0), real(1), weight);
}

/// `K` has `read(tile, work)`, whose first sum is that of the weights, and `will_do(work, lane)`.
template <class K, class Input>
struct Weighted : KernelDefaults {
  using In = Input;
  using Lane = double;
  using Source = typename In::Source;
  static constexpr bool kIsNarrow = std::is_same_v<Source, float>;
  static constexpr bool kScalesValues = std::is_same_v<Source, double> || In::kValues == 2;
  static constexpr bool kRereads = !kIsNarrow;
  static constexpr bool kFinishesLoneTiles = std::is_floating_point_v<Source> && In::kValues == 1;

  /// Without a mean, the survey does no arithmetic on an integer's value, so int64 and uint64 share
  /// one fold.
  using Surveyor = Survey<std::conditional_t<std::is_integral_v<Source> && In::kValues == 1,
                                             Reads<std::int64_t, typename In::Selection>, In>>;

  static void scan(Tile& tile, Planes work) {
    const int64_t outputs = tile.outputs();
    fill_plane(work, kValueScale, outputs, kScalesValues ? 1 : 0);
    fill_plane(work, kWeightScale, outputs, 1);
    K::choose_center(tile, work);
    K::read(tile, work);
    const bool will_do = holds_for_all(Doubles(), outputs, [&](int64_t i) HWY_ATTR {
      const Real weight = plane_at(work, kFirstOwnPlane, i);
      auto is_good = K::will_do(work, i);
      if (WeightedFold<In>::kScalesWeights) is_good = hn::And(is_good, is_safe_weight(weight));
      return hn::Or(is_good, weight == real(0));
    });
    if (!will_do && survey_changes_context(tile, work)) K::read(tile, work);
    K::complete(tile, work);
    if (tile.wants(Statistic::count) || tile.arguments().min_count > 0) {
      tile.fold(kFold<Surveyor>, work, work.from(kPeak));
    } else {
      fill_plane(work, kSelected, outputs, 0);
    }
  }

  static bool survey_changes_context(Tile& tile, Planes work) {
    tile.fold(kFold<Surveyor>, work, work.from(kPeak));
    const bool keeps_scales = holds_for_all(Doubles(), tile.outputs(), [&](int64_t i) HWY_ATTR {
      const Real for_weights = WeightedFold<In>::kScalesWeights
                                   ? scale_for_weight(plane_at(work, kHeaviestWeight, i))
                                   : real(1);
      const Real for_values = kScalesValues ? scale_for(plane_at(work, kPeak, i)) : real(1);
      set_plane(work, kWeightScale, i, for_weights);
      if (kScalesValues) set_plane(work, kValueScale, i, for_values);
      if (K::kCentersOnHeaviest) set_plane(work, kCenter, i, plane_at(work, kHeaviestValue, i));
      return hn::And(for_weights == real(1), for_values == real(1));
    });
    return !keeps_scales || K::kCentersOnHeaviest;
  }

  // Defaults, which the kernels of the variance replace.
  static constexpr bool kCentersOnHeaviest = false;
  static void choose_center(Tile& tile, Planes work) {
    fill_plane(work, kCenter, tile.outputs(), 0);
  }
  static void complete(Tile& /*tile*/, Planes /*work*/) {}

  static HWY_INLINE Real value_unit(Planes work, int64_t lane) {
    return kScalesValues ? unit_of(plane_at(work, kValueScale, lane)) : real(1);
  }
  static HWY_INLINE Real weight_unit(Planes work, int64_t lane) {
    return unit_of(plane_at(work, kWeightScale, lane));
  }
};

template <class In>
struct PlainWeightedTotal : Weighted<PlainWeightedTotal<In>, In> {
  using Algebra = WeightedTotals<1>;
  enum Plane : int { kWeight = kFirstOwnPlane, kSum, kWorkPlanes };

  static void read(Tile& tile, Planes work) {
    tile.fold(kFold<PlainWeightedSum<In>>, work, work.from(kWeight));
  }
  static HWY_INLINE auto will_do(Planes /*work*/, int64_t /*lane*/) {
    return hn::FirstN(Doubles(), kLanes<Doubles>);
  }
  static HWY_INLINE Algebra::State close(Planes work, int64_t lane, int64_t /*terms*/) {
    return Algebra::make(
        {plane_at(work, kSelected, lane), plane_at(work, kSum, lane), real(0), real(1)},
        {plane_at(work, kWeight, lane), real(0)}, PlainWeightedTotal::weight_unit(work, lane));
  }
};

/// The sum of 64-bit elements, or with a second input, that of the squared distances from it.
template <class In>
struct CompensatedWeightedTotal : Weighted<CompensatedWeightedTotal<In>, In> {
  static constexpr int kPower = In::kValues;
  using Algebra = WeightedTotals<kPower>;
  enum Plane : int { kWeightHigh = kFirstOwnPlane, kWeightLow, kHigh, kLow, kWorkPlanes };

  static void read(Tile& tile, Planes work) {
    using Pass = std::conditional_t<kPower == 1, WeightedSum<In>, WeightedDistance<In>>;
    tile.fold(kFold<Pass>, work, work.from(kWeightHigh));
  }
  static HWY_INLINE auto will_do(Planes work, int64_t lane) {
    const Twofold<Real> sum = load_twofold(work, kHigh, lane);
    return is_safe_square(hn::Abs(sum.high) + hn::Abs(sum.low));
  }
  static HWY_INLINE typename Algebra::State close(Planes work, int64_t lane, int64_t /*terms*/) {
    using K = CompensatedWeightedTotal;
    const Twofold<Real> sum = load_twofold(work, kHigh, lane);
    return Algebra::make(
        {plane_at(work, kSelected, lane), sum.high, sum.low, K::value_unit(work, lane)},
        load_twofold(work, kWeightHigh, lane), K::weight_unit(work, lane));
  }
};

/// Narrow floats, in one pass about any selected element. If that weighs so little, and lies so far
/// out, that too much of the squares cancels, the pass is repeated about the heaviest.
template <class In>
struct PlainWeightedMoments : Weighted<PlainWeightedMoments<In>, In> {
  using Algebra = WeightedSpread;
  enum Plane : int { kWeight = kFirstOwnPlane, kGaps, kSquares, kWorkPlanes };
  static constexpr bool kCentersOnHeaviest = true;

  static void choose_center(Tile& tile, Planes work) { find_pivots<In>(tile, work.from(kCenter)); }
  static void read(Tile& tile, Planes work) {
    tile.fold(kFold<PlainWeightedGaps<In>>, work, work.from(kWeight));
  }
  /// About the heaviest of 2^14 terms, the squares are at most 2^14 + 1 times those about the mean.
  static HWY_INLINE auto will_do(Planes work, int64_t lane) {
    const auto sums = load_pack<3>(Doubles(), work.from(kWeight), lane);
    return hn::Not(sums[1] * sums[1] > sums[0] * sums[2] * real(1 - 0x1p-15));
  }

  /// A center far from the mean would pass its rounding on to it. The mean then comes from the sum
  /// of the values, and becomes the center.
  static void complete(Tile& tile, Planes work) {
    if (!tile.wants(Statistic::mean)) return;
    const auto is_near = [&](int64_t i) HWY_ATTR {
      const Real weight = plane_at(work, kWeight, i);
      const Real reach = hn::Abs(plane_at(work, kCenter, i)) * weight * real(0.5);
      return hn::Or(hn::Abs(plane_at(work, kGaps, i)) < reach, weight == real(0));
    };
    if (holds_for_all(Doubles(), tile.outputs(), is_near)) return;
    // The survey's planes are free by now. The second of them takes the sum of the values.
    tile.fold(kFold<PlainWeightedSum<In>>, work, work.from(kPeak));
    for (int64_t i = 0; i < tile.outputs(); i += kLanes<Doubles>) {
      const auto stays = is_near(i);
      const auto change = [&](int plane, Real value) HWY_ATTR {
        set_plane(work, plane, i, hn::IfThenElse(stays, plane_at(work, plane, i), value));
      };
      const Real weight = plane_at(work, kWeight, i);
      const Real gaps = plane_at(work, kGaps, i);
      change(kCenter, plane_at(work, kPeak + 1, i) / weight);
      change(kSquares, hn::NegMulAdd(gaps, gaps / weight, plane_at(work, kSquares, i)));
      change(kGaps, real(0));
    }
  }

  static HWY_INLINE Algebra::State close(Planes work, int64_t lane, int64_t /*terms*/) {
    const Real weight = plane_at(work, kWeight, lane);
    const Real gaps = plane_at(work, kGaps, lane);
    const Real offset = gaps / as_divisor(weight);
    const Real center = hn::IfThenZeroElse(weight == real(0), plane_at(work, kCenter, lane));
    const Real squares = hn::NegMulAdd(gaps, offset, plane_at(work, kSquares, lane));
    return Algebra::make(Spread::make(plane_at(work, kSelected, lane), center, {offset, real(0)},
                                      {squares, real(0)}, real(1)),
                         {weight, real(0)}, PlainWeightedMoments::weight_unit(work, lane));
  }
};

/// 64-bit elements: the mean, and then the squares about the double or the integer nearest to it.
template <class In>
struct CompensatedWeightedMoments : Weighted<CompensatedWeightedMoments<In>, In> {
  using Algebra = WeightedSpread;
  enum Plane : int {
    kWeightHigh = kFirstOwnPlane,
    kWeightLow,
    kGaps,  ///< Until the center is known, this and the next hold the sum of the values.
    kSumLow,
    kSquaresHigh,
    kSquaresLow,
    kWorkPlanes
  };
  static constexpr bool kIsInteger = std::is_integral_v<typename In::Source>;

  static void choose_center(Tile& /*tile*/, Planes /*work*/) {}

  static void read(Tile& tile, Planes work) {
    const int64_t outputs = tile.outputs();
    fill_plane(work, kCenter, outputs, 0);
    if (kIsInteger) fill_plane(work, kValueScale, outputs, 0);
    tile.fold(kFold<WeightedSum<In>>, work, work.from(kWeightHigh));
    for (int64_t i = 0; i < outputs; i += kLanes<Doubles>) {
      const Twofold<Real> weight{as_divisor(plane_at(work, kWeightHigh, i)),
                                 plane_at(work, kWeightLow, i)};
      const Twofold<Real> quotient = divide(load_twofold(work, kGaps, i), weight);
      const Real center = rounded(quotient);
      Real offset = (quotient.high - center) + quotient.low;
      if (kIsInteger) {
        set_plane(work, kValueScale, i, hn::Round(offset));
        offset = offset - hn::Round(offset);
      }
      set_plane(work, kCenter, i, center);
      set_plane(work, kGaps, i, offset * weight.high);
    }
    tile.fold(kFold<WeightedSquares<In>>, work, work.from(kSquaresHigh));
  }

  static HWY_INLINE auto will_do(Planes work, int64_t lane) {
    const Real center = plane_at(work, kCenter, lane);
    const Real variance = plane_at(work, kSquaresHigh, lane) / plane_at(work, kWeightHigh, lane);
    const Real square = hn::MulAdd(center, center, variance);
    return hn::And(square > real(0x1p-500), square < real(0x1p800));
  }

  /// The first pass knows the mean to 84 bits. A deviation below 2^-24 of it needs more, which a
  /// third pass finds as the sum of the gaps.
  static void complete(Tile& tile, Planes work) {
    const auto is_known = [&](int64_t i) HWY_ATTR {
      const Real center = plane_at(work, kCenter, i) * real(0x1p-24);
      return hn::Not(plane_at(work, kSquaresHigh, i) <
                     center * center * plane_at(work, kWeightHigh, i));
    };
    if (holds_for_all(Doubles(), tile.outputs(), is_known)) return;
    // The survey's planes are free by now. The last two of them take the sum of the gaps.
    tile.fold(kFold<WeightedSum<In>>, work, work.from(kPeak));
    for (int64_t i = 0; i < tile.outputs(); i += kLanes<Doubles>) {
      const Real gaps = rounded(load_twofold(work, kPeak + 2, i));
      set_plane(work, kGaps, i, hn::IfThenElse(is_known(i), plane_at(work, kGaps, i), gaps));
    }
  }

  static HWY_INLINE Algebra::State close(Planes work, int64_t lane, int64_t /*terms*/) {
    using K = CompensatedWeightedMoments;
    const Twofold<Real> weight = load_twofold(work, kWeightHigh, lane);
    const Real gaps = plane_at(work, kGaps, lane);
    const Real rest = gaps / as_divisor(rounded(weight));
    const Twofold<Real> offset = kIsInteger ? exact_sum(plane_at(work, kValueScale, lane), rest)
                                            : Twofold<Real>{rest, real(0)};
    // No element is nearer to the mean than the center, so at most half of the squares cancels.
    Twofold<Real> squares = load_twofold(work, kSquaresHigh, lane);
    squares.low = hn::NegMulAdd(gaps, rest, squares.low);
    return Algebra::make(
        Spread::make(plane_at(work, kSelected, lane), plane_at(work, kCenter, lane), offset,
                     squares, K::value_unit(work, lane)),
        weight, K::weight_unit(work, lane));
  }
};

/// Integers have float64's bounds, and so take its kernel.
template <template <class> class K, class Mean = void>
const Kernel* for_64_bits(DType x) {
  if (x == DType::int64) return &kKernel<K<Reads<std::int64_t, SelectBy<double>, Mean>>>;
  if (x == DType::uint64) return &kKernel<K<Reads<std::uint64_t, SelectBy<double>, Mean>>>;
  return &kKernel<K<Reads<double, SelectBy<double>, Mean>>>;
}

template <template <class> class Plain, template <class> class In64Bits>
const Kernel* weighted_kernel(const Signature& signature) {
  if (!core::is_narrow_float(signature.x())) return for_64_bits<In64Bits>(signature.x());
  return fits_float32(signature.inputs[Role::weights].value_or(DType::float64))
             ? &kKernel<Plain<Reads<float, SelectBy<float>>>>
             : &kKernel<Plain<Reads<float, SelectBy<double>>>>;
}

}  // namespace

const Kernel* weighted_total(const Signature& signature) {
  return weighted_kernel<PlainWeightedTotal, CompensatedWeightedTotal>(signature);
}

const Kernel* weighted_moments(const Signature& signature) {
  if (signature.has(Role::mean)) {
    return for_64_bits<CompensatedWeightedTotal, double>(signature.x());
  }
  return weighted_kernel<PlainWeightedMoments, CompensatedWeightedMoments>(signature);
}

AXISFOLD_TARGET_END
