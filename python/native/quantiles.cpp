#include "quantiles.hpp"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "api/quantiles.hpp"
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

/// `q` is a float, or a list of them for a result with a first axis.
nb::object quantiles_of(nb::handle x, nb::handle q, nb::handle axis, bool keepdims,
                        nb::handle where, nb::handle method, bool skips_nan, nb::handle out) {
  const View input = input_view("x", x);
  QuantileOptions options{parse_axes(axis), keepdims, std::nullopt, parse_quantile_method(method)};
  if (!where.is_none()) options.where = input_view("where", where);
  const bool is_one = PyFloat_Check(q.ptr());
  const auto levels = is_one ? std::vector{nb::cast<double>(q)} : nb::cast<std::vector<double>>(q);
  const core::QuantileProblem problem(input, {levels, !is_one}, skips_nan, options);

  const ElementType type = element_type(quantile_dtype(input.dtype(), options.method), x);
  nb::object result = nb::borrow(out);
  if (out.is_none()) {
    result = is_one ? new_result(input, problem.reduced, keepdims, type)
                    : new_array(problem.output_shape(), type);
  }
  const MutableView output = output_view("out", result);
  {
    const ReleaseIfLarge release(std::max(input.size(), output.size()));
    api::find_quantiles(problem, output);
  }
  return out.is_none() ? unwrap_scalar(std::move(result)) : result;
}

}  // namespace

void bind_quantiles(nb::module_& module) {
  using namespace nb::literals;
  module.def("quantile", quantiles_of, "x"_a, "q"_a, "axis"_a.none(), "keepdims"_a,
             "where"_a.none(), "method"_a.none(), "skips_nan"_a, "out"_a.none());
}

}  // namespace axisfold::python
