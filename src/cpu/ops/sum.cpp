// sum, mean and nanmean.

#include <cstdint>
#include <type_traits>

#include "cpu/ops/terms.hpp"

AXISFOLD_TARGET_BEGIN
namespace {

template <class Element, bool kSkipNan>
struct PlainSum : Additive {
  using Source = Element;
  using Lane = double;
  static constexpr int kInputs = 1, kContexts = 0, kSums = kSkipNan ? 2 : 1;

  template <class V>
  static HWY_INLINE void step(Pack<V, kSums>& sums, const Pack<V, 0>& /*context*/, V x) {
    if constexpr (kSkipNan) x = count_numbers(sums[1], x);
    sums[0] = sums[0] + x;
  }
  template <class V>
    requires(!kSkipNan)
  static HWY_INLINE void step_batch(Pack<V, 1>& sums, const Batch<V>& x) {
    sums[0] =
        add_on_multiplier(sums[0], add_on_multiplier(x[0], x[1]) + add_on_multiplier(x[2], x[3]));
  }
};

/// Floats of up to 32 bits: a double's 29 spare bits absorb a tile's rounding.
template <class Element, bool kSkipNan = false>
struct NarrowTotal : OperatorDefaults {
  using Algebra = Totals<1>;
  using Source = Element;
  using Lane = double;
  static constexpr int kWorkPlanes = 2;
  static constexpr bool kIsLight = sizeof(Source) == 4 && !kSkipNan;

  static void scan(Tile& tile, Planes work) {
    tile.fold(kFold<PlainSum<Source, kSkipNan>>, work, work);
  }
  static HWY_INLINE Algebra::State close(Planes work, int64_t lane, int64_t terms) {
    return {count_of<kSkipNan>(work, 1, lane, terms), load_plane(Doubles(), work, 0, lane), real(0),
            real(1)};
  }
  template <class Column>
    requires(!kSkipNan)
  static HWY_INLINE Real reduce_column(Column& column) {
    const Real sum = column.template fold<PlainSum<Source, false>>()[0];
    return column.arguments().divide ? sum / column.count() : sum;
  }
};

template <class Element, bool kSkipNan = false>
struct WideTotal : OperatorDefaults {
  using Algebra = Totals<1>;
  using Source = Element;
  using Lane = double;
  enum Plane : int { kScale, kHigh, kLow, kCount, kWorkPlanes };
  static constexpr bool kRereads = true;

  static void scan(Tile& tile, Planes work) {
    scan_in_range<WideTotal>(tile, work, kFold<PeakOfInput<double>>);
  }
  template <bool kScaled>
  static Range scan_with(Tile& tile, Planes work) {
    tile.fold(kFold<CompensatedSum<Source, kSkipNan, kScaled && std::is_floating_point_v<Source>>>,
              work, work.from(kHigh));
    return Range::unknown;
  }
  static HWY_INLINE auto is_safe(Planes work, int64_t lane) {
    const Twofold<Real> sum = load_twofold(work, kHigh, lane);
    return hn::Abs(sum.high) + hn::Abs(sum.low) < real(0x1p900);
  }
  static HWY_INLINE Algebra::State close(Planes work, int64_t lane, int64_t terms) {
    const Twofold<Real> sum = load_twofold(work, kHigh, lane);
    return {count_of<kSkipNan>(work, kCount, lane, terms), sum.high, sum.low,
            unit_of(load_plane(Doubles(), work, kScale, lane))};
  }
};

template <class Element>
struct IntegerScan : OperatorDefaults {
  using Source = Element;
  using Lane = typename IntegerSum<Source>::Lane;
  static constexpr int kWorkPlanes = 1;
  static constexpr int64_t kMaxTerms = 1 << 15;

  static void scan(Tile& tile, Planes work) { tile.fold(kFold<IntegerSum<Source>>, work, work); }

  static HWY_INLINE auto load_sums(Planes work, int64_t lane) {
    return load_as<Lane>(Full<std::int64_t>(), work.base + lane * sizeof(Lane));
  }
};

/// Integers of up to 32 bits, for a float result. A tile's sum is exact in a double.
template <class Element>
struct IntegerTotal : IntegerScan<Element> {
  using Algebra = Totals<1>;

  static HWY_INLINE Algebra::State close(Planes work, int64_t lane, int64_t terms) {
    const Real sum = hn::ConvertTo(Doubles(), IntegerScan<Element>::load_sums(work, lane));
    return {real(static_cast<double>(terms)), sum, real(0), real(1)};
  }
};

struct Wrapping {
  using Lane = std::int64_t;
  using State = Pack<hn::Vec<Full<Lane>>, 1>;
  static constexpr int kPlanes = 1, kResults = 1;

  static HWY_INLINE State identity() { return {hn::Zero(Full<Lane>())}; }
  static HWY_INLINE State merge(State a, State b) { return {a[0] + b[0]}; }
  template <int>
  static HWY_INLINE auto finish(State state, const Arguments& /*arguments*/) {
    return state[0];
  }
};

template <class Element>
struct WrappingSum : IntegerScan<Element> {
  using Algebra = Wrapping;

  static HWY_INLINE Algebra::State close(Planes work, int64_t lane, int64_t /*terms*/) {
    return {IntegerScan<Element>::load_sums(work, lane)};
  }
};

template <template <class> class Op>
const Operator* for_integers_to_32_bits(DType input) {
  switch (input) {
    case DType::boolean:
      return &kOperator<Op<Flag>>;
    case DType::int8:
      return &kOperator<Op<std::int8_t>>;
    case DType::uint8:
      return &kOperator<Op<std::uint8_t>>;
    case DType::int16:
      return &kOperator<Op<std::int16_t>>;
    case DType::uint16:
      return &kOperator<Op<std::uint16_t>>;
    case DType::int32:
      return &kOperator<Op<std::int32_t>>;
    case DType::uint32:
      return &kOperator<Op<std::uint32_t>>;
    default:
      return nullptr;
  }
}

}  // namespace

const Operator& wrapping_sum(DType input) {
  const Operator* narrow = for_integers_to_32_bits<WrappingSum>(input);
  return narrow != nullptr ? *narrow : kOperator<WrappingSum<std::int64_t>>;
}

const Operator& total(DType input) {
  switch (input) {
    case DType::int64:
      return kOperator<WideTotal<std::int64_t>>;
    case DType::uint64:
      return kOperator<WideTotal<std::uint64_t>>;
    case DType::float16:
      return kOperator<NarrowTotal<Float16>>;
    case DType::bfloat16:
      return kOperator<NarrowTotal<BFloat16>>;
    case DType::float32:
      return kOperator<NarrowTotal<float>>;
    case DType::float64:
      return kOperator<WideTotal<double>>;
    default:
      return *for_integers_to_32_bits<IntegerTotal>(input);
  }
}

const Operator& nan_total(DType input) {
  if (input == DType::float64) return kOperator<WideTotal<double, true>>;
  return is_narrow_float(input) ? kOperator<NarrowTotal<float, true>> : total(input);
}

AXISFOLD_TARGET_END
