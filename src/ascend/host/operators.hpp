#pragma once

// The operators, each as a function from tensors to a program. They throw `Error` for a bad
// argument, and `NoKernel` for what the platform cannot serve. No output may overlap another
// tensor.

#include <cstdint>
#include <optional>

#include "ascend/host/program.hpp"
#include "ascend/tiling/gather_stats.hpp"
#include "ascend/tiling/platform.hpp"

namespace axisfold::ascend {

struct Reduction {
  Tensor x;
  Tensor y;
  Dims dims = {};  ///< Empty for every axis.
  bool keepdim = false;
};

struct Spread {
  std::int64_t correction = 1;
  bool root = false;  ///< Write the standard deviation.
  /// Written to every element of y, whatever the data.
  std::optional<float> fixed = std::nullopt;
};

/// y is bool, int8 or uint8. So is x, or else int16, int32 or a float.
Program reduce_all(const Platform& platform, const Reduction& reduction);
Program reduce_any(const Platform& platform, const Reduction& reduction);

/// x is rounded to `dtype`, and so is its average. All three types are floats.
Program reduce_mean(const Platform& platform, const Reduction& reduction, DType dtype);
/// One launch where a reduction fits UB. Otherwise the mean kernel, and then ReduceStdV2Update on
/// its compact result. `mean` has the shape of y.
Program reduce_variance(const Platform& platform, const Reduction& reduction, const Spread& spread,
                        const std::optional<Tensor>& mean = std::nullopt);
/// ReduceStdV2Update on its own: `mean` is an input with the dtype and shape of x.
Program reduce_std_v2_update(const Platform& platform, const Reduction& reduction,
                             const Tensor& mean, const Spread& spread);

/// x is one axis of float32 or complex64, and `result` is one float.
Program nrm2(const Platform& platform, const Tensor& x, void* result);

Program gather_stats(const Platform& platform, const GatherStatsProblem& problem);

}  // namespace axisfold::ascend
