#pragma once

// Copies a tensor into another layout, or another float type. It serves the operands that the other
// kernels cannot reach in place.

#include "ascend/kernels/transfer.hpp"

namespace axisfold::ascend::AXISFOLD_ARCH {

class Restride {
 public:
  __aicore__ Restride(TPipe& pipe, const RestrideTiling& tiling, GM_ADDR from, GM_ADDR to)
      : tiling_(tiling), from_(memory_at(from)), to_(memory_at(to)) {
    inlet_.init(pipe, tiling.tiles.elements * size_of(tiling.from));
    outlet_.init(pipe, tiling.tiles.elements * size_of(tiling.to));
    if (tiling.from != tiling.to) pipe.InitBuffer(floats_, tiling.tiles.elements * kFloatBytes);
  }

  __aicore__ void copy_in(const Tile& tile) { inlet_.fetch(from_, tile, 0, size_of(tiling_.from)); }

  __aicore__ void compute(const Tile& tile) {
    const int32_t count = tile.rows * tile.pitch;
    const Bytes raw = inlet_.take(tile, 0, size_of(tiling_.from));
    result_ = outlet_.open();
    if (tiling_.from == tiling_.to) {
      DataCopy(result_, raw, count * size_of(tiling_.to));
    } else {
      narrow(tiling_.to, result_, widen(tiling_.from, raw, floats_.Get<float>(), count), count);
    }
    inlet_.release(raw);
  }

  __aicore__ void copy_out(const Tile& tile) {
    outlet_.send(result_, to_, tile, 1, size_of(tiling_.to));
  }

 private:
  const RestrideTiling& tiling_;
  Memory from_;
  Memory to_;
  Inlet inlet_;
  Outlet outlet_;
  Scratch floats_;
  Bytes result_;
};

static __global__ __vector__ void restride(GM_ADDR from, GM_ADDR to, RestrideTiling tiling) {
  TPipe pipe;
  Restride kernel(pipe, tiling, from, to);
  TileWalk walk(tiling.tiles);
  pipeline(walk, kernel);
}

inline void launch_restride(const RestrideTiling& tiling, uint8_t* from, uint8_t* to,
                            void* stream) {
  AXISFOLD_LAUNCH("restride", restride, tiling.launch, stream, from, to, tiling);
}

}  // namespace axisfold::ascend::AXISFOLD_ARCH
