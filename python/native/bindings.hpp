#pragma once

// Each of these adds the functions of one file to the module.

#include <nanobind/nanobind.h>

namespace axisfold::python {

void bind_arrow_stream(nanobind::module_& module);
void bind_attempts(nanobind::module_& module);
void bind_columns(nanobind::module_& module);
/// The mergeable states: `Moments`, and `State` for whatever is reduced block by block.
void bind_states(nanobind::module_& module);
/// What the engine reports without reading an element: its table, and the outline of a call.
void bind_table(nanobind::module_& module);
/// The kernels that PyTorch's dispatcher calls, and the norms of many tensors at once.
void bind_torch_kernels(nanobind::module_& module);
/// The steps of SyncBatchNorm.
void bind_torch_batch_norm(nanobind::module_& module);

}  // namespace axisfold::python
