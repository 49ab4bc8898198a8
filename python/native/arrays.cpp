#include "arrays.hpp"

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

#include <array>
#include <bit>
#include <cstdlib>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/checks.hpp"

namespace axisfold::python {
namespace {

std::string text_of(nb::handle object) { return nb::str(object).c_str(); }

std::optional<DType> known_dtype(const PyArray_Descr* descr) {
  const int number = descr->type_num;
  const int width = std::countr_zero(static_cast<unsigned>(PyDataType_ELSIZE(descr)));
  if (PyTypeNum_ISSIGNED(number)) {
    return std::array{DType::int8, DType::int16, DType::int32, DType::int64}.at(width);
  }
  if (PyTypeNum_ISUNSIGNED(number)) {
    return std::array{DType::uint8, DType::uint16, DType::uint32, DType::uint64}.at(width);
  }
  switch (number) {
    case NPY_BOOL:
      return DType::boolean;
    case NPY_HALF:
      return DType::float16;
    case NPY_FLOAT:
      return DType::float32;
    case NPY_DOUBLE:
      return DType::float64;
    case NPY_CFLOAT:
      return DType::complex64;
    case NPY_CDOUBLE:
      return DType::complex128;
    default:
      const nb::str name = nb::type_name(reinterpret_cast<PyObject*>(descr->typeobj));
      if (std::string_view(name.c_str()).ends_with("bfloat16")) return DType::bfloat16;
      return std::nullopt;
  }
}

std::string advice_for(std::string_view name, const PyArray_Descr* descr) {
  if (name.ends_with("labels")) {
    return ". For other keys, pass over=Groups(labels) to nanmean or its relatives";
  }
  if (descr->type_num != NPY_OBJECT) return "";
  return ". If it holds numbers and None, pass " + std::string(name) + ".tolist()";
}

DType checked_dtype(std::string_view name, PyArray_Descr* descr) {
  if (const auto dtype = known_dtype(descr)) return *dtype;
  core::fail(std::string(name) + " has dtype " + text_of(reinterpret_cast<PyObject*>(descr)) +
                 ", but axisfold takes only bool and numbers, with floats of up to 64 bits" +
                 advice_for(name, descr),
             Error::Kind::type);
}

PyArrayObject* as_array(std::string_view name, nb::handle object) {
  if (PyArray_Check(object.ptr())) return reinterpret_cast<PyArrayObject*>(object.ptr());
  core::fail(std::string(name) + " must be a NumPy array, not " + nb::inst_name(object).c_str(),
             Error::Kind::type);
}

template <class AnyView>
AnyView view_of(std::string_view name, PyArrayObject* array) {
  const auto rank = static_cast<std::size_t>(PyArray_NDIM(array));
  return AnyView::from_bytes(PyArray_DATA(array), checked_dtype(name, PyArray_DESCR(array)),
                             std::span(PyArray_DIMS(array), rank),
                             std::span(PyArray_STRIDES(array), rank),
                             PyArray_ISBYTESWAPPED(array) ? std::endian::big : std::endian::native);
}

/// On macOS, NumPy's sizes are `long` and ours `long long`.
const npy_intp* as_numpy_sizes(const std::int64_t* sizes) {
  static_assert(sizeof(npy_intp) == sizeof(std::int64_t));
  return reinterpret_cast<const npy_intp*>(sizes);
}

nb::object allocate(const Dims& shape, const std::int64_t* strides, ElementType type) {
  PyObject* array = PyArray_NewFromDescr(&PyArray_Type, PyArray_DescrFromType(type.number),
                                         shape.size(), as_numpy_sizes(shape.begin()),
                                         as_numpy_sizes(strides), nullptr, 0, nullptr);
  if (array == nullptr) throw nb::python_error();
  return nb::steal(array);
}

bool is_row_major_order(const View& view) {
  std::int64_t outer = std::numeric_limits<std::int64_t>::max();
  for (int axis = 0; axis < view.rank(); ++axis) {
    if (view.shape()[axis] == 1) continue;
    const std::int64_t stride = view.byte_strides()[axis];
    if (stride <= 0 || stride > outer) return false;
    outer = stride;
  }
  return true;
}

std::int64_t parse_axis(nb::handle axis) {
  if (PyBool_Check(axis.ptr()) || PyIndex_Check(axis.ptr()) == 0) {
    core::fail("axis must be an integer or a tuple of integers, not " + text_of(nb::repr(axis)),
               Error::Kind::type);
  }
  const Py_ssize_t value = PyNumber_AsSsize_t(axis.ptr(), nullptr);
  if (value == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  if (value == PY_SSIZE_T_MAX || value == PY_SSIZE_T_MIN) {
    core::fail("axis " + text_of(axis) + " is out of bounds", Error::Kind::axis);
  }
  return value;
}

}  // namespace

void import_numpy() {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
}

ElementType parse_dtype(nb::handle dtype) {
  PyArray_Descr* descr = nullptr;
  if (PyArray_DescrConverter(dtype.ptr(), &descr) == 0) throw nb::python_error();
  const nb::object owner = nb::steal(reinterpret_cast<PyObject*>(descr));
  return {checked_dtype("the result", descr), descr->type_num};
}

ElementType element_type(DType result, nb::handle array) {
  switch (result) {
    case DType::boolean:
      return {result, NPY_BOOL};
    case DType::int64:
      return {result, NPY_INT64};
    case DType::uint64:
      return {result, NPY_UINT64};
    case DType::float32:
      return {result, NPY_FLOAT};
    case DType::float64:
      return {result, NPY_DOUBLE};
    default:
      return {result, PyArray_TYPE(as_array("x", array))};
  }
}

bool is_plain_array(nb::handle object) {
  if (!PyArray_CheckExact(object.ptr())) return false;
  const int type = PyArray_TYPE(reinterpret_cast<PyArrayObject*>(object.ptr()));
  return type != NPY_TIMEDELTA && type != NPY_DATETIME && type != NPY_VOID;
}

View input_view(std::string_view name, nb::handle array) {
  return view_of<View>(name, as_array(name, array));
}

std::unique_ptr<View> optional_view(std::string_view name, nb::handle array) {
  return array.is_none() ? nullptr : std::make_unique<View>(input_view(name, array));
}

MutableView output_view(std::string_view name, nb::handle array) {
  PyArrayObject* output = as_array(name, array);
  if (!PyArray_ISWRITEABLE(output)) core::fail(std::string(name) + " is read-only");
  return view_of<MutableView>(name, output);
}

RawArray raw_array(nb::handle array) {
  auto* raw = reinterpret_cast<PyArrayObject*>(array.ptr());
  const auto rank = static_cast<std::size_t>(PyArray_NDIM(raw));
  return {static_cast<std::byte*>(PyArray_DATA(raw)),
          {PyArray_DIMS(raw), rank},
          {PyArray_STRIDES(raw), rank},
          PyArray_TYPE(raw),
          PyArray_ISBYTESWAPPED(raw)};
}

nb::object new_array(const Dims& shape, const Dims& byte_strides, ElementType type) {
  return allocate(shape, byte_strides.begin(), type);
}

nb::object new_array(const Dims& shape, ElementType type) { return allocate(shape, nullptr, type); }

nb::object new_result(const View& input, core::AxisMask reduced, bool keepdims, ElementType type) {
  const Dims shape = core::output_shape(input.shape(), reduced, keepdims);
  if (input.size() == 0 || is_row_major_order(input)) return new_array(shape, type);
  const Dims& strides = input.byte_strides();
  const Dims like = keepdims ? strides : core::output_shape(strides, reduced, false);
  return new_array(shape, core::dense_strides(shape, like, size_of(type.dtype)), type);
}

nb::object borrowed(nb::handle owner, std::uintptr_t address, nb::handle dtype, std::int64_t start,
                    std::int64_t stop) {
  PyArray_Descr* descr = nullptr;
  if (PyArray_DescrConverter(dtype.ptr(), &descr) == 0) throw nb::python_error();
  const npy_intp count = stop - start;
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the owner reports its memory as a number.
  void* const data = reinterpret_cast<void*>(address + start * PyDataType_ELSIZE(descr));
  nb::object array =
      nb::steal(PyArray_NewFromDescr(&PyArray_Type, descr, 1, &count, nullptr, data, 0, nullptr));
  if (!array || PyArray_SetBaseObject(as_array("x", array), owner.inc_ref().ptr()) < 0) {
    throw nb::python_error();
  }
  return array;
}

nb::object unwrap_scalar(nb::object array) {
  PyObject* result = PyArray_Return(reinterpret_cast<PyArrayObject*>(array.release().ptr()));
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

void add_kinds_of_leaves(nb::set& kinds, nb::handle items, std::string_view name, int depth) {
  if (depth > kMaxRank) {
    core::fail(std::string(name) + " is nested more than " + std::to_string(kMaxRank) +
               " levels deep");
  }
  nb::handle known;
  for (const nb::handle item : items) {
    if (item.type().is(known)) continue;
    if (PyList_Check(item.ptr()) || PyTuple_Check(item.ptr())) {
      add_kinds_of_leaves(kinds, item, name, depth + 1);
    } else if (PyArray_CheckExact(item.ptr())) {
      kinds.add(item.type());
      kinds.add(item.attr("dtype").attr("type"));
    } else {
      kinds.add(known = item.type());
    }
  }
}

Axes parse_axes(nb::handle axis) {
  if (axis.is_none()) return Axes::all();
  Dims axes;
  if (PyTuple_Check(axis.ptr())) {
    for (const nb::handle item : nb::borrow<nb::tuple>(axis)) axes.push_back(parse_axis(item));
  } else if (PyList_Check(axis.ptr()) || PyRange_Check(axis.ptr()) ||
             (PyArray_Check(axis.ptr()) && PyArray_NDIM(as_array("axis", axis)) > 0)) {
    for (const nb::handle item : axis) axes.push_back(parse_axis(item));
  } else {
    axes.push_back(parse_axis(axis));
  }
  return Axes(axes);
}

}  // namespace axisfold::python
