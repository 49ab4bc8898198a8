#include "quantiles.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "api/quantiles.hpp"
#include "api/reduce.hpp"
#include "arrays.hpp"
#include "core/checks.hpp"
#include "release.hpp"

namespace axisfold::python {
namespace {

QuantileMethod parse_quantile_method(nb::handle method) {
  constexpr std::array<std::string_view, 5> kNames{"linear", "lower", "higher", "midpoint",
                                                   "nearest"};
  std::string_view name;
  const auto* found = nb::try_cast(method, name) ? std::ranges::find(kNames, name) : kNames.end();
  if (found != kNames.end()) return static_cast<QuantileMethod>(found - kNames.begin());
  core::fail("method is " + std::string(nb::repr(method).c_str()) +
             ", but must be 'linear', 'lower', 'higher', 'midpoint' or 'nearest'");
}

/// The arguments as a request without an output. It points into itself.
class QuantileCall {
 public:
  /// `q` is a float, or a list of them for a result with a first axis.
  QuantileCall(nb::handle x, nb::handle q, nb::handle axis, bool keepdims, nb::handle where,
               nb::handle method, bool skips_nan, nb::handle dtype)
      : x_(input_view("x", x)) {
    request.op = skips_nan ? core::Op::nanquantile : core::Op::quantile;
    request.tensors.inputs[core::Role::x] = &x_;
    request.reduced = core::resolve_axes(parse_axes(axis), x_.rank());
    request.keepdims = keepdims;
    request.destination = core::Destination::nowhere;
    request.levels = &levels_;
    levels_.method = parse_quantile_method(method);
    if (!where.is_none()) {
      request.tensors.inputs[core::Role::where] = &where_.emplace(input_view("where", where));
    }
    if (PyFloat_Check(q.ptr())) {
      one_level_ = nb::cast<double>(q);
      levels_.q = {&one_level_, 1};
    } else {
      levels_.q = several_levels_ = nb::cast<std::vector<double>>(q);
      levels_.have_axis = true;
    }
    if (!dtype.is_none()) request.result = parse_dtype(dtype).dtype;
  }
  QuantileCall(const QuantileCall&) = delete;
  QuantileCall& operator=(const QuantileCall&) = delete;

  /// `x` is the array that the call was made with.
  [[nodiscard]] nb::object new_output(nb::handle x) const {
    const ElementType type = element_type(levels_.result_dtype(x_.dtype(), request.result), x);
    if (!levels_.have_axis) return new_result(x_, request.reduced, request.keepdims, type);
    return new_array(levels_.output_shape(x_.shape(), request.reduced, request.keepdims), type);
  }

  core::Request request;

 private:
  const View x_;
  std::optional<View> where_;
  double one_level_ = 0;
  std::vector<double> several_levels_;
  core::Levels levels_;
};

nb::object quantiles_of(nb::handle x, nb::handle q, nb::handle axis, bool keepdims,
                        nb::handle where, nb::handle method, bool skips_nan, nb::handle out,
                        nb::handle dtype) {
  QuantileCall call(x, q, axis, keepdims, where, method, skips_nan, dtype);
  nb::object result = out.is_none() ? call.new_output(x) : nb::borrow(out);
  const MutableView output = output_view("out", result);
  call.request.destination = core::Destination::outputs;
  call.request.tensors.outputs[0] = &output;
  {
    const ReleaseIfLarge release(std::max(call.request.x().size(), output.size()));
    (out.is_none() ? api::find_quantiles_into_new : api::find_quantiles)(call.request);
  }
  return out.is_none() ? unwrap_scalar(std::move(result)) : result;
}

/// The output plays no part in the choice of a route.
std::string explain_quantile(nb::handle x, nb::handle q, nb::handle axis, bool keepdims,
                             nb::handle where, nb::handle method, bool skips_nan,
                             nb::handle /*out*/, nb::handle dtype) {
  return api::explain(QuantileCall(x, q, axis, keepdims, where, method, skips_nan, dtype).request);
}

/// Checks a call without reading an element, and returns the dtype of its result.
nb::object outline_quantile(nb::handle x, nb::handle q, nb::handle axis, nb::handle where,
                            nb::handle method, nb::handle dtype) {
  const QuantileCall call(x, q, axis, false, where, method, false, dtype);
  const DType result = core::Problem(call.request).signature().result;
  return new_array({0}, element_type(result, x)).attr("dtype");
}

}  // namespace

void bind_quantiles(nb::module_& module) {
  using namespace nb::literals;
  const auto define = [&](const char* name, auto function) {
    module.def(name, function, "x"_a, "q"_a, "axis"_a.none(), "keepdims"_a, "where"_a.none(),
               "method"_a.none(), "skips_nan"_a, "out"_a.none(), "dtype"_a = nb::none());
  };
  define("quantile", quantiles_of);
  define("explain_quantile", explain_quantile);
  module.def("outline_quantile", outline_quantile, "x"_a, "q"_a, "axis"_a.none(), "where"_a.none(),
             "method"_a.none(), "dtype"_a.none());
}

}  // namespace axisfold::python
