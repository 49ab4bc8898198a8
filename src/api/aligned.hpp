#pragma once

#include <array>
#include <memory>

#include "core/problem.hpp"

namespace axisfold::api {

/// A box of x that is whole along the reduced axes.
struct Slab {
  Dims start;
  Dims shape;
};

/// The same memory, from `offset` bytes on, in another shape and perhaps as another dtype.
template <class AnyView>
AnyView with_layout(const AnyView& view, const Dims& shape, const Dims& strides,
                    std::int64_t offset = 0, std::optional<DType> dtype = std::nullopt) {
  // An empty view may have no address to step from.
  const void* const data = view.data();
  auto* const bytes = const_cast<std::byte*>(static_cast<const std::byte*>(data));
  return AnyView::from_bytes(bytes == nullptr ? nullptr : bytes + offset,
                             dtype.value_or(view.dtype()), shape, strides, view.byte_order());
}

/// An operand with the whole `shape` of x. It repeats along the axes that it lacks.
View broadcast(const View& operand, const Dims& shape, const core::Alignment& alignment);

/// What a tensor of x's rank has in a slab. It stays whole where it is broadcast.
template <class AnyView>
AnyView cut(const AnyView& view, const Slab& slab) {
  Dims shape = view.shape();
  std::int64_t offset = 0;
  for (int i = 0; i < shape.size(); ++i) {
    if (shape[i] == 1) continue;
    shape[i] = slab.shape[i];
    offset += slab.start[i] * view.byte_strides()[i];
  }
  return with_layout(view, shape, view.byte_strides(), offset);
}

/// A request that holds its own views, all of x's rank, so that all can be cut or extended alike.
class AlignedRequest {
 public:
  /// `given` has been checked.
  explicit AlignedRequest(const core::Request& given);
  AlignedRequest(const AlignedRequest& whole, const Slab& slab);

  void set_input(core::Role role, const View& view);
  void set_output(int index, const MutableView& view);

  core::Request request;

 private:
  // On the heap, because a view takes 1 KiB, and a call must do with a small stack.
  core::PerRole<std::unique_ptr<View>> inputs_;
  std::array<std::unique_ptr<MutableView>, core::kMaxResults> outputs_;
};

}  // namespace axisfold::api
