#pragma once

#include <nanobind/nanobind.h>

namespace axisfold::python {

void bind_columns(nanobind::module_& module);

}  // namespace axisfold::python
