// all, any, all_finite, allnan, anynan and all_between. Each asks whether the bits of every element
// lie in a range, so one kernel for each element size serves every dtype.

#include <cstdint>
#include <type_traits>

#include "cpu/bit_range.hpp"
#include "cpu/kernels/failures.hpp"
#include "cpu/simd/order.hpp"

AXISFOLD_TARGET_BEGIN
namespace {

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
struct Within : FailureKernel<typename Input::Source> {
  using In = Input;
  using Lane = typename In::Source;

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
};

template <class Word, class Selection, bool kByKey>
constexpr Kernel kWithin = kFailureKernel<Within<Reads<Word, Selection>, kByKey>>;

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

Choice only_nan(const Signature& signature) { return within(signature, nan_range(signature.x())); }

Choice no_nan(const Signature& signature) { return within(signature, number_range(signature.x())); }

Choice between(const Signature& signature) {
  if (signature.has(Role::low)) return between_tensors(signature);
  // Only a problem that is never run may lack its bounds.
  const BitRange range = between_range(signature.x(), signature.scalars.low.value_or(0),
                                       signature.scalars.high.value_or(0));
  return core::is_float(signature.x()) ? within<true>(signature, range) : within(signature, range);
}

AXISFOLD_TARGET_END
