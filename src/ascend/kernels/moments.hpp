#pragma once

// ReduceStdV2Update, and the mean that precedes it. Both sum over the same tiles: the mean sums x,
// and the variance sums the deviations and their squares.

#include "ascend/kernels/expand.hpp"
#include "ascend/kernels/fold.hpp"
#include "ascend/kernels/transfer.hpp"

namespace axisfold::ascend::AXISFOLD_ARCH {

template <Element kInput, bool kGroup, bool kLastReduced>
class Moments {
 public:
  __aicore__ Moments(const MomentsTiling& tiling, GM_ADDR x, GM_ADDR mean, GM_ADDR y,
                     GM_ADDR partials)
      : tiling_(tiling), tiles_(tiling.tiles), x_(memory_at(x)), y_(memory_at(y)) {
    const int32_t raw_bytes = tiles_.elements * size_of(kInput);
    const int32_t tile_bytes = tiles_.elements * kFloatBytes;
    const int32_t lane_bytes = tiles_.lanes * kFloatBytes;
    if constexpr (kGroup) partials_ = memory_at(partials);
    inlet_.init(pipe_, raw_bytes);
    outlet_.init(pipe_, lane_bytes);
    folder_.init(pipe_, tiles_.lanes);
    pipe_.InitBuffer(values_, tile_bytes);
    pipe_.InitBuffer(squares_, tile_bytes);
    pipe_.InitBuffer(totals_, 2 * lane_bytes);
    if (tiling.center == Center::none) return;
    mean_ = memory_at(mean);
    mean_inlet_.init(pipe_, tiling.center == Center::expanded ? raw_bytes : lane_bytes);
    pipe_.InitBuffer(center_, tile_bytes);
  }

  __aicore__ void run() {
    TileWalk walk(tiles_);
    pipeline(walk, *this);
    if constexpr (kGroup) {
      meet_all_cores();
      merge_groups();
    }
  }

  __aicore__ void copy_in(const Tile& tile) {
    if (tiling_.center == Center::expanded) {
      mean_inlet_.fetch(mean_, tile, 1, size_of(kInput));
    } else if (tiling_.center == Center::compact && tile.first) {
      mean_inlet_.fetch(mean_[tile.outputs.first * kFloatBytes],
                        rows_of(tile.outputs, kFloatBytes));
    }
    inlet_.fetch(x_, tile, 0, size_of(kInput));
  }

  __aicore__ void compute(const Tile& tile) {
    if (tile.first) reset(tile.outputs);
    const Bytes raw = inlet_.take();
    Floats values = widen(kInput, raw, values_.Get<float>(), tile.elements());
    if (tiling_.center != Center::none) {
      values = subtract_center(values, tile);
      const Floats squares = squares_.Get<float>();
      Mul(squares, values, values, tile.elements());
      vector_fence();
      accumulate(kSquares, squares, tile);
    }
    if (needs(kSum)) accumulate(kSum, values, tile);
    inlet_.release(raw);
  }

  __aicore__ void copy_out(const Tile& tile) {
    if constexpr (kGroup) {
      for (int32_t which = kSum; which <= kSquares; ++which) {
        if (!needs(which)) continue;
        outlet_.write(total(which), tile.outputs, Element::float32, partials_of(which, tile.group));
      }
    } else {
      finish(tile.outputs);
    }
  }

 private:
  static constexpr int32_t kSum = 0;
  static constexpr int32_t kSquares = 1;

  __aicore__ bool needs(int32_t which) const {
    return tiling_.center != (which == kSum ? Center::expanded : Center::none);
  }
  __aicore__ Floats total(int32_t which) { return totals_.Get<float>()[which * tiles_.lanes]; }
  /// The workspace is [2][groups][outputs].
  __aicore__ Memory partials_of(int32_t which, int64_t group) const {
    return partials_[(which * tiles_.groups + group) * tiles_.outputs * kFloatBytes];
  }

  __aicore__ void reset(const Patch& outputs) {
    Duplicate(total(kSum), 0.0F, outputs.lanes());
    Duplicate(total(kSquares), 0.0F, outputs.lanes());
    vector_fence();
  }

  __aicore__ Floats subtract_center(const Floats& values, const Tile& tile) {
    const bool expanded = tiling_.center == Center::expanded;
    if (expanded || tile.first) raw_mean_ = mean_inlet_.take();
    Floats center = center_.Get<float>();
    if (expanded) {
      center = widen(kInput, raw_mean_, center, tile.elements());
    } else if (tile.first || tile.slabs > expanded_slabs_ || tile.width != expanded_width_) {
      expand_mean(tile);
    }
    const Floats deviations = values_.Get<float>();
    Sub(deviations, values, center, tile.elements());
    vector_fence();
    if (expanded || tile.last) mean_inlet_.release(raw_mean_);
    return deviations;
  }

  /// Gives the compact mean the tile's shape, in UB only. Later tiles of that shape reuse it.
  __aicore__ void expand_mean(const Tile& tile) {
    expand_outputs<kLastReduced>(center_.Get<float>(), raw_mean_.ReinterpretCast<float>(),
                                 squares_.Get<float>(), tile);
    expanded_slabs_ = tile.slabs;
    expanded_width_ = tile.width;
  }

  __aicore__ void accumulate(int32_t which, const Floats& values, const Tile& tile) {
    folder_.fold_tile(total(which), values, tile.slabs, tile.rows, tile.width, tile.pitch,
                      kLastReduced);
  }

  /// Each core sums the groups' partials for its share of the outputs, always in the same order.
  __aicore__ void merge_groups() {
    const int64_t room = tiles_.elements * size_of(kInput) / kFloatBytes;
    const Span blocks = own_share(ceil_div(tiles_.outputs, kFloatsPerBlock));
    const int64_t end = lesser(blocks.end * kFloatsPerBlock, tiles_.outputs);
    const int64_t step = lesser(tiles_.lanes, room);
    for (int64_t at = blocks.begin * kFloatsPerBlock; at < end; at += step) {
      const Patch outputs = one_row(at, lesser(step, end - at));
      reset(outputs);
      if (needs(kSum)) merge_partials(kSum, outputs, room);
      if (needs(kSquares)) merge_partials(kSquares, outputs, room);
      finish(outputs);
    }
  }

  __aicore__ void merge_partials(int32_t which, const Patch& outputs, int64_t room) {
    const auto pitch = static_cast<int32_t>(round_up(outputs.width, kFloatsPerBlock));
    for (int64_t group = 0; group < tiles_.groups; group += room / pitch) {
      const auto groups = static_cast<int32_t>(lesser(room / pitch, tiles_.groups - group));
      inlet_.fetch(partials_of(which, group)[outputs.first * kFloatBytes],
                   Rows{groups, outputs.width * kFloatBytes, tiles_.outputs * kFloatBytes,
                        pitch * kFloatBytes});
      const Bytes raw = inlet_.take();
      folder_.fold_tile(total(which), raw.ReinterpretCast<float>(), groups, 1, outputs.width, pitch,
                        false);
      inlet_.release(raw);
    }
  }

  __aicore__ void finish(const Patch& outputs) {
    const int32_t count = outputs.lanes();
    const Floats average = folder_.room();
    if (needs(kSum)) {
      // A division, because a constant's sum times the rounded 1/N is not that constant.
      Duplicate(average, tiling_.terms, count);
      vector_fence();
      Div(average, total(kSum), average, count);
      vector_fence();
    }
    if (tiling_.center == Center::compact) cancel_rounding_of_mean(average, count);
    if (tiling_.center != Center::none) scale_squares(count);
    outlet_.write(tiling_.center == Center::none ? average : total(kSquares), outputs,
                  tiling_.output, y_);
  }

  /// Subtracts (sum of deviations)^2 / N, which is what a wrong mean adds to the squares.
  __aicore__ void cancel_rounding_of_mean(const Floats& average, int32_t count) {
    constexpr float kLargest = 0x1.fffffep127F;
    Mul(average, average, total(kSum), count);
    vector_fence();
    Mins(average, average, kLargest, count);  // Squares that overflowed stay infinite, not NaN.
    vector_fence();
    Sub(total(kSquares), total(kSquares), average, count);
    vector_fence();
  }

  __aicore__ void scale_squares(int32_t count) {
    const Floats result = total(kSquares);
    Maxs(result, result, 0.0F, count);
    vector_fence();
    Muls(result, result, tiling_.factor, count);
    vector_fence();
    if (!tiling_.root) return;
    // The 0-ulp mode of arch35 is of no use here: it returns 0 above 8.5e37.
    Sqrt(result, result, count);
    vector_fence();
  }

  const MomentsTiling& tiling_;
  const Tiles& tiles_;
  Memory x_;
  Memory y_;
  Memory mean_;
  Memory partials_;
  TPipe pipe_;
  Inlet inlet_;
  Inlet mean_inlet_;
  Outlet outlet_;
  Folder<Fold::sum, float> folder_;
  Scratch values_;
  Scratch squares_;  // Also a way station, while the squares are yet to be made.
  Scratch center_;
  Scratch totals_;
  Bytes raw_mean_;
  int32_t expanded_slabs_ = 0;
  int32_t expanded_width_ = 0;
};

template <Element kInput, bool kLastReduced>
__global__ __vector__ void moments_normal(GM_ADDR x, GM_ADDR mean, GM_ADDR y,
                                          MomentsTiling tiling) {
  Moments<kInput, false, kLastReduced>(tiling, x, mean, y, nullptr).run();
}

template <Element kInput, bool kLastReduced>
__schedmode__(1) __global__
    __mix__(0, 1) void moments_group(GM_ADDR x, GM_ADDR mean, GM_ADDR y, GM_ADDR partials,
                                     MomentsTiling tiling) {
  Moments<kInput, true, kLastReduced>(tiling, x, mean, y, partials).run();
}

template <Element kOutput>
__global__ __vector__ void moments_empty(GM_ADDR y, MomentsTiling tiling) {
  const Span own = own_share(tiling.tiles.outputs);
  if (own.begin == own.end) return;
  const int32_t lanes = tiling.tiles.lanes;
  TPipe pipe;
  Outlet outlet;
  Scratch fill;
  outlet.init(pipe, lanes * size_of(kOutput));
  pipe.InitBuffer(fill, lanes * kFloatBytes);
  Duplicate(fill.Get<float>(), tiling.fill, lanes);
  vector_fence();
  for (int64_t at = own.begin; at < own.end; at += lanes) {
    outlet.write(fill.Get<float>(), one_row(at, lesser(lanes, own.end - at)), kOutput,
                 memory_at(y));
  }
}

template <Element kInput>
void launch_moments_of(const MomentsTiling& tiling, uint8_t* x, uint8_t* mean, uint8_t* y,
                       uint8_t* partials, void* stream) {
  [[maybe_unused]] const char* name =
      tiling.center == Center::none ? "reduce_mean" : "reduce_std_v2_update";
  const Launch& setup = tiling.launch;
  if (setup.key == kKeyEmpty) {
    AXISFOLD_LAUNCH(name, moments_empty<kInput>, setup, stream, y, tiling);
  } else if (setup.key == (kKeyGroup | kKeyLastReduced)) {
    AXISFOLD_LAUNCH(name, (moments_group<kInput, true>), setup, stream, x, mean, y, partials,
                    tiling);
  } else if (setup.key == kKeyGroup) {
    AXISFOLD_LAUNCH(name, (moments_group<kInput, false>), setup, stream, x, mean, y, partials,
                    tiling);
  } else if (setup.key == kKeyLastReduced) {
    AXISFOLD_LAUNCH(name, (moments_normal<kInput, true>), setup, stream, x, mean, y, tiling);
  } else {
    AXISFOLD_LAUNCH(name, (moments_normal<kInput, false>), setup, stream, x, mean, y, tiling);
  }
}

inline void launch_moments(const MomentsTiling& tiling, uint8_t* x, uint8_t* mean, uint8_t* y,
                           uint8_t* partials, void* stream) {
  const Element element = tiling.launch.key == kKeyEmpty ? tiling.output : tiling.input;
  auto* launch = launch_moments_of<Element::float32>;
  if (element == Element::float16) launch = launch_moments_of<Element::float16>;
  if (element == Element::bfloat16) launch = launch_moments_of<Element::bfloat16>;
  launch(tiling, x, mean, y, partials, stream);
}

}  // namespace axisfold::ascend::AXISFOLD_ARCH
