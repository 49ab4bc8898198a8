#pragma once

// ReduceAll, and Any as its mirror image: the least, or the greatest, magnitude of each output's
// elements. The vector unit of arch22 has no arithmetic on bytes, so all of it is done in half.

#include "ascend/kernels/tile_fold.hpp"
#include "ascend/kernels/transfer.hpp"

namespace axisfold::ascend::AXISFOLD_ARCH {

template <Fold kFold>
class Logic {
 public:
  __aicore__ Logic(TPipe& pipe, const ReduceAllTiling& tiling, GM_ADDR x, GM_ADDR y)
      : tiles_(tiling.tiles),
        mode_(static_cast<LogicMode>(tiling.launch.key)),
        input_(tiling.input),
        size_(size_of(input_)),
        x_(memory_at(x)),
        y_(memory_at(y)) {
    const Tiles& tiles = tiling.tiles;
    inlet_.init(pipe, tiles.elements * size_);
    outlet_.init(pipe, tiles.lanes);
    folder_.init(pipe, tiles, tiles.lanes, identity());
    pipe.InitBuffer(magnitudes_, tiles.elements * sizeof(half));
    pipe.InitBuffer(total_, tiles.lanes * sizeof(half));
    pipe.InitBuffer(room_, tiles.elements * (size_ == kFloatBytes ? kFloatBytes : sizeof(half)));
    pipe.InitBuffer(verdict_, kBlockBytes);
    unpacker_.init(pipe, tiles);
  }

  /// Each output belongs to one core.
  __aicore__ void reduce_alone() {
    if (mode_ == LogicMode::empty) return fill_with_identity();
    TileWalk walk(tiles_);
    pipeline(walk, *this);
  }

  /// Cores share outputs, and merge into them atomically.
  __aicore__ void reduce_together() {
    fill_with_identity();
    meet_all_cores();
    if constexpr (kFold == Fold::min) SetAtomicMin<int8_t>();
    if constexpr (kFold == Fold::max) SetAtomicMax<int8_t>();
    TileWalk walk(tiles_);
    if (mode_ == LogicMode::full) {
      reduce_until_settled(walk);
    } else {
      pipeline(walk, *this);
    }
    DisableDmaAtomic();
  }

  __aicore__ void copy_in(const Tile& tile) {
    inlet_.fetch(x_, as_copied(tile, tiles_, 0, size_), 0, size_, kIdentity);
  }

  __aicore__ void compute(const Tile& tile) {
    if (tile.first) reset(tile.outputs);
    const Tile copied = as_copied(tile, tiles_, 0, size_);
    const LocalTensor<half> magnitudes = take_magnitudes(copied);
    if (tiles_.spacing == 1 || tiles_.interleaved) {
      folder_.fold(total_.Get<half>(), magnitudes, copied, room_.Get<half>());
    } else {
      unpack_and_fold(tile, magnitudes, copied);
    }
  }

  __aicore__ void copy_out(const Tile& tile) { write(tile.outputs); }

 private:
  static constexpr int8_t kIdentity = kFold == Fold::min ? 1 : 0;

  __aicore__ static half identity() { return static_cast<half>(static_cast<float>(kIdentity)); }

  /// Unpacking costs ten times as much as a look at the whole tile, so only here is a tile skipped
  /// when none of its elements can change an output.
  __aicore__ void unpack_and_fold(Tile tile, const LocalTensor<half>& lines, Tile copied) {
    fold_layers<kFold>(lines, copied.layers, copied.rows * copied.pitch);
    tile.layers /= copied.layers;
    copied.layers = 1;
    if (is_all_identity(lines, copied.elements())) return;
    unpacker_.unpack(room_.Get<half>(), tile, lines, copied, identity());
    folder_.fold(total_.Get<half>(), room_.Get<half>(), tile, lines);
  }

  __aicore__ bool is_all_identity(const LocalTensor<half>& magnitudes, int32_t count) {
    Tile row{};
    row.layers = row.rows = 1;
    row.pitch = count;
    const LocalTensor<half> verdict = verdict_.Get<half>();
    Duplicate(verdict, identity(), 1);
    folder_.fold_rows(verdict, magnitudes, row, room_.Get<half>());
    return static_cast<float>(fetch_scalar(verdict)) == static_cast<float>(kIdentity);
  }

  /// Halves that are 0 just where the elements are false, and otherwise at least 1.
  __aicore__ LocalTensor<half> take_magnitudes(const Tile& copied) {
    const LocalTensor<half> magnitudes = magnitudes_.Get<half>();
    const int32_t count = copied.elements();
    const Bytes raw = inlet_.take(copied, 0, size_);
    fill_row_ends(raw.ReinterpretCast<half>(), copied);
    if (size_ == 1) {
      Cast(magnitudes, raw.ReinterpretCast<uint8_t>(), RoundMode::CAST_NONE, count);
    } else if (size_ == 2) {
      if (input_ != Element::int16) drop_signs(raw.ReinterpretCast<uint16_t>(), count);
      Cast(magnitudes, raw.ReinterpretCast<int16_t>(), RoundMode::CAST_RINT, count);
    } else {
      if (input_ != Element::int32) drop_signs(raw.ReinterpretCast<uint32_t>(), count);
      Cast(magnitudes, widen(Element::int32, raw, room_.Get<float>(), count), RoundMode::CAST_RINT,
           count);
    }
    inlet_.release(raw);
    vector_fence();
    if (size_ == 1) return magnitudes;
    Abs(magnitudes, magnitudes, count);
    vector_fence();
    return magnitudes;
  }

  /// A float is true if any bit but its sign is set. Read as an integer, a NaN cannot hide a 0 from
  /// `Min`, and no subnormal is flushed.
  template <class T>
  __aicore__ static void drop_signs(const LocalTensor<T>& bits, int32_t count) {
    ShiftLeft(bits, bits, T{1}, count);
    vector_fence();
  }

  /// Rows are padded to 32 elements, but a copy fills no more than a row's last block.
  __aicore__ void fill_row_ends(const LocalTensor<half>& raw, const Tile& copied) {
    const int32_t rows = copied.layers * copied.rows;
    const int32_t pitch = copied.pitch * size_ / 2;
    auto filled = static_cast<int32_t>(round_up(copied.width * size_, kBlockBytes) / 2);
    if (filled == pitch) return;
    const LocalTensor<half> blocks = magnitudes_.Get<half>();
    Duplicate(blocks, identity(), rows * kPerBlock<half>);
    vector_fence();
    for (; filled < pitch; filled += kPerBlock<half>) deal_blocks(raw[filled], blocks, rows, pitch);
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
    Duplicate(total_.Get<half>(), identity(), patch.lanes());
    vector_fence();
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
  LogicMode mode_;
  Element input_;
  int32_t size_;
  Memory x_;
  Memory y_;
  Inlet inlet_;
  Outlet outlet_;
  TileFolder<kFold, half> folder_;
  Unpacker<half> unpacker_;
  Scratch magnitudes_;
  Scratch room_;
  Scratch total_;
  Scratch verdict_;
};

}  // namespace axisfold::ascend::AXISFOLD_ARCH
