// What `accelerate` puts in the place of another library's function. It is native so that a call
// that is handed back has no frame of ours above it: the host's warnings then name the user's line.

#include "bindings.hpp"

namespace axisfold::python {
namespace {

/// `attempt_or(attempt, original, *args, **kwargs)`. It calls `attempt(args, kwargs)`, in which
/// `kwargs` may be None, and if that gives NotImplemented, the original.
PyObject* attempt_or(PyObject* /*module*/, PyObject* given, PyObject* keywords) {
  PyObject* const original = PyTuple_GetItem(given, 1);
  if (original == nullptr) return nullptr;
  PyObject* const arguments = PyTuple_GetSlice(given, 2, PyTuple_Size(given));
  if (arguments == nullptr) return nullptr;
  PyObject* result = PyObject_CallFunctionObjArgs(
      PyTuple_GetItem(given, 0), arguments, keywords != nullptr ? keywords : Py_None, nullptr);
  if (result == Py_NotImplemented) {
    Py_DECREF(result);
    result = PyObject_Call(original, arguments, keywords);
  }
  Py_DECREF(arguments);
  return result;
}

}  // namespace

void bind_attempts(nanobind::module_& module) {
  // Python's own way to store a function that takes keywords.
  const auto function = reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(attempt_or));
  static PyMethodDef methods[] = {{"attempt_or", function, METH_VARARGS | METH_KEYWORDS, nullptr},
                                  {nullptr, nullptr, 0, nullptr}};
  if (PyModule_AddFunctions(module.ptr(), methods) != 0) throw nanobind::python_error();
}

}  // namespace axisfold::python
