#include "windows.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>
#include <string>

#include "api/windows.hpp"
#include "arrays.hpp"
#include "core/checks.hpp"
#include "release.hpp"

namespace axisfold::python {
namespace {

nb::object move_window(std::string_view name, nb::handle x, std::int64_t window,
                       std::optional<std::int64_t> min_count, nb::handle axis, bool center,
                       double correction, nb::handle out) {
  const auto* found = std::ranges::find(core::kMovingNames, name);
  if (found == core::kMovingNames.end()) core::fail("no function is named " + std::string(name));
  const Axes axes = parse_axes(axis);
  if (axes.list().size() != 1) {
    core::fail("axis is " + std::string(nb::repr(axis).c_str()) +
                   ", but a window moves along one axis: pass an integer",
               Error::Kind::type);
  }
  const View input = input_view("x", x);
  const core::WindowProblem problem(static_cast<core::Moving>(found - core::kMovingNames.begin()),
                                    input, window, {min_count, axes.list()[0], center, correction});
  nb::object result = out.is_none()
                          ? new_result(input, 0, false, element_type(problem.result_dtype(), x))
                          : nb::borrow(out);
  const MutableView output = output_view("out", result);
  {
    const ReleaseIfLarge release(input.size());
    api::move(problem, output);
  }
  return result;
}

}  // namespace

void bind_windows(nb::module_& module) {
  using namespace nb::literals;
  module.def("move", move_window, "name"_a, "x"_a, "window"_a, "min_count"_a.none(),
             "axis"_a.none(), "center"_a, "correction"_a, "out"_a.none());
}

}  // namespace axisfold::python
