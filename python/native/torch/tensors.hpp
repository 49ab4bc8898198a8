#pragma once

// PyTorch's tensors as views, through DLPack's table of C functions, and new tensors for results.

#include <nanobind/nanobind.h>

#include <optional>

#include "axisfold/view.hpp"

namespace axisfold::python {

namespace nb = nanobind;

/// Call once, before anything else here.
void import_tensors();

/// The stored values, without any lazy negation or conjugation. It is empty for what the engine
/// cannot read: another device, layout or dtype, too many axes, or no memory of the tensor's own.
std::optional<MutableView> try_tensor_view(nb::handle tensor);
/// The same, but throws for what the engine cannot read.
MutableView tensor_view(nb::handle tensor);

/// Whether it is a `Tensor` or a `Parameter`, and not of a subclass.
bool has_plain_class(nb::handle object);
/// Whether PyTorch has deferred a negation or a conjugation of its stored values.
bool is_lazily_signed(nb::handle tensor);

/// From a `torch.dtype`.
std::optional<DType> try_tensor_dtype(nb::handle dtype);

struct NewTensor {
  nb::object object;
  MutableView view;
};

/// Row-major, on the CPU, in PyTorch's own memory.
NewTensor new_tensor(const Dims& shape, DType dtype);

}  // namespace axisfold::python
