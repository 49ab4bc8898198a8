#pragma once

// ReduceStdV2Update, and the mean that precedes it. Both sum over the same tiles: the mean sums x,
// and the variance sums the deviations and their squares. Where a tile holds whole reductions, one
// launch does both, and so reads x once.

#include "ascend/kernels/ranged_sums.hpp"
#include "ascend/kernels/tile_fold.hpp"
#include "ascend/kernels/transfer.hpp"

namespace axisfold::ascend::AXISFOLD_ARCH {

template <Element kInput, bool kGroup, bool kLastReduced>
class Moments {
 public:
  __aicore__ Moments(TPipe& pipe, const MomentsTiling& tiling, GM_ADDR x, GM_ADDR mean, GM_ADDR y,
                     GM_ADDR partials)
      : tiling_(tiling),
        tiles_(tiling.tiles),
        x_(memory_at(x)[tiling.start]),
        y_(memory_at(y)),
        pass_(tiling.center) {
    const int32_t raw_bytes = tiles_.elements * size_of(kInput);
    const int32_t tile_bytes = tiles_.elements * kFloatBytes;
    const int32_t lane_bytes = tiles_.lanes * kFloatBytes;
    const auto whole_repeats = static_cast<int32_t>(round_up(tiles_.lanes, kFloatsPerRepeat));
    if constexpr (kGroup) partials_ = memory_at(partials);
    inlet_.init(pipe, raw_bytes);
    outlet_.init(pipe, lane_bytes);
    folder_.init(pipe, tiles_, whole_repeats, 0.0F);
    pipe.InitBuffer(values_, tile_bytes);
    pipe.InitBuffer(room_, tile_bytes);
    sums_.init(pipe, tiling, room());
    unpacker_.init(pipe, tiles_);
    if (tiling.center == Center::none) return;
    if (tiling.center != Center::own || tiling.writes_mean) mean_ = memory_at(mean);
    if (tiling.center == Center::own) {
      pipe.InitBuffer(own_means_, whole_repeats * kFloatBytes);
    } else {
      mean_inlet_.init(pipe, tiling.center == Center::expanded ? raw_bytes : lane_bytes);
    }
    if (!tiling.by_rows) pipe.InitBuffer(center_, tile_bytes);
    expander_.init(pipe, tiles_);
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
    if (tiling_.center == Center::expanded) take_expanded_mean(tile);
    if (tiling_.center == Center::compact && tile.first) {
      raw_mean_ = mean_inlet_.take();
      means_ = raw_mean_.ReinterpretCast<float>();
    }
    const Bytes raw = inlet_.take(copied(tile, kX), kX, size_of(kInput));
    floats_are_ready_ = false;
    if (tiling_.center == Center::own) find_means(raw, tile);
    if (pass_ == Center::compact && !tiling_.by_rows) expand_means(tile);
    add_tile(raw, tile);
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

  /// How the tile's floats lie while they are summed.
  __aicore__ Tile shape_of(const Tile& tile) const {
    return tiles_.interleaved ? copied(tile, kX) : tile;
  }

  __aicore__ Floats room() { return room_.Get<float>(); }

  /// A tensor's part of the tile as floats in that shape: in `target`, unless `raw` is that
  /// already.
  __aicore__ Floats lay_out(const Bytes& raw, const Tile& tile, int32_t tensor,
                            const Floats& target) {
    const RowForm form = row_form_of(tile, tensor, size_of(kInput));
    const Tile given = copied(tile, tensor);
    if (form == RowForm::contiguous || tiles_.interleaved) {
      return widen(kInput, raw, target, given.elements());
    }
    const Floats floats = widen(kInput, raw, room(), given.elements());
    if (form == RowForm::spaced) {
      unpacker_.unpack(target, tile, floats, given, 0.0F);
    } else {
      // Each row holds its one value and then zeros, so their sum is that value.
      const int32_t rows = tile.layers * tile.rows;
      const Floats constants = values_.Get<float>();
      folder_.folder().template reduce<Pattern::Reduce::AR>(constants, floats, rows, given.pitch);
      expand_to_rows(target, constants, room(), rows, tile.width, tile.pitch);
    }
    return target;
  }

  /// The mean needs no squares, and a mean that is used as given needs no sum of deviations.
  __aicore__ bool needs(Power power) const {
    return pass_ != (power == Power::first ? Center::expanded : Center::none);
  }
  __aicore__ Power highest_power() const {
    return needs(Power::second) ? Power::second : Power::first;
  }

  // The sums are numbered as they lie in the workspace, which is [ranges][2][groups][outputs].
  __aicore__ static Power power_of(int32_t sum) { return static_cast<Power>(sum % 2); }
  __aicore__ Floats numbered(int32_t sum) {
    return sums_.of(static_cast<Range>(sum / 2), power_of(sum));
  }
  __aicore__ Memory partials_of(int32_t sum, int64_t group) const {
    return partials_[(sum * tiles_.groups + group) * tiles_.outputs * kFloatBytes];
  }

  __aicore__ void take_expanded_mean(const Tile& tile) {
    raw_mean_ = mean_inlet_.take(copied(tile, kMean), kMean, size_of(kInput));
    centers_ = lay_out(raw_mean_, tile, kMean, center_.Get<float>());
  }

  __aicore__ void find_means(const Bytes& raw, const Tile& tile) {
    pass_ = Center::none;
    add_tile(raw, tile);
    means_ = own_means_.Get<float>();
    average_into(means_, folder_.folder().room());
    if (tiling_.writes_mean) outlet_.write(means_, tile.outputs, tiling_.mean, mean_);
    pass_ = Center::compact;
  }

  /// The compact mean is expanded in UB only. Later tiles of that shape reuse it.
  __aicore__ void expand_means(const Tile& tile) {
    if (!tile.first && tile.layers <= expanded_layers_ && tile.width == expanded_width_) return;
    centers_ = center_.Get<float>();
    expander_.expand(centers_, means_, shape_of(tile), room());
    expanded_layers_ = tile.layers;
    expanded_width_ = tile.width;
  }

  __aicore__ void add_tile(const Bytes& raw, const Tile& tile) {
    if (tile.first) {
      sums_.reset(tile.outputs, highest_power());
    } else {
      sums_.checkpoint();
    }
    add(Range::plain, raw, tile);
    if (sums_.wants_shrunk()) add(Range::shrunk, raw, tile);
    if (sums_.wants_grown()) add(Range::grown, raw, tile);
  }

  /// Adds a tile to the sums of one range. It leaves `raw` and the means as they are.
  __aicore__ void add(Range range, const Bytes& raw, const Tile& tile) {
    const Tile shape = shape_of(tile);
    const Floats work = values_.Get<float>();
    if (!floats_are_ready_) floats_ = lay_out(raw, tile, kX, work);
    // Any other pass or range writes over `work`, where the floats may lie.
    floats_are_ready_ = pass_ == Center::none && range == Range::plain;
    Floats terms = floats_;
    // Shrunk before the subtraction, since the difference itself may overflow.
    if (range == Range::shrunk) terms = scaled(work, terms, range, shape);
    if (pass_ != Center::none) terms = deviations(work, terms, range == Range::shrunk, shape);
    if (range == Range::grown) terms = scaled(work, terms, range, shape);
    if (needs(Power::first)) folder_.fold(sums_.of(range, Power::first), terms, shape, room());
    if (!needs(Power::second)) return;
    Mul(work, terms, terms, shape.elements());
    vector_fence();
    folder_.fold(sums_.of(range, Power::second), work, shape, room());
  }

  __aicore__ static Floats scaled(const Floats& result, const Floats& values, Range range,
                                  const Tile& shape) {
    Muls(result, values, scale_of(range), shape.elements());
    vector_fence();
    return result;
  }

  __aicore__ Floats deviations(const Floats& result, const Floats& x, bool shrunk,
                               const Tile& shape) {
    if (tiling_.by_rows) {
      subtract_from_rows(result, x, means_, shrunk ? scale_of(Range::shrunk) : 1.0F, shape);
    } else {
      Sub(result, x, shrunk ? scaled(room(), centers_, Range::shrunk, shape) : centers_,
          shape.elements());
      vector_fence();
    }
    return result;
  }

  /// Each core sums the groups' partials for its share of the outputs, always in the same order.
  __aicore__ void merge_groups() {
    const int64_t room = tiles_.elements * size_of(kInput) / kFloatBytes;
    const Span blocks = own_share(ceil_div(tiles_.outputs, kFloatsPerBlock));
    const int64_t end = lesser(blocks.end * kFloatsPerBlock, tiles_.outputs);
    const int64_t step = lesser(tiles_.lanes, room);
    for (int64_t at = blocks.begin * kFloatsPerBlock; at < end; at += step) {
      const Patch outputs = one_row(at, lesser(step, end - at));
      sums_.reset(outputs, highest_power());
      merge_range(Range::plain, outputs, room);
      if (sums_.wants_shrunk()) merge_range(Range::shrunk, outputs, room);
      if (sums_.wants_grown()) merge_range(Range::grown, outputs, room);
      finish(outputs);
    }
  }

  __aicore__ void merge_range(Range range, const Patch& outputs, int64_t room) {
    const int32_t first = 2 * static_cast<int32_t>(range);
    for (int32_t sum = first; sum < first + 2; ++sum) {
      if (needs(power_of(sum))) merge_partials(sum, outputs, room);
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
      fold_rows_into<Fold::sum>(numbered(sum), raw.ReinterpretCast<float>(), groups, outputs.width,
                                pitch);
      inlet_.release(raw);
    }
  }

  __aicore__ void finish(const Patch& outputs) {
    const int32_t count = sums_.count();
    const Floats spare = folder_.folder().room();
    const Floats unscale = values_.Get<float>();
    if (pass_ == Center::none) {
      average_into(spare, unscale);
      return outlet_.write(spare, outputs, tiling_.output, y_);
    }
    const bool was_scaled = sums_.choose(unscale, spare);
    if (pass_ == Center::compact) cancel_error_of_mean(spare, count);
    const Floats result = spread(count);
    for (int32_t i = 0; was_scaled && i < (tiling_.root ? 1 : 2); ++i) {
      Mul(result, result, unscale, count);
      vector_fence();
    }
    outlet_.write(result, outputs, tiling_.output, y_);
  }

  __aicore__ void average_into(const Floats& average, const Floats& unscale) {
    const int32_t count = sums_.count();
    const bool was_scaled = sums_.choose(unscale, average);
    // A division, because a constant's sum times the rounded 1/N is not that constant.
    Duplicate(average, tiling_.terms, count);
    vector_fence();
    Div(average, sums_.of(Range::plain, Power::first), average, count);
    vector_fence();
    if (!was_scaled) return;
    Mul(average, average, unscale, count);
    vector_fence();
  }

  /// Subtracts (sum of deviations)^2 / N, which is what a wrong mean adds to the squares. A
  /// difference within the sums' rounding errors becomes 0. For a constant of 1e35, that noise
  /// would overflow once it is unscaled.
  __aicore__ void cancel_error_of_mean(const Floats& average, int32_t count) {
    const Floats sum = sums_.of(Range::plain, Power::first);
    const Floats squares = sums_.of(Range::plain, Power::second);
    const Bits is_noise = room_.Get<uint8_t>();
    Muls(average, sum, 1.0F / tiling_.terms, count);
    vector_fence();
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
  TileFolder<Fold::sum, float> folder_;
  Unpacker<float> unpacker_;
  Expander expander_;
  RangedSums sums_;
  Scratch values_;
  Scratch room_;  // As large as a tile, and holds nothing between two steps.
  Scratch center_;
  Scratch own_means_;
  Center pass_;  // What the running sums are taken from. `own` makes two passes over each tile.
  Bytes raw_mean_;
  Floats means_;    // One for each output.
  Floats centers_;  // One for each element.
  Floats floats_;   // The tile's, until a pass overwrites them.
  bool floats_are_ready_ = false;
  int32_t expanded_layers_ = 0;
  int32_t expanded_width_ = 0;
};

/// The kernel of `kKeyEmpty`: it reads nothing, and writes one value to every output.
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
