// all, any, all_finite and all_between. Each asks whether the bits of every element lie in a range,
// so one operator for each element width serves every dtype.

#include <cstdint>
#include <limits>
#include <type_traits>

#include "cpu/ops/operator.hpp"

AXISFOLD_TARGET_BEGIN
namespace {

/// A lane is non-zero once an element has failed.
template <class Word>
struct Failures {
  using Lane = Word;
  using D = Full<Lane>;
  using State = Pack<hn::Vec<D>, 1>;
  static constexpr int kPlanes = 1, kResults = 1;

  static HWY_INLINE State identity() { return {hn::Zero(D())}; }
  static HWY_INLINE State merge(State a, State b) { return {hn::Or(a[0], b[0])}; }
  static HWY_INLINE auto settled(State state) { return hn::Not(state[0] == hn::Zero(D())); }

  template <int>
  static HWY_INLINE hn::Vec<D> finish(State state, const Arguments& arguments) {
    const auto passed = hn::IfThenElseZero(state[0] == hn::Zero(D()), hn::Set(D(), 1));
    return hn::Xor(passed, hn::Set(D(), arguments.negate ? 1 : 0));
  }
};

struct FailureFold {
  static constexpr int kInputs = 1, kContexts = 0, kSums = 1;

  template <class V>
  static HWY_INLINE Pack<V, 1> combine(Pack<V, 1> a, Pack<V, 1> b) {
    return {hn::Or(a[0], b[0])};
  }
  template <class V>
  static HWY_INLINE auto settled(Pack<V, 1> failed) {
    return hn::Not(failed[0] == hn::Zero(hn::DFromV<V>()));
  }
};

/// `all` and `any` of a mask, in half the operations of the general test.
template <bool kZeroFails>
struct FindFailingByte : FailureFold {
  using Source = std::uint8_t;
  using Lane = std::uint8_t;

  template <class V>
  static HWY_INLINE void step(Pack<V, 1>& failed, const Pack<V, 0>& /*context*/, V bits) {
    const hn::DFromV<V> d;
    failed[0] = hn::Or(failed[0], kZeroFails ? hn::VecFromMask(d, bits == hn::Zero(d)) : bits);
  }
};

/// With `kFloatOrder`, negative floats first have their magnitude bits flipped, which puts all
/// floats in the order of signed integers, with the NaNs beyond the infinities.
template <class Word, bool kFloatOrder>
struct FindFailure : FailureFold {
  using Source = Word;
  using Lane = Word;
  using Signed = std::make_signed_t<Word>;
  static constexpr Word kSign = Word{1} << (8 * sizeof(Word) - 1);

  // Flipping the sign bit of both sides makes the signed comparison, which every target has,
  // unsigned.
  explicit FindFailure(const Arguments& arguments)
      : mask(static_cast<Word>(arguments.range.mask)),
        low(static_cast<Word>(arguments.range.low ^ kSign)),
        span(static_cast<Signed>(arguments.range.span ^ kSign)) {}

  template <class V>
  HWY_INLINE void step(Pack<V, 1>& failed, const Pack<V, 0>& /*context*/, V bits) const {
    const hn::DFromV<V> d;
    const hn::RebindToSigned<decltype(d)> signed_lanes;
    if constexpr (kFloatOrder) {
      const V negative = hn::BitCast(d, hn::BroadcastSignBit(hn::BitCast(signed_lanes, bits)));
      bits = hn::Xor(bits, hn::ShiftRight<1>(negative));
    }
    const auto distance =
        hn::BitCast(signed_lanes, hn::And(bits, hn::Set(d, mask)) - hn::Set(d, low));
    const auto outside = hn::VecFromMask(signed_lanes, distance > hn::Set(signed_lanes, span));
    failed[0] = hn::Or(failed[0], hn::BitCast(d, outside));
  }

  Word mask;
  Word low;
  Signed span;
};

template <class Word, bool kFloatOrder>
struct Within : OperatorDefaults {
  using Algebra = Failures<Word>;
  using Source = Word;
  using Lane = Word;
  static constexpr int kWorkPlanes = 1;
  // Between tiles, a thread learns that another has found the answer.
  static constexpr int64_t kMaxTerms = 256 * kKiB / sizeof(Word);
  static constexpr int64_t kMaxChain = 1 << 12;

  static void scan(Tile& tile, Planes work) {
    if constexpr (sizeof(Word) == 1) {
      const BitRange& range = tile.arguments().range;
      if (range == BitRange{0xFF, 1, 0xFE}) {
        return tile.fold(kFold<FindFailingByte<true>>, work, work);
      }
      if (range == BitRange{0xFF, 0, 0}) {
        return tile.fold(kFold<FindFailingByte<false>>, work, work);
      }
    }
    tile.fold(kFold<FindFailure<Word, kFloatOrder>>, work, work);
  }
  static HWY_INLINE typename Algebra::State close(Planes work, int64_t lane, int64_t /*terms*/) {
    return load_pack<1>(Full<Word>(), work, lane);
  }
};

template <bool kFloatOrder>
const Operator& within_for_width(int64_t bytes) {
  if (bytes == 2) return kOperator<Within<std::uint16_t, kFloatOrder>>;
  if (bytes == 4) return kOperator<Within<std::uint32_t, kFloatOrder>>;
  return kOperator<Within<std::uint64_t, kFloatOrder>>;
}

}  // namespace

const Operator& bits_within(DType input) {
  if (size_of(input) == 1) return kOperator<Within<std::uint8_t, false>>;
  return within_for_width<false>(size_of(input));
}

const Operator& floats_within(DType input) { return within_for_width<true>(size_of(input)); }

AXISFOLD_TARGET_END
