#pragma once

#include <nanobind/nanobind.h>

namespace axisfold::python {

void bind_arrow_stream(nanobind::module_& module);

}  // namespace axisfold::python
