#pragma once

// Short rows come into UB packed, as they lie in global memory, and are transposed there. Padding
// each to a block would leave most of the vector unit's lanes idle: 15 of 16 for rows of two bytes.

#include "ascend/kernels/elements.hpp"
#include "ascend/kernels/tile_walk.hpp"

namespace axisfold::ascend::AXISFOLD_ARCH {

template <class T>
class Unpacker {
 public:
  /// Takes up to 2 bytes of UB for each element of a tile.
  __aicore__ void init(TPipe& pipe, const Tiles& tiles) {
    if (tiles.packed == 1) return;
    const int32_t widest = tiles.elements / tiles.packed;
    pipe.InitBuffer(offsets_, widest * sizeof(int32_t));
    const LocalTensor<int32_t> offsets = offsets_.Get<int32_t>();
    CreateVecIndex(offsets, 0, widest);
    vector_fence();
    Muls(offsets, offsets, static_cast<int32_t>(tiles.packed * sizeof(T)), widest);
    vector_fence();
    last_reduced_ = tiles.last_reduced;
  }

  /// Lays out as `tile` the `lines` that were copied as `copied`. Its padding becomes `filler`.
  __aicore__ void unpack(const LocalTensor<T>& target, const Tile& tile,
                         const LocalTensor<T>& lines, const Tile& copied, T filler) {
    if (tile.width < tile.pitch) {
      Duplicate(target, filler, tile.elements());
      vector_fence();
    }
    // The short axis is the innermost of the rows if it is kept, and otherwise of the slabs.
    const int32_t apart = last_reduced_ ? 1 : tile.rows;
    for (int32_t line = 0; line < copied.slabs * copied.rows; ++line) {
      const int32_t first = line / apart * apart * tile.packed + line % apart;
      for (int32_t column = 0; column < tile.packed; ++column) {
        Gather(target[(first + column * apart) * tile.pitch], lines[line * copied.pitch],
               offsets_.Get<uint32_t>(), column * sizeof(T), tile.width);
      }
    }
    vector_fence();
  }

 private:
  Scratch offsets_;  // In bytes, of each short row in a line.
  bool last_reduced_ = false;
};

}  // namespace axisfold::ascend::AXISFOLD_ARCH
