#pragma once

// The tilings of the kernels that walk tiles. Each takes a fused plan with strides in bytes.

#include <cstdint>

#include "ascend/kernels/tiling_data.hpp"
#include "ascend/tiling/platform.hpp"
#include "axisfold/dtype.hpp"
#include "core/fuse.hpp"

namespace axisfold::ascend {

ReduceAllTiling tile_reduce_all(const core::Fused& fused, DType input, bool any,
                                const Platform& platform);

struct MomentsProblem {
  DType input;
  DType output;   ///< The input's, or float32.
  Center center;  ///< An expanded one is operand 1 of the plan.
  std::int64_t correction = 0;
  bool root = false;
};

/// Where nothing is reduced, the result is 0 from an expanded mean, and otherwise NaN. It is NaN
/// too where the count does not exceed the correction.
MomentsTiling tile_moments(const core::Fused& fused, const MomentsProblem& problem,
                           const Platform& platform);
/// The empty template, which writes `value` to every output.
MomentsTiling tile_fill(std::int64_t outputs, const MomentsProblem& problem, float value,
                        const Platform& platform);
/// Floats of workspace.
std::int64_t partials_of(const MomentsTiling& tiling);

/// The plan has only kept axes, and operands 0 and 1 are the source and the destination.
RestrideTiling tile_restride(const core::Fused& fused, DType from, DType to,
                             const Platform& platform);

}  // namespace axisfold::ascend
