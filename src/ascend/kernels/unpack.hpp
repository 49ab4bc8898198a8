#pragma once

// Short rows, and rows with a stride, come into UB as lines: just as they lie in global memory. A
// burst for each row or element would waste most of the bandwidth, and padding each to a block most
// of the vector unit's lanes: 15 of 16 for rows of two bytes. `Gather` then sorts the lines out.

#include "ascend/kernels/elements.hpp"
#include "ascend/kernels/tile_walk.hpp"

namespace axisfold::ascend::AXISFOLD_ARCH {

/// Writes 0, `step`, 2 `step` and so on. `CreateVecIndex` takes a barrier for each repeat, so it
/// makes only the first block, which is then doubled.
__aicore__ inline void count_in_steps(const LocalTensor<int32_t>& offsets, int32_t step,
                                      int32_t count) {
  CreateVecIndex(offsets, 0, kPerBlock<int32_t>);
  vector_fence();
  Muls(offsets, offsets, step, kPerBlock<int32_t>);
  vector_fence();
  for (int32_t filled = kPerBlock<int32_t>; filled < count; filled *= 2) {
    Adds(offsets[filled], offsets, filled * step,
         static_cast<int32_t>(lesser(filled, count - filled)));
    vector_fence();
  }
}

/// Turns whole lines into the rows of a tile.
template <class T>
class Unpacker {
 public:
  /// Takes up to 2 bytes of UB for each element of a tile.
  __aicore__ void init(TPipe& pipe, const Tiles& tiles) {
    if (tiles.spacing == 1 || tiles.interleaved) return;
    const int32_t widest = tiles.elements / tiles.spacing;
    pipe.InitBuffer(offsets_, widest * sizeof(int32_t));
    count_in_steps(offsets_.Get<int32_t>(), static_cast<int32_t>(tiles.spacing * sizeof(T)),
                   widest);
    last_reduced_ = tiles.last_reduced;
  }

  /// Lays out as `tile` the `lines` that were copied as `copied`. Its padding becomes `filler`.
  __aicore__ void unpack(const LocalTensor<T>& target, const Tile& tile,
                         const LocalTensor<T>& lines, const Tile& copied, T filler) {
    if (tile.width < tile.pitch) {
      Duplicate(target, filler, tile.elements());
      vector_fence();
    }
    // The short axis is the innermost of the rows if it is kept, and otherwise of the layers.
    const int32_t apart = last_reduced_ ? 1 : tile.rows;
    for (int32_t line = 0; line < copied.layers * copied.rows; ++line) {
      const int32_t first = line / apart * apart * tile.packed + line % apart;
      for (int32_t column = 0; column < tile.packed; ++column) {
        Gather(target[(first + column * apart) * tile.pitch], lines[line * copied.pitch],
               offsets_.Get<uint32_t>(), column * sizeof(T), tile.width);
      }
    }
    vector_fence();
  }

 private:
  Scratch offsets_;  // In bytes, of each step in a line.
  bool last_reduced_ = false;
};

/// Turns interleaved lines that were folded down to one period into a block for each output.
template <class T>
class Columns {
 public:
  __aicore__ void init(TPipe& pipe, const Tiles& tiles) {
    period_ = tiles.spacing * kPerBlock<T>;
    count_ = tiles.packed * kPerBlock<T>;
    pipe.InitBuffer(blocks_, tiles.lanes * kBlockBytes);
    pipe.InitBuffer(offsets_, count_ * sizeof(int32_t));
    const LocalTensor<int32_t> offsets = offsets_.Get<int32_t>();
    count_in_steps(offsets, static_cast<int32_t>(tiles.spacing * sizeof(T)), kPerBlock<T>);
    for (int32_t column = 1; column < tiles.packed; ++column) {
      Adds(offsets[column * kPerBlock<T>], offsets, static_cast<int32_t>(column * sizeof(T)),
           kPerBlock<T>);
    }
    vector_fence();
  }

  /// Elements that are this far apart in a line belong to one output, and lie alike in their
  /// blocks.
  __aicore__ int32_t period() const { return period_; }

  __aicore__ LocalTensor<T> transpose(const LocalTensor<T>& lines, int32_t count, int32_t pitch) {
    const LocalTensor<T> blocks = blocks_.Get<T>();
    for (int32_t line = 0; line < count; ++line) {
      Gather(blocks[line * count_], lines[line * pitch], offsets_.Get<uint32_t>(), 0, count_);
    }
    vector_fence();
    return blocks;
  }

 private:
  Scratch blocks_;
  Scratch offsets_;
  int32_t period_ = 0;
  int32_t count_ = 0;
};

}  // namespace axisfold::ascend::AXISFOLD_ARCH
