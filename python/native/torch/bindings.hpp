#pragma once

#include <nanobind/nanobind.h>

namespace axisfold::python {

/// The kernels that PyTorch's dispatcher calls, and the norms of many tensors at once.
void bind_torch_kernels(nanobind::module_& module);
/// The steps of SyncBatchNorm.
void bind_torch_batch_norm(nanobind::module_& module);

}  // namespace axisfold::python
