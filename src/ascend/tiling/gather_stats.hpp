#pragma once

#include <array>

#include "ascend/kernels/tiling_data.hpp"
#include "ascend/tiling/platform.hpp"
#include "ascend/tiling/tensor.hpp"

namespace axisfold::ascend {

struct GatherStatsProblem {
  Tensor sum;
  Tensor square_sum;
  Tensor count;
  /// Running mean and running variance, which are updated; batch mean and batch inverse deviation.
  std::array<Tensor, 4> outputs;
  float momentum = 0.1F;
  float eps = 1e-5F;
};

/// Throws `Error` for a bad dtype, shape or attribute.
void check_gather_stats(const GatherStatsProblem& problem);

/// On arch20 the split depends on the outputs' addresses.
GatherStatsTiling tile_gather_stats(const GatherStatsProblem& problem, const Platform& platform);

/// Whether two cores would write within one 64-byte line.
bool cores_share_a_line(const GatherStatsTiling& tiling, const std::array<Tensor, 4>& outputs);

}  // namespace axisfold::ascend
