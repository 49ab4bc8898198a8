// all, any, all_finite and all_between. Each asks whether the bits of every element lie in a range,
// so one kernel for each element size serves every dtype.

#include <cstdint>
#include <type_traits>

#include "cpu/bit_range.hpp"
#include "cpu/kernels/assemble.hpp"
#include "cpu/simd/order.hpp"

AXISFOLD_TARGET_BEGIN
namespace {

/// A lane is non-zero once an element has failed. In a lane of several bytes, all then are, so the
/// state keeps only one.
template <class Word>
struct Failures {
  using Lane = Word;
  using D = Full<Lane>;
  using Fields = std::tuple<std::uint8_t>;
  using State = Pack<hn::Vec<D>, 1>;
  static constexpr std::array kStatistics{Statistic::every, Statistic::some};

  static HWY_INLINE State identity() { return {hn::Zero(D())}; }
  static HWY_INLINE State merge(State a, State b) { return {hn::Or(a[0], b[0])}; }
  static HWY_INLINE auto settled(State state) { return hn::Not(state[0] == hn::Zero(D())); }

  /// `some` element is non-zero exactly if one fails the test for zero.
  template <Statistic kStatistic>
  static HWY_INLINE hn::Vec<D> finish(State state, const Arguments& /*arguments*/) {
    const auto none_failed = state[0] == hn::Zero(D());
    return kStatistic == Statistic::every ? hn::IfThenElseZero(none_failed, hn::Set(D(), 1))
                                          : hn::IfThenZeroElse(none_failed, hn::Set(D(), 1));
  }
};

struct FailureFold {
  static constexpr int kContexts = 0, kSums = 1;

  template <class V>
  static HWY_INLINE Pack<V, 1> combine(Pack<V, 1> a, Pack<V, 1> b) {
    return {hn::Or(a[0], b[0])};
  }
  template <class V>
  static HWY_INLINE auto settled(Pack<V, 1> failed) {
    return hn::Not(failed[0] == hn::Zero(hn::DFromV<V>()));
  }
};

/// `all` and `any` of bytes, in half the operations of the general test.
template <bool kZeroFails>
struct FindFailingByte : FailureFold {
  using In = Reads<std::uint8_t>;
  using Lane = std::uint8_t;

  template <class V>
  static HWY_INLINE void step(Pack<V, 1>& failed, const Pack<V, 0>& /*context*/, PickAll /*pick*/,
                              V bits) {
    const hn::DFromV<V> d;
    failed[0] = hn::Or(failed[0], kZeroFails ? hn::VecFromMask(d, bits == hn::Zero(d)) : bits);
  }
};

/// With `kByKey`, the range is one of float keys (simd/order.hpp).
template <class Input, bool kByKey>
struct FindFailure : FailureFold {
  using In = Input;
  using Lane = typename In::Source;
  using Signed = std::make_signed_t<Lane>;
  static constexpr Lane kSign = Lane{1} << (8 * sizeof(Lane) - 1);

  // Every target compares signed integers. Flipping the sign bit of both sides makes that an
  // unsigned comparison.
  explicit FindFailure(const Arguments& arguments)
      : mask(static_cast<Lane>(arguments.own_as<BitRange>().mask)),
        low(static_cast<Lane>(arguments.own_as<BitRange>().low ^ kSign)),
        span(static_cast<Signed>(arguments.own_as<BitRange>().span ^ kSign)) {}

  template <class V, class Pick>
  HWY_INLINE void step(Pack<V, 1>& failed, const Pack<V, 0>& /*context*/, const Pick& pick,
                       V bits) const {
    const hn::DFromV<V> d;
    const hn::RebindToSigned<decltype(d)> signed_lanes;
    if constexpr (kByKey) bits = float_key(bits);
    const auto distance =
        hn::BitCast(signed_lanes, hn::And(bits, hn::Set(d, mask)) - hn::Set(d, low));
    const auto outside = hn::VecFromMask(signed_lanes, distance > hn::Set(signed_lanes, span));
    failed[0] = hn::Or(failed[0], pick.or_zero(hn::BitCast(d, outside)));
  }

  Lane mask;
  Lane low;
  Signed span;
};

template <class Input, bool kByKey>
struct Within : KernelDefaults {
  using In = Input;
  using Lane = typename In::Source;
  using Algebra = Failures<Lane>;
  static constexpr int kWorkPlanes = 1;
  // Between tiles, a thread learns that another has found the answer.
  static constexpr int64_t kMaxTerms = 256 * kKiB / sizeof(Lane);
  static constexpr int64_t kMaxChain = 1 << 12;

  static void scan(Tile& tile, Planes work) {
    if constexpr (std::is_same_v<In, Reads<std::uint8_t>>) {
      const auto range = tile.arguments().own_as<BitRange>();
      if (range == BitRange{0xFF, 1, 0xFE}) {
        return tile.fold(kFold<FindFailingByte<true>>, work, work);
      }
      if (range == BitRange{0xFF, 0, 0}) {
        return tile.fold(kFold<FindFailingByte<false>>, work, work);
      }
    }
    tile.fold(kFold<FindFailure<In, kByKey>>, work, work);
  }
  static HWY_INLINE typename Algebra::State close(Planes work, int64_t lane, int64_t /*terms*/) {
    return load_pack<1>(Full<Lane>(), work, lane);
  }
};

/// Whatever the element size, states are bytes, and so can be merged with each other.
template <class Word, class Selection, bool kByKey>
constexpr Kernel kWithin = [] {
  Kernel kernel = kKernel<Within<Reads<Word, Selection>, kByKey>>;
  kernel.algebra = &kAlgebra<Failures<std::uint8_t>>;
  return kernel;
}();

template <class Selection, bool kByKey>
const Kernel* within_of(DType x) {
  if (size_of(x) == 1) return &kWithin<std::uint8_t, Selection, false>;
  if (size_of(x) == 2) return &kWithin<std::uint16_t, Selection, kByKey>;
  if (size_of(x) == 4) return &kWithin<std::uint32_t, Selection, kByKey>;
  return &kWithin<std::uint64_t, Selection, kByKey>;
}

template <bool kByKey = false>
Choice within(const Signature& signature, const BitRange& range) {
  return {signature.has(Role::where) ? within_of<SelectMasked, kByKey>(signature.x())
                                     : within_of<SelectAll, kByKey>(signature.x()),
          Arguments::of(signature, range)};
}

}  // namespace

Choice non_zero(const Signature& signature) {
  return within(signature, non_zero_range(signature.x()));
}

Choice zero(const Signature& signature) { return within(signature, zero_range(signature.x())); }

Choice finite(const Signature& signature) { return within(signature, finite_range(signature.x())); }

Choice between(const Signature& signature) {
  // Only a problem that is never run may lack its bounds.
  const BitRange range = between_range(signature.x(), signature.scalars.low.value_or(0),
                                       signature.scalars.high.value_or(0));
  return core::is_float(signature.x()) ? within<true>(signature, range) : within(signature, range);
}

AXISFOLD_TARGET_END
