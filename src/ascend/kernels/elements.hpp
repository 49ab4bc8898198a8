#pragma once

// Data travels as bytes, so that one copy routine serves every dtype at any alignment. Arithmetic
// is in float32.

#include "ascend/kernels/ordering.hpp"

namespace axisfold::ascend::AXISFOLD_ARCH {

using Bytes = LocalTensor<int8_t>;
using Bits = LocalTensor<uint8_t>;
using Floats = LocalTensor<float>;
using Scratch = TBuf<TPosition::VECCALC>;

constexpr int32_t kFloatBytes = 4;
constexpr int32_t kFloatsPerBlock = kBlockBytes / kFloatBytes;
constexpr int32_t kFloatsPerRepeat = kRepeatBytes / kFloatBytes;
template <class T>
constexpr int32_t kPerBlock = kBlockBytes / sizeof(T);

/// For the three float types.
template <class T>
constexpr Element kElementOf = Element::float32;
template <>
inline constexpr Element kElementOf<half> = Element::float16;
template <>
inline constexpr Element kElementOf<bfloat16_t> = Element::bfloat16;

__aicore__ inline int32_t size_of(Element element) {
  if (element == Element::int8) return 1;
  return element == Element::int32 || element == Element::float32 ? 4 : 2;
}

/// The elements as floats: where they lie if they are float32, and otherwise cast into `room`.
__aicore__ inline Floats widen(Element element, const Bytes& raw, const Floats& room,
                               int32_t count) {
  if (element == Element::float32) return raw.ReinterpretCast<float>();
  if (element == Element::float16) {
    Cast(room, raw.ReinterpretCast<half>(), RoundMode::CAST_NONE, count);
  } else if (element == Element::bfloat16) {
    Cast(room, raw.ReinterpretCast<bfloat16_t>(), RoundMode::CAST_NONE, count);
  } else {
    Cast(room, raw.ReinterpretCast<int32_t>(), RoundMode::CAST_RINT, count);
  }
  vector_fence();
  return room;
}

/// Rounds once, with ties to even as on a CPU.
__aicore__ inline void narrow(Element element, const Bytes& raw, const Floats& values,
                              int32_t count) {
  if (element == Element::float16) {
    Cast(raw.ReinterpretCast<half>(), values, RoundMode::CAST_RINT, count);
  } else if (element == Element::bfloat16) {
    Cast(raw.ReinterpretCast<bfloat16_t>(), values, RoundMode::CAST_RINT, count);
  } else {
    Muls(raw.ReinterpretCast<float>(), values, 1.0F, count);
  }
  vector_fence();
}

}  // namespace axisfold::ascend::AXISFOLD_ARCH
