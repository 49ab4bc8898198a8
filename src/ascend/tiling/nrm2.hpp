#pragma once

#include <cstdint>

#include "ascend/kernels/tiling_data.hpp"
#include "ascend/tiling/platform.hpp"

namespace axisfold::ascend {

/// For `count` elements of `parts` floats each, `stride` elements apart. Throws `NoKernel` for a
/// stride other than 1 without SIMT.
Nrm2Tiling tile_nrm2(std::int64_t count, std::int64_t stride, int parts, const Platform& platform);

}  // namespace axisfold::ascend
