#pragma once

// The walk of one core over its tiles. It knows no operator.

#include "ascend/kernels/device.hpp"

namespace axisfold::ascend::AXISFOLD_ARCH {

/// Outputs as they lie in UB: `rows` rows of `width`, `pitch` apart. In global memory they are one
/// run, from `first`.
struct Patch {
  int64_t first;
  int32_t rows;
  int32_t width;
  int32_t pitch;

  /// From the first output to the last.
  __aicore__ int32_t lanes() const { return (rows - 1) * pitch + width; }
};

__aicore__ inline Patch one_row(int64_t first, int64_t width) {
  return {first, 1, static_cast<int32_t>(width),
          static_cast<int32_t>(round_up(width, kBlockBytes))};
}

/// A box of the input. In UB it lies as [layers][rows][pitch]: its outer reduced axes, its outer
/// kept axes, and the last axis with padding. Every pattern of axes comes to this form.
struct Tile {
  int32_t layers;
  int32_t rows;
  int32_t width;
  int32_t pitch;

  int64_t offset[2];  ///< Of its corner in each tensor, in bytes.
  int64_t step[2];    ///< Along the last axis, in bytes.
  int32_t spacing;    ///< As in `Tiles`.
  int32_t packed;     ///< As in `Tiles`.
  int32_t rank;       ///< Of the outer axes that are longer than 1 in this tile.
  int32_t extent[kMaxFusedAxes];
  const int64_t* stride[kMaxFusedAxes];
  int32_t short_axis;  ///< Which of them is packed, if one is.

  Patch outputs;
  int32_t group;
  bool first;  ///< Of the tiles that this core reduces into these outputs.
  bool last;   ///< Of those same tiles.

  /// With the padding.
  __aicore__ int32_t elements() const { return layers * rows * pitch; }
};

/// How a tensor lies along a tile's last axis.
enum class RowForm : int32_t {
  contiguous,
  constant,  ///< With stride 0: a mean that was expanded without being copied.
  spaced,    ///< A short row, or a gap, for each step.
};

__aicore__ inline RowForm row_form_of(const Tile& tile, int32_t tensor, int32_t size) {
  if (tile.step[tensor] == size) return RowForm::contiguous;
  return tile.step[tensor] == 0 ? RowForm::constant : RowForm::spaced;
}

/// The tile as a copy of that tensor leaves it in UB. Spaced rows are lines, and a constant row is
/// one element.
__aicore__ inline Tile as_copied(const Tile& tile, const Tiles& tiles, int32_t tensor,
                                 int32_t size) {
  Tile copied = tile;
  const RowForm form = row_form_of(tile, tensor, size);
  if (form == RowForm::constant) copied.width = 1;
  if (form == RowForm::spaced) copied.width = (tile.width - 1) * tile.spacing + tile.packed;
  if (form == RowForm::spaced && tile.packed > 1) {
    copied.extent[tile.short_axis] = 1;
    (tiles.last_reduced ? copied.rows : copied.layers) /= tile.packed;
  }
  copied.pitch = static_cast<int32_t>(round_up(copied.width, tiles.align));
  return copied;
}

/// The work is a list of items, each a tile of outputs and one group's part of their reduction.
/// Cores take even shares of the items, and groups take even shares of the reduced tiles.
class TileWalk {
 public:
  __aicore__ explicit TileWalk(const Tiles& tiles)
      : tiles_(tiles), items_(own_share(tiles.kept.tiles * tiles.groups)) {
    start_item();
  }

  __aicore__ bool done() const { return items_.begin == items_.end; }

  __aicore__ Tile next() {
    Tile tile{};
    tile.group = static_cast<int32_t>(items_.begin % tiles_.groups);
    tile.first = step_ == steps_.begin;
    tile.spacing = tiles_.spacing;
    tile.packed = tiles_.packed;
    place(tile, tiles_.reduced, step_, tiles_.last_reduced, tile.layers);
    const int32_t reduced_rank = tile.rank;
    const int64_t first =
        place(tile, tiles_.kept, items_.begin / tiles_.groups, !tiles_.last_reduced, tile.rows);
    tile.short_axis = (tiles_.last_reduced ? tile.rank : reduced_rank) - 1;
    tile.pitch = static_cast<int32_t>(round_up(tile.width, tiles_.align));
    tile.outputs = tiles_.last_reduced ? one_row(first, tile.rows)
                                       : Patch{first, tile.rows, tile.width, tile.pitch};
    tile.last = ++step_ == steps_.end;
    if (tile.last) {
      ++items_.begin;
      start_item();
    }
    return tile;
  }

 private:
  __aicore__ void start_item() {
    steps_ = share(tiles_.reduced.tiles, tiles_.groups, items_.begin % tiles_.groups);
    step_ = steps_.begin;
  }

  /// Adds tile `index` of `axes` to the box. Returns the row-major position of its corner.
  __aicore__ static int64_t place(Tile& tile, const TiledAxes& axes, int64_t index,
                                  bool ends_in_last_axis, int32_t& outer) {
    int64_t position = 0;
    int64_t tiles_within = axes.tiles;
    outer = 1;
    for (int32_t i = 0; i < axes.rank; ++i) {
      const TiledAxis& axis = axes.axis[i];
      tiles_within /= ceil_div(axis.size, axis.extent);
      const int64_t start = index / tiles_within * axis.extent;
      index %= tiles_within;
      position = position * axis.size + start;
      tile.offset[0] += start * axis.stride[0];
      tile.offset[1] += start * axis.stride[1];
      const auto extent = static_cast<int32_t>(lesser(axis.extent, axis.size - start));
      if (ends_in_last_axis && i == axes.rank - 1) {
        tile.width = extent;
        tile.step[0] = axis.stride[0];
        tile.step[1] = axis.stride[1];
      } else if (extent > 1) {
        outer *= extent;
        tile.extent[tile.rank] = extent;
        tile.stride[tile.rank++] = axis.stride;
      }
    }
    return position;
  }

  const Tiles& tiles_;
  Span items_;
  Span steps_{};
  int64_t step_ = 0;
};

/// Passes up to `limit` tiles through a kernel's three stages. Each tile's copy is issued before
/// the tile ahead of it is computed, so the two overlap even where the scalar pipe waits for a
/// result.
template <class Kernel>
__aicore__ inline void pipeline(TileWalk& walk, Kernel& kernel, int64_t limit = INT64_MAX) {
  if (walk.done()) return;
  Tile ahead = walk.next();
  ahead.first = true;
  kernel.copy_in(ahead);
  for (bool more = true; more;) {
    const Tile tile = ahead;
    more = --limit > 0 && !walk.done();
    if (more) {
      ahead = walk.next();
      kernel.copy_in(ahead);
    }
    kernel.compute(tile);
    if (tile.last || !more) kernel.copy_out(tile);
  }
}

}  // namespace axisfold::ascend::AXISFOLD_ARCH
