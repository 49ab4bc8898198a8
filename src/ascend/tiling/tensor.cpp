#include "ascend/tiling/tensor.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

namespace axisfold::ascend {

std::int64_t Tensor::size() const {
  if (std::ranges::count(shape, 0) > 0) return 0;
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
}

std::int64_t Tensor::reach() const {
  if (size() == 0) return 0;
  std::int64_t last = 0;
  for (int axis = 0; axis < shape.size(); ++axis) last += (shape[axis] - 1) * strides[axis];
  return (last + 1) * size_of(dtype);
}

Dims Tensor::byte_strides() const {
  // The stride of an axis that is never stepped along may be anything, and so might overflow.
  const bool empty = size() == 0;
  Dims scaled = strides;
  for (int axis = 0; axis < scaled.size(); ++axis) {
    scaled[axis] = empty || shape[axis] == 1 ? 0 : scaled[axis] * size_of(dtype);
  }
  return scaled;
}

Tensor row_major(void* data, DType dtype, const Dims& shape) {
  Tensor tensor{data, dtype, shape, shape};
  std::int64_t stride = tensor.size() == 0 ? 0 : 1;
  for (int axis = shape.size() - 1; axis >= 0; stride *= shape[axis--]) {
    tensor.strides[axis] = stride;
  }
  return tensor;
}

}  // namespace axisfold::ascend
