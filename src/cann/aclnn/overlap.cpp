// Deciding overlap exactly is NP-hard. These tests never miss one, and they clear the layouts that
// slicing, interleaving and transposing make.

#include "cann/aclnn/overlap.hpp"

#include <cstdint>

#include "cann/failure.hpp"

namespace axisfold::cann {
namespace {

bool may_overlap_itself(const Tensor& tensor) {
  const Dims& shape = tensor.shape;
  const Dims& strides = tensor.strides;
  for (int axis = 0; axis < shape.size(); ++axis) {
    std::int64_t finer_reach = 0;  // Each step must clear all that the finer axes reach.
    for (int other = 0; other < shape.size(); ++other) {
      if (other != axis && strides[other] <= strides[axis])
        finer_reach += (shape[other] - 1) * strides[other];
    }
    if (shape[axis] > 1 && strides[axis] <= finer_reach) return true;
  }
  return false;
}

// How many bytes the tensor spans once addresses are taken modulo `period`; 0 means no modulus.
std::uint64_t span_within(const Tensor& tensor, std::uint64_t period) {
  const std::uint64_t element = size_of(tensor.dtype);
  std::uint64_t span = element;
  for (int axis = 0; axis < tensor.shape.size(); ++axis) {
    const std::uint64_t step = tensor.strides[axis] * element;
    span += (tensor.shape[axis] - 1) * (period == 0 ? step : step % period);
  }
  return span;
}

bool may_overlap(const Tensor& a, const Tensor& b) {
  if (a.size() == 0 || b.size() == 0) return false;
  const auto a_start = reinterpret_cast<std::uintptr_t>(a.data);
  const auto b_start = reinterpret_cast<std::uintptr_t>(b.data);
  const Tensor& low = a_start <= b_start ? a : b;
  const Tensor& high = a_start <= b_start ? b : a;
  const std::uint64_t gap = a_start <= b_start ? b_start - a_start : a_start - b_start;
  if (span_within(low, 0) <= gap) return false;
  // Two tensors are also apart if, with some stride as the period, each keeps to its own part.
  for (const Tensor* tensor : {&a, &b}) {
    for (const std::int64_t stride : tensor->strides) {
      const std::uint64_t period = stride * size_of(tensor->dtype);
      if (period != 0 && span_within(low, period) <= gap % period &&
          span_within(high, period) <= period - gap % period) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

void refuse_overlap(const Call& call, std::span<const char* const> names,
                    std::span<std::byte> workspace) {
  const std::size_t inputs = call.inputs.size();
  const auto at = [&](std::size_t place) -> const Tensor& {
    return place < inputs ? call.inputs[place] : call.outputs[place - inputs];
  };
  const Tensor scratch{workspace.data(), DType::uint8, {std::ssize(workspace)}, {1}};
  for (std::size_t place = 0; place < names.size(); ++place) {
    const Tensor& tensor = at(place);
    if (may_overlap(scratch, tensor)) refuse({"workspace overlaps ", names[place]});
    if (place < inputs || tensor.size() == 0) continue;
    if (may_overlap_itself(tensor)) refuse({names[place], " overlaps itself"});
    for (std::size_t earlier = 0; earlier < place; ++earlier) {
      if (may_overlap(at(earlier), tensor)) refuse({names[place], " overlaps ", names[earlier]});
    }
  }
}

}  // namespace axisfold::cann
