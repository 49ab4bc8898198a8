#pragma once

#include <cstdint>
#include <limits>

#include "cpu/simd/target.hpp"

AXISFOLD_TARGET_BEGIN

inline constexpr int64_t kNoIndex = std::numeric_limits<int64_t>::max();

/// Turns positions within a tile into indices. The largest `Position` stands for none.
template <class Position>
void write_indices(const TilePositions& tile, const Position* HWY_RESTRICT positions,
                   int64_t* HWY_RESTRICT indices, int64_t count) {
  constexpr Position kNone = std::numeric_limits<Position>::max();
  if (tile.axes.size() <= 1) {
    const int64_t first = tile.first;
    const int64_t stride = tile.axes.empty() ? 0 : tile.axes[0].stride;
    for (int64_t i = 0; i < count; ++i) {
      indices[i] = positions[i] == kNone ? kNoIndex : first + positions[i] * stride;
    }
    return;
  }
  for (int64_t i = 0; i < count; ++i) {
    auto rest = static_cast<std::uint32_t>(positions[i]);
    int64_t index = tile.first;
    for (const IndexAxis& axis : tile.axes) {
      index += rest % static_cast<std::uint32_t>(axis.extent) * axis.stride;
      rest /= static_cast<std::uint32_t>(axis.extent);
    }
    indices[i] = positions[i] == kNone ? kNoIndex : index;
  }
}

AXISFOLD_TARGET_END
