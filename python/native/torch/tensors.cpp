#include "tensors.hpp"

#include <nanobind/ndarray.h>

#include <array>
#include <cstdint>
#include <new>
#include <span>
#include <string>

#include "core/checks.hpp"
#include "core/dtype_kinds.hpp"
#include "library.hpp"

namespace axisfold::python {
namespace {

/// The start of DLPack's `DLPackExchangeAPI`, of major version 1.
struct ExchangeTable {
  std::uint32_t major;
  std::uint32_t minor;
  const void* earlier_table;
  std::array<void (*)(), 3> owning_conversions;
  int (*borrow)(void* object, nb::dlpack::dltensor* tensor);
};

struct TensorType {
  PyObject* object;  ///< The `torch.dtype`.
  std::int32_t number;
  nb::dlpack::dtype_code code;
};

constexpr int kTensorTypes = static_cast<int>(DType::complex128) + 1;

/// Its objects are never freed: PyTorch may call a kernel while Python ends.
struct TensorFacts {
  const ExchangeTable* exchange;
  std::array<TensorType, kTensorTypes> types;
  std::int32_t cpu;
  PyObject* tensor_class;
  PyObject* parameter_class;
  PyObject* storage_offset;
  PyObject* untyped_storage;
  PyObject* is_neg;
  PyObject* is_conj;
} tensor_facts;

nb::dlpack::dtype_code dlpack_code(DType dtype) {
  using enum nb::dlpack::dtype_code;
  if (dtype == DType::boolean) return Bool;
  if (dtype == DType::bfloat16) return Bfloat;
  if (core::is_complex(dtype)) return Complex;
  if (core::is_float(dtype)) return Float;
  return core::is_signed_integer(dtype) ? Int : UInt;
}

std::optional<DType> dtype_from_dlpack(nb::dlpack::dtype type) {
  for (int i = 0; i < kTensorTypes && type.lanes == 1; ++i) {
    const auto dtype = static_cast<DType>(i);
    const bool has_code = type.code == static_cast<std::uint8_t>(tensor_facts.types[i].code);
    if (has_code && type.bits == 8 * size_of(dtype)) return dtype;
  }
  return std::nullopt;
}

}  // namespace

void import_tensors() {
  torch_library();
  const nb::module_ torch = nb::module_::import_("torch");
  const nb::object tensor = torch.attr("Tensor");
  const auto keep = [](nb::object object) { return object.release().ptr(); };
  const nb::object capsule = tensor.attr("__dlpack_c_exchange_api__");
  tensor_facts.exchange =
      static_cast<const ExchangeTable*>(PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
  if (tensor_facts.exchange == nullptr) throw nb::python_error();
  if (tensor_facts.exchange->major != 1 || tensor_facts.exchange->borrow == nullptr) {
    throw nb::import_error("this PyTorch does not lend its tensors through DLPack 1");
  }
  for (int i = 0; i < kTensorTypes; ++i) {
    const auto dtype = static_cast<DType>(i);
    const std::string name(name_of(dtype));
    tensor_facts.types[i] = {keep(torch.attr(name.c_str())),
                             torch_constant(("aoti_torch_dtype_" + name).c_str()),
                             dlpack_code(dtype)};
  }
  tensor_facts.cpu = torch_constant("aoti_torch_device_type_cpu");
  tensor_facts.tensor_class = keep(tensor);
  tensor_facts.parameter_class = keep(torch.attr("nn").attr("Parameter"));
  tensor_facts.storage_offset = keep(tensor.attr("storage_offset"));
  tensor_facts.untyped_storage = keep(tensor.attr("untyped_storage"));
  tensor_facts.is_neg = keep(tensor.attr("is_neg"));
  tensor_facts.is_conj = keep(tensor.attr("is_conj"));
}

std::optional<MutableView> try_tensor_view(nb::handle tensor) {
  nb::dlpack::dltensor lent;
  if (tensor_facts.exchange->borrow(tensor.ptr(), &lent) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  const std::optional<DType> dtype = dtype_from_dlpack(lent.dtype);
  if (lent.device.device_type != nb::device::cpu::value || !dtype || lent.ndim > kMaxRank) {
    return std::nullopt;
  }
  const auto rank = static_cast<std::size_t>(lent.ndim);
  std::optional<MutableView> view(std::in_place,
                                  static_cast<std::byte*>(lent.data) + lent.byte_offset, *dtype,
                                  std::span(lent.shape, rank), std::span(lent.strides, rank));
  // A wrapper such as DTensor, or a tensor whose storage was freed, has its storage at address 0.
  // The address of a slice of one is its offset, which is not 0.
  const auto offset = nb::cast<std::int64_t>(nb::handle(tensor_facts.storage_offset)(tensor));
  if (view->size() > 0 &&
      reinterpret_cast<std::intptr_t>(view->data()) <= offset * size_of(*dtype)) {
    return std::nullopt;
  }
  return view;
}

nb::object storage_of(nb::handle tensor) {
  return nb::handle(tensor_facts.untyped_storage)(tensor);
}

BorrowedTensor borrow_tensor(nb::handle tensor) {
  if (const std::optional<MutableView> view = try_tensor_view(tensor)) {
    return {storage_of(tensor), *view};
  }
  const std::string type = nb::inst_name(tensor).c_str();
  PyErr_SetString(PyExc_NotImplementedError,
                  ("this " + type + " has no memory of its own to read").c_str());
  throw nb::python_error();
}

bool has_plain_class(nb::handle object) {
  return object.type().is(tensor_facts.tensor_class) ||
         object.type().is(tensor_facts.parameter_class);
}

bool is_lazily_signed(nb::handle tensor) {
  return nb::cast<bool>(nb::handle(tensor_facts.is_neg)(tensor)) ||
         nb::cast<bool>(nb::handle(tensor_facts.is_conj)(tensor));
}

std::optional<DType> try_tensor_dtype(nb::handle dtype) {
  for (int i = 0; i < kTensorTypes; ++i) {
    if (dtype.ptr() == tensor_facts.types[i].object) return static_cast<DType>(i);
  }
  return std::nullopt;
}

NewTensor new_tensor(const Dims& shape, DType dtype) {
  const TorchLibrary& library = torch_library();
  const TensorType& type = tensor_facts.types[static_cast<int>(dtype)];
  Dims strides = shape;
  std::int64_t stride = 1;
  for (int i = shape.size() - 1; i >= 0; stride *= std::max<std::int64_t>(shape[i--], 1)) {
    strides[i] = stride;
  }
  void* tensor = nullptr;
  if (library.empty_strided(shape.size(), shape.begin(), strides.begin(), type.number,
                            tensor_facts.cpu, -1, &tensor) != 0) {
    throw std::runtime_error("PyTorch could not allocate a result of shape " +
                             core::to_text(shape));
  }
  void* data = nullptr;
  library.get_data(tensor, &data);
  PyObject* const object = tensor_to_python(tensor);
  library.delete_tensor(tensor);
  if (object == nullptr) throw std::bad_alloc();
  return {nb::steal(object), {data, dtype, shape}};
}

}  // namespace axisfold::python
