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
  for (; filled < width; filled *= 2) {
    const int64_t blocks = lesser(filled, width - filled) / kPerBlock<T>;
    const int64_t gap = pitch / kPerBlock<T> - blocks;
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

/// Sets the padding of each row to 0.
__aicore__ inline void clear_row_ends(const Floats& tile, int32_t rows, int32_t width,
                                      int32_t pitch) {
  if (width == pitch) return;
  const int32_t first = width / kFloatsPerBlock * kFloatsPerBlock;
  uint64_t padding[2] = {(uint64_t{1} << (pitch - first)) - (uint64_t{1} << (width - first)), 0};
  // A repeat serves each row, if the distance between them fits 8 bits.
  const int32_t apart = pitch / kFloatsPerBlock <= kMaxRepeats ? pitch / kFloatsPerBlock : 0;
  const int32_t at_once = apart > 0 ? kMaxRepeats : 1;
  for (int32_t row = 0; row < rows; row += at_once) {
    Duplicate(tile[row * pitch + first], 0.0F, padding, lesser(at_once, rows - row), 1, apart);
  }
  vector_fence();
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
  deal_blocks(tile, room, rows, pitch);
  repeat_along_rows(tile, rows, kFloatsPerBlock, pitch, pitch);
  clear_row_ends(tile, rows, width, pitch);
}

/// result = x - scale * outputs[row], with zeros for padding. On long rows this is quicker than
/// expanding `outputs`, and needs no room.
__aicore__ inline void subtract_from_rows(const Floats& result, const Floats& x,
                                          const Floats& outputs, float scale, const Tile& shape) {
  hand_over<HardEvent::V_S>();
  for (int32_t row = 0; row < shape.rows; ++row) {
    const float term = -scale * outputs.GetValue(row);
    for (int32_t at = row * shape.pitch; at < shape.elements(); at += shape.rows * shape.pitch) {
      Adds(result[at], x[at], term, shape.pitch);
    }
  }
  hand_over<HardEvent::S_V>();
  vector_fence();
  clear_row_ends(result, shape.layers * shape.rows, shape.width, shape.pitch);
}

/// Fills a tile with the value of the output that each element belongs to, and its padding with
/// zeros: the inverse of `TileFolder::fold`, with the same shapes.
class Expander {
 public:
  __aicore__ void init(TPipe& pipe, const Tiles& tiles) {
    tiles_ = &tiles;
    if (tiles.interleaved) pipe.InitBuffer(offsets_, tiles.spacing * kBlockBytes);
  }

  __aicore__ void expand(const Floats& tile, const Floats& outputs, const Tile& shape,
                         const Floats& room) {
    if (tiles_->interleaved) {
      expand_to_lines(tile, outputs, shape);
    } else if (tiles_->last_reduced) {
      expand_to_rows(tile, outputs, room, shape.rows, shape.width, shape.pitch);
    } else {
      DataCopy(tile, outputs, shape.rows * shape.pitch);
      vector_fence();
      clear_row_ends(tile, shape.rows, shape.width, shape.pitch);
    }
    repeat(tile, shape.rows * shape.pitch, shape.elements());
  }

 private:
  __aicore__ void expand_to_lines(const Floats& tile, const Floats& outputs, const Tile& shape) {
    const int32_t period = tiles_->spacing * kFloatsPerBlock;
    const LocalTensor<uint32_t> offsets = offsets_.Get<uint32_t>();
    if (!has_offsets_) {
      // Only now, so that the first copy is under way. A gap takes its row's last output.
      for (int32_t i = 0; i < period; ++i) {
        offsets.SetValue(i, lesser(i % tiles_->spacing, tiles_->packed - 1) * kFloatBytes);
      }
      hand_over<HardEvent::S_V>();
      has_offsets_ = true;
    }
    for (int32_t line = 0; line < shape.rows; ++line) {
      Gather(tile[line * shape.pitch], outputs, offsets, line * tiles_->packed * kFloatBytes,
             lesser(period, shape.pitch));
    }
    vector_fence();
    repeat_along_rows(tile, shape.rows, period, shape.pitch, shape.pitch);
    clear_row_ends(tile, shape.rows, shape.width, shape.pitch);
  }

  const Tiles* tiles_ = nullptr;
  Scratch offsets_;  // In bytes, of the output for each element of a line's first period.
  bool has_offsets_ = false;
};

}  // namespace axisfold::ascend::AXISFOLD_ARCH
