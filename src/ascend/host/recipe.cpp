#include "ascend/host/recipe.hpp"

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>

#include "ascend/host/operators.hpp"
#include "core/checks.hpp"

namespace axisfold::ascend {
namespace {

/// The name of the first thing that the problem asks for and no kernel offers, or nothing.
std::string unsupported_part(const core::Problem& problem, const Conventions& conventions) {
  using core::Role;
  const core::Signature& signature = problem.signature();
  if (signature.destination != core::Destination::outputs) return "into a state";
  if (!signature.extent.is_plain()) return "over " + std::string(signature.extent.name());
  if (problem.request().reduced == 0) return "over no axes";
  for (int index = 0; index < core::kRoles; ++index) {
    const auto role = static_cast<Role>(index);
    if (role != Role::x && role != Role::mean && signature.has(role)) {
      return "with " + std::string(core::kRoleNames[index]);
    }
  }
  if (signature.scalars.ord != 2) return "with ord = " + core::to_text(signature.scalars.ord);
  if ((signature.row().takes & core::kCorrection) == 0 || conventions.fixed_result) return {};
  const double correction = signature.scalars.correction;
  const bool is_int64 = correction == std::trunc(correction) && correction >= -0x1p63;
  if (is_int64 && static_cast<double>(problem.terms()) > std::max(correction, 0.0)) return {};
  return "of " + std::to_string(problem.terms()) +
         " terms with correction = " + core::to_text(correction);
}

/// The kernels count strides in elements, and read only forwards.
Tensor tensor_of(const Platform& platform, std::string_view name, const View& view) {
  const auto refuse = [&](const std::string& reason) {
    throw NoKernel(platform, std::string(name) + reason);
  };
  if (view.byte_order() != std::endian::native) refuse(" that is byte-swapped");
  Tensor tensor{const_cast<void*>(view.data()), view.dtype(), view.shape(), view.byte_strides()};
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (tensor.strides[axis] < 0 || tensor.strides[axis] % size_of(view.dtype()) != 0) {
      refuse(" with byte strides " + core::to_text(view.byte_strides()));
    }
    tensor.strides[axis] /= size_of(view.dtype());
  }
  return tensor;
}

/// The kernel takes a given mean in the shape of x.
View mean_in_shape_of_x(const core::Request& request) {
  const View& mean = *request.tensors.inputs[core::Role::mean];
  const core::Alignment alignment = request.alignment_of(core::Role::mean);
  const int rank = request.x().rank();
  Dims strides;
  for (int axis = 0; axis < rank; ++axis) {
    strides.push_back(alignment.byte_stride(mean, axis, rank));
  }
  return View::from_bytes(mean.data(), mean.dtype(), request.x().shape(), strides,
                          mean.byte_order());
}

Program norm_program(const Platform& platform, const Tensor& x, const Tensor& result) {
  const bool has_kernel = (x.dtype == DType::float32 || x.dtype == DType::complex64) &&
                          x.shape.size() == 1 && x.size() > 0 && result.dtype == DType::float32;
  if (has_kernel) return nrm2(platform, x, result.data);
  throw NoKernel(platform, "norm of " + std::string(name_of(x.dtype)) + " of shape " +
                               core::to_text(x.shape) + " into " +
                               std::string(name_of(result.dtype)));
}

}  // namespace

Recipe recipe_for(const Platform& platform, const core::Problem& problem,
                  const Conventions& conventions) {
  const core::Request& request = problem.request();
  const core::Operator& row = problem.signature().row();
  if (const std::string part = unsupported_part(problem, conventions); !part.empty()) {
    throw NoKernel(platform, std::string(row.name) + " " + part);
  }
  Recipe recipe{.op = request.op,
                .tensors = {},
                .reduced = request.reduced,
                .keepdim = request.keepdims,
                .conventions = conventions};
  if (!conventions.fixed_result) {
    recipe.correction = static_cast<std::int64_t>(request.scalars.correction);
  }
  recipe.tensors.reserve(2 + row.results.size());
  recipe.tensors.push_back(tensor_of(platform, "x", request.x()));
  if (problem.signature().has(core::Role::mean)) {
    recipe.tensors.push_back(tensor_of(platform, "mean", mean_in_shape_of_x(request)));
  }
  for (int i = 0; i < row.results.size(); ++i) {
    recipe.tensors.push_back(tensor_of(platform, "out", *request.tensors.outputs[i]));
  }
  return recipe;
}

Program program_for(const Platform& platform, const Recipe& recipe) {
  const std::vector<Tensor>& tensors = recipe.tensors;
  if (!recipe.op) {
    return gather_stats(platform, {tensors[0],
                                   tensors[1],
                                   tensors[2],
                                   {tensors[3], tensors[4], tensors[5], tensors[6]},
                                   recipe.momentum,
                                   recipe.eps});
  }
  const core::Operator& row = core::row_of(*recipe.op);
  const std::size_t first_output = tensors.size() - row.results.size();
  Reduction reduction{.x = tensors[0], .y = tensors[first_output], .keepdim = recipe.keepdim};
  for (int axis = 0; axis < reduction.x.shape.size(); ++axis) {
    if (core::is_reduced(recipe.reduced, axis)) reduction.dims.push_back(axis);
  }
  const Spread spread{recipe.correction, row.results.has(core::Statistic::deviation),
                      recipe.conventions.fixed_result};
  switch (*recipe.op) {
    case core::Op::all:
      return reduce_all(platform, reduction);
    case core::Op::any:
      return reduce_any(platform, reduction);
    case core::Op::mean:
      return reduce_mean(platform, reduction, recipe.conventions.mean_dtype);
    case core::Op::var:
    case core::Op::std:
      if (first_output == 1) return reduce_variance(platform, reduction, spread);
      return reduce_std_v2_update(platform, reduction, tensors[1], spread);
    case core::Op::var_mean:
    case core::Op::std_mean:
      return reduce_variance(platform, reduction, spread, tensors[2]);
    case core::Op::norm:
      return norm_program(platform, reduction.x, reduction.y);
    default:
      throw NoKernel(platform, std::string(row.name));
  }
}

}  // namespace axisfold::ascend
