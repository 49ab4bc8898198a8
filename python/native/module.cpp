// axisfold._core. Its callers in the package pass NumPy arrays, and document the arguments.

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <cstdint>
#include <optional>
#include <string>

#include "api/batch_norm.hpp"
#include "core/checks.hpp"
#include "api/reduction.hpp"
#include "arrays.hpp"
#include "axisfold/axisfold.hpp"
#include "cpu/recent_layouts.hpp"
#include "states.hpp"

namespace axisfold::python {
namespace {

using namespace nb::literals;

Bound parse_bound(nb::handle bound) {
  if (PyFloat_Check(bound.ptr())) return nb::cast<double>(bound);
  if (std::int64_t value = 0; nb::try_cast(bound, value)) return value;
  return nb::cast<std::uint64_t>(bound);
}

nb::object reduce_array(const api::Request& request, nb::handle x, nb::handle out,
                        nb::handle dtype) {
  const View& input = request.input;
  const ElementType type =
      dtype.is_none() ? element_type(api::default_result(request.reduction, input.dtype()), x)
                      : parse_dtype(dtype);
  const auto allocate = [&] { return new_result(input, request.reduced, request.keepdims, type); };
  nb::object result = out.is_none() ? allocate() : nb::borrow(out);
  const MutableView output = output_view("out", result);
  if (output.dtype() != type.dtype) {
    core::fail_dtype("out", output.dtype(),
                    std::string(name_of(type.dtype)) + ", the result's dtype");
  }
  const auto run = [&](const MutableView* second) {
    const ReleaseIfLarge release(input);
    if (!out.is_none()) return api::reduce(request, output, second);
    // A new array needs no checks.
    api::CheckedJob checked(request, type.dtype);
    if (release.has_released()) return checked.run(&output, second);
    static cpu::RecentLayouts recent;  // The interpreter's lock guards it.
    cpu::Job job = checked.job();
    job.outputs = {&output, second};
    recent.run(job);
  };
  if (!api::has_two_results(request.reduction)) {
    run(nullptr);
    return out.is_none() ? unwrap_scalar(std::move(result)) : result;
  }
  nb::object mean = allocate();
  const MutableView mean_output = output_view("out", mean);
  run(&mean_output);
  return nb::make_tuple(unwrap_scalar(std::move(result)), unwrap_scalar(std::move(mean)));
}

/// `extra` is None, the mean of var or std, or the bounds of all_between. Plain arrays take no
/// detour through Python, which would add a tenth to a small call.
nb::object reduce(std::string_view name, nb::handle x, nb::handle axis, nb::handle keepdims,
                  nb::handle out, nb::handle dtype, double correction, nb::handle extra) {
  if (!is_plain_array(x) || (!out.is_none() && !is_plain_array(out))) {
    return nb::module_::import_("axisfold._dispatch")
        .attr("reduce")(name, x, axis, keepdims, out, dtype, correction, extra);
  }
  const View input = input_view("x", x);
  api::Request request{api::reduction_named(name), input,
                       core::resolve_axes(parse_axes(axis), input.rank()),
                       static_cast<bool>(nb::bool_(keepdims)), correction};
  if (request.reduction == api::Reduction::all_between) {
    request.low = parse_bound(extra[0]);
    request.high = parse_bound(extra[1]);
  } else if (!extra.is_none()) {
    const View mean = input_view("mean", extra);
    request.mean = &mean;
    return reduce_array(request, x, out, dtype);
  }
  return reduce_array(request, x, out, dtype);
}

nb::tuple gather_stats(nb::handle total_sum, nb::handle total_square_sum, nb::handle sample_count,
                       nb::handle running_mean, nb::handle running_var, double momentum,
                       double eps) {
  const GatherStatsInput input{input_view("total_sum", total_sum),
                               input_view("total_square_sum", total_square_sum),
                               input_view("sample_count", sample_count)};
  const View& sums = input.total_sum;
  const Dims channels{sums.rank() == 2 ? sums.shape()[1] : 0};
  const ElementType type = element_type(sums.dtype(), total_sum);
  const nb::object mean = new_array(channels, type);
  const nb::object invstd = new_array(channels, type);
  const GatherStatsOutput output{
      output_view("batch_mean", mean), output_view("batch_invstd", invstd),
      output_view("running_mean", running_mean), output_view("running_var", running_var)};
  {
    const ReleaseIfLarge release(sums);
    sync_batch_norm_gather_stats(input, output, {momentum, eps});
  }
  return nb::make_tuple(mean, invstd);
}

nb::tuple batch_norm_gradient_sums(nb::handle gradient, nb::handle x, nb::handle mean) {
  const View dy = input_view("gradient", gradient);
  const View input = input_view("x", x);
  const View center = input_view("mean", mean);
  const ElementType type = element_type(DType::float64, x);
  const nb::object sums = new_array(center.shape(), type);
  const nb::object dots = new_array(center.shape(), type);
  const MutableView sums_view = output_view("out", sums);
  const MutableView dots_view = output_view("out", dots);
  {
    const ReleaseIfLarge release(input);
    api::batch_norm_gradient_sums(dy, input, center, sums_view, dots_view);
  }
  return nb::make_tuple(sums, dots);
}

void batch_norm_affine(nb::handle x, nb::handle gradient, nb::handle coefficients, nb::handle out) {
  const View input = input_view("x", x);
  const View dy = gradient.is_none() ? input : input_view("gradient", gradient);
  const View table = input_view("coefficients", coefficients);
  const MutableView output = output_view("out", out);
  const View* optional_dy = gradient.is_none() ? nullptr : &dy;
  const ReleaseIfLarge release(input);
  api::batch_norm_affine(input, optional_dy, table, output);
}

void translate(const std::exception_ptr& thrown, void* axis_error) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    PyObject* type = error.kind() == Error::Kind::type ? PyExc_TypeError : PyExc_ValueError;
    if (error.kind() == Error::Kind::axis) type = static_cast<PyObject*>(axis_error);
    PyErr_SetString(type, error.what());
  }
}

void bind(nb::module_& module) {
  import_numpy();
  nb::object axis_error = nb::module_::import_("numpy.exceptions").attr("AxisError");
  nb::register_exception_translator(translate, axis_error.release().ptr());

  module.attr("__version__") = AXISFOLD_VERSION;

  module.def("reduce", reduce, "name"_a, "x"_a.none(), "axis"_a.none(), "keepdims"_a.none(),
             "out"_a.none(), "dtype"_a.none(), "correction"_a, "extra"_a.none());
  module.def("gather_stats", gather_stats, "total_sum"_a, "total_square_sum"_a, "sample_count"_a,
             "running_mean"_a.none(), "running_var"_a.none(), "momentum"_a, "eps"_a);
  module.def("batch_norm_gradient_sums", batch_norm_gradient_sums);
  module.def("batch_norm_affine", batch_norm_affine, "x"_a, "gradient"_a.none(), "coefficients"_a,
             "out"_a);
  module.def(
      "explain",
      [](nb::handle x, nb::handle axis, std::string_view op) {
        return explain(input_view("x", x), {.axes = parse_axes(axis)}, op);
      },
      "x"_a, "axis"_a.none(), "op"_a);
  module.def("set_num_threads", set_num_threads);
  module.def("get_num_threads", get_num_threads);
  bind_states(module);
}

}  // namespace
}  // namespace axisfold::python

NB_MODULE(_core, module) { axisfold::python::bind(module); }
