#pragma once

#include <nanobind/nanobind.h>

namespace axisfold::python {

/// Adds the mergeable states: `Moments`, and `State` for the Dask face.
void bind_states(nanobind::module_& module);

}  // namespace axisfold::python
