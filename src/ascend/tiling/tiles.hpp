#pragma once

// Cuts a fused reduction into tiles and deals them to cores. It knows no operator.

#include <array>
#include <compare>
#include <cstdint>
#include <optional>

#include "ascend/kernels/tiling_data.hpp"
#include "ascend/tiling/platform.hpp"
#include "core/fuse.hpp"

namespace axisfold::ascend {

/// Roughly what a kernel's vector unit does, in the cycles of cycles.hpp. It only ranks tilings.
struct Effort {
  double per_element = 0;
  double per_lane = 0;    ///< For each tile.
  double calls = 0;       ///< For each tile, each with its barrier, beside those of its folds.
  double folds = 0;       ///< How often a tile is folded into its outputs, or expanded from them.
  double per_output = 0;  ///< For each lane, once its last tile is done.
  double last_calls = 0;  ///< As `calls`, but once for the outputs, after their last tile.
};

/// What a kernel needs: bytes of UB, and time.
struct Footprint {
  /// Of operands 0 and 1 of the fused plan. The second is 0 for a kernel that tiles one tensor.
  std::array<std::int64_t, 2> element_bytes;
  std::int64_t per_element;  ///< Of a tile.
  std::int64_t per_lane;     ///< Of a tile's outputs.
  std::int64_t fixed;
  Effort effort = {};
  /// Whether it can unpack lines, and if it has one tensor, fold them interleaved.
  bool takes_lines = false;
  /// Rows are padded to a multiple of this many elements, if that is more than a block.
  std::int64_t least_align = 1;
};

/// How good a tiling is. Less is better.
struct Score {
  bool uneven;  ///< A large input leaves cores idle.
  double cycles;

  auto operator<=>(const Score&) const = default;
};

struct TiledWork {
  Launch launch;  ///< With key 0.
  Tiles tiles;
  Score score = {};
};

/// The strides of `fused` are in bytes, and it is not empty. Throws `NoKernel` past 8 axes.
TiledWork cut_into_tiles(const core::Fused& fused, const Footprint& footprint,
                         const Platform& platform);
/// The same, with each output's whole reduction in one tile. Nothing if that does not fit UB.
std::optional<TiledWork> cut_into_whole_reductions(const core::Fused& fused,
                                                   const Footprint& footprint,
                                                   const Platform& platform);

/// For a kernel that reads nothing and writes one value to every output.
TiledWork cut_outputs(std::int64_t outputs, const Footprint& footprint, const Platform& platform);

}  // namespace axisfold::ascend
