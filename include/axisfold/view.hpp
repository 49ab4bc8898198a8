#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <type_traits>
#include <utility>

#include "axisfold/containers.hpp"
#include "axisfold/dims.hpp"
#include "axisfold/dtype.hpp"
#include "axisfold/export.hpp"

namespace axisfold {
namespace detail {

// These throw for a negative size, a size that overflows, or a shape that the rest does not match.
AXISFOLD_API void set_row_major_strides(const Dims& shape, DType dtype, Dims& byte_strides);
AXISFOLD_API void scale_strides(const Dims& shape, std::int64_t unit, Dims& strides);
AXISFOLD_API void require_element_count(const Dims& shape, std::size_t count);
/// The strides, in elements, under which an object's elements take the `wanted` shape.
AXISFOLD_API Dims reshaped_strides(const Dims& shape, const Dims& strides, const Dims& wanted);

/// A strided window on the caller's memory. Use it through `View` and `MutableView`.
template <class Void>
class BasicView {
  template <class T>
  static constexpr bool kPointee =
      Element<std::remove_const_t<T>> && std::is_convertible_v<T*, Void*>;

 public:
  /// Row-major elements of any dtype.
  BasicView(Void* data, DType dtype, const Dims& shape)
      : data_(data), dtype_(dtype), shape_(shape) {
    set_row_major_strides(shape_, dtype_, byte_strides_);
  }
  /// `strides` count elements, and may be negative or zero. `data` points at element (0, ..., 0).
  BasicView(Void* data, DType dtype, const Dims& shape, const Dims& strides)
      : data_(data), dtype_(dtype), shape_(shape), byte_strides_(strides) {
    scale_strides(shape_, size_of(dtype_), byte_strides_);
  }
  template <class T>
    requires kPointee<T>
  BasicView(T* data, const Dims& shape)
      : BasicView(data, dtype_of<std::remove_const_t<T>>(), shape) {}
  template <class T>
    requires kPointee<T>
  BasicView(T* data, const Dims& shape, const Dims& strides)
      : BasicView(data, dtype_of<std::remove_const_t<T>>(), shape, strides) {}

  /// A `std::vector`, `std::array` or `std::span`, as one axis.
  template <DenseContainer<Void> Container>
  BasicView(Container&& values)  // NOLINT(bugprone-forwarding-reference-overload): constrained
      : BasicView(Unchecked(), std::data(values), static_cast<std::int64_t>(std::size(values))) {}
  /// A container that holds exactly the elements of `shape`, row-major.
  template <DenseContainer<Void> Container>
    requires std::is_class_v<std::remove_reference_t<Container>>
  BasicView(Container&& values, const Dims& shape) : BasicView(std::data(values), shape) {
    require_element_count(shape_, std::size(values));
  }
  /// An Eigen vector, matrix, block, map or tensor, or an `mdspan`, with its own shape and strides.
  template <StridedContainer<Void> Container>
  BasicView(Container&& values)  // NOLINT(bugprone-forwarding-reference-overload): constrained
      : BasicView(layout_of(values)) {}
  /// The same in another shape. Unless that only adds or drops axes of size 1, the elements must be
  /// evenly spaced in row-major order.
  template <StridedContainer<Void> Container>
  BasicView(Container&& values, const Dims& shape) : BasicView(layout_of(values), shape) {}
  /// Strides that are not understood must be spelled out, as `{pointer, shape, strides}`.
  template <HasUnknownStrides<Void> Container>
  BasicView(Container&& values, const Dims& shape = {}) = delete;

  /// One variable, as a tensor of rank 0.
  template <class T>
    requires kPointee<T>
  BasicView(T& value) : data_(&value), dtype_(dtype_of<std::remove_const_t<T>>()) {}

  /// A `MutableView` is also a `View`.
  template <class Other>
    requires(std::is_const_v<Void> && !std::is_const_v<Other>)
  BasicView(const BasicView<Other>& other)
      : BasicView(from_bytes(other.data(), other.dtype(), other.shape(), other.byte_strides(),
                             other.byte_order())) {}

  /// The general form: strides in bytes, any alignment, either byte order.
  static BasicView from_bytes(Void* data, DType dtype, const Dims& shape, const Dims& byte_strides,
                              std::endian byte_order = std::endian::native) {
    return BasicView(data, dtype, shape, byte_strides, byte_order);
  }

  [[nodiscard]] Void* data() const noexcept { return data_; }
  [[nodiscard]] DType dtype() const noexcept { return dtype_; }
  [[nodiscard]] int rank() const noexcept { return shape_.size(); }
  [[nodiscard]] const Dims& shape() const noexcept { return shape_; }
  [[nodiscard]] const Dims& byte_strides() const noexcept { return byte_strides_; }
  [[nodiscard]] std::endian byte_order() const noexcept { return byte_order_; }
  /// The number of elements.
  [[nodiscard]] std::int64_t size() const noexcept {
    std::int64_t count = 1;
    for (const std::int64_t extent : shape_) count *= extent;
    return count;
  }

 private:
  /// The elements of a container exist, so their size needs no check.
  struct Unchecked {};
  template <class T>
  BasicView(Unchecked /*tag*/, T* data, std::int64_t size)
      : data_(data),
        dtype_(dtype_of<std::remove_const_t<T>>()),
        shape_{size},
        byte_strides_{sizeof(T)} {}

  BasicView(Void* data, DType dtype, const Dims& shape, const Dims& byte_strides, std::endian order)
      : data_(data), dtype_(dtype), byte_order_(order), shape_(shape), byte_strides_(byte_strides) {
    scale_strides(shape_, 1, byte_strides_);
  }

  template <class T>
  explicit BasicView(const Layout<T>& layout)
      : BasicView(layout.data, layout.shape, layout.strides) {}
  template <class T>
  BasicView(const Layout<T>& layout, const Dims& shape)
      : BasicView(layout.data, shape, reshaped_strides(layout.shape, layout.strides, shape)) {}

  Void* data_;
  DType dtype_;
  std::endian byte_order_ = std::endian::native;
  Dims shape_;
  Dims byte_strides_;
};

}  // namespace detail

/// A tensor to read. It owns nothing.
using View = detail::BasicView<const void>;
/// A tensor to write. It owns nothing.
using MutableView = detail::BasicView<void>;

}  // namespace axisfold
