#pragma once

#include <nanobind/nanobind.h>

namespace axisfold::python {

/// Adds the mergeable states: `Moments`, and `State` for whatever is reduced block by block.
void bind_states(nanobind::module_& module);

}  // namespace axisfold::python
