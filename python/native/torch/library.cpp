#include "library.hpp"

#include <atomic>
#include <stdexcept>
#include <string>

#include "core/system/system.hpp"

namespace axisfold::python {
namespace {

/// `THPVariable_Wrap(const at::TensorBase&)`, as PyTorch's compiler names it.
#if defined(_WIN32)
constexpr const char* kWrapTensor = "?THPVariable_Wrap@@YAPEAU_object@@AEBVTensorBase@at@@@Z";
#else
constexpr const char* kWrapTensor = "_Z16THPVariable_WrapRKN2at10TensorBaseE";
#endif

template <class Function>
bool look_up(Function*& function, const char* name, const char* library = "torch_cpu") {
  function = reinterpret_cast<Function*>(core::find_in_library(library, name));
  return function != nullptr;
}

const TorchLibrary* load_torch_library() {
  static TorchLibrary library;
  const bool is_whole = look_up(library.get_num_threads, "torch_get_num_threads") &&
                        look_up(library.parallel_for, "torch_parallel_for") &&
                        look_up(library.empty_strided, "aoti_torch_empty_strided") &&
                        look_up(library.get_data, "aoti_torch_get_data_ptr") &&
                        look_up(library.delete_tensor, "aoti_torch_delete_tensor_object");
  return is_whole ? &library : nullptr;
}

}  // namespace

const TorchLibrary* find_torch_library() {
  static PyObject* const extension = PyUnicode_InternFromString("torch._C");
  static std::atomic<bool> is_imported{false};
  if (!is_imported) {
    if (PyDict_Contains(PyImport_GetModuleDict(), extension) != 1) return nullptr;
    is_imported = true;
  }
  static const TorchLibrary* const library = load_torch_library();
  return library;
}

const TorchLibrary& torch_library() {
  if (const TorchLibrary* library = find_torch_library()) return *library;
  throw std::runtime_error(
      "axisfold.torch needs PyTorch 2.10 or later, and found no torch_parallel_for in "
      "libtorch_cpu");
}

PyObject* tensor_to_python(void* tensor) {
  static const struct Conversions {
    Conversions() {
      // The stable interface has had one since PyTorch 2.14. The versions before that can no longer
      // change, and export the function that it calls.
      if (!look_up(stable, "torch_tensor_to_pyobject") &&
          !look_up(earlier, kWrapTensor, "torch_python")) {
        throw std::runtime_error("libtorch_cpu has no torch_tensor_to_pyobject");
      }
    }
    std::int32_t (*stable)(void* tensor, void* type, void** object) = nullptr;
    PyObject* (*earlier)(void* tensor) = nullptr;
  } kConversions;
  if (kConversions.earlier != nullptr) return kConversions.earlier(tensor);
  void* object = nullptr;
  return kConversions.stable(tensor, nullptr, &object) == 0 ? static_cast<PyObject*>(object)
                                                            : nullptr;
}

std::int32_t torch_constant(const char* function) {
  std::int32_t (*constant)() = nullptr;
  if (!look_up(constant, function)) {
    throw std::runtime_error(std::string("libtorch_cpu has no ") + function);
  }
  return constant();
}

}  // namespace axisfold::python
