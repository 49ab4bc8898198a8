#pragma once

#include <nanobind/nanobind.h>

namespace axisfold::python {

/// What the engine reports without reading an element: its table, and the outline of a call.
void bind_table(nanobind::module_& module);

}  // namespace axisfold::python
