#pragma once

// NumPy arrays as views, and new arrays for results. NumPy's own C interface costs a tenth of what
// DLPack does for each call, and also passes bfloat16, foreign byte orders and unaligned data.

#include <nanobind/nanobind.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "axisfold/view.hpp"
#include "core/fuse.hpp"

namespace axisfold::python {

namespace nb = nanobind;

void import_numpy();

/// An element type, with NumPy's number for it: that of bfloat16 is known only at run time.
struct ElementType {
  DType dtype;
  int number;
};

/// From anything that `numpy.dtype` takes.
ElementType parse_dtype(nb::handle dtype);
/// `result`, as NumPy knows it. It is a built-in type, or that of `array`.
ElementType element_type(DType result, nb::handle array);

/// An ndarray that means no more than its numbers: not of a subclass, nor of times or records.
bool is_plain_array(nb::handle object);
View input_view(std::string_view name, nb::handle array);
/// Null for None.
std::unique_ptr<View> optional_view(std::string_view name, nb::handle array);
MutableView output_view(std::string_view name, nb::handle array);

/// What NumPy itself holds of an array, unchecked.
struct RawArray {
  std::byte* data;
  std::span<const std::intptr_t> shape;
  std::span<const std::intptr_t> strides;
  int type_number;
  bool is_byte_swapped;
};
RawArray raw_array(nb::handle array);

nb::object new_array(const Dims& shape, const Dims& byte_strides, ElementType type);
/// Row-major.
nb::object new_array(const Dims& shape, ElementType type);
/// With its axes in the memory order of the input's kept axes, as NumPy's reductions have them.
nb::object new_result(const View& input, core::AxisMask reduced, bool keepdims, ElementType type);
/// The read-only elements from `start` to `stop` of the memory at `address`. They keep `owner`
/// alive.
nb::object borrowed(nb::handle owner, std::uintptr_t address, nb::handle dtype, std::int64_t start,
                    std::int64_t stop);
/// A NumPy scalar in place of an array of rank 0.
nb::object unwrap_scalar(nb::object array);

/// The types of all that nested lists and tuples hold, and of the elements of any plain arrays.
void add_kinds_of_leaves(nb::set& kinds, nb::handle items, std::string_view name, int depth = 0);

/// From None, an integer or a sequence of integers.
Axes parse_axes(nb::handle axis);

}  // namespace axisfold::python
