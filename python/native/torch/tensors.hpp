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

/// The owner of a tensor's memory. To hold the tensor is not enough while Python code can run:
/// another thread or a signal handler may give it other memory, as `x.data = y` does.
nb::object storage_of(nb::handle tensor);

/// A view that keeps its memory alive. It must be destroyed with the GIL held.
struct BorrowedTensor {
  nb::object storage;
  MutableView view;
};

/// Throws for what the engine cannot read.
BorrowedTensor borrow_tensor(nb::handle tensor);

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
