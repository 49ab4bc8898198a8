#include "api/aligned.hpp"

namespace axisfold::api {
namespace {

/// Spreads a view's axes over `rank` axes. The others get size 1.
template <class AnyView>
AnyView with_rank(const AnyView& view, int rank, const core::Alignment& alignment) {
  Dims shape;
  Dims strides;
  for (int axis = 0; axis < rank; ++axis) {
    const int own = alignment.own_axis(axis, rank);
    shape.push_back(own < 0 ? 1 : view.shape()[own]);
    strides.push_back(own < 0 ? 0 : view.byte_strides()[own]);
  }
  return with_layout(view, shape, strides);
}

}  // namespace

View broadcast(const View& operand, const Dims& shape, const core::Alignment& alignment) {
  Dims strides = shape;
  for (int axis = 0; axis < shape.size(); ++axis) {
    strides[axis] = alignment.byte_stride(operand, axis, shape.size());
  }
  return with_layout(operand, shape, strides);
}

AlignedRequest::AlignedRequest(const core::Request& given) : request(given) {
  const int rank = given.x().rank();
  for (int index = 0; index < core::kRoles; ++index) {
    const auto role = static_cast<core::Role>(index);
    const View* input = given.tensors.inputs[role];
    if (input == nullptr) continue;
    set_input(role, with_rank(*input, rank, given.alignment_of(role)));
  }
  for (int i = 0; i < core::kMaxResults && given.tensors.outputs[i] != nullptr; ++i) {
    const core::Alignment kept{given.keepdims ? ~core::AxisMask{0} : ~given.reduced, nullptr};
    set_output(i, with_rank(*given.tensors.outputs[i], rank, kept));
  }
  request.keepdims = true;
  request.listed_axes = nullptr;
}

AlignedRequest::AlignedRequest(const AlignedRequest& whole, const Slab& slab)
    : request(whole.request) {
  for (int role = 0; role < core::kRoles; ++role) {
    if (const View* input = whole.request.tensors.inputs[role]) {
      set_input(static_cast<core::Role>(role), cut(*input, slab));
    }
  }
  for (int i = 0; i < core::kMaxResults; ++i) {
    if (const MutableView* output = whole.request.tensors.outputs[i]) {
      set_output(i, cut(*output, slab));
    }
  }
}

void AlignedRequest::set_input(core::Role role, const View& view) {
  inputs_[role] = std::make_unique<View>(view);
  request.tensors.inputs[role] = inputs_[role].get();
}

void AlignedRequest::set_output(int index, const MutableView& view) {
  outputs_.at(index) = std::make_unique<MutableView>(view);
  request.tensors.outputs.at(index) = outputs_[index].get();
}

}  // namespace axisfold::api
