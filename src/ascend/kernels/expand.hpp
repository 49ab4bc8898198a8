#pragma once

// Broadcasts within UB: the inverse of a fold. They know no operator.

#include "ascend/kernels/elements.hpp"
#include "ascend/kernels/tile_walk.hpp"

namespace axisfold::ascend::AXISFOLD_ARCH {

/// Copies the first `filled` elements of each of `rows` rows along it, until `width` of them are
/// filled. All three are whole blocks, and so is `pitch`.
template <class T>
__aicore__ inline void repeat_along_rows(const LocalTensor<T>& values, int32_t rows, int32_t filled,
                                         int32_t width, int32_t pitch) {
  constexpr int32_t kPerBlock = kBlockBytes / sizeof(T);
  for (; filled < width; filled *= 2) {
    const int64_t blocks = lesser(filled, width - filled) / kPerBlock;
    const int64_t gap = pitch / kPerBlock - blocks;
    DataCopy(values[filled], values, DataCopyParams(rows, blocks, gap, gap));
    vector_fence();
  }
}

/// Fills the first `total` floats with copies of the first `filled`.
__aicore__ inline void repeat(const Floats& values, int32_t filled, int32_t total) {
  repeat_along_rows(values, 1, filled, total, total);
}

/// Copies consecutive blocks to one place in each of `rows` rows, `pitch` elements apart.
template <class T>
__aicore__ inline void deal_blocks(const LocalTensor<T>& place, const LocalTensor<T>& blocks,
                                   int32_t rows, int32_t pitch) {
  DataCopy(place, blocks, DataCopyParams(rows, 1, 0, pitch * sizeof(T) / kBlockBytes - 1));
  vector_fence();
}

/// 16-bit rows are padded to 16 elements, which as floats can leave a whole block unused. Returns
/// the floats in the blocks that are used.
__aicore__ inline int32_t clear_unused_blocks(const Floats& tile, int32_t rows, int32_t width,
                                              int32_t pitch) {
  const auto used = static_cast<int32_t>(round_up(width, kFloatsPerBlock));
  if (used < pitch) {
    Duplicate(tile, 0.0F, rows * pitch);
    vector_fence();
  }
  return used;
}

/// Fills row i of `tile` with `width` copies of `values[i]`, and its padding with zeros. `room`
/// holds a block for each row, in whole repeats.
__aicore__ inline void expand_to_rows(const Floats& tile, const Floats& values, const Floats& room,
                                      int32_t rows, int32_t width, int32_t pitch) {
  const int64_t repeats = ceil_div(rows, kFloatsPerBlock);
  for (int32_t done = 0; done < repeats; done += kMaxRepeats) {
    Brcb(room[done * kFloatsPerRepeat], values[done * kFloatsPerBlock],
         lesser(kMaxRepeats, repeats - done), BrcbRepeatParams());
  }
  vector_fence();
  const int32_t used = clear_unused_blocks(tile, rows, width, pitch);
  const int32_t whole = width / kFloatsPerBlock * kFloatsPerBlock;
  if (whole > 0) {
    deal_blocks(tile, room, rows, pitch);
    repeat_along_rows(tile, rows, kFloatsPerBlock, whole, pitch);
  }
  if (whole == used) return;
  // One byte of the mask for each block of a repeat: the lanes past the row's end.
  uint64_t padding[2] = {(0xFFU << (width - whole) & 0xFFU) * 0x0101010101010101U, 0};
  for (int32_t done = 0; done < repeats; done += kMaxRepeats) {
    Duplicate(room[done * kFloatsPerRepeat], 0.0F, padding, lesser(kMaxRepeats, repeats - done), 1,
              kFloatsPerBlock);
  }
  vector_fence();
  deal_blocks(tile[whole], room, rows, pitch);
}

/// Fills a tile of [slabs][rows][pitch] with the value of the output that each element belongs to,
/// and its padding with zeros. `outputs` is [rows] if the last axis is reduced, and [rows][pitch]
/// if it is kept.
template <bool kLastReduced>
__aicore__ inline void expand_outputs(const Floats& tile, const Floats& outputs, const Floats& room,
                                      const Tile& shape) {
  if constexpr (kLastReduced) {
    expand_to_rows(tile, outputs, room, shape.rows, shape.width, shape.pitch);
  } else {
    const int32_t used = clear_unused_blocks(tile, shape.rows, shape.width, shape.pitch);
    const int32_t gap = (shape.pitch - used) / kFloatsPerBlock;
    DataCopy(tile, outputs, DataCopyParams(shape.rows, used / kFloatsPerBlock, gap, gap));
    vector_fence();
  }
  repeat(tile, shape.rows * shape.pitch, shape.elements());
}

}  // namespace axisfold::ascend::AXISFOLD_ARCH
