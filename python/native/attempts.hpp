#pragma once

#include <nanobind/nanobind.h>

namespace axisfold::python {

void bind_attempts(nanobind::module_& module);

}  // namespace axisfold::python
