// var, std, var_mean, std_mean, nanvar, nanstd and `Moments`. Each tile has its own pivot, so no
// outlier can spoil more than the tile that it is in. docs/accuracy.md derives the bounds.

#include <cstdint>
#include <type_traits>

#include "cpu/ops/spread.hpp"

AXISFOLD_TARGET_BEGIN
namespace {

/// Context: the pivot. Sums: x, (x - pivot)^2, and the count if NaN is skipped. Summing x and not
/// x - pivot keeps a wild pivot out of the mean, and is exact wherever the variance needs it to be.
template <class Element, bool kSkipNan>
struct PivotedSums : Additive {
  using Source = Element;
  using Lane = double;
  static constexpr int kInputs = 1, kContexts = 1, kSums = kSkipNan ? 3 : 2;

  template <class V>
  static HWY_INLINE void step(Pack<V, kSums>& sums, const Pack<V, 1>& pivot, V x) {
    V gap = x - pivot[0];
    if constexpr (kSkipNan) {
      gap = hn::IfThenElseZero(is_number(x), gap);
      x = count_numbers(sums[2], x);
    }
    sums[0] = add_on_multiplier(sums[0], x);
    sums[1] = hn::MulAdd(gap, gap, sums[1]);
  }
};

/// Finds an element that is not NaN, if there is one.
struct AnyNumber {
  using Source = float;
  using Lane = double;
  static constexpr int kInputs = 1, kContexts = 0, kSums = 1;

  template <class D>
  static HWY_INLINE Pack<hn::Vec<D>, 1> identity(D d) {
    return {hn::NaN(d)};
  }
  template <class V>
  static HWY_INLINE void step(Pack<V, 1>& found, const Pack<V, 0>& /*context*/, V x) {
    found = combine(found, {x});
  }
  template <class V>
  static HWY_INLINE Pack<V, 1> combine(Pack<V, 1> a, Pack<V, 1> b) {
    return {unless_nan(a[0], b[0])};
  }
  template <class V>
  static HWY_INLINE auto settled(Pack<V, 1> found) {
    return is_number(found[0]);
  }
};

/// Floats of up to 32 bits, in one pass: any element of the tile is a good enough pivot.
template <class Element, bool kSkipNan = false>
struct NarrowMoments : OperatorDefaults,
                       OnePassMoments<NarrowMoments<Element, kSkipNan>, kSkipNan> {
  using Source = Element;
  using Lane = double;
  enum Plane : int { kPivot, kSum, kSquares, kCount };
  static constexpr int kWorkPlanes = kSkipNan ? 4 : 3;

  static void scan(Tile& tile, Planes work) {
    tile.first(DType::float64, work.at(kPivot));
    if constexpr (kSkipNan) {
      const bool has_pivots = holds_for_all(Doubles(), tile.outputs(), [&](int64_t i) HWY_ATTR {
        return is_number(load_plane(Doubles(), work, kPivot, i));
      });
      if (!has_pivots) tile.fold(kFold<AnyNumber>, work, work);
    }
    tile.fold(kFold<PivotedSums<Source, kSkipNan>>, work, work.from(kSum));
  }

  static HWY_INLINE TileSums sums(Planes work, int64_t lane, int64_t terms) {
    const auto sums = load_pack<3>(Doubles(), work, lane);
    const Real count = count_of<kSkipNan>(work, kCount, lane, terms);
    const Real pivot = kSkipNan ? unless_nan(sums[kPivot], real(0)) : sums[kPivot];
    return TileSums::about(pivot, count, sums[kSum], sums[kSquares]);
  }

  template <class Column>
    requires(!kSkipNan)
  static HWY_INLINE Real reduce_column(Column& column) {
    const Real pivot = column.first();
    const auto sums =
        column.template fold_rest<PivotedSums<Source, false>>({pivot, real(0)}, {pivot});
    return TileSums::about(pivot, column.count(), sums[0], sums[1])
        .template spread<true>(column.arguments());
  }
};

/// 16-bit integers, staged as floats. In tiles this short, every step before the division is exact.
struct ShortIntegerMoments : NarrowMoments<float> {
  static constexpr int64_t kMaxTerms = 1 << 10;
};

template <class Element>
struct ByteSums : Additive {
  using Source = Element;
  using Lane = std::int32_t;
  static constexpr int kInputs = 1, kContexts = 0, kSums = 2;

  template <class V>
  static HWY_INLINE void step(Pack<V, 2>& sums, const Pack<V, 0>& /*context*/, V x) {
    sums[0] = sums[0] + x;
    // A byte's square fits 16 bits, and that multiplication is the cheapest on every target.
    const hn::DFromV<V> d;
    const hn::Repartition<std::uint16_t, decltype(d)> halves;
    const auto magnitude = hn::BitCast(halves, std::is_signed_v<Source> ? hn::Abs(x) : x);
    sums[1] = sums[1] + hn::BitCast(d, magnitude * magnitude);
  }
};

/// Bytes, exactly: 2^15 squares fit 31 bits, and the count times their sum fits a double.
template <class Element>
struct ByteMoments : OperatorDefaults, OnePassMoments<ByteMoments<Element>> {
  using Source = Element;
  using Lane = std::int32_t;
  static constexpr int kWorkPlanes = 2;
  static constexpr int64_t kMaxTerms = 1 << 15;
  static constexpr int64_t kMaxChain = 1 << 12;

  static void scan(Tile& tile, Planes work) { tile.fold(kFold<ByteSums<Source>>, work, work); }

  static HWY_INLINE TileSums sums(Planes work, int64_t lane, int64_t terms) {
    const auto sums = load_pack<2>(hn::Rebind<Lane, Doubles>(), work, lane);
    const Real count = real(static_cast<double>(terms));
    const Real sum = hn::PromoteTo(Doubles(), sums[0]);
    return {count, sum, hn::NegMulAdd(sum, sum, count * hn::PromoteTo(Doubles(), sums[1]))};
  }
};

/// Context: the scale, if any, and the scaled pivot.
template <class Element, bool kSkipNan, bool kScaled>
struct CompensatedDeviations : Compensated {
  using Source = Element;
  static constexpr int kInputs = 1, kContexts = kScaled ? 2 : 1, kSums = 2;

  template <class V>
  static HWY_INLINE void step(Pack<V, 2>& sums, const Pack<V, kContexts>& context, V x) {
    const V pivot = context[kContexts - 1];
    V gap = kScaled ? hn::MulSub(x, context[0], pivot) : x - pivot;
    if constexpr (std::is_integral_v<Source>) gap = integer_deviation<Source>(x, pivot);
    if constexpr (kSkipNan) gap = hn::IfThenElseZero(is_number(x), gap);
    set(sums, accumulate_square(get(sums), gap));
  }
};

/// Context: the pivot.
struct GapSum : Additive {
  using Source = double;
  using Lane = double;
  static constexpr int kInputs = 1, kContexts = 1, kSums = 1;

  template <class V>
  static HWY_INLINE void step(Pack<V, 1>& sum, const Pack<V, 1>& pivot, V x) {
    sum[0] = sum[0] + (x - pivot[0]);
  }
};

/// 64-bit data has no spare bits, so the pivot must be the tile's own mean: two passes, the second
/// from cache.
template <class Element, bool kSkipNan = false>
struct WideMoments : OperatorDefaults {
  using Algebra = Spread;
  using Source = Element;
  using Lane = double;
  enum Plane : int {
    kScale,
    kPivot,
    kSquaresHigh,
    kSquaresLow,
    kSumHigh,
    kSumLow,
    kCount,
    kWorkPlanes
  };
  static constexpr bool kRereads = true;
  static constexpr bool kIsPlain = std::is_same_v<Source, double> && !kSkipNan;

  static void scan(Tile& tile, Planes work) {
    if constexpr (std::is_integral_v<Source>) {
      scan_with<false>(tile, work);
    } else {
      scan_in_range<WideMoments>(tile, work, kFold<PeakOfInput<double>>);
    }
  }

  template <bool kScaled>
  static Range scan_with(Tile& tile, Planes work) {
    if constexpr (kIsPlain && !kScaled) {
      if (tile.needs_only_first_result()) return scan_without_mean(tile, work);
    }
    add_values<kScaled>(tile, work);
    const int64_t terms = tile.terms();
    const bool means_vanish = holds_for_all(Doubles(), tile.outputs(), [&](int64_t i) HWY_ATTR {
      const Real divisor = divisor_of<kSkipNan>(count_of<kSkipNan>(work, kCount, i, terms));
      const Real mean = rounded(divide(load_twofold(work, kSumHigh, i), divisor));
      store_plane(mean, Doubles(), work, kPivot, i);
      return mean == real(0);
    });
    if (kIsPlain && !kScaled && means_vanish && has_only_zeros(tile, work)) return Range::safe;
    add_squares<kScaled>(tile, work);
    return Range::unknown;
  }

  template <bool kScaled>
  static void add_values(const Tile& tile, Planes work) {
    tile.fold(kFold<CompensatedSum<Source, kSkipNan, kScaled>>, work, work.from(kSumHigh));
  }
  template <bool kScaled>
  static void add_squares(const Tile& tile, Planes work) {
    tile.fold(kFold<CompensatedDeviations<Source, kSkipNan, kScaled>>,
              work.from(kScaled ? kScale : kPivot), work.from(kSquaresHigh));
  }

  /// Zeros would need their peak anyway, to tell them from numbers whose squares vanish. Theirs
  /// then stands for their squares.
  static bool has_only_zeros(const Tile& tile, Planes work) {
    tile.fold(kFold<PeakOfInput<double>>, work, work.from(kSquaresHigh));
    return holds_for_all(Doubles(), tile.outputs(), [&](int64_t i) HWY_ATTR {
      store_plane(real(0), Doubles(), work, kSquaresLow, i);
      return load_plane(Doubles(), work, kSquaresHigh, i) == real(0);
    });
  }

  /// Where no mean is kept, a plain sum finds the pivot, in 2 operations for each vector against 7.
  /// The exact sum follows only if the pivot's last bit is not negligible beside the deviation.
  static Range scan_without_mean(Tile& tile, Planes work) {
    const Doubles d;
    const Real count = real(static_cast<double>(tile.terms()));
    const Real inverse = real(1) / count;
    tile.first(DType::float64, work.at(kPivot));
    tile.fold(kFold<GapSum>, work.from(kPivot), work.from(kSumHigh));
    for (int64_t i = 0, outputs = tile.outputs(); i < outputs; i += kLanes<Doubles>) {
      const Real gaps = load_plane(d, work, kSumHigh, i);
      const Real pivot = hn::MulAdd(gaps, inverse, load_plane(d, work, kPivot, i));
      const Twofold<Real> sum = exact_product(pivot, count);
      store_plane(pivot, d, work, kPivot, i);
      store_pack<2>({sum.high, sum.low}, d, work.from(kSumHigh), i);
    }
    add_squares<false>(tile, work);
    const bool is_settled = holds_for_all(d, tile.outputs(), [&](int64_t i) HWY_ATTR {
      return stands_for_mean(load_plane(d, work, kPivot, i), load_plane(d, work, kSquaresHigh, i),
                             count);
    });
    if (!is_settled) add_values<false>(tile, work);
    return Range::unknown;
  }

  /// The steps of `scan_without_mean` and `close`.
  template <class Column>
    requires kIsPlain
  static HWY_INLINE Real reduce_column(Column& column) {
    const Real count = column.count();
    const Real first = column.first();
    const Real pivot = hn::MulAdd(column.template fold_rest<GapSum>({real(0)}, {first})[0],
                                  real(1) / count, first);
    Twofold<Real> squares = Compensated::get(
        column.template fold<CompensatedDeviations<Source, false, false>>({pivot}));
    decline_if_out_of_range(column, is_safe_square(hn::MulAdd(pivot, pivot, squares.high)));
    if (!hn::AllTrue(Doubles(), stands_for_mean(pivot, squares.high, count))) {
      const auto sum = column.template fold<CompensatedSum<Source, false, false>>();
      squares = about_mean(squares, remainder_of(Compensated::get(sum), pivot, count), count);
    }
    return finish_squares(squares, count, real(1), column.arguments());
  }

  static HWY_INLINE auto stands_for_mean(Real pivot, Real squares, Real count) {
    return hn::Or(pivot * pivot * (count * real(0x1p-48)) <= squares, squares == real(0));
  }

  /// No double is nearer to the mean than the pivot, so at most half of the squares cancels.
  static HWY_INLINE Twofold<Real> about_mean(Twofold<Real> squares, Real gaps, Real count) {
    return {squares.high, hn::NegMulAdd(gaps * gaps, real(1) / count, squares.low)};
  }

  static HWY_INLINE auto is_safe(Planes work, int64_t lane) {
    const Real pivot = load_plane(Doubles(), work, kPivot, lane);
    return is_safe_square(
        hn::MulAdd(pivot, pivot, load_plane(Doubles(), work, kSquaresHigh, lane)));
  }

  static HWY_INLINE Spread::State close(Planes work, int64_t lane, int64_t terms) {
    const Real count = count_of<kSkipNan>(work, kCount, lane, terms);
    const Real pivot = load_plane(Doubles(), work, kPivot, lane);
    const Real gaps = remainder_of(load_twofold(work, kSumHigh, lane), pivot, count);
    const Real divisor = divisor_of<kSkipNan>(count);
    const Twofold<Real> offset = divide_to_nearest({gaps, real(0)}, divisor);
    Twofold<Real> squares = load_twofold(work, kSquaresHigh, lane);
    if constexpr (std::is_integral_v<Source>) {
      // Integers lie closer together than doubles, so most of the squares may cancel here.
      squares = add(squares, negated(multiply(offset, {gaps, real(0)})));
      return Spread::make(count, pivot, offset, squares, real(1));
    } else {
      return Spread::make(count, pivot, offset, about_mean(squares, gaps, divisor),
                          unit_of(load_plane(Doubles(), work, kScale, lane)));
    }
  }
};

}  // namespace

const Operator& moments(DType input) {
  switch (input) {
    case DType::boolean:
      return kOperator<ByteMoments<Flag>>;
    case DType::int8:
      return kOperator<ByteMoments<std::int8_t>>;
    case DType::uint8:
      return kOperator<ByteMoments<std::uint8_t>>;
    case DType::int16:
    case DType::uint16:
      return kOperator<ShortIntegerMoments>;
    case DType::int64:
      return kOperator<WideMoments<std::int64_t>>;
    case DType::uint64:
      return kOperator<WideMoments<std::uint64_t>>;
    case DType::float16:
      return kOperator<NarrowMoments<Float16>>;
    case DType::bfloat16:
      return kOperator<NarrowMoments<BFloat16>>;
    case DType::float32:
      return kOperator<NarrowMoments<float>>;
    default:
      return kOperator<WideMoments<double>>;
  }
}

const Operator& nan_moments(DType input) {
  if (input == DType::float64) return kOperator<WideMoments<double, true>>;
  return is_narrow_float(input) ? kOperator<NarrowMoments<float, true>> : moments(input);
}

AXISFOLD_TARGET_END
