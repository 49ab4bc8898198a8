// Products. The exponent is kept apart, so that no intermediate value overflows or underflows.

#include <cstdint>
#include <tuple>

#include "cpu/accumulators/assemble.hpp"
#include "cpu/accumulators/tiles.hpp"

AXISFOLD_TARGET_BEGIN
namespace accumulators {
namespace {

template <class V>
using Exponents = hn::RebindToSigned<hn::DFromV<V>>;

/// `mantissa * 2^exponent`. The mantissa lies from 1 to 2 in magnitude, or is 0 or not finite.
template <class V>
struct Factor {
  Twofold<V> mantissa;
  hn::Vec<Exponents<V>> exponent;
};

/// The high part of `value` is not subnormal, nor 2^1023 or more.
template <class V>
HWY_INLINE Factor<V> normalized(Twofold<V> value, hn::Vec<Exponents<V>> exponent) {
  const hn::DFromV<V> d;
  const Exponents<V> ints;
  const V binade = hn::And(value.high, hn::Inf(d));
  const auto has_exponent = hn::And(binade > hn::Zero(d), binade < hn::Inf(d));
  const auto bits = as_words(hn::IfThenElse(has_exponent, binade, hn::Set(d, 1)));
  return {scaled(value, as_doubles(as_words(hn::Set(d, 0x1p1023)) - bits)),
          exponent + hn::BitCast(ints, hn::ShiftRight<52>(bits)) - hn::Set(ints, 1023)};
}

/// The count and a `Factor`. Its high part is kept with the bits of 1 flipped, so that zeros are
/// the empty product.
struct Product {
  using Lane = double;
  enum Field : int { kCount, kHigh, kLow, kExponent, kFields };
  using Fields = std::tuple<double, double, double, double>;
  using State = Pack<Real, kFields>;
  static constexpr bool kCounts = true;
  static constexpr std::array kStatistics{Statistic::product};

  template <class V>
  static HWY_INLINE Factor<V> factor_of(const Pack<V, kFields>& s) {
    return {{hn::Xor(s[kHigh], constant_like(s[kHigh], 1)), s[kLow]},
            hn::BitCast(Exponents<V>(), s[kExponent])};
  }
  template <class V>
  static HWY_INLINE Pack<V, kFields> make(V count, const Factor<V>& factor) {
    return {count, hn::Xor(factor.mantissa.high, constant_like(count, 1)), factor.mantissa.low,
            as_doubles(factor.exponent)};
  }

  static HWY_INLINE State identity() { return zero_pack<kFields>(Doubles()); }
  template <class V>
  static HWY_INLINE Pack<V, kFields> merge(const Pack<V, kFields>& a, const Pack<V, kFields>& b) {
    const Factor<V> first = factor_of(a);
    const Factor<V> second = factor_of(b);
    const Twofold<V> both = multiply(first.mantissa, second.mantissa);
    // A zero keeps its sign.
    const V high = hn::CopySign(rounded(both), both.high);
    return make(a[kCount] + b[kCount], normalized<V>({high, both.low - (high - both.high)},
                                                     first.exponent + second.exponent));
  }

  template <Statistic>
  static HWY_INLINE Real finish(const State& s, const Arguments& arguments) {
    return unless_too_few(value_of(s).high, s[kCount], arguments);
  }

  /// A merge has left the nearest double in the high part.
  static HWY_INLINE Twofold<Real> value_of(const State& s) {
    const Exponents<Real> ints;
    const auto [mantissa, exponent] = factor_of(s);
    // Two powers of two reach past either end of the range, and only the second can round.
    const auto within = hn::Min(hn::Max(exponent, hn::Set(ints, -1100)), hn::Set(ints, 1100));
    const auto biased = as_words(within + hn::Set(ints, 2 * int64_t{1023}));
    const auto half = hn::ShiftRight<1>(biased);
    return scaled(scaled(mantissa, as_doubles(hn::ShiftLeft<52>(half))),
                  as_doubles(hn::ShiftLeft<52>(biased - half)));
  }
};

/// The same state, for an integer result.
struct IntegerProduct : Product {
  using Total = std::int64_t;
  static constexpr std::array kStatistics{Statistic::product, Statistic::some, Statistic::every};

  template <Statistic kStatistic>
  static HWY_INLINE Real finish(const State& s, const Arguments& arguments) {
    return finish_integer<kStatistic>(value_of(s), s[kCount], arguments);
  }
};

/// Two doubles hold a product of integers exactly, as far as any result can.
template <Form kTermForm>
struct RunningProduct : AccumulatorDefaults {
  using Algebra = Product;
  static constexpr Form kForm = kTermForm;
  static constexpr int kSums = Algebra::kFields;

  template <class V, class Pick>
  static HWY_INLINE void add(Pack<V, kSums>& sums, const Pick& pick,
                             const Term<RunningProduct, V>& term) {
    const hn::DFromV<V> d;
    const Exponents<V> ints;
    Twofold<V> x{pick.or_else(term[0], hn::Set(d, 1)), hn::Zero(d)};
    if constexpr (kForm == Form::paired) x.low = pick.or_zero(term[1]);
    // This moves a term away from both ends of the range.
    const auto is_small = hn::Abs(x.high) < hn::Set(d, 1);
    const V scale = hn::IfThenElse(is_small, hn::Set(d, 0x1p64), hn::Set(d, 0x1p-64));
    const auto exponent =
        hn::IfThenElse(hn::RebindMask(ints, is_small), hn::Set(ints, -64), hn::Set(ints, 64));
    sums = combine(
        sums, Algebra::make(pick.or_zero(hn::Set(d, 1)), normalized(scaled(x, scale), exponent)));
  }
  template <class V>
  static HWY_INLINE Pack<V, kSums> combine(const Pack<V, kSums>& a, const Pack<V, kSums>& b) {
    return Algebra::merge(a, b);
  }
  static HWY_INLINE Pack<Real, kSums> close(const Pack<Real, kSums>& sums) { return sums; }
  static HWY_INLINE Pack<Real, kSums> open(const Pack<Real, kSums>& state) { return state; }
};

template <class A, class Source>
constexpr Kernel kProductKernel =
    KernelLoops<AccumulatingKernel<A, A, Reads<Source, SelectMasked>>>::assemble();

/// The same folds, whose states finish as integers.
template <class Source>
constexpr Kernel kIntegerKernel = [] {
  Kernel kernel = kProductKernel<RunningProduct<Form::paired>, Source>;
  kernel.algebra = &kAlgebra<IntegerProduct>;
  return kernel;
}();

}  // namespace

Accumulation products(const Signature& signature) {
  const Accumulator& running = core::is_long_integer(signature.x())
                                   ? kForAll<RunningProduct<Form::paired>>
                                   : kForAll<RunningProduct<Form::wide>>;
  if (core::is_float(signature.result)) return accumulation<Product>(signature, running);
  Accumulation product = accumulation<IntegerProduct>(signature, running);
  product.arguments = Arguments::of(signature, IntegerLimits::of(signature));
  return product;
}

}  // namespace accumulators

Choice products(const Signature& signature) {
  using namespace accumulators;
  using Paired = RunningProduct<Form::paired>;
  const DType x = signature.x();
  if (!core::is_float(signature.result)) {
    return {x == DType::uint64 ? &kIntegerKernel<std::uint64_t> : &kIntegerKernel<std::int64_t>,
            Arguments::of(signature, IntegerLimits::of(signature))};
  }
  const Kernel* kernel = &kProductKernel<RunningProduct<Form::wide>, double>;
  if (x == DType::int64) kernel = &kProductKernel<Paired, std::int64_t>;
  if (x == DType::uint64) kernel = &kProductKernel<Paired, std::uint64_t>;
  return {kernel, Arguments::of(signature)};
}

AXISFOLD_TARGET_END
