// axisfold._core. The functions of the package that call it document the arguments.

#include <nanobind/nanobind.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "api/batch_norm.hpp"
#include "api/reduce.hpp"
#include "api/standardize.hpp"
#include "api/threads.hpp"
#include "axisfold/axisfold.hpp"
#include "bindings.hpp"
#include "call.hpp"
#include "core/checks.hpp"
#include "extents.hpp"
#include "forks.hpp"
#include "recent_plans.hpp"
#include "release.hpp"
#include "torch/threads.hpp"

namespace axisfold::python {
namespace {

using namespace nb::literals;

void check_out_dtype(const MutableView& out, ElementType type) {
  if (out.dtype() == type.dtype) return;
  core::fail_dtype("out", out.dtype(), std::string(name_of(type.dtype)) + ", the result's dtype");
}

nb::object reduce_to_one(Call& call, nb::handle out, nb::handle dtype) {
  const ElementType type = call.result_type(0, dtype);
  call.request.result = type.dtype;
  nb::object result = out.is_none() ? call.new_result(type) : nb::borrow(out);
  const MutableView output = output_view("out", result);
  check_out_dtype(output, type);
  call.request.tensors.outputs[0] = &output;
  {
    const ReleaseIfLarge release(call.work());
    (out.is_none() ? api::reduce_into_new : api::reduce)(call.request);
  }
  return out.is_none() ? unwrap_scalar(std::move(result)) : result;
}

nb::tuple reduce_to_several(Call& call, nb::handle dtype) {
  const int count = call.row().results.size();
  std::array<nb::object, core::kMaxResults> arrays;
  std::vector<MutableView> outputs;
  outputs.reserve(count);
  for (int i = 0; i < count; ++i) {
    arrays.at(i) = call.new_result(call.result_type(i, dtype));
    call.request.tensors.outputs.at(i) = &outputs.emplace_back(output_view("out", arrays.at(i)));
  }
  {
    const ReleaseIfLarge release(call.work());
    api::reduce_into_new(call.request);
  }
  nb::list results;
  for (int i = 0; i < count; ++i) results.append(unwrap_scalar(std::move(arrays.at(i))));
  return nb::tuple(results);
}

bool are_plain(nb::handle extras) {
  for (const auto [key, value] : nb::cast<nb::dict>(extras)) {
    if (!is_plain_array(value) && !PyFloat_Check(value.ptr()) && !PyLong_Check(value.ptr()) &&
        !PyTuple_CheckExact(value.ptr())) {
      return false;
    }
  }
  return true;
}

nb::object run_call(Call& call, nb::handle out, nb::handle dtype) {
  const bool has_one = call.row().results.size() == 1;
  if (!has_one && !out.is_none()) {
    core::fail(std::string(call.row().name) + " has several results, and so takes no out");
  }
  nb::object found = has_one ? reduce_to_one(call, out, dtype) : reduce_to_several(call, dtype);
  call.hand_back_carries();
  return found;
}

nb::object run(std::string_view name, nb::handle x, nb::handle axis, bool keepdims, nb::handle out,
               nb::handle dtype, double correction, nb::handle extras) {
  Call call(name, x, parse_axes(axis), keepdims, correction, extras);
  return run_call(call, out, dtype);
}

/// Plain arrays take no detour through Python, which would add a tenth to a small call.
nb::object reduce(std::string_view name, nb::handle x, nb::handle axis, nb::handle keepdims,
                  nb::handle out, nb::handle dtype, double correction, nb::handle extras) {
  if (!is_plain_array(x) || !PyBool_Check(keepdims.ptr()) ||
      (!out.is_none() && !is_plain_array(out)) || (!extras.is_none() && !are_plain(extras))) {
    return nb::module_::import_("axisfold._run.call")
        .attr("reduce")(name, x, axis, keepdims, out, dtype, correction, extras);
  }
  const Axes axes = parse_axes(axis);
  const bool keeps_dims = keepdims.is(Py_True);
  if (out.is_none() && dtype.is_none() && extras.is_none()) {
    if (nb::object result = reduce_by_recent_plan(name, x, axes, keeps_dims, correction)) {
      return result;
    }
  }
  Call call(name, x, axes, keeps_dims, correction, extras);
  return run_call(call, out, dtype);
}

nb::object rescale(nb::handle x, const nb::list& coefficients, nb::handle dtype, nb::handle codes,
                   int axis) {
  const View input = input_view("x", x);
  const auto groups = optional_view("codes", codes);
  std::vector<View> views;
  for (const nb::handle each : coefficients) views.push_back(input_view("a coefficient", each));
  nb::object result = new_result(input, 0, true, parse_dtype(dtype));
  const MutableView output = output_view("out", result);
  {
    const ReleaseIfLarge release(input.size());
    api::rescale(input, {&views.at(0), &views.at(1), &views.at(2), &views.at(3)}, output,
                 groups.get(), axis);
  }
  return result;
}

nb::tuple pair_up(const std::vector<std::int64_t>& x, const std::vector<std::int64_t>& y,
                  nb::handle axis) {
  const Dims shape = core::paired_shape(x, y, parse_axes(axis));
  return nb::tuple(nb::cast(std::vector(shape.begin(), shape.end())));
}

std::string explain_call(std::string_view name, nb::handle x, nb::handle axis, bool keepdims,
                         nb::handle dtype, double correction, nb::handle extras) {
  Call call(name, x, parse_axes(axis), keepdims, correction, extras);
  const ElementType type = call.result_type(0, dtype);
  if (call.request.extent.is_plain() || call.row().results.size() > 1 ||
      call.row().has(core::kPerElement) || call.row().has(core::kOrders)) {
    call.request.destination = core::Destination::nowhere;
    call.request.result = type.dtype;
    return api::explain(call.request);
  }
  // The result's layout decides which axes fuse. Memory that is never written costs nothing.
  const nb::object result = call.new_result(type);
  const MutableView output = output_view("out", result);
  call.request.tensors.outputs[0] = &output;
  return api::explain(call.request);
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
    const ReleaseIfLarge release(sums.size());
    sync_batch_norm_gather_stats(input, output, {momentum, eps});
  }
  return nb::make_tuple(mean, invstd);
}

void batch_norm_affine(nb::handle x, nb::handle gradient, nb::handle coefficients, nb::handle out) {
  const View input = input_view("x", x);
  const auto dy = optional_view("gradient", gradient);
  const View table = input_view("coefficients", coefficients);
  const MutableView output = output_view("out", out);
  const ReleaseIfLarge release(input.size());
  api::batch_norm_affine(input, dy.get(), table, output);
}

void translate(const std::exception_ptr& thrown, void* axis_error) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    PyObject* type = error.kind() == Error::Kind::type ? PyExc_TypeError : PyExc_ValueError;
    if (error.kind() == Error::Kind::axis) type = static_cast<PyObject*>(axis_error);
    if (error.kind() == Error::Kind::overflow) type = PyExc_OverflowError;
    PyErr_SetString(type, error.what());
  }
}

void bind(nb::module_& module) {
  // PyTorch keeps its registered kernels, and daemon threads their frames, past the end of Python.
  nb::set_leak_warnings(false);
  import_numpy();
  nb::object axis_error = nb::module_::import_("numpy.exceptions").attr("AxisError");
  nb::register_exception_translator(translate, axis_error.release().ptr());

  module.attr("__version__") = AXISFOLD_VERSION;

  module.def("reduce", reduce, "name"_a, "x"_a.none(), "axis"_a.none(), "keepdims"_a.none(),
             "out"_a.none(), "dtype"_a.none(), "correction"_a, "extras"_a.none());
  module.def("shorthand", shorthand, "name"_a, "x"_a.none(), "axis"_a.none(), "correction"_a,
             "q"_a.none(), "window"_a.none(), "min_count"_a.none(), "center"_a.none());
  module.def("run", run, "name"_a, "x"_a, "axis"_a.none(), "keepdims"_a, "out"_a.none(),
             "dtype"_a.none(), "correction"_a, "extras"_a.none());
  module.def("rescale", rescale, "x"_a, "coefficients"_a, "dtype"_a, "codes"_a.none(), "axis"_a);
  module.def("gather_stats", gather_stats, "total_sum"_a, "total_square_sum"_a, "sample_count"_a,
             "running_mean"_a.none(), "running_var"_a.none(), "momentum"_a, "eps"_a);
  module.def("batch_norm_affine", batch_norm_affine, "x"_a, "gradient"_a.none(), "coefficients"_a,
             "out"_a);
  module.def("explain", explain_call, "name"_a, "x"_a, "axis"_a.none(), "keepdims"_a,
             "dtype"_a.none(), "correction"_a, "extras"_a.none());
  module.def("operand_axes", operand_axes);
  module.def("kinds_of_leaves", [](nb::handle items, std::string_view name) {
    nb::set kinds;
    add_kinds_of_leaves(kinds, items, name);
    return kinds;
  });
  module.def("pair_up", pair_up, "x"_a, "y"_a, "axis"_a.none());
  module.def("runnable_targets", api::runnable_targets);
  module.def("set_num_threads", set_num_threads);
  module.def("get_num_threads", [] {
    notice_torch();
    return get_num_threads();
  });
  module.def("default_thread_count", api::default_thread_count);
  module.def("set_default_thread_count", api::set_default_thread_count);
  note_main_thread();
  prepare_for_forks();
  bind_torch_kernels(module);
  bind_torch_batch_norm(module);
  bind_table(module);
  bind_states(module);
  bind_arrow_stream(module);
  bind_attempts(module);
  bind_columns(module);
  bind_extents(module);
}

}  // namespace
}  // namespace axisfold::python

/// threadpoolctl tells this file from other packages' `_core` by a symbol.
extern "C" AXISFOLD_API const char axisfold_version[] = AXISFOLD_VERSION;

NB_MODULE(_core, module) { axisfold::python::bind(module); }
