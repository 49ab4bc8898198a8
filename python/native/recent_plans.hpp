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

}  // namespace axisfold::python
