// var, std and all that is made of their state: `Moments`, describe and standardize. Each tile has
// its own pivot, so no outlier can spoil more than the tile that it is in.
// docs/internals/error-bounds.md derives the bounds.
//
// With `kDescribes`, a kernel's pass over the values also leaves their extremes, in the two planes
// after its own (summary.hpp).

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "cpu/kernels/choose.hpp"
#include "cpu/kernels/nan_forecast.hpp"
#include "cpu/kernels/summary.hpp"

AXISFOLD_TARGET_BEGIN
namespace {

/// Context: the pivot. Sums: x and (x - pivot)^2. Summing x and not x - pivot keeps a wild pivot
/// out of the mean, and is exact wherever the variance needs it to be.
template <class Input>
struct PivotedSums : Additive {
  using In = Input;
  using Lane = double;
  static constexpr int kContexts = 1, kSums = 2 + kCountSums<In>;

  template <class V, class Pick>
  static HWY_INLINE void step(Pack<V, kSums>& sums, const Pack<V, 1>& pivot, const Pick& pick,
                              V x) {
    const V gap = pick.or_zero(x - pivot[0]);
    sums[0] = In::kSkips ? pick.add(sums[0], x) : add_on_multiplier(sums[0], x);
    sums[1] = hn::MulAdd(gap, gap, sums[1]);
    count_picked<In>(sums, pick);
  }
};

/// Narrow floats, in one pass: any selected element of the tile is a good enough pivot.
template <class Input, bool kDescribes = false>
struct OnePassMoments : KernelDefaults, FromTileSums<OnePassMoments<Input, kDescribes>, Input> {
  using In = Input;
  using Lane = double;
  enum Plane : int { kPivot, kSum, kSquares, kCount };
  static constexpr int kWorkPlanes = 3 + kCountSums<In>;
  // Where a mask selects, the first element tells nothing.
  static constexpr bool kReadsFirst = In::kInputs == 1;
  // For NEON, GCC 12 never finishes compiling the rows loop of describe's clean fold.
  static constexpr bool kTriesClean =
      std::is_same_v<typename In::Selection, SelectNumbers> && !(kDescribes && HWY_ARCH_ARM);

  static void scan(Tile& tile, Planes work) {
    if constexpr (kReadsFirst) tile.first(DType::float64, work.at(kPivot));
    if constexpr (In::kSkips) {
      if (!kReadsFirst || !are_numbers(work, tile.outputs())) {
        find_pivots<typename In::KeepingNan>(tile, work);
      }
    }
    if constexpr (kTriesClean) {
      if (NanForecast::is_clear() && scan_as_if_clean(tile, work)) return;
      add_terms<In>(tile, work);
      NanForecast::record(!are_clean(tile, work));
    } else {
      add_terms<In>(tile, work);
    }
  }

  template <class Terms>
  static void add_terms(Tile& tile, Planes work) {
    tile.fold(kFold<WithExtremesIf<kDescribes, PivotedSums<Terms>>>, work, work.from(kSum));
  }

  /// Much data has no NaN, and the fold that looks for none gives the same bits in half the time.
  /// Returns false if it met one.
  static bool scan_as_if_clean(Tile& tile, Planes work) {
    add_terms<typename In::KeepingNan>(tile, work);
    if (!are_numbers(work.from(kSum), tile.outputs())) return false;
    const Doubles d;
    const Real count = real(static_cast<double>(tile.terms()));
    for (int64_t i = 0; i < tile.outputs(); i += kLanes<Doubles>) {
      // That fold keeps no count, and has left the extremes one plane early.
      if constexpr (kDescribes) {
        store_pack(load_pack<2>(d, work.from(kCount), i), d, work.from(kCount + 1), i);
      }
      store_plane(count, d, work, kCount, i);
    }
    return true;
  }

  /// Whether `scan_as_if_clean` would have succeeded on this tile: no term was skipped, and no sum
  /// is NaN, as infinities of both signs would make it.
  static bool are_clean(const Tile& tile, Planes work) {
    const Doubles d;
    const Real terms = real(static_cast<double>(tile.terms()));
    return holds_for_all(d, tile.outputs(), [&](int64_t i) HWY_ATTR {
      return hn::And(load_plane(d, work, kCount, i) == terms,
                     is_number(load_plane(d, work, kSum, i)));
    });
  }

  static HWY_INLINE TileSums sums(Planes work, int64_t lane, int64_t terms) {
    const auto sums = load_pack<3>(Doubles(), work, lane);
    const Real pivot = In::kSkips ? unless_nan(sums[kPivot], real(0)) : sums[kPivot];
    return TileSums::about(pivot, count_of<In>(work, kCount, lane, terms), sums[kSum],
                           sums[kSquares]);
  }

  template <class Column>
  static HWY_INLINE Real reduce_column(Column& column) {
    const Real pivot = column.first();
    const auto sums = column.template fold_rest<PivotedSums<In>>({pivot, real(0)}, {pivot});
    return TileSums::about(pivot, column.count(), sums[0], sums[1])
        .template finish<In, typename In::Source>(column.arguments(), column.statistic());
  }
};

/// Selected integers of up to 16 bits, staged as floats. In tiles this short, every step before the
/// division is exact.
template <class K>
constexpr Kernel kForShortIntegers = with_max_terms(kKernel<K>, 1 << 10);

/// Sums: x and its square. A square of 32 bits has a sum for each half.
template <class Input>
struct ShortSums : Additive {
  using In = Input;
  using Source = typename In::Source;
  using Lane = std::int32_t;
  static constexpr int kContexts = 0, kSums = 1 + sizeof(Source) + kCountSums<In>;

  template <class V, class Pick>
  static HWY_INLINE void step(Pack<V, kSums>& sums, const Pack<V, 0>& /*context*/, const Pick& pick,
                              V x) {
    x = pick.or_zero(x);
    count_picked<In>(sums, pick);
    sums[0] = sums[0] + x;
    // A multiplication of 16 bits is the cheapest on every target.
    const hn::DFromV<V> d;
    const hn::Repartition<std::uint16_t, decltype(d)> halves;
    const auto magnitude = hn::BitCast(halves, std::is_signed_v<Source> ? hn::Abs(x) : x);
    sums[1] = sums[1] + hn::BitCast(d, magnitude * magnitude);
    if constexpr (sizeof(Source) == 2) {
      sums[2] = sums[2] + hn::BitCast(d, hn::MulHigh(magnitude, magnitude));
    }
  }
};

/// Integers of up to 16 bits, exactly: each sum of 2^15 terms fits 31 bits. For bytes, the count
/// times the sum of squares also fits a double.
template <class Input, bool kDescribes = false>
struct ShortMoments : KernelDefaults, FromTileSums<ShortMoments<Input, kDescribes>, Input> {
  using In = Input;
  using Lane = std::int32_t;
  static constexpr int kWorkPlanes = ShortSums<In>::kSums;
  static constexpr int64_t kMaxTerms = 1 << 15;
  static constexpr int64_t kMaxChain = 1 << 12;

  static void scan(Tile& tile, Planes work) {
    tile.fold(kFold<WithExtremesIf<kDescribes, ShortSums<In>>>, work, work);
  }

  static HWY_INLINE TileSums sums(Planes work, int64_t lane, int64_t terms) {
    const auto sums = load_pack<kWorkPlanes>(hn::Rebind<Lane, Doubles>(), work, lane);
    const Real count = In::kSkips ? hn::PromoteTo(Doubles(), sums[kWorkPlanes - 1])
                                  : real(static_cast<double>(terms));
    const Real sum = hn::PromoteTo(Doubles(), sums[0]);
    Real squares = hn::PromoteTo(Doubles(), sums[1]);
    if constexpr (sizeof(typename In::Source) == 2) {
      squares = hn::MulAdd(hn::PromoteTo(Doubles(), sums[2]), real(0x1p16), squares);
      const Twofold<Real> all = exact_product(count, squares);
      return {count, sum, rounded(accumulate(all, negated(exact_product(sum, sum))))};
    }
    return {count, sum, hn::NegMulAdd(sum, sum, count * squares)};
  }
};

/// Context: the scale, if any, and the scaled pivot.
template <class Input, bool kScaled>
struct CompensatedDeviations : Compensated {
  using In = Input;
  using Source = typename In::Source;
  static constexpr int kContexts = kScaled ? 2 : 1, kSums = 2;
  static constexpr bool kIsCommon = is_usual<In>() && !kScaled;

  template <class V, class Pick>
  static HWY_INLINE void step(Pack<V, 2>& sums, const Pack<V, kContexts>& context, const Pick& pick,
                              V x) {
    const V pivot = context[kContexts - 1];
    V gap = (kScaled ? times_scale(x, context[0]) : x) - pivot;
    if constexpr (std::is_integral_v<Source>) gap = integer_deviation<Source>(x, pivot);
    set(sums, accumulate_square(get(sums), pick.or_zero(gap)));
  }
};

/// Context: the pivot.
struct GapSum : Additive {
  using In = Reads<double>;
  using Lane = double;
  static constexpr int kContexts = 1, kSums = 1;

  template <class V>
  static HWY_INLINE void step(Pack<V, 1>& sum, const Pack<V, 1>& pivot, PickAll /*pick*/, V x) {
    sum[0] = sum[0] + (x - pivot[0]);
  }
};

/// 64-bit data has no spare bits, so the pivot must be the tile's own mean: two passes, the second
/// from cache.
template <class Input, bool kDescribes = false>
struct TwoPassMoments : KernelDefaults {
  static_assert(!kDescribes || Input::kSkips, "the extremes' planes follow that of the count");
  using Algebra = Spread;
  using In = Input;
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
  static constexpr bool kIsPlainFloat64 = std::is_same_v<In, Reads<double>>;
  static constexpr bool kReadsFirst = kIsPlainFloat64;
  // Only the pass without a scale finds the extremes.
  static constexpr bool kGuessesScale = !kDescribes;

  static void scan(Tile& tile, Planes work) {
    scan_in_range<TwoPassMoments, PeakOfInput<typename In::KeepingNan>>(tile, work);
  }

  template <bool kScaled>
  static Range scan_with(Tile& tile, Planes work) {
    constexpr bool kIsUsual = kIsPlainFloat64 && !kScaled;
    if constexpr (kIsUsual) {
      if (tile.is_lone()) return scan_about_plain_mean(tile, work);
    }
    add_values<kScaled>(tile, work);
    const int64_t terms = tile.terms();
    const bool means_are_zero = holds_for_all(Doubles(), tile.outputs(), [&](int64_t i) HWY_ATTR {
      const Real divisor = divisor_of<In>(count_of<In>(work, kCount, i, terms));
      const Real mean = rounded(divide(load_twofold(work, kSumHigh, i), divisor));
      store_plane(mean, Doubles(), work, kPivot, i);
      return mean == real(0);
    });
    if constexpr (kIsUsual) {
      if (means_are_zero && has_only_zeros(tile, work)) return Range::safe;
    }
    add_squares<kScaled>(tile, work);
    return Range::unknown;
  }

  template <bool kScaled>
  static void add_values(Tile& tile, Planes work) {
    using Pass = WithExtremesIf<kDescribes && !kScaled, CompensatedSum<In, kScaled>>;
    tile.fold(kFold<Pass>, work, work.from(kSumHigh));
  }
  template <bool kScaled>
  static void add_squares(Tile& tile, Planes work) {
    tile.fold(kFold<CompensatedDeviations<In, kScaled>>, work.from(kScaled ? kScale : kPivot),
              work.from(kSquaresHigh));
  }

  /// A sum of squares of 0 may mean underflow, so the largest magnitude must be checked anyway.
  /// If that is 0 too, the tile holds only zeros, and the pass over the squares is skipped.
  static bool has_only_zeros(Tile& tile, Planes work) {
    tile.fold(kFold<PeakOfInput<In>>, work, work.from(kSquaresHigh));
    return holds_for_all(Doubles(), tile.outputs(), [&](int64_t i) HWY_ATTR {
      store_plane(real(0), Doubles(), work, kSquaresLow, i);
      return load_plane(Doubles(), work, kSquaresHigh, i) == real(0);
    });
  }

  /// A lone tile makes no state, so a plain sum can find its pivot, in 2 operations for each vector
  /// against 7. The exact sum follows only if the mean is wanted, or if the pivot's error is not
  /// negligible beside the deviation.
  static Range scan_about_plain_mean(Tile& tile, Planes work) {
    const Doubles d;
    const Real count = real(static_cast<double>(tile.terms()));
    const int64_t outputs = tile.outputs();
    tile.first(DType::float64, work.at(kPivot));
    tile.fold(kFold<GapSum>, work.from(kPivot), work.from(kSumHigh));
    for (int64_t i = 0; i < outputs; i += kLanes<Doubles>) {
      const Real pivot =
          plain_mean(load_plane(d, work, kPivot, i), load_plane(d, work, kSumHigh, i), count);
      store_plane(pivot, d, work, kPivot, i);
      // `close` always loads both parts of the sum, so this one must not be left uninitialised. It
      // discards them wherever the pivot stands for the mean.
      store_plane(real(0), d, work, kSumLow, i);
    }
    add_squares<false>(tile, work);
    const auto pivot_will_do = [&](int64_t i) HWY_ATTR {
      return stands_for_mean(load_plane(d, work, kPivot, i), load_plane(d, work, kSquaresHigh, i),
                             count);
    };
    if (tile.wants(Statistic::mean) || !holds_for_all(d, outputs, pivot_will_do)) {
      add_values<false>(tile, work);
    }
    return Range::unknown;
  }

  /// The steps of `scan_about_plain_mean` and `close`, with the same bits.
  template <class Column>
  static HWY_INLINE Real reduce_column(Column& column) {
    const Real count = column.count();
    const Real first = column.first();
    const Real pivot =
        plain_mean(first, column.template fold_rest<GapSum>({real(0)}, {first})[0], count);
    Twofold<Real> squares =
        Compensated::get(column.template fold<CompensatedDeviations<In, false>>({pivot}));
    decline_if_out_of_range(column, is_safe_square(hn::MulAdd(pivot, pivot, squares.high)));
    if (!hn::AllTrue(Doubles(), stands_for_mean(pivot, squares.high, count))) {
      const auto sum = Compensated::get(column.template fold<CompensatedSum<In, false>>());
      squares = about_mean(squares, pivot, remainder_of(sum, pivot, count), count);
    }
    return finish_variance(squares, count, real(1), column.arguments(), column.statistic());
  }

  static HWY_INLINE Real plain_mean(Real first, Real gaps_to_first, Real count) {
    return hn::MulAdd(gaps_to_first, real(1) / count, first);
  }

  /// Whether the deviation is at least 2^-24 of the pivot, whose own error of a few ulp then adds
  /// nothing to the squares.
  static HWY_INLINE auto stands_for_mean(Real pivot, Real squares, Real count) {
    return hn::Or(pivot * pivot * (count * real(0x1p-48)) <= squares, squares == real(0));
  }

  /// From the squares about the pivot to those about the mean, given the sum of the gaps to the
  /// pivot. No double is nearer to the mean than the pivot, so at most half of the squares cancels.
  /// Each output decides for itself whether it needs this, so its bits depend on no other output,
  /// nor on whether the mean is wanted too.
  static HWY_INLINE Twofold<Real> about_mean(Twofold<Real> squares, Real pivot, Real gaps,
                                             Real count) {
    const Real corrected = hn::NegMulAdd(gaps * gaps, real(1) / count, squares.low);
    return {squares.high,
            hn::IfThenElse(stands_for_mean(pivot, squares.high, count), squares.low, corrected)};
  }

  static HWY_INLINE Real square_of(Planes work, int64_t lane) {
    const Real pivot = load_plane(Doubles(), work, kPivot, lane);
    return hn::MulAdd(pivot, pivot, load_plane(Doubles(), work, kSquaresHigh, lane));
  }
  static HWY_INLINE auto is_safe(Planes work, int64_t lane) {
    return is_safe_square(square_of(work, lane));
  }
  /// Only used where a term is infinite. That makes the squares NaN, so even a lone tile has gone
  /// on to `add_values`, and this plane holds the sum of the values and not of the gaps.
  static HWY_INLINE Real total_of(Planes work, int64_t lane) {
    return load_plane(Doubles(), work, kSumHigh, lane);
  }

  static HWY_INLINE Spread::State close(Planes work, int64_t lane, int64_t terms) {
    const Real count = count_of<In>(work, kCount, lane, terms);
    const Real pivot = load_plane(Doubles(), work, kPivot, lane);
    const Real gaps = remainder_of(load_twofold(work, kSumHigh, lane), pivot, count);
    const Real divisor = divisor_of<In>(count);
    const Twofold<Real> offset = divide_to_nearest({gaps, real(0)}, divisor);
    Twofold<Real> squares = load_twofold(work, kSquaresHigh, lane);
    if constexpr (std::is_integral_v<typename In::Source>) {
      // Integers lie closer together than doubles, so most of the squares may cancel here.
      squares = add(squares, negated(multiply(offset, {gaps, real(0)})));
      return Spread::make(count, pivot, offset, squares, real(1));
    } else {
      return Spread::make(count, pivot, offset, about_mean(squares, pivot, gaps, divisor),
                          unit_of(load_plane(Doubles(), work, kScale, lane)));
    }
  }

  /// The plain mean that a lone tile has as its pivot may be far from the exact one where terms
  /// cancel, so the mean comes from the exact sum alone.
  template <Statistic kStatistic, class To>
    requires(kStatistic == Statistic::mean)
  static HWY_INLINE Real finish_lone(Planes work, int64_t lane, int64_t terms,
                                     const Arguments& arguments) {
    const Twofold<Real> sum = load_twofold(work, kSumHigh, lane);
    const Totals<1>::State totals{count_of<In>(work, kCount, lane, terms), sum.high, sum.low,
                                  unit_of(load_plane(Doubles(), work, kScale, lane))};
    return Totals<1>::finish<kStatistic>(totals, arguments);
  }
};

template <class In>
using OnePass = OnePassMoments<In>;
template <class In>
using TwoPass = TwoPassMoments<In>;
template <class In>
using DescribedInOnePass = Described<OnePassMoments<In, true>>;
template <class In>
using DescribedInTwoPasses = Described<TwoPassMoments<In, true>>;

constexpr bool is_short_integer(DType x) { return !core::is_float(x) && size_of(x) <= 2; }

const Kernel* moments_kernel(const Signature& signature) {
  const DType x = signature.x();
  if (signature.has(Role::weights)) return weighted_moments(signature);
  if (signature.has(Role::mean)) return squares_about_mean(signature);
  if (signature.has(Role::where)) {
    if (x == DType::uint8) return &kKernel<ShortMoments<Reads<std::uint8_t, SelectMasked>>>;
    return is_short_integer(x) ? &kForShortIntegers<OnePass<Reads<float, SelectMasked>>>
                               : by_size<OnePass, TwoPass, SelectMasked>(x);
  }
  if (signature.may_leave_terms_out()) {
    return x == DType::float64 ? &kKernel<TwoPass<Reads<double, SelectNumbers>>>
                               : &kKernel<OnePass<Reads<float, SelectNumbers>>>;
  }
  if (x == DType::boolean) return &kKernel<ShortMoments<Reads<Flag>>>;
  if (x == DType::int8) return &kKernel<ShortMoments<Reads<std::int8_t>>>;
  if (x == DType::uint8) return &kKernel<ShortMoments<Reads<std::uint8_t>>>;
  if (x == DType::int16) return &kKernel<ShortMoments<Reads<std::int16_t>>>;
  if (x == DType::uint16) return &kKernel<ShortMoments<Reads<std::uint16_t>>>;
  if (size_of(x) > 2) return by_size<OnePass, TwoPass, SelectAll>(x);
  const Kernel* in_floats = moments_in_floats(signature);
  return in_floats != nullptr ? in_floats : &moments_in_doubles(x);
}

const Kernel* summary_kernel(const Signature& signature) {
  const DType x = signature.x();
  if (signature.has(Role::where) || (core::is_integer(x) && size_of(x) == 8)) {
    return is_short_integer(x) ? &kForShortIntegers<DescribedInOnePass<Reads<float, SelectMasked>>>
                               : by_size<DescribedInOnePass, DescribedInTwoPasses, SelectMasked>(x);
  }
  if (x == DType::uint8) return &kKernel<Described<ShortMoments<Reads<std::uint8_t>, true>>>;
  if (is_short_integer(x)) {
    return &kForShortIntegers<DescribedInOnePass<Reads<float, SelectNumbers>>>;
  }
  return fits_float32(x) ? &kKernel<DescribedInOnePass<Reads<float, SelectNumbers>>>
                         : &kKernel<DescribedInTwoPasses<Reads<double, SelectNumbers>>>;
}

}  // namespace

const Kernel& moments_in_doubles(DType x) {
  return x == DType::float16 ? kKernel<OnePassMoments<Reads<Float16>>>
                             : kKernel<OnePassMoments<Reads<BFloat16>>>;
}

Choice moments(const Signature& signature) {
  return {moments_kernel(signature), Arguments::of(signature)};
}

Choice summary(const Signature& signature) {
  const SummaryConstants constants{.has_signed_zeros = core::is_float(signature.x())};
  return {summary_kernel(signature), Arguments::of(signature, constants)};
}

// These two families serve only extents that move. Over axes or groups, `demean` and `standardize`
// find their coefficients and then rescale (api/standardize.hpp), so no plain kernel is asked for.
Choice anomalies(const Signature& /*signature*/) { fail_for_missing_result(); }
Choice scores(const Signature& /*signature*/) { fail_for_missing_result(); }

Choice standard_form(const Signature& signature) {
  return {.kernel = moments_kernel(signature),
          .arguments = Arguments::of(signature, std::sqrt(signature.scalars.eps)),
          .needs_states = true};
}

AXISFOLD_TARGET_END
