// The plain reductions of two variables. The partner may be constant along a line, and the loops
// then read one vector of it for the whole line.

#include <cstdint>
#include <type_traits>

#include "cpu/accumulators/comoments.hpp"
#include "cpu/accumulators/tiles.hpp"

AXISFOLD_TARGET_BEGIN
namespace accumulators {
namespace {

/// Leaves out the pairs that hold a NaN.
template <class V, class Pick>
HWY_INLINE PickSome<hn::DFromV<V>> of_numbers([[maybe_unused]] const Pick& pick, V x, V y) {
  if constexpr (std::is_same_v<Pick, PickAll>) {
    return {hn::And(is_number(x), is_number(y)), constant_like(x, 1)};
  } else {  // Its selection has looked at x.
    const auto selected = hn::And(pick.selected, is_number(y));
    return {selected, hn::IfThenElseZero(selected, pick.weight)};
  }
}

template <class Input, int kContextCount, int kSumCount>
struct PairFold {
  using In = Input;
  using Lane = double;
  static constexpr int kContexts = kContextCount, kSums = kSumCount;
  static constexpr bool kIsCommon = false, kHasManySums = true;
};

/// Finds a selected pair, if there is one.
template <class In>
struct AnyPair : PairFold<In, 0, 2> {
  template <class D>
  static HWY_INLINE Pack<hn::Vec<D>, 2> identity(D d) {
    return {hn::NaN(d), hn::NaN(d)};
  }
  template <class V, class Pick>
  static HWY_INLINE void step(Pack<V, 2>& found, const Pack<V, 0>& /*context*/, const Pick& pick,
                              V x, V y) {
    found = combine(found, chosen(of_numbers(pick, x, y).selected, Pack<V, 2>{x, y}, found));
  }
  template <class V>
  static HWY_INLINE Pack<V, 2> combine(Pack<V, 2> a, Pack<V, 2> b) {
    return chosen(is_number(a[0]), a, b);
  }
  template <class V>
  static HWY_INLINE auto settled(Pack<V, 2> found) {
    return is_number(found[0]);
  }
};

/// The largest magnitude of each variable.
template <class In>
struct PairPeaks : PairFold<In, 0, 2> {
  template <class V, class Pick>
  static HWY_INLINE void step(Pack<V, 2>& peaks, const Pack<V, 0>& /*context*/, const Pick& given,
                              V x, V y) {
    const auto pick = of_numbers(given, x, y);
    peaks = combine(peaks, {hn::Abs(pick.or_zero(x)), hn::Abs(pick.or_zero(y))});
  }
  template <class V>
  static HWY_INLINE Pack<V, 2> combine(Pack<V, 2> a, Pack<V, 2> b) {
    return {hn::Max(a[0], b[0]), hn::Max(a[1], b[1])};
  }
};

/// One pass about a pair of the tile, in plain doubles.
template <class In>
struct OnePass : Accumulating<CoSums<Form::two_narrow>, In> {
  using Narrow = CoSums<Form::two_narrow>;
  static constexpr bool kIsCommon = In::kInputs == 2;

  template <class V, class Pick>
  static HWY_INLINE void step(Pack<V, OnePass::kSums>& sums, const Pack<V, 2>& pivot,
                              const Pick& pick, V x, V y) {
    OnePass::add(sums, pivot, of_numbers(pick, x, y), {x, y});
  }

  static void scan(Tile& tile, Planes work) {
    const Planes pivots = work.from(Narrow::kPivot);
    find_pivots<In, AnyPair<In>>(tile, pivots);
    tile.fold(kFold<OnePass>, pivots, work);
  }
  static HWY_INLINE Real squares(Planes work, int variable, int64_t lane) {
    return load_plane(Doubles(), work, 4 + variable, lane);
  }
  static HWY_INLINE Real pivot(Planes work, int variable, int64_t lane) {
    return load_plane(Doubles(), work, Narrow::kPivot + variable, lane);
  }
  static HWY_INLINE Real weight(Planes work, int64_t lane) {
    return load_plane(Doubles(), work, 0, lane);
  }
  static HWY_INLINE CoSpread::State close(Planes work, int64_t lane) {
    return Narrow::close(load_pack<Narrow::kSums>(Doubles(), work, lane));
  }
};

/// The base of a fold whose sums each take two doubles. An odd double at the end is a plain count.
struct PairsOfDoubles {
  template <class V, int N>
  static HWY_INLINE Pack<V, N> combine(Pack<V, N> a, const Pack<V, N>& b) {
#pragma GCC unroll 5
    for (int i = 0; i + 1 < N; i += 2) accumulate_at(a, i, Twofold<V>{b[i], b[i + 1]});
    if constexpr (N % 2 == 1) a[N - 1] = a[N - 1] + b[N - 1];
    return a;
  }
};

/// One pass finds the means. Another, from cache, sums the products about the doubles nearest to
/// those, so that at most half of them cancels.
template <class In>
struct TwoPasses {
  static constexpr bool kWeights = In::Selection::kWeights;
  /// The planes of `work`. A fold's sums follow each other.
  enum Plane : int {
    kSumX,
    kSumY = kSumX + 2,
    kWeight = kSumY + 2,
    kCount = kWeight + (kWeights ? 2 : 0),
    kPivots,
    kXX = kPivots + 2,
    kYY = kXX + 2,
    kXY = kYY + 2,
    kGaps = kXY + 2,  ///< Only with weights, whose products leave the first sums inexact.
    kPlanes = kGaps + (kWeights ? 4 : 0),
  };

  struct Means : PairFold<In, 0, kPivots>, PairsOfDoubles {
    template <class V, class Pick>
    static HWY_INLINE void step(Pack<V, kPivots>& sums, const Pack<V, 0>& /*context*/,
                                const Pick& given, V x, V y) {
      const auto pick = of_numbers(given, x, y);
      count_in(sums[kCount], pick);
      if constexpr (kWeights) {
        accumulate_at(sums, kSumX, exact_product(pick.or_zero(x), pick.weight));
        accumulate_at(sums, kSumY, exact_product(pick.or_zero(y), pick.weight));
        accumulate_at(sums, kWeight, pick.weight);
      } else {
        accumulate_at(sums, kSumX, pick.or_zero(x));
        accumulate_at(sums, kSumY, pick.or_zero(y));
      }
    }
  };

  struct Products : PairFold<In, 2, kPlanes - kXX>, PairsOfDoubles {
    template <class V, class Pick>
    static HWY_INLINE void step(Pack<V, kPlanes - kXX>& sums, const Pack<V, 2>& pivot,
                                const Pick& given, V x, V y) {
      const auto pick = of_numbers(given, x, y);
      x = pick.or_zero(x - pivot[0]);
      y = pick.or_zero(y - pivot[1]);
      if constexpr (kWeights) {
        accumulate_at(sums, 0, pick.weight * x * x);
        accumulate_at(sums, kYY - kXX, pick.weight * y * y);
        accumulate_at(sums, kXY - kXX, pick.weight * x * y);
        accumulate_at(sums, kGaps - kXX, exact_product(pick.weight, x));
        accumulate_at(sums, kGaps - kXX + 2, exact_product(pick.weight, y));
      } else {
        const Twofold<V> xx = accumulate_square({sums[0], sums[1]}, x);
        const Twofold<V> yy = accumulate_square({sums[2], sums[3]}, y);
        sums = {xx.high, xx.low, yy.high, yy.low, sums[4], sums[5]};
        accumulate_at(sums, kXY - kXX, x * y);
      }
    }
  };

  static void scan(Tile& tile, Planes work) {
    tile.fold(kFold<Means>, work, work);
    for (int64_t i = 0; i < tile.outputs(); i += kLanes<Doubles>) {
      for (int variable = 0; variable < 2; ++variable) {
        const Real mean = rounded(divide(load_twofold(work, 2 * variable, i), total(work, i)));
        store_plane(mean, Doubles(), work, kPivots + variable, i);
      }
    }
    tile.fold(kFold<Products>, work.from(kPivots), work.from(kXX));
  }
  static HWY_INLINE Real squares(Planes work, int variable, int64_t lane) {
    return load_plane(Doubles(), work, kXX + 2 * variable, lane);
  }
  static HWY_INLINE Real pivot(Planes work, int variable, int64_t lane) {
    return load_plane(Doubles(), work, kPivots + variable, lane);
  }
  static HWY_INLINE Real weight(Planes work, int64_t lane) {
    return load_plane(Doubles(), work, kWeight, lane);
  }
  static HWY_INLINE CoSpread::State close(Planes work, int64_t lane) {
    const Real count = load_plane(Doubles(), work, kCount, lane);
    const auto gaps = [&](int variable) HWY_ATTR {
      if constexpr (kWeights) return load_twofold(work, kGaps + 2 * variable, lane);
      const Real center = hn::IfThenZeroElse(count == real(0), pivot(work, variable, lane));
      return add(load_twofold(work, 2 * variable, lane), negated(exact_product(center, count)));
    };
    return pair_state({gaps(0), gaps(1), load_twofold(work, kXX, lane),
                       load_twofold(work, kYY, lane), load_twofold(work, kXY, lane)},
                      count, total(work, lane), pivot(work, 0, lane), pivot(work, 1, lane));
  }

 private:
  static HWY_INLINE Twofold<Real> total(Planes work, int64_t lane) {
    if constexpr (!kWeights) return {weight(work, lane), real(0)};
    const Twofold<Real> sum = load_twofold(work, kWeight, lane);
    return exact_sum(sum.high, sum.low);
  }
};

/// How a fold reads the 64 bits of each variable.
struct Reading {
  bool is_swapped;  ///< First, where `finish_pairs` looks for it.
  DType x = DType::float64;
  DType y = DType::float64;
};

/// Each pair as a state of its own. With an integer source, `Reading` says what the bits are.
template <class In>
struct ScalingFold : Accumulating<MergingPairs, In> {
  explicit ScalingFold(const Arguments& arguments) : reading(arguments.own_as<Reading>()) {}

  template <class V, class Pick>
  HWY_INLINE void step(Pack<V, CoSpread::kFields>& sums, const Pack<V, 0>& none, const Pick& given,
                       V x_bits, V y_bits) const {
    const Twofold<V> x = value_of(x_bits, reading.x);
    const Twofold<V> y = value_of(y_bits, reading.y);
    const auto pick = of_numbers(of_numbers(given, x.high, x.high), x.high, y.high);
    const V weight = In::Selection::kWeights ? pick.weight : constant_like(x_bits, 1);
    ScalingFold::add(sums, none, pick, {x.high, x.low, weight, y.high, y.low});
  }
  template <class V>
  static HWY_INLINE Twofold<V> value_of(V bits, DType dtype) {
    if (!std::is_integral_v<typename In::Source> || dtype == DType::float64) {
      return {bits, constant_like(bits, 0)};
    }
    return dtype == DType::int64 ? integer_value<std::int64_t>(bits)
                                 : integer_value<std::uint64_t>(bits);
  }

  Reading reading;
};

template <class Input>
struct PairKernel : KernelDefaults {
  using Algebra = CoSpread;
  using In = Input;
  using Lane = double;
  using Usual =
      std::conditional_t<std::is_same_v<typename In::Source, float>, OnePass<In>, TwoPasses<In>>;
  static constexpr bool kMayLeaveRange = !std::is_same_v<typename In::Second, float>;
  static constexpr Role kSecondRole = Role::partner;
  static constexpr int kWorkPlanes = 21, kFoldSums = CoSpread::kFields;
  static constexpr bool kRereads = !std::is_same_v<typename In::Source, float>;
  static constexpr bool kFinishesLoneTiles = false;
  static_assert(TwoPasses<In>::kPlanes + 2 <= kWorkPlanes);

  /// Leaves states in `work`.
  static void scan(Tile& tile, Planes work) {
    if constexpr (std::is_integral_v<typename In::Source>) {
      scan_with_scales(tile, work);
    } else {
      Usual::scan(tile, work);
      if constexpr (kMayLeaveRange) {
        if (!is_in_range(tile, work)) return scan_with_scales(tile, work);
      }
      for (int64_t i = 0; i < tile.outputs(); i += kLanes<Doubles>) {
        store_pack(Usual::close(work, i), Doubles(), work, i);
      }
    }
  }
  static HWY_INLINE CoSpread::State close(Planes work, int64_t lane, int64_t /*terms*/) {
    return load_pack<CoSpread::kFields>(Doubles(), work, lane);
  }

 private:
  static void scan_with_scales(Tile& tile, Planes work) {
    tile.fold(kFold<ScalingFold<In>>, work, work);
    close_planes<MergingPairs>(work, tile.outputs());
  }

  /// Whether no magnitude was extreme enough to spoil the sums. Most often the sums themselves show
  /// that. Those of a constant or of an infinity cannot, so then the tile is read again.
  static bool is_in_range(Tile& tile, Planes work) {
    const auto for_both = [&](const auto& holds) HWY_ATTR {
      return holds_for_all(Doubles(), tile.outputs(), [&](int64_t i) HWY_ATTR {
        const Real weight = Usual::weight(work, i);
        return hn::Or(weight == real(0),
                      hn::And(is_safe_weight(weight), hn::And(holds(0, i), holds(1, i))));
      });
    };
    const auto has_safe_sums = [&](int variable, int64_t i) HWY_ATTR {
      return hn::AndNot(is_too_large(hn::Abs(Usual::pivot(work, variable, i))),
                        is_safe_square(Usual::squares(work, variable, i)));
    };
    if (for_both(has_safe_sums)) return true;
    const Planes peaks = work.from(kWorkPlanes - 2);
    tile.fold(kFold<PairPeaks<In>>, peaks, peaks);
    return for_both([&](int variable, int64_t i) HWY_ATTR {
      return hn::Not(is_unusual(load_plane(Doubles(), peaks, variable, i), ordinary_range(2)));
    });
  }
};

template <class X, class Y, class Selection>
constexpr const Kernel* kPairKernel = &kKernel<PairKernel<Reads<X, Selection, Y>>>;

constexpr std::array kWideDTypes{DType::float64, DType::int64, DType::uint64};

/// A kernel for each pair of those dtypes. All share one fold, and differ only in the dtypes that
/// they ask staging for, so that the fold gets each element's bits unconverted.
template <class Selection>
constexpr auto kExactKernels = [] {
  std::array<Kernel, kWideDTypes.size() * kWideDTypes.size()> kernels{};
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    kernels.at(i) = *kPairKernel<std::int64_t, std::int64_t, Selection>;
    kernels.at(i).inputs[0].source = kWideDTypes.at(i / kWideDTypes.size());
    kernels.at(i).inputs[1].source = kWideDTypes.at(i % kWideDTypes.size());
  }
  return kernels;
}();

Choice for_long_integers(const Signature& signature) {
  const auto place = [](DType dtype) {
    return std::ranges::count(kWideDTypes, dtype) > 0
               ? std::ranges::find(kWideDTypes, dtype) - kWideDTypes.begin()
               : 0;
  };
  const auto& kernels =
      signature.has(Role::weights) ? kExactKernels<SelectBy<double>> : kExactKernels<SelectMasked>;
  const Kernel& kernel =
      kernels.at(place(signature.x()) * kWideDTypes.size() + place(signature.partner()));
  return {&kernel,
          Arguments::of(signature, Reading{signature.scalars.is_swapped, kernel.inputs[0].source,
                                           kernel.inputs[1].source})};
}

const Kernel* for_doubles(const Signature& signature) {
  if (signature.has(Role::weights)) return kPairKernel<double, double, SelectBy<double>>;
  const bool is_masked = signature.has(Role::where);
  if (!core::is_narrow_float(signature.x())) {
    return is_masked ? kPairKernel<double, double, SelectMasked>
                     : kPairKernel<double, double, SelectAll>;
  }
  if (is_masked) return kPairKernel<float, double, SelectMasked>;
  return fits_float32(signature.partner()) ? kPairKernel<float, float, SelectAll>
                                           : kPairKernel<float, double, SelectAll>;
}

}  // namespace
}  // namespace accumulators

Choice comoments(const Signature& signature) {
  using namespace accumulators;
  if (!fit_doubles(signature)) return for_long_integers(signature);
  return {for_doubles(signature), Arguments::of(signature, Reading{signature.scalars.is_swapped})};
}

AXISFOLD_TARGET_END
