// The 1-norm and the infinity norm. The Euclidean norm is in squares.cpp.

#include <cstdint>
#include <type_traits>

#include "cpu/kernels/choose.hpp"
#include "cpu/kernels/terms.hpp"

AXISFOLD_TARGET_BEGIN
namespace {

/// Magnitudes do not cancel, so their sum overflows only if the result does, and needs no unit.
struct Magnitudes {
  using Lane = double;
  using Fields = std::tuple<double, double>;
  using State = Pack<Real, 2>;
  static constexpr std::array kStatistics{Statistic::norm};

  static HWY_INLINE State identity() { return zero_pack<2>(Doubles()); }
  static HWY_INLINE State merge(const State& a, const State& b) {
    const Twofold<Real> sum = add(Compensated::get(a), Compensated::get(b));
    return {sum.high, sum.low};
  }
  template <Statistic>
  static HWY_INLINE Real finish(const State& state, const Arguments& /*arguments*/) {
    return rounded(Compensated::get(state));
  }
};

template <class Input>
struct MagnitudeSum : KernelDefaults {
  using Algebra = Magnitudes;
  using In = Input;
  using Lane = double;
  static constexpr bool kIsNarrow = std::is_same_v<typename In::Source, float>;
  static constexpr int kContexts = 0, kSums = kIsNarrow ? 1 : 2, kWorkPlanes = kSums;
  static constexpr bool kIsCommon = !In::kSkips;

  template <class V>
  static HWY_INLINE Pack<V, kSums> combine(const Pack<V, kSums>& a, const Pack<V, kSums>& b) {
    return std::conditional_t<kIsNarrow, Additive, Compensated>::combine(a, b);
  }
  template <class V, class Pick>
  static HWY_INLINE void step(Pack<V, kSums>& sums, const Pack<V, 0>& /*context*/, const Pick& pick,
                              V x) {
    const V magnitude = pick.or_zero(hn::Abs(x));
    if constexpr (kIsNarrow) {
      sums[0] = sums[0] + magnitude;
    } else {
      Compensated::set(sums, accumulate_evenly(Compensated::get(sums), magnitude));
    }
  }

  /// One addition to the sum in place of four, whose latency would set the pace.
  template <class V>
    requires kIsNarrow
  static HWY_INLINE void step_batch(Pack<V, 1>& sums, const Pack<V, 0>& /*context*/,
                                    const Batch<V>& x) {
    sums[0] = add_on_multiplier(sums[0], add_on_multiplier(hn::Abs(x[0]), hn::Abs(x[1])) +
                                             add_on_multiplier(hn::Abs(x[2]), hn::Abs(x[3])));
  }

  static void scan(Tile& tile, Planes work) { tile.fold(kFold<MagnitudeSum>, work, work); }
  static HWY_INLINE Algebra::State close(Planes work, int64_t lane, int64_t /*terms*/) {
    const auto sums = load_pack<kSums>(Doubles(), work, lane);
    return {sums[0], kIsNarrow ? real(0) : sums[kSums - 1]};
  }
};

/// The bits of magnitudes are in the magnitudes' own order, with NaN above infinity.
struct GreatestMagnitude {
  using Lane = double;
  using Fields = std::tuple<double>;
  using State = Pack<Real, 1>;
  static constexpr std::array kStatistics{Statistic::norm};

  static HWY_INLINE State identity() { return {real(0)}; }
  static HWY_INLINE State merge(State a, State b) {
    const Full<std::int64_t> bits;
    return {hn::BitCast(Doubles(), hn::Max(hn::BitCast(bits, a[0]), hn::BitCast(bits, b[0])))};
  }
  template <Statistic>
  static HWY_INLINE Real finish(State state, const Arguments& /*arguments*/) {
    return state[0];
  }
};

template <class Input>
struct MagnitudePeak : KernelDefaults {
  using Algebra = GreatestMagnitude;
  using In = Input;
  using Source = typename In::Source;
  using Lane = hwy::MakeSigned<Source>;
  static constexpr int kContexts = 0, kSums = 1, kWorkPlanes = 1;
  static constexpr bool kIsCommon = !In::kSkips;
  static constexpr int64_t kMaxTerms = 1 << 15;

  template <class V>
  static HWY_INLINE Pack<V, 1> combine(Pack<V, 1> a, Pack<V, 1> b) {
    return {hn::Max(a[0], b[0])};
  }
  template <class V, class Pick>
  static HWY_INLINE void step(Pack<V, 1>& peak, const Pack<V, 0>& /*context*/, const Pick& pick,
                              V bits) {
    const V magnitude = hn::And(bits, hn::Set(hn::DFromV<V>(), hwy::LimitsMax<Lane>()));
    peak = combine(peak, {pick.or_zero(magnitude)});
  }

  static void scan(Tile& tile, Planes work) { tile.fold(kFold<MagnitudePeak>, work, work); }
  static HWY_INLINE Algebra::State close(Planes work, int64_t lane, int64_t /*terms*/) {
    return {load_as<Source>(Doubles(), work.base + lane * sizeof(Source))};
  }
};

template <template <class> class K>
const Kernel* of_magnitudes(const Signature& signature) {
  // The modulus of a complex number is kept as a double.
  const bool is_narrow = fits_float32(signature.x()) && !signature.has(Role::other_part);
  if (signature.has(Role::where)) {
    return is_narrow ? &kKernel<K<Reads<float, SelectMasked>>>
                     : &kKernel<K<Reads<double, SelectMasked>>>;
  }
  return is_narrow ? &kKernel<K<Reads<float>>> : &kKernel<K<Reads<double>>>;
}

const Kernel* norm_kernel(const Signature& signature) {
  if (signature.scalars.ord == 2) return squares(signature);
  return signature.scalars.ord == 1 ? of_magnitudes<MagnitudeSum>(signature)
                                    : of_magnitudes<MagnitudePeak>(signature);
}

}  // namespace

Choice norms(const Signature& signature) {
  return {norm_kernel(signature), Arguments::of(signature)};
}

AXISFOLD_TARGET_END
