// Sums of squared distances from a center that the caller gives: 0 for norm, and `mean=` for var
// and std, either as one value for each output or as a second input.

#include <cstdint>
#include <type_traits>

#include "cpu/ops/terms.hpp"

AXISFOLD_TARGET_BEGIN
namespace {

enum class Center { zero, parameter, input };

/// Gives `F::add(sums, context, x, center)` its center. A parameter is the last context.
template <class F, Center kCenter, int kOtherContexts>
struct Centered {
  static constexpr int kInputs = kCenter == Center::input ? 2 : 1;
  static constexpr int kContexts = kOtherContexts + (kCenter == Center::parameter ? 1 : 0);

  template <class Sums, class V>
  static HWY_INLINE void step(Sums& sums, const Pack<V, kContexts>& context, V x) {
    F::add(sums, context, x,
           kCenter == Center::zero ? constant_like(x, 0) : context[kOtherContexts]);
  }
  template <class Sums, class V>
  static HWY_INLINE void step(Sums& sums, const Pack<V, kContexts>& context, V x, V center) {
    F::add(sums, context, x, center);
  }
};

template <class Element, Center kCenter>
struct PlainSquares : Additive, Centered<PlainSquares<Element, kCenter>, kCenter, 0> {
  using Source = Element;
  using Lane = double;
  static constexpr int kSums = 1;

  template <class Context, class V>
  static HWY_INLINE void add(Pack<V, 1>& sums, const Context& /*context*/, V x, V center) {
    if constexpr (kCenter != Center::zero) x = x - center;
    sums[0] = hn::MulAdd(x, x, sums[0]);
  }
  /// One addition to the accumulator in place of four, whose latency would set the pace.
  template <class V>
    requires(kCenter == Center::zero)
  static HWY_INLINE void step_batch(Pack<V, 1>& sums, const Batch<V>& x) {
    sums[0] = sums[0] + sum_of_squares(x);
  }
};

/// Floats of up to 32 bits: their squares can neither overflow nor underflow a double.
template <class Element, Center kCenter>
struct NarrowSquares : OperatorDefaults {
  using Algebra = Totals<2>;
  using Source = Element;
  using Lane = double;
  using Pass = PlainSquares<Source, kCenter>;
  enum Plane : int { kParameter, kSum, kWorkPlanes };
  static constexpr int kInputs = Pass::kInputs;
  static constexpr bool kIsLight = sizeof(Source) == 4 && kCenter == Center::zero;
  // Terms of one sign do not cancel, so the error only grows with the chain.
  static constexpr int64_t kMaxTerms = 1 << 18;

  static void scan(Tile& tile, Planes work) {
    if constexpr (kCenter == Center::parameter) tile.parameter(work.at(kParameter));
    tile.fold(kFold<Pass>, work, work.from(kSum));
  }
  static HWY_INLINE Algebra::State close(Planes work, int64_t lane, int64_t terms) {
    return {real(static_cast<double>(terms)), load_plane(Doubles(), work, kSum, lane), real(0),
            real(1)};
  }
  template <class Column>
    requires(kCenter == Center::zero)
  static HWY_INLINE Real reduce_column(Column& column) {
    return hn::Sqrt(column.template fold<Pass>()[0]);
  }
};

template <class Source, Center kCenter, class V>
HWY_INLINE V scaled_distance(V x, V center, V scale) {
  if constexpr (std::is_integral_v<Source>) {
    return integer_deviation<Source>(x, center) * scale;
  } else if constexpr (kCenter == Center::zero) {
    return x * scale;
  } else {
    // Scale down before subtracting, and up after it: neither step can then overflow.
    const V down = hn::Min(scale, constant_like(x, 1));
    return (x * down - center * down) * hn::Max(scale, constant_like(x, 1));
  }
}

template <class Element, Center kCenter, bool kScaled>
struct CompensatedSquares
    : Compensated,
      Centered<CompensatedSquares<Element, kCenter, kScaled>, kCenter, kScaled ? 1 : 0> {
  using Source = Element;
  static constexpr int kSums = 2;

  template <class Context, class V>
  static HWY_INLINE void add(Pack<V, 2>& sums, const Context& context, V x, V center) {
    set(sums, accumulate_square(get(sums), scaled_distance<Source, kCenter>(
                                               x, center, scale_in<kScaled>(context))));
  }
  /// Half the operations, for four more roundings. Only a norm has room for them: its root halves
  /// every error.
  template <class V>
    requires(kCenter == Center::zero && !kScaled && std::is_same_v<Source, double>)
  static HWY_INLINE void step_batch(Pack<V, 2>& sums, const Batch<V>& x) {
    const V term = sum_of_squares(x);
    const V high = sums[0] + term;
    set(sums, {high, sums[1] + (term - (high - sums[0]))});
  }
};

template <class Element, Center kCenter>
struct PeakDistance : Peak, Centered<PeakDistance<Element, kCenter>, kCenter, 0> {
  using Source = Element;
  using Lane = double;

  template <class Context, class V>
  static HWY_INLINE void add(Pack<V, 1>& peak, const Context& /*context*/, V x, V center) {
    peak =
        combine(peak, {hn::Abs(scaled_distance<Source, kCenter>(x, center, constant_like(x, 1)))});
  }
};

template <class Element, Center kCenter>
struct WideSquares : OperatorDefaults {
  using Algebra = Totals<2>;
  using Source = Element;
  using Lane = double;
  enum Plane : int { kScale, kParameter, kHigh, kLow, kWorkPlanes };
  static constexpr int kInputs = kCenter == Center::input ? 2 : 1;
  static constexpr bool kRereads = true;
  static constexpr int64_t kMaxTerms = 1 << 15;

  static void scan(Tile& tile, Planes work) {
    if constexpr (kCenter == Center::parameter) tile.parameter(work.at(kParameter));
    scan_in_range<WideSquares>(tile, work, kFold<PeakDistance<Source, kCenter>>);
  }
  template <bool kUnsafe>
  static Range scan_with(Tile& tile, Planes work) {
    // Only norm is common enough to have a second, unscaled set of loops.
    constexpr bool kScaled = kUnsafe || kCenter != Center::zero;
    tile.fold(kFold<CompensatedSquares<Source, kCenter, kScaled>>, work, work.from(kHigh));
    return Range::unknown;
  }
  static HWY_INLINE auto is_safe(Planes work, int64_t lane) {
    return is_safe_square(load_plane(Doubles(), work, kHigh, lane));
  }
  static HWY_INLINE Algebra::State close(Planes work, int64_t lane, int64_t terms) {
    const Twofold<Real> sum = load_twofold(work, kHigh, lane);
    return {real(static_cast<double>(terms)), sum.high, sum.low,
            unit_of(load_plane(Doubles(), work, kScale, lane))};
  }
  template <class Column>
    requires(kCenter == Center::zero)
  static HWY_INLINE Real reduce_column(Column& column) {
    const auto sums = column.template fold<CompensatedSquares<Source, kCenter, false>>();
    decline_if_out_of_range(column, is_safe_square(sums[0]));
    return hn::Sqrt(rounded(Compensated::get(sums)));
  }
};

template <Center kCenter>
const Operator& squares_about(DType input) {
  if (input == DType::int64) return kOperator<WideSquares<std::int64_t, kCenter>>;
  if (input == DType::uint64) return kOperator<WideSquares<std::uint64_t, kCenter>>;
  if (is_narrow_float(input)) return kOperator<NarrowSquares<float, kCenter>>;
  return kOperator<WideSquares<double, kCenter>>;
}

}  // namespace

const Operator& squares(DType input) {
  if (input == DType::float16) return kOperator<NarrowSquares<Float16, Center::zero>>;
  if (input == DType::bfloat16) return kOperator<NarrowSquares<BFloat16, Center::zero>>;
  // Integers of up to 16 bits are exact in a float, and a tile of their squares in a double.
  if (input == DType::float32 || size_of(input) <= 2) {
    return kOperator<NarrowSquares<float, Center::zero>>;
  }
  return kOperator<WideSquares<double, Center::zero>>;
}

const Operator& squares_about_parameter(DType input) {
  return squares_about<Center::parameter>(input);
}

const Operator& squares_about_input(DType input) { return squares_about<Center::input>(input); }

AXISFOLD_TARGET_END
