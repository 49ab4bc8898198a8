#include "library.hpp"

#include <dlfcn.h>
#include <nanobind/nanobind.h>

#include <atomic>
#include <stdexcept>
#include <string>

namespace axisfold::python {
namespace {

template <class Function>
bool look_up(Function*& function, const char* name) {
  static void* const library = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
  function = library != nullptr ? reinterpret_cast<Function*>(dlsym(library, name)) : nullptr;
  return function != nullptr;
}

const TorchLibrary* load_torch_library() {
  static TorchLibrary library;
  look_up(library.to_python, "torch_tensor_to_pyobject");
  const bool is_whole = look_up(library.get_num_threads, "torch_get_num_threads") &&
                        look_up(library.parallel_for, "torch_parallel_for") &&
                        look_up(library.empty_strided, "aoti_torch_empty_strided") &&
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

std::int32_t torch_constant(const char* function) {
  std::int32_t (*constant)() = nullptr;
  if (!look_up(constant, function)) {
    throw std::runtime_error(std::string("libtorch_cpu has no ") + function);
  }
  return constant();
}

}  // namespace axisfold::python
