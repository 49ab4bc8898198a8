#include "core/checks.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "core/dtype_kinds.hpp"

namespace axisfold::core {
namespace {

/// The bytes that a view may touch, from its lowest address on.
struct Footprint {
  std::int64_t start;
  std::int64_t length;
};

/// With a `period`, the footprint modulo it: axes that step by its multiples add nothing.
template <class AnyView>
Footprint footprint(const AnyView& view, std::int64_t period = 0) {
  Footprint bytes{reinterpret_cast<std::intptr_t>(view.data()), size_of(view.dtype())};
  for (int i = 0; i < view.rank(); ++i) {
    const std::int64_t stride = view.byte_strides()[i];
    if (period != 0 && stride % period == 0) continue;
    const std::int64_t reach = stride * (view.shape()[i] - 1);
    if (reach < 0) bytes.start += reach;
    bytes.length += std::abs(reach);
  }
  return bytes;
}

/// Whether, modulo some stride of `a`, the two footprints are disjoint. Then no byte is shared.
template <class A, class B>
bool interleave_at_a_stride_of(const A& a, const B& b) {
  for (const std::int64_t stride : a.byte_strides()) {
    const std::int64_t period = std::abs(stride);
    if (period == 0) continue;
    const Footprint first = footprint(a, period);
    const Footprint second = footprint(b, period);
    std::int64_t gap = (second.start - first.start) % period;
    if (gap < 0) gap += period;
    if (first.length <= gap && second.length <= period - gap) return true;
  }
  return false;
}

/// False only if each axis steps past everything that the axes with smaller strides reach.
bool may_overlap_itself(const MutableView& view) {
  for (int i = 0; i < view.rank(); ++i) {
    if (view.shape()[i] == 1) continue;
    const std::int64_t stride = std::abs(view.byte_strides()[i]);
    std::int64_t reach = size_of(view.dtype());
    for (int j = 0; j < view.rank(); ++j) {
      const std::int64_t other = std::abs(view.byte_strides()[j]);
      if (j != i && other <= stride) reach += other * (view.shape()[j] - 1);
    }
    if (stride < reach) return true;
  }
  return false;
}

[[noreturn]] void fail_null(std::string_view name, const Dims& shape) {
  fail(std::string(name) + " has shape " + to_text(shape) + " but a null data pointer");
}

}  // namespace

void fail(const std::string& message, Error::Kind kind) { throw Error(kind, message); }

void fail_dtype(std::string_view name, DType found, std::string_view wanted) {
  fail(std::string(name) + " has dtype " + std::string(name_of(found)) + ", but must be " +
           std::string(wanted),
       Error::Kind::type);
}

void fail_number(std::string_view name, const Bound& value, std::string_view rule) {
  fail(std::string(name) + " is " + to_text(value) + ", but must " + std::string(rule));
}

std::string to_text(const Dims& dims) {
  std::string text = "(";
  for (int i = 0; i < dims.size(); ++i) text += (i > 0 ? ", " : "") + std::to_string(dims[i]);
  return text + (dims.size() == 1 ? ",)" : ")");
}

std::string to_text(const Bound& value) {
  const auto text = [](auto number) -> std::string {
    std::array<char, 32> digits{};
    return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), number).ptr};
  };
  return std::visit(text, value.value());
}

std::int64_t element_count(const Dims& shape) {
  bool is_empty = false;
  std::int64_t count = 1;
  for (const std::int64_t size : shape) {
    if (size < 0) fail("shape " + to_text(shape) + " has a negative size");
    is_empty |= size == 0;
    // The other sizes must not overflow beside a 0 either: they may become an output's shape.
    if (size > 0 && __builtin_mul_overflow(count, size, &count)) {
      fail("the size of shape " + to_text(shape) + " overflows 64 bits");
    }
  }
  return is_empty ? 0 : count;
}

bool is_row_major(const View& view) {
  std::int64_t stride = size_of(view.dtype());
  for (int axis = view.rank() - 1; axis >= 0; stride *= view.shape()[axis--]) {
    if (view.shape()[axis] > 1 && view.byte_strides()[axis] != stride) return view.size() == 0;
  }
  return true;
}

Dims unravel(std::int64_t flat, const Dims& shape) {
  Dims index = shape;
  for (int i = shape.size() - 1; i >= 0; --i) {
    index[i] = flat % shape[i];
    flat /= shape[i];
  }
  return index;
}

void check_shape(std::string_view name, const Dims& found, const Dims& wanted) {
  if (found == wanted) return;
  fail(std::string(name) + " has shape " + to_text(found) + ", but must have " + to_text(wanted));
}

void check_real(std::string_view name, DType dtype) {
  if (is_complex(dtype)) fail_dtype(name, dtype, "real");
}

void check_float(std::string_view name, DType dtype) {
  if (!is_float(dtype)) fail_dtype(name, dtype, "float16, bfloat16, float32 or float64");
}

void check_correction(double correction) {
  if (!std::isfinite(correction)) fail_number("correction", correction, "be finite");
  // A larger divisor could underflow a variance whose root is representable.
  if (correction < -0x1p300) {
    fail("correction is " + to_text(correction) + ", past the limit of -2^300");
  }
}

void check_input(std::string_view name, const View& input) {
  if (input.data() == nullptr && input.size() != 0) fail_null(name, input.shape());
}

void check_output(std::string_view name, const MutableView& output, const Dims& shape) {
  check_shape(name, output.shape(), shape);
  if (output.size() == 0) return;
  if (output.data() == nullptr) fail_null(name, shape);
  if (may_overlap_itself(output)) {
    fail(std::string(name) + " overlaps itself: shape " + to_text(shape) + ", byte strides " +
         to_text(output.byte_strides()));
  }
}

template <class Void>
void check_apart(std::string_view name, const MutableView& output, std::string_view other_name,
                 const detail::BasicView<Void>& other) {
  const Footprint a = footprint(output);
  const Footprint b = footprint(other);
  if (b.start - a.start >= a.length || a.start - b.start >= b.length) return;
  if (output.size() == 0 || other.size() == 0) return;
  if (interleave_at_a_stride_of(output, other) || interleave_at_a_stride_of(other, output)) return;
  fail(std::string(name) + " overlaps " + std::string(other_name) + " in memory");
}

template void check_apart(std::string_view, const MutableView&, std::string_view, const View&);
template void check_apart(std::string_view, const MutableView&, std::string_view,
                          const MutableView&);

}  // namespace axisfold::core
