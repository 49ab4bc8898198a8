#pragma once

// PyTorch's threads, through two functions of its stable C interface. They are looked up in the
// library that PyTorch has loaded, so this module neither links nor imports it.

#include <nanobind/nanobind.h>

namespace axisfold::python {

/// From the time that PyTorch is imported, the default thread count stays within its own.
void notice_torch();

/// Adds `on_torch_threads`.
void bind_torch_threads(nanobind::module_& module);

}  // namespace axisfold::python
