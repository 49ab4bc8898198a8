#pragma once

#include "cpu/simd/target.hpp"

AXISFOLD_TARGET_BEGIN

/// A float's *key* is its bits, with the magnitude's flipped if it is negative. As signed integers,
/// keys are in the floats' own order, with -0 below +0 and the NaNs beyond the infinities. The same
/// function turns a key back into bits.
template <class V>
HWY_INLINE V float_key(V bits) {
  const hn::DFromV<V> d;
  const hn::RebindToUnsigned<decltype(d)> words;
  const auto sign = hn::BroadcastSignBit(hn::BitCast(hn::RebindToSigned<decltype(d)>(), bits));
  return hn::Xor(bits, hn::BitCast(d, hn::ShiftRight<1>(hn::BitCast(words, sign))));
}

AXISFOLD_TARGET_END
