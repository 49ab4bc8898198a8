#pragma once

// The containers that a view can be made of. Other libraries' are known by their members, so none
// of their headers is needed.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <type_traits>
#include <utility>

#include "axisfold/dims.hpp"
#include "axisfold/dtype.hpp"
#include "axisfold/error.hpp"

namespace axisfold::detail {

/// Where a container's elements lie. The strides count elements.
template <class T>
struct Layout {
  T* data;
  Dims shape;
  Dims strides;
};

template <class Pointer, class Void>
concept ElementPointer = std::convertible_to<Pointer, Void*> &&
                         Element<std::remove_cv_t<std::remove_pointer_t<Pointer>>>;

template <class Container, class Void>
concept HasDataAndSize = requires(Container& container) {
  { std::data(container) } -> ElementPointer<Void>;
  std::size(container);
};

/// An object of Eigen's that lies in memory, as opposed to an expression that is yet to be done.
template <class Container>
concept EigenObject = requires(Container& container) {
  std::remove_cvref_t<Container>::IsVectorAtCompileTime;
  container.data();
  container.innerStride();
  container.rowStride();
  container.colStride();
};

/// A `Tensor`, `TensorFixedSize` or `TensorMap` of Eigen's. It is dense, by default column-major.
template <class Container>
concept EigenTensor = requires(Container& tensor) {
  std::remove_cvref_t<Container>::NumIndices;
  std::remove_cvref_t<Container>::Layout;
  tensor.data();
  tensor.dimensions();
};

/// An `mdspan` whose layout has strides, and whose elements are plain references.
template <class Container>
concept Mdspan = requires(Container& span) {
  requires std::is_pointer_v<typename std::remove_cvref_t<Container>::data_handle_type>;
  requires std::remove_cvref_t<Container>::is_always_strided();
  { span.accessor().access(span.data_handle(), 0) } -> std::same_as<decltype(*span.data_handle())>;
};

/// Only its type makes an Eigen object a vector, so that no rank depends on a size.
template <EigenObject Object>
auto layout_of(Object& object) {
  using T = std::remove_pointer_t<decltype(object.data())>;
  if constexpr (Object::IsVectorAtCompileTime) {
    return Layout<T>{object.data(), {object.size()}, {object.innerStride()}};
  } else {
    return Layout<T>{
        object.data(), {object.rows(), object.cols()}, {object.rowStride(), object.colStride()}};
  }
}

template <EigenTensor Tensor>
auto layout_of(Tensor& tensor) {
  constexpr int kRank = Tensor::NumIndices;
  constexpr bool kIsRowMajor = static_cast<int>(Tensor::Layout) == 1;  // Eigen::RowMajor
  Layout<std::remove_pointer_t<decltype(tensor.data())>> layout{tensor.data(), {}, {}};
  if constexpr (kRank > 0) {
    for (int axis = 0; axis < kRank; ++axis) layout.shape.push_back(tensor.dimensions()[axis]);
  }
  layout.strides = layout.shape;
  std::int64_t stride = 1;
  for (int i = 0; i < kRank; ++i) {
    const int axis = kIsRowMajor ? kRank - 1 - i : i;
    layout.strides[axis] = std::exchange(stride, stride * layout.shape[axis]);
  }
  return layout;
}

template <class Span, std::size_t... kAxis>
auto layout_of(const Span& span, std::index_sequence<kAxis...>) {
  using Index = typename Span::index_type;
  Layout<typename Span::element_type> layout{
      span.data_handle(), {span.extent(kAxis)...}, {span.stride(kAxis)...}};
  if (span.empty()) return layout;
  // A layout of the program's own may start at an offset, and an accessor may look elsewhere.
  const auto first = static_cast<std::size_t>(span.mapping()(Index{kAxis * 0}...));
  const auto last = static_cast<std::size_t>(span.mapping()(Index(span.extent(kAxis) - 1)...));
  for (const std::size_t offset : {first, last}) {
    if (&span.accessor().access(span.data_handle(), offset) != span.data_handle() + offset) {
      throw Error(Error::Kind::value, "the mdspan's accessor does not find element " +
                                          std::to_string(offset) + " at that offset in memory");
    }
  }
  layout.data += first;
  return layout;
}

template <Mdspan Span>
auto layout_of(const Span& span) {
  return layout_of(span, std::make_index_sequence<Span::rank()>());
}

template <class Container, class Void>
concept StridedContainer =
    (EigenObject<Container> || EigenTensor<Container> || Mdspan<Container>) &&
    requires(Container& container) {
      { layout_of(container).data + 0 } -> ElementPointer<Void>;
    };

/// The members by which libraries give the distance between elements or rows. A `stride(n)` that
/// gives no integer is an operation, and says nothing of the layout.
template <class Container>
concept MentionsStrides =
    requires(Container& c) { c.stride; } || requires(Container& c) { c.stride(); } ||
    requires(Container& c) {
      { c.stride(0) } -> std::convertible_to<std::int64_t>;
    } || requires(Container& c) { c.strides; } || requires(Container& c) { c.strides(); } ||
    requires(Container& c) { c.innerStride(); } || requires(Container& c) { c.outerStride(); } ||
    requires(Container& c) { c.spacing(); };

/// Its elements follow each other: its iterators promise it, or nothing says otherwise.
template <class Container, class Void>
concept DenseContainer =
    HasDataAndSize<Container, Void> && !EigenObject<Container> && !EigenTensor<Container> &&
    (!MentionsStrides<Container> ||
     std::contiguous_iterator<decltype(std::declval<Container&>().begin())>);

template <class Container, class Void>
concept HasUnknownStrides = HasDataAndSize<Container, Void> && !DenseContainer<Container, Void> &&
                            !EigenObject<Container> && !EigenTensor<Container>;

}  // namespace axisfold::detail
