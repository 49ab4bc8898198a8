// var, std and norm of 16-bit floats, for 16-bit results. Float32 lanes take twice the elements at
// a time and need no conversion to double. They are precise enough for most tiles, and each tile's
// sums show whether they were; any other tile is read again, from cache, in doubles.

#include <algorithm>
#include <type_traits>

#include "cpu/kernels/choose.hpp"
#include "cpu/kernels/spread.hpp"

AXISFOLD_TARGET_BEGIN
namespace {

using Floats = Full<float>;
using Float = hn::Vec<Floats>;

HWY_INLINE Float floats(double value) { return hn::Set(Floats(), static_cast<float>(value)); }

/// `K` has `try_floats(tile, work)` and `result(work, lane, terms, arguments, statistic)`.
/// `kInDoubles` gives the kernel that takes over, in the same planes, a tile whose float32 sums
/// will not do.
template <class K, class Source, const Kernel& (*kInDoubles)(DType)>
struct InFloats : KernelDefaults {
  using In = Reads<Source>;
  using Lane = float;
  static constexpr bool kHalf = std::is_same_v<Source, Float16>;
  enum Plane : int { kPivot, kSum, kSquares, kPeak, kVerdict, kWorkPlanes };

  static void scan(Tile& tile, Planes work) {
    const bool precise = K::try_floats(tile, work);
    if (!precise) kInDoubles(source_dtype<Source>()).scan(tile, work);
    *work.at(kVerdict) = static_cast<std::byte>(precise);
  }

  static HWY_INLINE bool holds_floats(Planes work) { return *work.at(kVerdict) != std::byte{0}; }

  /// A lone tile's float32 sums are also finished in float32.
  template <Statistic kStatistic>
  static void finish(const Scanned& scanned, int64_t count, const Arguments& given, std::byte* to) {
    constexpr DType kDType = source_dtype<Source>();
    const Planes work = scanned.work;
    if (!holds_floats(work)) {
      return kInDoubles(kDType).finisher(kStatistic, kDType).run(scanned, count, given, to);
    }
    const int64_t terms = scanned.terms;
    const Arguments arguments = given;
    store_results<Source>(Floats(), count, to, [&](int64_t i) HWY_ATTR {
      return K::result(work, i, terms, arguments, kStatistic);
    });
  }

  static Finisher<Scanned> finisher(Statistic statistic, DType wanted) {
    return {wanted, with_statistic<K::kStatistics>(
                        statistic, []<Statistic kStatistic>() { return &finish<kStatistic>; })};
  }

  static HWY_INLINE Float load(Planes work, int plane, int64_t lane) {
    return load_plane(Floats(), work, plane, lane);
  }
  static HWY_INLINE Real load_real(Planes work, int plane, int64_t lane) {
    if (!holds_floats(work)) return load_plane(Doubles(), work, plane, lane);
    return load_as<float>(Doubles(), work.at(plane) + lane * sizeof(float));
  }

  /// The squares of float16 always fit a float32. Those of bfloat16 may overflow or vanish. NaN and
  /// infinite terms give the same result in either precision, so they are no reason to read again.
  template <bool kPivoted>
  static bool is_in_range(Tile& tile, Planes work, int squares_plane) {
    if constexpr (kHalf) return true;
    // A square that underflows is far below the least variance that bfloat16 holds, and does no
    // harm to one. Its root is not that small, so a deviation or a norm must rule it out.
    const bool may_vanish = tile.wants(Statistic::variance);
    const auto overflows = [&](int64_t i) HWY_ATTR {
      return load(work, squares_plane, i) >= floats(0x1p100);  // False for NaN.
    };
    const auto vanishes = [&](int64_t i) HWY_ATTR {
      const auto is_tiny = load(work, squares_plane, i) <= floats(0x1p-100);
      // Beside a larger pivot, a gap is 0 or too large to vanish.
      return kPivoted ? hn::And(is_tiny, hn::Abs(load(work, kPivot, i)) <= floats(0x1p-30))
                      : is_tiny;
    };
    const auto lost_nothing = [&](int64_t i) HWY_ATTR {
      return hn::Not(may_vanish ? overflows(i) : hn::Or(overflows(i), vanishes(i)));
    };
    if (holds_for_all(Floats(), tile.outputs(), lost_nothing)) return true;
    // An infinite term would show in the first sum, so a finite one saves looking for the peak.
    const auto may_be_right = [&](int64_t i) HWY_ATTR {
      return hn::Not(hn::And(overflows(i), hn::IsFinite(load(work, kSum, i))));
    };
    if (!holds_for_all(Floats(), tile.outputs(), may_be_right)) return false;
    tile.fold(kFold<PeakOfInput<Reads<BFloat16>, float>>, work, work.from(kPeak));
    return holds_for_all(Floats(), tile.outputs(), [&](int64_t i) HWY_ATTR {
      const Float peak = load(work, kPeak, i);
      return hn::Or(lost_nothing(i), hn::Or(peak == floats(0), peak == hn::Inf(Floats())));
    });
  }
};

template <class Element, bool kPivoted>
struct FloatSums : Additive {
  using In = Reads<Element>;
  using Lane = float;
  static constexpr int kContexts = kPivoted ? 1 : 0, kSums = 2;

  template <class V>
  static HWY_INLINE void step(Pack<V, 2>& sums, const Pack<V, kContexts>& pivot, PickAll /*pick*/,
                              V x) {
    if constexpr (kPivoted) x = x - pivot[0];
    sums[0] = sums[0] + x;
    sums[1] = hn::MulAdd(x, x, sums[1]);
  }
};

template <class Element>
struct MomentsInFloats : InFloats<MomentsInFloats<Element>, Element, moments_in_doubles>,
                         FromTileSums<MomentsInFloats<Element>, Reads<Element>> {
  using Base = InFloats<MomentsInFloats, Element, moments_in_doubles>;
  using Base::kPivot, Base::kSum, Base::kSquares, Base::load;
  static constexpr std::array kStatistics{Statistic::variance, Statistic::deviation};
  static constexpr bool kReadsFirst = true;
  // With chains of k additions, and squares c times the squared deviations, the relative error is
  // at most (3c + sqrt(c)) k 2^-24. A limit on c k keeps it below half an ulp of the result.
  static constexpr int64_t kMaxChain = Base::kHalf ? 256 : 1024;
  static constexpr int64_t kMaxTerms = kMaxChain * std::min<int64_t>(4 * kLanes<Floats>, 32);
  static constexpr int64_t kMaxLoss = (Base::kHalf ? 3 : 8) * kMaxChain;
  // With one of the n terms as the pivot, c and k are at most n. Up to this n, that is always
  // precise enough.
  static constexpr int64_t kFewTerms = 31;

  static bool try_floats(Tile& tile, Planes work) {
    if (tile.terms() <= kFewTerms) {
      tile.first(DType::float32, work.at(kPivot));
      return sum_gaps<true>(tile, work);
    }
    std::fill_n(work.at<float>(kPivot), tile.outputs(), 0.0F);
    if (!sum_gaps<false>(tile, work)) return false;
    if (cancels_little(tile, work)) return true;
    const Float count = floats(static_cast<double>(tile.terms()));
    for (int64_t i = 0; i < tile.outputs(); i += kLanes<Floats>) {
      store_plane(load(work, kSum, i) / count, Floats(), work, kPivot, i);
    }
    return sum_gaps<true>(tile, work) && cancels_little(tile, work);
  }

  /// Returns whether the sums are in range.
  template <bool kPivoted>
  static bool sum_gaps(Tile& tile, Planes work) {
    tile.fold(kFold<FloatSums<Element, kPivoted>>, work, work.from(kSum));
    return Base::template is_in_range<kPivoted>(tile, work, kSquares);
  }

  static bool cancels_little(Tile& tile, Planes work) {
    const auto chain = static_cast<double>(std::min(tile.terms(), kMaxChain));
    const Float factor = floats(1 / (static_cast<double>(tile.terms()) * (1 - chain / kMaxLoss)));
    return holds_for_all(Floats(), tile.outputs(), [&](int64_t i) HWY_ATTR {
      const Float gaps = load(work, kSum, i);
      return hn::Not(gaps * factor * gaps > load(work, kSquares, i));  // NaN passes.
    });
  }

  static HWY_INLINE Float result(Planes work, int64_t lane, int64_t terms,
                                 const Arguments& arguments, Statistic statistic) {
    const auto count = static_cast<double>(terms);
    const Float gaps = load(work, kSum, lane);
    const Float squares = hn::NegMulAdd(gaps * floats(1 / count), gaps, load(work, kSquares, lane));
    // Only squares that vanished can leave it negative.
    const Float variance = hn::Abs(squares) * floats(1 / (count - arguments.correction));
    return statistic == Statistic::deviation ? hn::Sqrt(variance) : variance;
  }

  static HWY_INLINE TileSums sums(Planes work, int64_t lane, int64_t terms) {
    const Real count = real(static_cast<double>(terms));
    const Real pivot = Base::load_real(work, kPivot, lane);
    Real sum = Base::load_real(work, kSum, lane);
    if (Base::holds_floats(work)) sum = hn::MulAdd(count, pivot, sum);
    TileSums sums = TileSums::about(pivot, count, sum, Base::load_real(work, kSquares, lane));
    sums.scaled_squares = hn::Abs(sums.scaled_squares);
    return sums;
  }
};

template <class Element>
struct SquaresInFloats : InFloats<SquaresInFloats<Element>, Element, squares_in_doubles>, Additive {
  using Algebra = Totals<2>;
  using Base = InFloats<SquaresInFloats, Element, squares_in_doubles>;
  using Base::kSum;
  static constexpr std::array kStatistics{Statistic::norm};
  static constexpr int kContexts = 0, kSums = 1;
  static constexpr int64_t kMaxTerms = 1 << 16;

  template <class V>
  static HWY_INLINE void step(Pack<V, 1>& sums, const Pack<V, 0>& /*context*/, PickAll /*pick*/,
                              V x) {
    sums[0] = hn::MulAdd(x, x, sums[0]);
  }
  template <class V>
  static HWY_INLINE void step_batch(Pack<V, 1>& sums, const Pack<V, 0>& /*context*/,
                                    const Batch<V>& x) {
    sums[0] = sums[0] + sum_of_squares(x);
  }

  static bool try_floats(Tile& tile, Planes work) {
    tile.fold(kFold<SquaresInFloats>, work, work.from(kSum));
    return Base::template is_in_range<false>(tile, work, kSum);
  }

  static HWY_INLINE Float result(Planes work, int64_t lane, int64_t /*terms*/,
                                 const Arguments& /*arguments*/, Statistic /*statistic*/) {
    return hn::Sqrt(Base::load(work, kSum, lane));
  }

  static HWY_INLINE Algebra::State close(Planes work, int64_t lane, int64_t terms) {
    return {real(static_cast<double>(terms)), Base::load_real(work, kSum, lane), real(0), real(1)};
  }
};

/// Null where float32 sums will not do. A mean among the results has a tighter bound than they can
/// keep, and a stored state may later be finished in a wider dtype. An unusual correction could
/// take the divisor out of float32's range.
template <template <class> class K>
const Kernel* in_floats(const Signature& signature) {
  const double correction = signature.scalars.correction;
  if (signature.result != signature.x() || signature.row().results.size() > 1 ||
      signature.destination == core::Destination::state || correction < 0 || correction > 1) {
    return nullptr;
  }
  return signature.x() == DType::float16 ? &kKernel<K<Float16>> : &kKernel<K<BFloat16>>;
}

}  // namespace

const Kernel* moments_in_floats(const Signature& signature) {
  return in_floats<MomentsInFloats>(signature);
}

const Kernel* squares_in_floats(const Signature& signature) {
  return in_floats<SquaresInFloats>(signature);
}

AXISFOLD_TARGET_END
