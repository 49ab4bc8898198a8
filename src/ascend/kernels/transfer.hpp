#pragma once

// Double-buffered copies between global memory and UB.

#include "ascend/kernels/expand.hpp"

namespace axisfold::ascend::AXISFOLD_ARCH {

using Memory = GlobalTensor<int8_t>;

__aicore__ inline Memory memory_at(GM_ADDR address) {
  Memory memory;
  memory.SetGlobalBuffer(reinterpret_cast<__gm__ int8_t*>(address));
  return memory;
}

/// Rows of `bytes` each, `step` bytes apart in global memory and `pitch` bytes apart in UB.
struct Rows {
  int32_t count;
  int32_t bytes;
  int64_t step;
  int32_t pitch;
};

__aicore__ inline Rows run_of(int64_t bytes) {
  return {1, static_cast<int32_t>(bytes), bytes,
          static_cast<int32_t>(round_up(bytes, kBlockBytes))};
}

__aicore__ inline Rows rows_of(const Patch& patch, int32_t size) {
  return {patch.rows, patch.width * size, int64_t{patch.width} * size, patch.pitch * size};
}

/// Whether one copy can step from row to row. It cannot if the rows overlap.
__aicore__ inline bool is_copyable_gap(int64_t gap) { return gap >= 0 && gap <= UINT32_MAX; }

enum class Direction { in, out };

/// Rows that come in are filled up to the end of their last block with `filler`.
template <Direction kDirection>
__aicore__ inline void copy_rows(const Bytes& local, const Memory& memory, const Rows& rows,
                                 int8_t filler) {
  const int32_t padding = static_cast<int32_t>(round_up(rows.bytes, kBlockBytes)) - rows.bytes;
  const int32_t local_gap = (rows.pitch - rows.bytes) / kBlockBytes;
  const bool at_once = is_copyable_gap(rows.step - rows.bytes);
  const int32_t count = at_once ? rows.count : 1;
  const int64_t gap = at_once ? rows.step - rows.bytes : 0;
  for (int32_t row = 0; row < rows.count; row += count) {
    if constexpr (kDirection == Direction::in) {
      DataCopyPad(local[row * rows.pitch], memory[row * rows.step],
                  DataCopyExtParams(count, rows.bytes, gap, local_gap, 0),
                  DataCopyPadExtParams<int8_t>(true, 0, padding, filler));
    } else {
      DataCopyPad(memory[row * rows.step], local[row * rows.pitch],
                  DataCopyExtParams(count, rows.bytes, local_gap, gap, 0));
    }
  }
}

/// One copy runs along the tile's longest outer axis, and the other axes step its addresses. An
/// axis of stride 0 is copied once, for `repeat_broadcast_axes` to fill.
template <Direction kDirection>
__aicore__ inline void copy_tile(const Bytes& local, const Memory& memory, const Tile& tile,
                                 int32_t tensor, int32_t size, int8_t filler) {
  Rows rows = run_of(tile.width * size);
  int32_t along = -1;
  int32_t copies = 1;
  for (int32_t i = tile.rank - 1, pitch = tile.pitch * size; i >= 0; pitch *= tile.extent[i--]) {
    const int64_t step = tile.stride[i][tensor];
    if (step != 0) copies *= tile.extent[i];
    if (tile.extent[i] <= rows.count || !is_copyable_gap(step - rows.bytes)) continue;
    rows = {tile.extent[i], rows.bytes, step, pitch};
    along = i;
  }
  copies /= rows.count;
  for (int32_t copy = 0; copy < copies; ++copy) {
    int64_t global_offset = tile.offset[tensor];
    int32_t local_offset = 0;
    int32_t rest = copy;
    for (int32_t i = tile.rank - 1, pitch = tile.pitch * size; i >= 0; pitch *= tile.extent[i--]) {
      if (i == along || tile.stride[i][tensor] == 0) continue;
      global_offset += rest % tile.extent[i] * tile.stride[i][tensor];
      local_offset += rest % tile.extent[i] * pitch;
      rest /= tile.extent[i];
    }
    copy_rows<kDirection>(local[local_offset], memory[global_offset], rows, filler);
  }
}

__aicore__ inline void repeat_broadcast_axes(const Bytes& local, const Tile& tile, int32_t tensor,
                                             int32_t size) {
  int32_t outer = tile.layers * tile.rows;
  for (int32_t i = tile.rank - 1, inner = tile.pitch * size; i >= 0; inner *= tile.extent[i--]) {
    outer /= tile.extent[i];
    const int32_t whole = inner * tile.extent[i];
    if (tile.stride[i][tensor] == 0) repeat_along_rows(local, outer, inner, whole, whole);
  }
}

/// The way in. Up to two fetches may be ahead of `take`.
class Inlet {
 public:
  __aicore__ void init(TPipe& pipe, int32_t bytes) { pipe.InitBuffer(queue_, 2, bytes); }

  __aicore__ void fetch(const Memory& memory, const Rows& rows) {
    const Bytes local = queue_.AllocTensor<int8_t>();
    copy_rows<Direction::in>(local, memory, rows, 0);
    queue_.EnQue(local);
  }
  __aicore__ void fetch(const Memory& memory, const Tile& tile, int32_t tensor, int32_t size,
                        int8_t filler = 0) {
    const Bytes local = queue_.AllocTensor<int8_t>();
    copy_tile<Direction::in>(local, memory, tile, tensor, size, filler);
    queue_.EnQue(local);
  }
  __aicore__ Bytes take() { return queue_.DeQue<int8_t>(); }
  /// For what was fetched as this tile.
  __aicore__ Bytes take(const Tile& tile, int32_t tensor, int32_t size) {
    const Bytes local = take();
    repeat_broadcast_axes(local, tile, tensor, size);
    return local;
  }
  __aicore__ void release(Bytes local) { queue_.FreeTensor(local); }

 private:
  TQue<TPosition::VECIN, 2> queue_;
};

/// The way out: fill what `open` returns, then `send` it.
class Outlet {
 public:
  __aicore__ void init(TPipe& pipe, int32_t bytes) { pipe.InitBuffer(queue_, 2, bytes); }

  __aicore__ Bytes open() { return queue_.AllocTensor<int8_t>(); }

  __aicore__ void send(const Bytes& filled, const Memory& memory, const Rows& rows) {
    queue_.EnQue(filled);
    Bytes local = queue_.DeQue<int8_t>();
    copy_rows<Direction::out>(local, memory, rows, 0);
    queue_.FreeTensor(local);
  }
  __aicore__ void send(const Bytes& filled, const Memory& memory, const Tile& tile, int32_t tensor,
                       int32_t size) {
    queue_.EnQue(filled);
    Bytes local = queue_.DeQue<int8_t>();
    copy_tile<Direction::out>(local, memory, tile, tensor, size, 0);
    queue_.FreeTensor(local);
  }

  /// Rounds `values` to `element`, and sends them to their place in a dense tensor.
  __aicore__ void write(const Floats& values, const Patch& patch, Element element,
                        const Memory& memory) {
    const Bytes local = open();
    narrow(element, local, values, patch.lanes());
    send(local, memory[patch.first * size_of(element)], rows_of(patch, size_of(element)));
  }

 private:
  TQue<TPosition::VECOUT, 1> queue_;
};

}  // namespace axisfold::ascend::AXISFOLD_ARCH
