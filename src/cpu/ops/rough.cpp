// var, std and norm of 16-bit floats, for 16-bit results. Float32 lanes take twice the elements at
// a time and need no conversion to double. They are precise enough for most tiles, and each tile's
// sums show whether they were; any other tile is read again, from cache, in doubles.

#include <algorithm>
#include <type_traits>

#include "cpu/ops/spread.hpp"

AXISFOLD_TARGET_BEGIN
namespace {

template <class Element>
struct Rough : OperatorDefaults {
  using Source = Element;
  using Lane = float;
  static constexpr bool kHalf = std::is_same_v<Source, Float16>;

  static HWY_INLINE Real load_widened(Planes work, int plane, int64_t lane) {
    return load_as<float>(Doubles(), work.at(plane) + lane * sizeof(float));
  }

  /// The squares of float16 always fit a float32. Those of bfloat16 may overflow or vanish.
  static HWY_INLINE hn::Mask<Doubles> is_in_range(Real squares) {
    return hn::And(squares<real(0x1p127), squares> real(kHalf ? -1 : 0x1p-100));
  }
};

template <class Element, bool kPivoted>
struct FloatSums : Additive {
  using Source = Element;
  using Lane = float;
  static constexpr int kInputs = 1, kContexts = kPivoted ? 1 : 0, kSums = 2;

  template <class V>
  static HWY_INLINE void step(Pack<V, 2>& sums, const Pack<V, kContexts>& pivot, V x) {
    if constexpr (kPivoted) x = x - pivot[0];
    sums[0] = sums[0] + x;
    sums[1] = hn::MulAdd(x, x, sums[1]);
  }
};

/// Its first three planes are those of the operator in doubles.
template <class Element>
struct RoughMoments : Rough<Element>, OnePassMoments<RoughMoments<Element>> {
  using Base = Rough<Element>;
  enum Plane : int { kPivot, kSum, kSquares, kFloatPivot, kFloatSum, kFloatSquares, kWorkPlanes };
  // With chains of k additions, and squares c times the squared deviations, the relative error is
  // at most (3c + sqrt(c)) k 2^-24. These limits keep it below half an ulp of the result.
  static constexpr int64_t kMaxChain = Base::kHalf ? 256 : 1024;
  static constexpr int64_t kMaxTerms = kMaxChain * std::min<int64_t>(4 * kLanes<Full<float>>, 32);
  static constexpr double kMaxCancellation = Base::kHalf ? 3 : 8;

  enum class Verdict { precise, cancels, out_of_range };

  static void scan(Tile& tile, Planes work) {
    tile.fold(kFold<FloatSums<Element, false>>, work, work.from(kFloatSum));
    Verdict verdict = widen<false>(tile, work);
    if (verdict == Verdict::cancels) {
      const Full<float> d;
      const auto count = hn::Set(d, static_cast<float>(tile.terms()));
      for (int64_t i = 0; i < tile.outputs(); i += kLanes<Full<float>>) {
        store_plane(load_plane(d, work, kFloatSum, i) / count, d, work, kFloatPivot, i);
      }
      tile.fold(kFold<FloatSums<Element, true>>, work.from(kFloatPivot), work.from(kFloatSum));
      verdict = widen<true>(tile, work);
    }
    if (verdict != Verdict::precise) moments(source_dtype<Element>()).scan(tile, work);
  }

  template <bool kPivoted>
  static Verdict widen(const Tile& tile, Planes work) {
    const Doubles d;
    const Real count = real(static_cast<double>(tile.terms()));
    auto cancels = hn::FirstN(d, 0);
    auto out_of_range = cancels;
    for (int64_t i = 0, outputs = tile.outputs(); i < outputs; i += kLanes<Doubles>) {
      const Real pivot = kPivoted ? Base::load_widened(work, kFloatPivot, i) : real(0);
      const Real gaps = Base::load_widened(work, kFloatSum, i);
      const Real squares = Base::load_widened(work, kFloatSquares, i);
      store_pack<3>({pivot, hn::MulAdd(count, pivot, gaps), squares}, d, work, i);
      // Beside a pivot this large, a gap is 0 or too large to vanish.
      const auto is_constant = hn::And(squares == real(0), hn::Abs(pivot) > real(0x1p-30));
      const auto live = live_lanes(d, i, outputs);
      const auto in_range = hn::Or(Base::is_in_range(squares), is_constant);
      const auto lost = gaps * gaps > count * real(1 - 1 / kMaxCancellation) * squares;
      out_of_range = hn::Or(out_of_range, hn::AndNot(in_range, live));
      cancels = hn::Or(cancels, hn::And(lost, live));
    }
    if (!hn::AllFalse(d, out_of_range)) return Verdict::out_of_range;
    return hn::AllFalse(d, cancels) ? Verdict::precise : Verdict::cancels;
  }

  static HWY_INLINE TileSums sums(Planes work, int64_t lane, int64_t terms) {
    const auto sums = load_pack<3>(Doubles(), work, lane);
    return TileSums::about(sums[kPivot], real(static_cast<double>(terms)), sums[kSum],
                           sums[kSquares]);
  }
};

/// Its second plane is that of the operator in doubles.
template <class Element>
struct RoughSquares : Rough<Element>, Additive {
  using Algebra = Totals<2>;
  using Base = Rough<Element>;
  enum Plane : int { kFloatSum, kSum, kWorkPlanes };
  static constexpr int kContexts = 0, kSums = 1;
  static constexpr int64_t kMaxTerms = 1 << 16;

  template <class V>
  static HWY_INLINE void step(Pack<V, 1>& sums, const Pack<V, 0>& /*context*/, V x) {
    sums[0] = hn::MulAdd(x, x, sums[0]);
  }

  static void scan(Tile& tile, Planes work) {
    const Doubles d;
    tile.fold(kFold<RoughSquares>, work, work);
    for (int64_t i = 0, outputs = tile.outputs(); i < outputs; i += kLanes<Doubles>) {
      const Real sum = Base::load_widened(work, kFloatSum, i);
      if (!hn::AllFalse(d, hn::AndNot(Base::is_in_range(sum), live_lanes(d, i, outputs)))) {
        return squares(source_dtype<Element>()).scan(tile, work);
      }
      store_plane(sum, d, work, kSum, i);
    }
  }

  static HWY_INLINE Algebra::State close(Planes work, int64_t lane, int64_t terms) {
    return {real(static_cast<double>(terms)), load_plane(Doubles(), work, kSum, lane), real(0),
            real(1)};
  }
};

}  // namespace

const Operator& rough_moments(DType input) {
  return input == DType::float16 ? kOperator<RoughMoments<Float16>>
                                 : kOperator<RoughMoments<BFloat16>>;
}

const Operator& rough_squares(DType input) {
  return input == DType::float16 ? kOperator<RoughSquares<Float16>>
                                 : kOperator<RoughSquares<BFloat16>>;
}

AXISFOLD_TARGET_END
