#pragma once

// ReduceStdV2Update, and the mean that precedes it. Both sum over the same tiles: the mean sums x,
// and the variance sums the deviations and their squares.

#include "ascend/kernels/ranged_sums.hpp"
#include "ascend/kernels/transfer.hpp"
#include "ascend/kernels/unpack.hpp"

namespace axisfold::ascend::AXISFOLD_ARCH {

template <Element kInput, bool kGroup, bool kLastReduced>
class Moments {
 public:
  __aicore__ Moments(TPipe& pipe, const MomentsTiling& tiling, GM_ADDR x, GM_ADDR mean, GM_ADDR y,
                     GM_ADDR partials)
      : tiling_(tiling), tiles_(tiling.tiles), x_(memory_at(x)), y_(memory_at(y)) {
    const int32_t raw_bytes = tiles_.elements * size_of(kInput);
    const int32_t tile_bytes = tiles_.elements * kFloatBytes;
    const int32_t lane_bytes = tiles_.lanes * kFloatBytes;
    if constexpr (kGroup) partials_ = memory_at(partials);
    inlet_.init(pipe, raw_bytes);
    outlet_.init(pipe, lane_bytes);
    folder_.init(pipe, static_cast<int32_t>(round_up(tiles_.lanes, kFloatsPerRepeat)));
    pipe.InitBuffer(values_, tile_bytes);
    pipe.InitBuffer(squares_, tile_bytes);
    sums_.init(pipe, tiling, squares_.Get<float>());
    unpacker_.init(pipe, tiles_);
    if (tiling.center == Center::none) return;
    mean_ = memory_at(mean);
    mean_inlet_.init(pipe, tiling.center == Center::expanded ? raw_bytes : lane_bytes);
    pipe.InitBuffer(center_, tile_bytes);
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
      mean_inlet_.fetch(mean_, copied(tile, kMean), kMean, size_of(kInput));
    } else if (tiling_.center == Center::compact && tile.first) {
      mean_inlet_.fetch(mean_[tile.outputs.first * kFloatBytes],
                        rows_of(tile.outputs, kFloatBytes));
    }
    inlet_.fetch(x_, copied(tile, kX), kX, size_of(kInput));
  }

  __aicore__ void compute(const Tile& tile) {
    if (tile.first) {
      sums_.reset(tile.outputs);
    } else {
      sums_.checkpoint();
    }
    const Floats center = take_center(tile);
    const Bytes raw = inlet_.take(copied(tile, kX), kX, size_of(kInput));
    add(Range::plain, raw, center, tile);
    if (sums_.wants_shrunk()) add(Range::shrunk, raw, center, tile);
    if (sums_.wants_grown()) add(Range::grown, raw, center, tile);
    inlet_.release(raw);
    if (tiling_.center == Center::expanded || (tiling_.center == Center::compact && tile.last)) {
      mean_inlet_.release(raw_mean_);
    }
  }

  __aicore__ void copy_out(const Tile& tile) {
    if constexpr (kGroup) {
      sums_.checkpoint();
      for (int32_t sum = 0; sum < 2 * tiling_.ranges; ++sum) {
        if (!needs(power_of(sum))) continue;
        outlet_.write(numbered(sum), tile.outputs, Element::float32, partials_of(sum, tile.group));
      }
    } else {
      finish(tile.outputs);
    }
  }

 private:
  // The tensors that are tiled.
  static constexpr int32_t kX = 0;
  static constexpr int32_t kMean = 1;

  __aicore__ Tile copied(const Tile& tile, int32_t tensor) const {
    return as_copied(tile, tiles_, tensor, size_of(kInput));
  }

  /// A tensor's part of the tile as floats, in `room` unless `raw` is that already.
  __aicore__ Floats lay_out(const Bytes& raw, const Tile& tile, int32_t tensor,
                            const Floats& room) {
    const Lie lie = lie_of(tile, tensor, size_of(kInput));
    if (lie == Lie::contiguous) return widen(kInput, raw, room, tile.elements());
    const Tile given = copied(tile, tensor);
    const Floats spare = squares_.Get<float>();
    const Floats floats = widen(kInput, raw, spare, given.elements());
    if (lie == Lie::packed) {
      unpacker_.unpack(room, tile, floats, given, 0.0F);
    } else {
      // Each row holds its one value and then zeros, so their sum is that value.
      const int32_t rows = tile.slabs * tile.rows;
      const Floats constants = values_.Get<float>();
      folder_.reduce<Pattern::Reduce::AR>(constants, floats, rows, given.pitch);
      expand_to_rows(room, constants, spare, rows, tile.width, tile.pitch);
    }
    return room;
  }

  /// The mean needs no squares, and a mean that is used as given needs no sum of deviations.
  __aicore__ bool needs(Power power) const {
    return tiling_.center != (power == Power::first ? Center::expanded : Center::none);
  }

  // The sums are numbered as they lie in the workspace, which is [ranges][2][groups][outputs].
  __aicore__ static Power power_of(int32_t sum) { return static_cast<Power>(sum % 2); }
  __aicore__ Floats numbered(int32_t sum) {
    return sums_.of(static_cast<Range>(sum / 2), power_of(sum));
  }
  __aicore__ Memory partials_of(int32_t sum, int64_t group) const {
    return partials_[(sum * tiles_.groups + group) * tiles_.outputs * kFloatBytes];
  }

  /// What the deviations are taken from, in the tile's shape and with zeros for padding.
  __aicore__ Floats take_center(const Tile& tile) {
    if (tiling_.center == Center::none) return {};
    const Floats center = center_.Get<float>();
    if (tiling_.center == Center::expanded) {
      raw_mean_ = mean_inlet_.take(copied(tile, kMean), kMean, size_of(kInput));
      return lay_out(raw_mean_, tile, kMean, center);
    }
    // The compact mean is expanded in UB only. Later tiles of that shape reuse it.
    if (tile.first) raw_mean_ = mean_inlet_.take();
    if (tile.first || tile.slabs > expanded_slabs_ || tile.width != expanded_width_) {
      expand_outputs<kLastReduced>(center, raw_mean_.ReinterpretCast<float>(),
                                   squares_.Get<float>(), tile);
      expanded_slabs_ = tile.slabs;
      expanded_width_ = tile.width;
    }
    return center;
  }

  /// Adds a tile to the sums of one range. It leaves `raw` and `center` as they are.
  __aicore__ void add(Range range, const Bytes& raw, const Floats& center, const Tile& tile) {
    const int32_t count = tile.elements();
    const Floats terms = values_.Get<float>();
    const Floats squares = squares_.Get<float>();
    const Floats x = lay_out(raw, tile, kX, terms);
    if (tiling_.center == Center::none) {
      Muls(terms, x, scale_of(range), count);
    } else if (range == Range::shrunk) {
      // The difference itself may overflow.
      Muls(terms, x, scale_of(range), count);
      Muls(squares, center, scale_of(range), count);
      vector_fence();
      Sub(terms, terms, squares, count);
    } else {
      Sub(terms, x, center, count);
    }
    vector_fence();
    if (range == Range::grown) {
      Muls(terms, terms, scale_of(range), count);
      vector_fence();
    }
    if (needs(Power::second)) {
      Mul(squares, terms, terms, count);
      vector_fence();
      accumulate(sums_.of(range, Power::second), squares, tile);
    }
    if (needs(Power::first)) accumulate(sums_.of(range, Power::first), terms, tile);
  }

  __aicore__ void accumulate(const Floats& sum, const Floats& values, const Tile& tile) {
    folder_.fold_tile(sum, values, tile.slabs, tile.rows, tile.width, tile.pitch, kLastReduced);
  }

  /// Each core sums the groups' partials for its share of the outputs, always in the same order.
  __aicore__ void merge_groups() {
    const int64_t room = tiles_.elements * size_of(kInput) / kFloatBytes;
    const Span blocks = own_share(ceil_div(tiles_.outputs, kFloatsPerBlock));
    const int64_t end = lesser(blocks.end * kFloatsPerBlock, tiles_.outputs);
    const int64_t step = lesser(tiles_.lanes, room);
    for (int64_t at = blocks.begin * kFloatsPerBlock; at < end; at += step) {
      const Patch outputs = one_row(at, lesser(step, end - at));
      sums_.reset(outputs);
      sums_.use_every_range();
      for (int32_t sum = 0; sum < 2 * tiling_.ranges; ++sum) {
        if (needs(power_of(sum))) merge_partials(sum, outputs, room);
      }
      finish(outputs);
    }
  }

  __aicore__ void merge_partials(int32_t sum, const Patch& outputs, int64_t room) {
    const auto pitch = static_cast<int32_t>(round_up(outputs.width, kFloatsPerBlock));
    for (int64_t group = 0; group < tiles_.groups; group += room / pitch) {
      const auto groups = static_cast<int32_t>(lesser(room / pitch, tiles_.groups - group));
      inlet_.fetch(partials_of(sum, group)[outputs.first * kFloatBytes],
                   Rows{groups, outputs.width * kFloatBytes, tiles_.outputs * kFloatBytes,
                        pitch * kFloatBytes});
      const Bytes raw = inlet_.take();
      folder_.fold_tile(numbered(sum), raw.ReinterpretCast<float>(), groups, 1, outputs.width,
                        pitch, false);
      inlet_.release(raw);
    }
  }

  __aicore__ void finish(const Patch& outputs) {
    const int32_t count = sums_.count();
    const Floats average = folder_.room();
    const Floats unscale = values_.Get<float>();
    const bool scaled = sums_.choose(unscale, average);
    if (needs(Power::first)) {
      // A division, because a constant's sum times the rounded 1/N is not that constant.
      Duplicate(average, tiling_.terms, count);
      vector_fence();
      Div(average, sums_.of(Range::plain, Power::first), average, count);
      vector_fence();
    }
    if (tiling_.center == Center::compact) cancel_rounding_of_mean(average, count);
    const Floats result = tiling_.center == Center::none ? average : spread(count);
    const int32_t degree = tiling_.center == Center::none || tiling_.root ? 1 : 2;
    for (int32_t i = 0; scaled && i < degree; ++i) {
      Mul(result, result, unscale, count);
      vector_fence();
    }
    outlet_.write(result, outputs, tiling_.output, y_);
  }

  /// Subtracts (sum of deviations)^2 / N, which is what a wrong mean adds to the squares. A
  /// difference within the sums' rounding errors becomes 0. For a constant of 1e35, that noise
  /// would overflow once it is unscaled.
  __aicore__ void cancel_rounding_of_mean(const Floats& average, int32_t count) {
    const Floats sum = sums_.of(Range::plain, Power::first);
    const Floats squares = sums_.of(Range::plain, Power::second);
    const Bits is_noise = squares_.Get<uint8_t>();
    Mul(average, average, sum, count);
    vector_fence();
    Muls(sum, squares, tiling_.noise, count);
    vector_fence();
    Sub(squares, squares, average, count);
    vector_fence();
    Sub(sum, squares, sum, count);
    Duplicate(average, 0.0F, count);
    vector_fence();
    Compares(is_noise, sum, 0.0F, CMPMODE::LT, count);
    vector_fence();
    Select(squares, is_noise, average, squares, SELMODE::VSEL_TENSOR_TENSOR_MODE, count);
    vector_fence();
  }

  __aicore__ Floats spread(int32_t count) {
    const Floats result = sums_.of(Range::plain, Power::second);
    Muls(result, result, tiling_.factor, count);
    vector_fence();
    if (!tiling_.root) return result;
    // Sqrt in its default mode, which may be 1 ulp off. By the manual, the correctly rounded mode
    // of arch35 returns 0 above 8.5e37.
    Sqrt(result, result, count);
    vector_fence();
    return result;
  }

  const MomentsTiling& tiling_;
  const Tiles& tiles_;
  Memory x_;
  Memory y_;
  Memory mean_;
  Memory partials_;
  Inlet inlet_;
  Inlet mean_inlet_;
  Outlet outlet_;
  Folder<Fold::sum, float> folder_;
  Unpacker<float> unpacker_;
  RangedSums sums_;
  Scratch values_;
  Scratch squares_;  // Also temporary room, whenever it holds no squares.
  Scratch center_;
  Bytes raw_mean_;
  int32_t expanded_slabs_ = 0;
  int32_t expanded_width_ = 0;
};

/// The empty template: one value for every output.
template <Element kOutput>
__aicore__ inline void fill_outputs(TPipe& pipe, const MomentsTiling& tiling, GM_ADDR y) {
  const Span own = own_share(tiling.tiles.outputs);
  if (own.begin == own.end) return;
  const int32_t lanes = tiling.tiles.lanes;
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

}  // namespace axisfold::ascend::AXISFOLD_ARCH
