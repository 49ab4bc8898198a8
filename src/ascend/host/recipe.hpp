#pragma once

// Everything from which a program is built, as plain data. A plan keeps it, because some programs
// depend on their tensors' addresses and must be built again for each run.

#include <cstdint>
#include <optional>
#include <vector>

#include "ascend/host/program.hpp"
#include "ascend/tiling/platform.hpp"
#include "core/problem.hpp"

namespace axisfold::ascend {

/// What CANN's interfaces ask of a reduction, beyond its row of the operator table.
struct Conventions {
  /// A variance writes this to every element of its first output, whatever the data.
  std::optional<double> fixed_result = std::nullopt;
  /// A mean rounds x to this dtype, and then its average.
  DType mean_dtype = DType::float32;
};

struct Recipe {
  /// None for the gathering of batch-norm statistics, which is no row of the operator table.
  std::optional<core::Op> op;
  std::vector<Tensor> tensors;  ///< The inputs, and then the outputs.
  core::AxisMask reduced = 0;
  bool keepdim = false;
  std::int64_t correction = 0;
  Conventions conventions = {};
  float momentum = 0;
  float eps = 0;
};

/// Throws `NoKernel` for an argument or a layout that no kernel takes, and names it.
Recipe recipe_for(const Platform& platform, const core::Problem& problem,
                  const Conventions& conventions);

/// Throws `NoKernel` for an operator or a dtype that the platform has no kernel for, and names it.
Program program_for(const Platform& platform, const Recipe& recipe);

}  // namespace axisfold::ascend
