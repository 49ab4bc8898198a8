#pragma once

// Broadcasts within UB: the inverse of a fold. They know no operator.

#include "ascend/kernels/elements.hpp"

namespace axisfold::ascend::AXISFOLD_ARCH {

/// Copies the first `filled` floats of each of `rows` rows along it, until the row is full.
__aicore__ inline void repeat_along_rows(const Floats& values, int32_t rows, int32_t filled,
                                         int32_t pitch) {
  for (; filled < pitch; filled *= 2) {
    const int64_t blocks = lesser(filled, pitch - filled) / kFloatsPerBlock;
    const int64_t gap = pitch / kFloatsPerBlock - blocks;
    DataCopy(values[filled], values, DataCopyParams(rows, blocks, gap, gap));
    vector_fence();
  }
}

/// Fills a tile of [slabs][rows][pitch] with the value of the output that each element belongs to.
/// `outputs` is [rows] if the last axis is reduced, and [rows][pitch] if it is kept. `room` holds a
/// block for each row, in whole repeats.
template <bool kLastReduced>
__aicore__ inline void expand_outputs(const Floats& tile, const Floats& outputs, const Floats& room,
                                      int32_t slabs, int32_t rows, int32_t pitch) {
  if constexpr (kLastReduced) {
    const int64_t repeats = ceil_div(rows, kFloatsPerBlock);
    for (int32_t done = 0; done < repeats; done += kMaxRepeats) {
      Brcb(room[done * kFloatsPerBlock * kFloatsPerBlock], outputs[done * kFloatsPerBlock],
           lesser(kMaxRepeats, repeats - done), BrcbRepeatParams());
    }
    vector_fence();
    DataCopy(tile, room, DataCopyParams(rows, 1, 0, pitch / kFloatsPerBlock - 1));
    vector_fence();
    repeat_along_rows(tile, rows, kFloatsPerBlock, pitch);
  } else {
    DataCopy(tile, outputs, rows * pitch);
    vector_fence();
  }
  repeat_along_rows(tile, 1, rows * pitch, slabs * rows * pitch);
}

}  // namespace axisfold::ascend::AXISFOLD_ARCH
