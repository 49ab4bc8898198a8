#pragma once

// The tilings of the kernels that walk tiles. Each takes a fused plan with strides in bytes.

#include <cstdint>
#include <optional>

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
/// The part of a large input whose mean can stand in for the whole's, when the mean is not wanted
/// for itself: the middle quarter of one reduced axis. The variance cancels the centre's error, and
/// the squares that it sums are then at most 4 times those about the true mean, whatever the data.
/// The plan is returned as it is if it is small. Operand 0's offset says where the part starts.
core::Fused sample_for_center(core::Fused fused, DType input);
/// A variance that finds its own mean. Nothing if a reduction does not fit UB, or if two launches
/// would be much quicker: a mean of `center_from`, and the variance about it.
std::optional<MomentsTiling> tile_whole_variance(const core::Fused& fused,
                                                 const core::Fused& center_from,
                                                 MomentsProblem problem, const Platform& platform);
/// A launch that reads nothing, and writes `value` to every output.
MomentsTiling tile_fill(std::int64_t outputs, const MomentsProblem& problem, float value,
                        const Platform& platform);
/// The floats of workspace that the groups' partial sums take.
std::int64_t partials_of(const MomentsTiling& tiling);

/// The plan has only kept axes, and operands 0 and 1 are the source and the destination.
RestrideTiling tile_restride(const core::Fused& fused, DType from, DType to,
                             const Platform& platform);

}  // namespace axisfold::ascend
