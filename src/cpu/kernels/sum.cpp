// sum and mean, with and without NaN.

#include <cstdint>
#include <limits>
#include <type_traits>

#include "core/bounds.hpp"
#include "cpu/kernels/choose.hpp"
#include "cpu/kernels/terms.hpp"

AXISFOLD_TARGET_BEGIN
namespace {

template <class Input>
struct PlainSum : Additive {
  using In = Input;
  using Lane = double;
  static constexpr int kContexts = 0, kSums = 1 + kCountSums<In>;

  template <class V, class Pick>
  static HWY_INLINE void step(Pack<V, kSums>& sums, const Pack<V, 0>& /*context*/, const Pick& pick,
                              V x) {
    sums[0] = pick.add(sums[0], x);
    count_picked<In>(sums, pick);
  }
  template <class V>
  static HWY_INLINE void step_batch(Pack<V, 1>& sums, const Pack<V, 0>& /*context*/,
                                    const Batch<V>& x) {
    sums[0] =
        add_on_multiplier(sums[0], add_on_multiplier(x[0], x[1]) + add_on_multiplier(x[2], x[3]));
  }
};

/// Narrow floats: a double's 29 spare bits absorb a tile's rounding.
template <class Input>
struct PlainTotal : KernelDefaults {
  using Algebra = Totals<1>;
  using In = Input;
  using Lane = double;
  static constexpr int kWorkPlanes = 2;
  static constexpr bool kIsLight = std::is_same_v<In, Reads<float>>;

  static void scan(Tile& tile, Planes work) { tile.fold(kFold<PlainSum<In>>, work, work); }

  static HWY_INLINE Algebra::State close(Planes work, int64_t lane, int64_t terms) {
    return {count_of<In>(work, 1, lane, terms), load_plane(Doubles(), work, 0, lane), real(0),
            real(1)};
  }
  template <class Column>
  static HWY_INLINE Real reduce_column(Column& column) {
    const Real sum = column.template fold<PlainSum<In>>()[0];
    return column.statistic() == Statistic::mean ? sum / column.count() : sum;
  }
};

/// 64-bit elements have no spare bits, so each sum carries its rounding errors in a second double.
template <class Input>
struct CompensatedTotal : KernelDefaults {
  using Algebra = Totals<1>;
  using In = Input;
  using Lane = double;
  enum Plane : int { kScale, kHigh, kLow, kCount, kWorkPlanes };
  static constexpr bool kRereads = true;
  // Huge terms may cancel and leave the tiny ones, which a scale guessed from the head would lose.
  static constexpr bool kGuessesScale = false;

  static void scan(Tile& tile, Planes work) {
    scan_in_range<CompensatedTotal, PeakOfInput<typename In::KeepingNan>>(tile, work);
  }
  template <bool kScaled>
  static Range scan_with(Tile& tile, Planes work) {
    tile.fold(kFold<CompensatedSum<In, kScaled>>, work, work.from(kHigh));
    if (kScaled) return Range::unknown;
    const auto has_room = [&](int64_t lane) HWY_ATTR { return is_safe(work, lane); };
    if (holds_for_all(Doubles(), tile.outputs(), has_room)) return Range::safe;
    for (int64_t i = 0; i < tile.outputs(); i += kLanes<Doubles>) scale_if_finite(work, i);
    return Range::unknown;
  }
  /// A huge sum that has not overflowed is right, and only needs room to be merged.
  static HWY_INLINE void scale_if_finite(Planes work, int64_t lane) {
    const Twofold<Real> sum = load_twofold(work, kHigh, lane);
    const auto is_huge = hn::AndNot(is_safe(work, lane), hn::IsFinite(sum.high + sum.low));
    const Real scale = hn::IfThenElse(is_huge, real(kSmallUnit), real(1));
    store_pack<3>({scale, sum.high * scale, sum.low * scale}, Doubles(), work, lane);
  }
  static HWY_INLINE Real total_of(Planes work, int64_t lane) {
    return load_plane(Doubles(), work, kHigh, lane);
  }
  static HWY_INLINE auto is_safe(Planes work, int64_t lane) {
    const Twofold<Real> sum = load_twofold(work, kHigh, lane);
    return hn::Abs(sum.high) + hn::Abs(sum.low) < real(0x1p900);
  }
  static HWY_INLINE Algebra::State close(Planes work, int64_t lane, int64_t terms) {
    const Twofold<Real> sum = load_twofold(work, kHigh, lane);
    return {count_of<In>(work, kCount, lane, terms), sum.high, sum.low,
            unit_of(load_plane(Doubles(), work, kScale, lane))};
  }
};

/// Sums of integers of up to 32 bits, in lanes that a tile cannot overflow.
template <class Input>
struct IntegerSum : Additive {
  using In = Input;
  using Lane = std::conditional_t<sizeof(typename In::Source) <= 2, std::int32_t, std::int64_t>;
  static constexpr int kContexts = 0, kSums = 1;

  template <class V, class Pick>
  static HWY_INLINE void step(Pack<V, 1>& sums, const Pack<V, 0>& /*context*/, const Pick& pick,
                              V x) {
    sums[0] = pick.add(sums[0], x);
  }
};

template <class Input>
struct IntegerScan : KernelDefaults {
  using In = Input;
  using Lane = typename IntegerSum<In>::Lane;
  static constexpr int kWorkPlanes = 1;
  static constexpr int64_t kMaxTerms = 1 << 15;

  static void scan(Tile& tile, Planes work) { tile.fold(kFold<IntegerSum<In>>, work, work); }

  static HWY_INLINE auto load_sums(Planes work, int64_t lane) {
    return load_as<Lane>(Full<std::int64_t>(), work.base + lane * sizeof(Lane));
  }
};

/// Integers of up to 32 bits, for a float result. A tile's sum is exact in a double.
template <class In>
struct IntegerTotal : IntegerScan<In> {
  using Algebra = Totals<1>;

  static HWY_INLINE Algebra::State close(Planes work, int64_t lane, int64_t terms) {
    const Real sum = hn::ConvertTo(Doubles(), IntegerScan<In>::load_sums(work, lane));
    return {real(static_cast<double>(terms)), sum, real(0), real(1)};
  }
  template <Statistic kStatistic, class To>
    requires(kStatistic == Statistic::mean)
  static HWY_INLINE Real finish_lone(Planes work, int64_t lane, int64_t terms,
                                     const Arguments& /*arguments*/) {
    const Algebra::State state = close(work, lane, terms);
    return state[Algebra::kHigh] / state[Algebra::kCount];
  }
};

/// The sum of integers in 128 bits, which no number of terms overflows.
struct WideSum {
  using Lane = std::int64_t;
  using D = Full<Lane>;
  using V = hn::Vec<D>;
  enum Field : int { kLow, kHigh };
  using Fields = std::tuple<Lane, Lane>;
  using State = Pack<V, 2>;
  static constexpr std::array kLoneStatistics{Statistic::sum};
  static constexpr std::array kStatistics{Statistic::sum, Statistic::every};

  /// Of the result's dtype. The greatest uint64 is -1 here.
  struct Range {
    Lane least;
    Lane greatest;
  };

  static HWY_INLINE State identity() { return {hn::Zero(D()), hn::Zero(D())}; }
  static HWY_INLINE State merge(const State& a, const State& b) {
    const V low = a[kLow] + b[kLow];
    return {low, a[kHigh] + b[kHigh] + carry(low, a[kLow])};
  }
  /// 1 where an unsigned addition to `term` has wrapped around to `sum`.
  static HWY_INLINE V carry(V sum, V term) {
    const V sign = hn::Set(D(), std::numeric_limits<Lane>::min());
    return hn::IfThenElseZero(hn::Xor(sum, sign) < hn::Xor(term, sign), hn::Set(D(), 1));
  }

  /// `sum` is the low half, and `every` whether the result's dtype holds the whole.
  template <Statistic kStatistic>
  static HWY_INLINE V finish(const State& s, const Arguments& arguments) {
    if constexpr (kStatistic == Statistic::sum) return s[kLow];
    const auto [least, greatest] = arguments.own_as<Range>();
    const auto is_outside =
        hn::Or((s[kLow] < hn::Set(D(), least)), (s[kLow] > hn::Set(D(), greatest)));
    const auto fits = greatest < 0
                          ? s[kHigh] == hn::Zero(D())
                          : hn::AndNot(is_outside, s[kHigh] == hn::BroadcastSignBit(s[kLow]));
    return hn::IfThenElseZero(fits, hn::Set(D(), 1));
  }
};

template <class In>
struct ShortIntegerSum : IntegerScan<In> {
  using Algebra = WideSum;

  static HWY_INLINE Algebra::State close(Planes work, int64_t lane, int64_t /*terms*/) {
    const auto sum = IntegerScan<In>::load_sums(work, lane);
    return {sum, hn::BroadcastSignBit(sum)};
  }
};

/// 64-bit integers. Sums: that of the elements, which may wrap, and that of their upper halves,
/// which cannot overflow within a tile.
template <class Selection, bool kIsSigned>
struct LongIntegerSum : KernelDefaults, Additive {
  using Algebra = WideSum;
  using In = Reads<std::int64_t, Selection>;
  using Lane = std::int64_t;
  static constexpr int kContexts = 0, kSums = 2, kWorkPlanes = 2;
  static constexpr int64_t kMaxTerms = 1 << 15;

  template <class V, class Pick>
  static HWY_INLINE void step(Pack<V, 2>& sums, const Pack<V, 0>& /*context*/, const Pick& pick,
                              V x) {
    const hn::DFromV<V> d;
    const V term = pick.or_zero(x);
    const auto bits = hn::BitCast(hn::RebindToUnsigned<decltype(d)>(), term);
    const V upper = kIsSigned ? hn::ShiftRight<32>(term) : hn::BitCast(d, hn::ShiftRight<32>(bits));
    sums = {sums[0] + term, sums[1] + upper};
  }

  static void scan(Tile& tile, Planes work) { tile.fold(kFold<LongIntegerSum>, work, work); }

  /// What the lower halves add to the upper ones is below 2^64, and so carries at most once.
  static HWY_INLINE Algebra::State close(Planes work, int64_t lane, int64_t /*terms*/) {
    const auto sums = load_pack<2>(Algebra::D(), work, lane);
    const auto carry = Algebra::carry(sums[0], hn::ShiftLeft<32>(sums[1]));
    return {sums[0], hn::ShiftRight<32>(sums[1]) + carry};
  }
};

/// Null for any other dtype.
template <template <class> class K>
const Kernel* for_integers_to_32_bits(DType x) {
  switch (x) {
    case DType::boolean:
      return &kKernel<K<Reads<Flag>>>;
    case DType::int8:
      return &kKernel<K<Reads<std::int8_t>>>;
    case DType::uint8:
      return &kKernel<K<Reads<std::uint8_t>>>;
    case DType::int16:
      return &kKernel<K<Reads<std::int16_t>>>;
    case DType::uint16:
      return &kKernel<K<Reads<std::uint16_t>>>;
    case DType::int32:
      return &kKernel<K<Reads<std::int32_t>>>;
    case DType::uint32:
      return &kKernel<K<Reads<std::uint32_t>>>;
    default:
      return nullptr;
  }
}

template <class Selection>
const Kernel* long_integer_sum(DType x) {
  return x == DType::uint64 ? &kKernel<LongIntegerSum<Selection, false>>
                            : &kKernel<LongIntegerSum<Selection, true>>;
}

const Kernel* integer_sum(const Signature& signature) {
  const DType x = signature.x();
  if (signature.has(Role::where)) {
    return x == DType::uint8 ? &kKernel<ShortIntegerSum<Reads<std::uint8_t, SelectMasked>>>
                             : long_integer_sum<SelectMasked>(x);
  }
  const Kernel* shorter = for_integers_to_32_bits<ShortIntegerSum>(x);
  return shorter != nullptr ? shorter : long_integer_sum<SelectAll>(x);
}

const Kernel* real_total(const Signature& signature) {
  const DType x = signature.x();
  if (signature.has(Role::weights)) return weighted_total(signature);
  if (signature.has(Role::where)) return by_size<PlainTotal, CompensatedTotal, SelectMasked>(x);
  if (signature.row().skips_nan && core::is_float(x)) {
    return x == DType::float64 ? &kKernel<CompensatedTotal<Reads<double, SelectNumbers>>>
                               : &kKernel<PlainTotal<Reads<float, SelectNumbers>>>;
  }
  if (x == DType::float16) return &kKernel<PlainTotal<Reads<Float16>>>;
  if (x == DType::bfloat16) return &kKernel<PlainTotal<Reads<BFloat16>>>;
  const Kernel* exact = for_integers_to_32_bits<IntegerTotal>(x);
  return exact != nullptr ? exact : by_size<PlainTotal, CompensatedTotal, SelectAll>(x);
}

}  // namespace

Choice centering(const Signature& signature) {
  return {
      .kernel = real_total(signature), .arguments = Arguments::of(signature), .needs_states = true};
}

Choice total(const Signature& signature) {
  if (core::is_float(signature.result)) return {real_total(signature), Arguments::of(signature)};
  const auto [least, greatest] = core::range_of(signature.result);
  const WideSum::Range range{static_cast<std::int64_t>(least), static_cast<std::int64_t>(greatest)};
  return {integer_sum(signature), Arguments::of(signature, range)};
}

AXISFOLD_TARGET_END
