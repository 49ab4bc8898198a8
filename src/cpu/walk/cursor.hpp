#pragma once

#include "cpu/walk/layout.hpp"
#include "cpu/walk/walk.hpp"

namespace axisfold::cpu {

/// The place of one tile in every operand.
struct TileCursor {
  TileCursor(const Walk& walk, int64_t output_tile, int64_t term_tile)
      : offset(walk.schedule.fused.offset) {
    const Schedule& schedule = walk.schedule;
    int layout_index = 0;
    for (int i = schedule.fused.rank - 1; (output_tile | term_tile) != 0; --i) {
      const core::Axis& axis = schedule.fused.storage[i];
      int64_t& index = axis.reduced ? term_tile : output_tile;
      if (index == 0 || schedule.tile[i] == axis.size) continue;
      const int64_t tiles = ceil_div(axis.size, schedule.tile[i]);
      const int64_t step = index % tiles;
      index /= tiles;
      for (int operand = 0; operand < schedule.fused.operands; ++operand) {
        offset[operand] += step * schedule.tile[i] * axis.stride[operand];
      }
      for (int ragged = 0; step == tiles - 1 && ragged < walk.ragged_rank; ++ragged) {
        if (walk.ragged_axes[ragged] == i) layout_index |= 1 << ragged;
      }
    }
    layout = walk.layouts[layout_index];
  }

  core::PerOperand offset;  ///< Counted as the operand's strides are, usually in bytes.
  const TileLayout* layout;
};

}  // namespace axisfold::cpu
