#pragma once

// ReduceAll, and Any as its mirror image: the least, or the greatest, magnitude of each output's
// bytes. The vector unit of arch22 has no arithmetic on bytes, so they are cast to half.

#include "ascend/kernels/fold.hpp"
#include "ascend/kernels/transfer.hpp"

namespace axisfold::ascend::AXISFOLD_ARCH {

template <Fold kFold>
class Logic {
 public:
  __aicore__ Logic(const Tiles& tiles, GM_ADDR x, GM_ADDR y)
      : tiles_(tiles), x_(memory_at(x)), y_(memory_at(y)) {
    inlet_.init(pipe_, tiles.elements);
    outlet_.init(pipe_, tiles.lanes);
    folder_.init(pipe_, tiles.lanes);
    pipe_.InitBuffer(magnitudes_, tiles.elements * sizeof(half));
    pipe_.InitBuffer(total_, tiles.lanes * sizeof(half));
    pipe_.InitBuffer(verdict_, 2 * kBlockBytes + tiles.elements / kBlockBytes);
  }

  /// The result of reducing nothing, which is also where a merge starts.
  __aicore__ void fill_with_identity() {
    const Span blocks = own_share(ceil_div(tiles_.outputs, kBlockBytes));
    const int64_t end = lesser(blocks.end * kBlockBytes, tiles_.outputs);
    for (int64_t at = blocks.begin * kBlockBytes; at < end; at += tiles_.lanes) {
      const Patch patch = one_row(at, lesser(tiles_.lanes, end - at));
      reset(patch);
      write(patch);
    }
  }

  /// Each output belongs to one core.
  __aicore__ void reduce_alone() {
    TileWalk walk(tiles_);
    pipeline(walk, *this);
  }

  /// Cores share outputs, and merge into them atomically.
  __aicore__ void reduce_together(bool stop_early) {
    fill_with_identity();
    meet_all_cores();
    if constexpr (kFold == Fold::min) SetAtomicMin<int8_t>();
    if constexpr (kFold == Fold::max) SetAtomicMax<int8_t>();
    merging_ = true;
    TileWalk walk(tiles_);
    if (stop_early) {
      reduce_until_settled(walk);
    } else {
      pipeline(walk, *this);
    }
    DisableDmaAtomic();
  }

  __aicore__ void copy_in(const Tile& tile) { inlet_.fetch(x_, tile, 0, 1, kIdentity); }

  __aicore__ void compute(const Tile& tile) {
    if (tile.first) reset(tile.outputs);
    const LocalTensor<half> magnitudes = magnitudes_.Get<half>();
    const int32_t count = tile.elements();
    const Bytes raw = inlet_.take();
    Cast(magnitudes, raw, RoundMode::CAST_NONE, count);
    inlet_.release(raw);
    vector_fence();
    Abs(magnitudes, magnitudes, count);
    vector_fence();
    const bool is_true = extreme<kFold>(magnitudes, count, verdict_.Get<half>()) != 0.0F;
    if (is_true == (kIdentity != 0)) return;  // No element of this tile can change an output.
    changed_ = true;
    folder_.fold_tile(total_.Get<half>(), magnitudes, tile.slabs, tile.rows, tile.width, tile.pitch,
                      tiles_.last_reduced);
  }

  __aicore__ void copy_out(const Tile& tile) {
    if (changed_ || !merging_) write(tile.outputs);
  }

 private:
  static constexpr int8_t kIdentity = kFold == Fold::min ? 1 : 0;

  // For a single output. The cores look at it after rounds of doubling length, so all of them stop
  // within twice the work that found the answer, at the price of a few barriers.
  __aicore__ void reduce_until_settled(TileWalk& walk) {
    int64_t left = ceil_div(tiles_.reduced.tiles, tiles_.groups);
    for (int64_t round = 1;; round *= 2) {
      pipeline(walk, *this, round);
      left -= round;
      if (left <= 0) return;
      meet_all_cores();
      inlet_.fetch(y_, run_of(1));
      const Bytes result = inlet_.take();
      const bool settled = fetch_scalar(result) != kIdentity;
      inlet_.release(result);
      if (settled) return;
      meet_all_cores();
    }
  }

  __aicore__ void reset(const Patch& patch) {
    Duplicate(total_.Get<half>(), static_cast<half>(static_cast<float>(kIdentity)), patch.lanes());
    vector_fence();
    changed_ = false;
  }

  __aicore__ void write(const Patch& patch) {
    const LocalTensor<half> total = total_.Get<half>();
    if constexpr (kFold == Fold::max) {
      Mins(total, total, static_cast<half>(1.0F), patch.lanes());
      vector_fence();
    }
    const Bytes result = outlet_.open();
    Cast(result, total, RoundMode::CAST_RINT, patch.lanes());
    vector_fence();
    outlet_.send(result, y_[patch.first], rows_of(patch, 1));
  }

  const Tiles& tiles_;
  Memory x_;
  Memory y_;
  TPipe pipe_;
  Inlet inlet_;
  Outlet outlet_;
  Folder<kFold, half> folder_;
  Scratch magnitudes_;
  Scratch total_;
  Scratch verdict_;
  bool changed_ = false;
  bool merging_ = false;
};

template <Fold kFold>
__global__ __vector__ void reduce_all_alone(GM_ADDR x, GM_ADDR y, ReduceAllTiling tiling) {
  Logic<kFold> kernel(tiling.tiles, x, y);
  if (tiling.launch.key == static_cast<int32_t>(LogicMode::empty)) {
    kernel.fill_with_identity();
  } else {
    kernel.reduce_alone();
  }
}

template <Fold kFold>
__schedmode__(1) __global__
    __mix__(0, 1) void reduce_all_together(GM_ADDR x, GM_ADDR y, ReduceAllTiling tiling) {
  Logic<kFold> kernel(tiling.tiles, x, y);
  kernel.reduce_together(tiling.launch.key == static_cast<int32_t>(LogicMode::full));
}

template <Fold kFold>
void launch_logic(const ReduceAllTiling& tiling, uint8_t* x, uint8_t* y, void* stream) {
  [[maybe_unused]] const char* name = kFold == Fold::min ? "reduce_all" : "reduce_any";
  const bool may_stop_early =
      tiling.launch.key == static_cast<int32_t>(LogicMode::full) && tiling.tiles.reduced.tiles > 1;
  if (tiling.tiles.groups > 1 || may_stop_early) {
    AXISFOLD_LAUNCH(name, reduce_all_together<kFold>, tiling.launch, stream, x, y, tiling);
  } else {
    AXISFOLD_LAUNCH(name, reduce_all_alone<kFold>, tiling.launch, stream, x, y, tiling);
  }
}

inline void launch_reduce_all(const ReduceAllTiling& tiling, uint8_t* x, uint8_t* y, void* stream) {
  (tiling.any ? launch_logic<Fold::max> : launch_logic<Fold::min>)(tiling, x, y, stream);
}

}  // namespace axisfold::ascend::AXISFOLD_ARCH
