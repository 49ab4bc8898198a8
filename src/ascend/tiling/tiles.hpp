#pragma once

// Cuts a fused reduction into tiles and deals them to cores. It knows no operator.

#include <array>
#include <cstdint>

#include "ascend/kernels/tiling_data.hpp"
#include "ascend/tiling/platform.hpp"
#include "core/fuse.hpp"

namespace axisfold::ascend {

/// The bytes of UB that a kernel needs.
struct Footprint {
  /// Of the tensors that are tiled: operands 0 and, unless it is 0 here, 1 of the fused plan.
  std::array<std::int64_t, 2> element_bytes;
  std::int64_t per_element;  ///< Of a tile.
  std::int64_t per_lane;     ///< Of a tile's outputs.
  std::int64_t fixed;
  /// Added to `per_element` where short rows are packed. 0 if the kernel cannot unpack them.
  std::int64_t per_packed_element = 0;
  /// Rows are padded to a multiple of this many elements, if that is more than a block.
  std::int64_t least_align = 1;
};

struct TiledWork {
  Launch launch;  ///< With key 0.
  Tiles tiles;
};

/// The strides of `fused` are in bytes, and it is not empty. Throws `NoKernel` past 8 axes.
TiledWork cut_into_tiles(const core::Fused& fused, const Footprint& footprint,
                         const Platform& platform);

/// For a kernel that reads nothing and writes one value to every output.
TiledWork cut_outputs(std::int64_t outputs, const Footprint& footprint, const Platform& platform);

}  // namespace axisfold::ascend
