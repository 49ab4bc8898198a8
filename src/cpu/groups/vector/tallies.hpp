#pragma once

// A tally is what is kept of one group while its terms arrive one at a time, among those of other
// groups. Unlike a kernel, it cannot look at a tile first or read it twice. It is written for one
// vector of doubles, starts as zeros, and closes into the state of an algebra:
//
//   using Source, Algebra; kSums;
//   term(x)                   what is added for an element, as far as that needs no tally
//   add(sums, pick, term)     takes in the picked lanes (loops/selection.hpp)
//   combine(a, b)             joins two tallies that have the same pivot
//   close(sums, unit)         makes a state from a vector of tallies
//   kIsExact                  nothing is rounded, and the tally is its own state
//   kSpills                   sum 0 counts the terms, and the tally is spilled before they are many
//   kHasPivot, pivot_of(term) the last sum is not added to: the loops set it from the first term
//   kOrdinary                 the magnitudes that it can take without a scale
//
// docs/groups.md derives the bounds.

#include <cstdint>
#include <limits>
#include <type_traits>

#include "cpu/groups/kernels.hpp"
#include "cpu/kernels/spread.hpp"
#include "cpu/simd/order.hpp"

AXISFOLD_TARGET_BEGIN
namespace groups {

using namespace cpu::groups;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct TallyDefaults {
  using Lane = double;
  static constexpr bool kIsExact = false;
  static constexpr bool kSpills = false;
  static constexpr bool kHasPivot = false;
  static constexpr OrdinaryRange kOrdinary{0, kInfinity};

  template <class V>
  static HWY_INLINE V term(V x) {
    return x;
  }
};

template <class V, class Pick>
HWY_INLINE void count_in(V& count, const Pick& pick) {
  count = count + pick.or_zero(constant_like(count, 1));
}

template <class V>
HWY_INLINE auto as_words(V lanes) {
  return hn::BitCast(hn::RebindToUnsigned<hn::DFromV<V>>(), lanes);
}

template <class W>
HWY_INLINE auto as_doubles(W words) {
  return hn::BitCast(hn::Rebind<double, hn::DFromV<W>>(), words);
}

/// Adds to the `Twofold` whose high part is sum `high`. Half of the work goes to the multipliers.
template <class V, int N>
HWY_INLINE void accumulate_at(Pack<V, N>& sums, int high, V term) {
  const Twofold<V> sum = accumulate_evenly({sums[high], sums[high + 1]}, term);
  sums[high] = sum.high;
  sums[high + 1] = sum.low;
}

template <class V, int N>
HWY_INLINE void accumulate_at(Pack<V, N>& sums, int high, Twofold<V> term) {
  sums[high + 1] = add_on_multiplier(sums[high + 1], term.low);
  accumulate_at(sums, high, term.high);
}

/// The state of every exact statistic is the 64 bits of its one sum.
template <class T, Statistic kStatistic, class Result>
struct ExactState {
  using Lane = Result;
  using Element = Result;
  using Fields = std::tuple<Result>;
  using State = Pack<hn::Vec<Full<Result>>, 1>;
  static constexpr std::array kStatistics{kStatistic};

  static HWY_INLINE State identity() { return {hn::Zero(Full<Result>())}; }
  static HWY_INLINE State merge(State a, State b) {
    return of(T::combine(Pack<Real, 1>{as_doubles(a[0])}, {as_doubles(b[0])})[0]);
  }
  template <Statistic>
  static HWY_INLINE auto finish(State state, const Arguments& /*arguments*/) {
    return T::result(state[0]);
  }
  static HWY_INLINE State of(Real sum) { return {hn::BitCast(Full<Result>(), sum)}; }
};

template <class T, Statistic kStatistic, class Result>
struct ExactTally : TallyDefaults {
  using Algebra = ExactState<T, kStatistic, Result>;
  static constexpr int kSums = 1;
  static constexpr bool kIsExact = true;

  template <class V, class Pick>
  static HWY_INLINE void add(Pack<V, 1>& sums, const Pick& pick, V term) {
    sums = T::combine(sums, {pick.or_zero(term)});
  }
  static HWY_INLINE auto close(const Pack<Real, 1>& sums, Real /*unit*/) {
    return Algebra::of(sums[0]);
  }
};

/// Adds 64-bit integers: the elements themselves, which wrap, or 1 for each.
template <class Element, Statistic kStatistic>
struct IntegerTally : ExactTally<IntegerTally<Element, kStatistic>, kStatistic, int64_t> {
  using Source = Element;

  template <class V>
  static HWY_INLINE V term(V x) {
    const hn::RebindToUnsigned<hn::DFromV<V>> words;
    return kStatistic == Statistic::count ? as_doubles(hn::Set(words, 1)) : x;
  }
  template <class V>
  static HWY_INLINE Pack<V, 1> combine(Pack<V, 1> a, Pack<V, 1> b) {
    return {as_doubles(as_words(a[0]) + as_words(b[0]))};
  }
  static HWY_INLINE auto result(hn::Vec<Full<int64_t>> sum) { return sum; }
};

/// Keeps the greatest grade, which here is unsigned: the key (simd/order.hpp), reversed for the
/// least element. Only a NaN would have grade 0, so that stands for an empty group.
template <class Element, Statistic kStatistic>
struct ExtremeTally : ExactTally<ExtremeTally<Element, kStatistic>, kStatistic, double> {
  using Source = Element;
  static constexpr std::uint64_t kSign = std::uint64_t{1} << 63;
  static constexpr std::uint64_t kKeyToGrade = kStatistic == Statistic::least ? ~kSign : kSign;

  template <class V>
  static HWY_INLINE V term(V x) {
    const auto key = float_key(as_words(x));
    return as_doubles(hn::Xor(key, hn::Set(hn::DFromV<decltype(key)>(), kKeyToGrade)));
  }
  template <class V>
  static HWY_INLINE Pack<V, 1> combine(Pack<V, 1> a, Pack<V, 1> b) {
    return {as_doubles(hn::Max(as_words(a[0]), as_words(b[0])))};
  }
  static HWY_INLINE Real result(Real grade) {
    const auto key = hn::Xor(as_words(grade), hn::Set(Full<std::uint64_t>(), kKeyToGrade));
    return unless_nan(as_doubles(float_key(key)), hn::NaN(Doubles()));
  }
};

/// The sum of narrow floats. A double's spare bits absorb the rounding.
struct NarrowTotalTally : TallyDefaults, Additive {
  using Source = float;
  using Algebra = Totals<1>;
  enum Sum : int { kCount, kSum, kSums };
  static constexpr bool kSpills = true;

  template <class V, class Pick>
  static HWY_INLINE void add(Pack<V, kSums>& sums, const Pick& pick, V x) {
    count_in(sums[kCount], pick);
    sums[kSum] = sums[kSum] + pick.or_zero(x);
  }
  static HWY_INLINE Algebra::State close(const Pack<Real, kSums>& sums, Real unit) {
    return {sums[kCount], sums[kSum], real(0), unit};
  }
};

/// The sum of 64-bit elements, with its rounding errors in a second double.
template <class Element>
struct WideTotalTally : TallyDefaults {
  using Source = Element;
  using Algebra = Totals<1>;
  enum Sum : int { kCount, kHigh, kLow, kSums };
  static constexpr bool kSpills = true;
  static constexpr OrdinaryRange kOrdinary{0, std::is_integral_v<Source> ? kInfinity : 0x1p900};

  template <class V, class Pick>
  static HWY_INLINE void add(Pack<V, kSums>& sums, const Pick& pick, V x) {
    count_in(sums[kCount], pick);
    if constexpr (std::is_integral_v<Source>) {
      accumulate_at(sums, kHigh, integer_value<Source>(pick.or_zero(x)));
    } else {
      accumulate_at(sums, kHigh, pick.or_zero(x));
    }
  }
  template <class V>
  static HWY_INLINE Pack<V, kSums> combine(Pack<V, kSums> a, const Pack<V, kSums>& b) {
    a[kCount] = a[kCount] + b[kCount];
    accumulate_at(a, kHigh, Twofold<V>{b[kHigh], b[kLow]});
    return a;
  }
  static HWY_INLINE Algebra::State close(const Pack<Real, kSums>& sums, Real unit) {
    // A merge may drop a high and a low part that cancel, but only if some lane's units differ.
    // They are cancelled here, so that no result depends on the other lanes.
    const Twofold<Real> sum = exact_sum(sums[kHigh], sums[kLow]);
    return {sums[kCount], unless_nan(sum.high, sums[kHigh]), sum.low, unit};
  }
};

/// The sum of doubles with no count, in half the cell. It cannot tell when to spill, so it moves
/// what it can into the high part after each term, and errors then grow only in line with the
/// terms.
struct UncountedTotalTally : TallyDefaults {
  using Source = double;
  using Algebra = Totals<1>;
  enum Sum : int { kHigh, kLow, kSums };
  static constexpr OrdinaryRange kOrdinary = WideTotalTally<double>::kOrdinary;

  template <class V, class Pick>
  static HWY_INLINE void add(Pack<V, kSums>& sums, const Pick& pick, V x) {
    accumulate_at(sums, kHigh, pick.or_zero(x));
    const V high = sums[kHigh] + sums[kLow];
    sums = {unless_nan(high, sums[kHigh]), sums[kLow] - (high - sums[kHigh])};
  }
  template <class V>
  static HWY_INLINE Pack<V, kSums> combine(const Pack<V, kSums>& a, const Pack<V, kSums>& b) {
    const Twofold<V> sum = AXISFOLD_ISA::add(Compensated::get(a), Compensated::get(b));
    return {sum.high, sum.low};
  }
  static HWY_INLINE Algebra::State close(const Pack<Real, kSums>& sums, Real unit) {
    return {real(0), sums[kHigh], sums[kLow], unit};
  }
};

/// The variance of narrow floats, from the sums that a tile of them has: x and (x - pivot)^2.
struct NarrowSpreadTally : TallyDefaults {
  using Source = float;
  using Algebra = Spread;
  enum Sum : int { kCount, kSum, kSquares, kPivot, kSums };
  static constexpr bool kSpills = true;
  static constexpr bool kHasPivot = true;

  template <class V>
  static HWY_INLINE V pivot_of(V x) {
    return x;
  }
  template <class V, class Pick>
  static HWY_INLINE void add(Pack<V, kSums>& sums, const Pick& pick, V x) {
    const V gap = pick.or_zero(x - sums[kPivot]);
    count_in(sums[kCount], pick);
    sums[kSum] = sums[kSum] + pick.or_zero(x);
    sums[kSquares] = hn::MulAdd(gap, gap, sums[kSquares]);
  }
  template <class V>
  static HWY_INLINE Pack<V, kSums> combine(Pack<V, kSums> a, const Pack<V, kSums>& b) {
    for (int i = 0; i < kPivot; ++i) a[i] = a[i] + b[i];
    return a;
  }
  static HWY_INLINE Spread::State close(const Pack<Real, kSums>& sums, Real /*unit*/) {
    double lanes[kSums * kLanes<Doubles>];
    const Planes planes{reinterpret_cast<std::byte*>(lanes), HWY_MAX_BYTES};
    store_pack(sums, Doubles(), planes, 0);
    return FromTileSums<NarrowSpreadTally, Reads<float, SelectNumbers>>::close(planes, 0, 0);
  }
  /// For `FromTileSums`.
  static HWY_INLINE TileSums sums(Planes planes, int64_t lane, int64_t /*terms*/) {
    const auto sums = load_pack<kSums>(Doubles(), planes, lane);
    const Real pivot = hn::IfThenZeroElse(sums[kCount] == real(0), sums[kPivot]);
    return TileSums::about(pivot, sums[kCount], sums[kSum], sums[kSquares]);
  }
};

/// The variance of 64-bit elements in one pass. The pivot may be far from the mean, so every gap,
/// square and sum is a `Twofold`, whose spare bits the cancellation takes.
template <class Element>
struct WideSpreadTally : TallyDefaults {
  using Source = Element;
  using Algebra = Spread;
  enum Sum : int { kCount, kGapsHigh, kGapsLow, kSquaresHigh, kSquaresLow, kPivot, kSums };
  static constexpr bool kSpills = true;
  static constexpr bool kHasPivot = true;
  static constexpr OrdinaryRange kOrdinary =
      std::is_integral_v<Source> ? TallyDefaults::kOrdinary : OrdinaryRange{0x1p-300, 0x1p400};

  template <class V>
  static HWY_INLINE V pivot_of(V x) {
    if constexpr (std::is_integral_v<Source>) return integer_value<Source>(x).high;
    return x;
  }
  template <class V, class Pick>
  static HWY_INLINE void add(Pack<V, kSums>& sums, const Pick& pick, V x) {
    Twofold<V> gap = exact_sum(pivot_of(x), hn::Neg(sums[kPivot]));
    if constexpr (std::is_integral_v<Source>) {
      gap = exact_sum(gap.high, gap.low + integer_value<Source>(x).low);
    }
    gap = {pick.or_zero(gap.high), pick.or_zero(gap.low)};
    Twofold<V> square = exact_product(gap.high, gap.high);
    square.low = hn::MulAdd(gap.high + gap.high, gap.low, square.low);
    count_in(sums[kCount], pick);
    accumulate_at(sums, kGapsHigh, gap);
    accumulate_at(sums, kSquaresHigh, square);
  }
  template <class V>
  static HWY_INLINE Pack<V, kSums> combine(Pack<V, kSums> a, const Pack<V, kSums>& b) {
    a[kCount] = a[kCount] + b[kCount];
    accumulate_at(a, kGapsHigh, Twofold<V>{b[kGapsHigh], b[kGapsLow]});
    accumulate_at(a, kSquaresHigh, Twofold<V>{b[kSquaresHigh], b[kSquaresLow]});
    return a;
  }
  static HWY_INLINE Spread::State close(const Pack<Real, kSums>& sums, Real unit) {
    const Twofold<Real> gaps = exact_sum(sums[kGapsHigh], sums[kGapsLow]);
    const Twofold<Real> offset = divide_to_nearest(gaps, hn::Max(sums[kCount], real(1)));
    const Twofold<Real> squares = AXISFOLD_ISA::add(
        Twofold<Real>{sums[kSquaresHigh], sums[kSquaresLow]}, negated(multiply(offset, gaps)));
    const Real pivot = hn::IfThenZeroElse(sums[kCount] == real(0), sums[kPivot]);
    return Spread::make(sums[kCount], pivot, offset, squares, unit);
  }
};

}  // namespace groups
AXISFOLD_TARGET_END
