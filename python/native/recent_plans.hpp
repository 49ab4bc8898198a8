#pragma once

#include <nanobind/nanobind.h>

#include <string_view>

#include "axisfold/dims.hpp"

namespace axisfold::python {

/// `reduce` for its commonest call: one new result, and no extras. Checking and planning would
/// take a third of a small call, and depend on no data, so each thread keeps the plans of its
/// recent layouts. Returns a null object if the call is of another kind.
nanobind::object reduce_by_recent_plan(std::string_view name, nanobind::handle x, const Axes& axes,
                                       bool keepdims, double correction);

/// The same for a linear quantile `q`, for a `move_*` function with its `window`, or for both. The
/// extras would take longer to make and to read than a small call does. Returns None, and leaves
/// the checks to the caller, unless all the arguments are plain and right.
nanobind::object shorthand(std::string_view name, nanobind::handle x, nanobind::handle axis,
                           double correction, nanobind::handle q, nanobind::handle window,
                           nanobind::handle min_count, nanobind::handle center);

}  // namespace axisfold::python
