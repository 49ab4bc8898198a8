// Sums of squared distances from a center that the caller gives: 0 for norm, and `mean=` for var
// and std, either as one value for each output or as a second input.

#include <cstdint>
#include <optional>
#include <type_traits>

#include "cpu/float_environment.hpp"
#include "cpu/kernels/choose.hpp"
#include "cpu/kernels/terms.hpp"

AXISFOLD_TARGET_BEGIN
namespace {

enum class Center { zero, per_output, per_element };

/// Gives `F::add(sums, context, pick, x, center)` its center. One for each output is the last
/// context, after `kOtherContexts`.
template <class F, Center kCenter, int kOtherContexts>
struct Centered {
  static constexpr int kContexts = kOtherContexts + (kCenter == Center::per_output ? 1 : 0);

  template <class Sums, class V, class Pick>
  static HWY_INLINE void step(Sums& sums, const Pack<V, kContexts>& context, const Pick& pick,
                              V x) {
    F::add(sums, context, pick, x,
           kCenter == Center::zero ? constant_like(x, 0) : context[kOtherContexts]);
  }
  template <class Sums, class V, class Pick>
  static HWY_INLINE void step(Sums& sums, const Pack<V, kContexts>& context, const Pick& pick, V x,
                              V center) {
    F::add(sums, context, pick, x, center);
  }
};

template <class Input, Center kCenter>
struct PlainSquares : Additive, Centered<PlainSquares<Input, kCenter>, kCenter, 0> {
  using In = Input;
  using Lane = double;
  static constexpr int kSums = 1 + kCountSums<In>;
  static constexpr bool kIsCommon = !In::kSkips || kCenter == Center::zero;

  template <class Context, class V, class Pick>
  static HWY_INLINE void add(Pack<V, kSums>& sums, const Context& /*context*/, const Pick& pick,
                             V x, V center) {
    const V gap = pick.or_zero(kCenter == Center::zero ? x : x - center);
    sums[0] = hn::MulAdd(gap, gap, sums[0]);
    count_picked<In>(sums, pick);
  }
  /// One addition to the sum in place of four, whose latency would set the pace.
  template <class V>
    requires(kCenter == Center::zero)
  static HWY_INLINE void step_batch(Pack<V, 1>& sums, const Pack<V, 0>& /*context*/,
                                    const Batch<V>& x) {
    sums[0] = sums[0] + sum_of_squares(x);
  }
};

/// Narrow floats: their squares can neither overflow nor underflow a double.
template <class Input, Center kCenter = Center::zero>
struct PlainDistance : KernelDefaults {
  using Algebra = Totals<2>;
  using In = Input;
  using Lane = double;
  using Pass = PlainSquares<In, kCenter>;
  enum Plane : int { kMean, kSum, kCount };
  static constexpr int kWorkPlanes = 2 + kCountSums<In>;
  static constexpr bool kReadsMeanPerOutput = kCenter == Center::per_output;
  static constexpr bool kIsLight = std::is_same_v<In, Reads<float>> && kCenter == Center::zero;
  // Terms of one sign do not cancel, so the error only grows with the chain.
  static constexpr int64_t kMaxTerms = 1 << 18;

  static void scan(Tile& tile, Planes work) {
    if constexpr (kReadsMeanPerOutput) load_means(tile, work);
    tile.fold(kFold<Pass>, work, work.from(kSum));
  }
  /// A float64 mean may be so near 0 that its square vanishes. Over a divisor of 0, that would turn
  /// infinity into NaN. Such a mean is raised to one that is still nothing to a narrow result.
  static void load_means(const Tile& tile, Planes work) {
    const Real least = real(0x1p-500);
    tile.mean(work.at(kMean));
    for (int64_t i = 0, outputs = tile.outputs(); i < outputs; i += kLanes<Doubles>) {
      const Real mean = load_plane(Doubles(), work, kMean, i);
      const auto is_tiny = hn::And(real(0) < hn::Abs(mean), hn::Abs(mean) < least);
      store_plane(hn::IfThenElse(is_tiny, least, mean), Doubles(), work, kMean, i);
    }
  }
  static HWY_INLINE Algebra::State close(Planes work, int64_t lane, int64_t terms) {
    return {count_of<In>(work, kCount, lane, terms), load_plane(Doubles(), work, kSum, lane),
            real(0), real(1)};
  }
  template <class Column>
    requires(kCenter == Center::zero)
  static HWY_INLINE Real reduce_column(Column& column) {
    return hn::Sqrt(column.template fold<Pass>()[0]);
  }
};

/// `times_scale` in a third of the operations, for a norm, which would not keep up with memory. It
/// may change signs, and spares the multiplications only where all the elements are subnormal.
template <class V>
HWY_INLINE void scale_magnitudes(Batch<V>& x, V scale) {
  const V least_normal =
      hn::IfThenElseZero(scale > constant_like(scale, 1), constant_like(scale, 0x1p-1022));
  const V all_bits = hn::Or(hn::Or(x[0], x[1]), hn::Or(x[2], x[3]));
  if (hn::AllTrue(hn::DFromV<V>(), hn::Abs(all_bits) < least_normal)) {
    const V lift = constant_like(scale, -0x1p-1022 * kLargeUnit);
    for (int i = 0; i < kBatch; ++i) x[i] = hn::Or(x[i], lift) - lift;
  } else {
    for (int i = 0; i < kBatch; ++i) x[i] = x[i] * scale;
  }
}

template <class Source, Center kCenter, class V>
HWY_INLINE V scaled_distance(V x, V center, V scale) {
  return kCenter == Center::zero ? times_scale(x, scale)
                                 : scaled_deviation<Source>(x, center, scale);
}

template <class Input, Center kCenter, bool kScaled>
struct CompensatedSquares
    : Compensated,
      Centered<CompensatedSquares<Input, kCenter, kScaled>, kCenter, kScaled ? 1 : 0> {
  using In = Input;
  static constexpr int kSums = 2 + kCountSums<In>;
  static constexpr bool kIsCommon = std::is_same_v<In, Reads<double>>;

  template <class Context, class V, class Pick>
  static HWY_INLINE void add(Pack<V, kSums>& sums, const Context& context, const Pick& pick, V x,
                             V center) {
    const V gap =
        scaled_distance<typename In::Source, kCenter>(x, center, scale_in<kScaled>(context));
    set(sums, accumulate_square(get(sums), pick.or_zero(gap)));
    count_picked<In>(sums, pick);
  }
  /// Compensates once for four squares, which halves the operations and adds four roundings. Only
  /// a norm has room for those, because its root halves every error.
  template <class V, int kContexts>
    requires(kCenter == Center::zero)
  static HWY_INLINE void step_batch(Pack<V, 2>& sums, const Pack<V, kContexts>& context,
                                    Batch<V> x) {
    if constexpr (kScaled) scale_magnitudes(x, context[0]);
    const V term = sum_of_squares(x);
    const V high = sums[0] + term;
    set(sums, {high, sums[1] + (term - (high - sums[0]))});
  }
};

template <class Input, Center kCenter>
struct PeakDistance : Peak, Centered<PeakDistance<Input, kCenter>, kCenter, 0> {
  using In = Input;
  using Lane = double;
  static constexpr bool kIsCommon = false;

  template <class Context, class V, class Pick>
  static HWY_INLINE void add(Pack<V, 1>& peak, const Context& /*context*/, const Pick& pick, V x,
                             V center) {
    const V gap = scaled_distance<typename In::Source, kCenter>(x, center, constant_like(x, 1));
    peak = combine(peak, {hn::Abs(pick.or_zero(gap))});
  }
};

/// Doubles and 64-bit integers, whose squares need compensation and may need scaling.
template <class Input, Center kCenter = Center::zero>
struct CompensatedDistance : KernelDefaults {
  using Algebra = Totals<2>;
  using In = Input;
  using Lane = double;
  enum Plane : int { kScale, kMean, kHigh, kLow, kCount };
  static constexpr int kWorkPlanes = 4 + kCountSums<In>;
  static constexpr bool kReadsMeanPerOutput = kCenter == Center::per_output;
  static constexpr bool kRereads = true;
  static constexpr bool kGuessesScale = kCenter == Center::zero;
  static constexpr int64_t kMaxTerms = 1 << 15;

  static void scan(Tile& tile, Planes work) {
    if constexpr (kReadsMeanPerOutput) tile.mean(work.at(kMean));
    using FindPeak =
        std::conditional_t<kCenter == Center::zero, PeakOfInput<In>, PeakDistance<In, kCenter>>;
    // A caller's mean can lie at any distance, also from integers.
    scan_in_range<CompensatedDistance, FindPeak, true>(tile, work);
  }
  template <bool kNeedsScale>
  static Range scan_with(Tile& tile, Planes work) {
    // Only the plain norm is common enough to have a second, unscaled set of loops.
    constexpr bool kScaled = kNeedsScale || kCenter != Center::zero || In::kSkips;
    // A safe sum is above 2^-700, so no subnormal square matters to it.
    std::optional<FlushTinyResults> flush;
    if (kCenter == Center::zero && tile.terms() >= LoopShape::min_terms_to_flush) {
      flush.emplace();
    }
    tile.fold(kFold<CompensatedSquares<In, kCenter, kScaled>>, work, work.from(kHigh));
    return Range::unknown;
  }
  static HWY_INLINE Real square_of(Planes work, int64_t lane) {
    return load_plane(Doubles(), work, kHigh, lane);
  }
  static HWY_INLINE auto is_safe(Planes work, int64_t lane) {
    return is_safe_square(square_of(work, lane));
  }
  /// The distance to a mean may be infinite where no term is.
  static HWY_INLINE Real total_of(Planes work, int64_t lane)
    requires(kCenter == Center::zero)
  {
    return square_of(work, lane);
  }
  static HWY_INLINE Algebra::State close(Planes work, int64_t lane, int64_t terms) {
    const Twofold<Real> sum = load_twofold(work, kHigh, lane);
    return {count_of<In>(work, kCount, lane, terms), sum.high, sum.low,
            unit_of(load_plane(Doubles(), work, kScale, lane))};
  }
  template <class Column>
    requires(kCenter == Center::zero)
  static HWY_INLINE Real reduce_column(Column& column) {
    const auto sums = column.template fold<CompensatedSquares<In, kCenter, false>>();
    decline_if_out_of_range(column, is_safe_square(sums[0]));
    return hn::Sqrt(rounded(Compensated::get(sums)));
  }
};

/// `Mean` is the type that a second input is read in, and void for one mean for each output.
template <class Selection, class Mean,
          Center kCenter = std::is_void_v<Mean> ? Center::per_output : Center::per_element>
const Kernel* distance_from_mean(const Signature& signature) {
  const DType x = signature.x();
  // The distance to a mean beyond float32's range may have a square beyond a double's. A narrow
  // result then overflows or vanishes either way, unless its divisor is 0 (see `load_means`).
  const bool range_matters = signature.result == DType::float64 ||
                             (kCenter == Center::per_element && signature.scalars.correction > 0);
  const bool may_need_scaling =
      range_matters && !fits_float32(signature.inputs[Role::mean].value_or(x));
  if (core::is_narrow_float(x) && !may_need_scaling) {
    return &kKernel<PlainDistance<Reads<float, Selection, Mean>, kCenter>>;
  }
  return &kKernel<CompensatedDistance<Reads<double, Selection, Mean>, kCenter>>;
}

template <class Integer>
constexpr Kernel kFromAnyMean =
    kKernel<CompensatedDistance<Reads<Integer, SelectMasked, double>, Center::per_element>>;

}  // namespace

const Kernel* squares_about_mean(const Signature& signature) {
  // Too rare for more than one kernel each.
  if (signature.x() == DType::int64) return &kFromAnyMean<std::int64_t>;
  if (signature.x() == DType::uint64) return &kFromAnyMean<std::uint64_t>;
  if (signature.may_leave_terms_out()) return distance_from_mean<SelectMasked, double>(signature);
  if (signature.has_one_mean_per_output) return distance_from_mean<SelectAll, void>(signature);
  if (core::is_narrow_float(signature.x()) &&
      fits_float32(signature.inputs[Role::mean].value_or(DType::float64))) {
    return &kKernel<PlainDistance<Reads<float, SelectAll, float>, Center::per_element>>;
  }
  return distance_from_mean<SelectAll, double>(signature);
}

const Kernel& squares_in_doubles(DType x) {
  return x == DType::float16 ? kKernel<PlainDistance<Reads<Float16>>>
                             : kKernel<PlainDistance<Reads<BFloat16>>>;
}

const Kernel* squares(const Signature& signature) {
  const DType x = signature.x();
  // Integers of up to 16 bits are exact in a float, and a tile of their squares in a double.
  if (signature.has(Role::where)) {
    return fits_float32(x) ? &kKernel<PlainDistance<Reads<float, SelectMasked>>>
                           : &kKernel<CompensatedDistance<Reads<double, SelectMasked>>>;
  }
  if (core::is_float(x) && size_of(x) == 2) {
    const Kernel* in_floats = squares_in_floats(signature);
    return in_floats != nullptr ? in_floats : &squares_in_doubles(x);
  }
  return fits_float32(x) ? &kKernel<PlainDistance<Reads<float>>>
                         : &kKernel<CompensatedDistance<Reads<double>>>;
}

AXISFOLD_TARGET_END
