#include "core/fuse.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <utility>

#include "axisfold/error.hpp"

namespace axisfold::core {
namespace {

bool can_join(const Axis& outer, const Axis& inner, int operands) {
  if (outer.reduced != inner.reduced) return false;
  for (int operand = 0; operand < operands; ++operand) {
    std::int64_t extent = 0;
    if (__builtin_mul_overflow(inner.stride[operand], inner.size, &extent)) return false;
    if (outer.stride[operand] != extent) return false;
  }
  return true;
}

}  // namespace

void Fused::sort_in_last_axis() {
  Axis& axis = storage[rank - 1];
  (axis.reduced ? terms : outputs) *= axis.size;
  if (axis.stride[0] < 0 && axis.size > 0) {
    for (int operand = 0; operand < operands; ++operand) {
      offset[operand] += (axis.size - 1) * axis.stride[operand];
      axis.stride[operand] = -axis.stride[operand];
    }
  }
  // An insertion sort: stable, quick on sorted input, and free of allocation.
  for (int at = rank - 1; at > 0; --at) {
    if (depth_of(storage[at - 1].stride[0]) >= depth_of(storage[at].stride[0])) return;
    std::swap(storage[at - 1], storage[at]);
  }
}

void Fused::join() {
  int last = 0;
  for (int i = 1; i < rank; ++i) {
    const Axis& inner = storage[i];
    if (can_join(storage[last], inner, operands)) {
      storage[last].size *= inner.size;
      storage[last].stride = inner.stride;
    } else if (++last != i) {
      storage[last] = inner;
    }
  }
  if (rank > 0) rank = last + 1;
}

Dims dense_strides(const Dims& shape, const Dims& like, std::int64_t unit) {
  Dims strides = shape;
  for (int axis = 0; axis < shape.size(); ++axis) {
    // Unsigned, because a shape that overflows is refused only when it is allocated.
    auto stride = static_cast<std::uint64_t>(unit);
    for (int other = 0; other < shape.size(); ++other) {
      const std::int64_t gap = depth_of(like[axis]) - depth_of(like[other]);
      if (gap > 0 || (gap == 0 && other > axis)) stride *= std::max<std::int64_t>(shape[other], 1);
    }
    strides[axis] = static_cast<std::int64_t>(stride);
  }
  return strides;
}

AxisMask resolve_axes(const Axes& axes, int rank) {
  if (axes.is_all()) return rank == kMaxRank ? ~AxisMask{0} : (AxisMask{1} << rank) - 1;
  AxisMask mask = 0;
  for (const std::int64_t given : axes.list()) {
    if (given < -rank || given >= rank) {
      throw Error(Error::Kind::axis, "axis " + std::to_string(given) +
                                         " is out of bounds for array of dimension " +
                                         std::to_string(rank));
    }
    const int axis = static_cast<int>(given < 0 ? given + rank : given);
    if (is_reduced(mask, axis)) {
      throw Error(Error::Kind::value, "axis " + std::to_string(given) + " is repeated");
    }
    mask |= AxisMask{1} << axis;
  }
  return mask;
}

Dims output_shape(const Dims& shape, AxisMask reduced, bool keepdims) {
  Dims output;
  for (int i = 0; i < shape.size(); ++i) {
    if (!is_reduced(reduced, i)) {
      output.push_back(shape[i]);
    } else if (keepdims) {
      output.push_back(1);
    }
  }
  return output;
}

Dims spread_strides(const Dims& strides, int input_rank, AxisMask reduced) {
  const bool keepdims = strides.size() > input_rank - std::popcount(reduced);
  Dims spread;
  for (int axis = 0, kept = 0; axis < input_rank; ++axis) {
    spread.push_back(is_reduced(reduced, axis) ? 0 : strides[keepdims ? axis : kept++]);
  }
  return spread;
}

Fused fuse(const Dims& shape, AxisMask reduced, std::span<const Dims* const> strides) {
  Fused fused;
  fused.operands = static_cast<int>(strides.size());
  for (int i = 0; i < shape.size(); ++i) {
    fused.add(shape[i], is_reduced(reduced, i), [&](PerOperand& stride) {
      for (std::size_t operand = 0; operand < strides.size(); ++operand) {
        if (strides[operand] != nullptr) stride[operand] = (*strides[operand])[i];
      }
    });
  }
  fused.join();
  return fused;
}

std::string describe(const Fused& fused) {
  std::string text;
  for (const Axis& axis : fused.axes()) {
    if (!text.empty()) text += ", ";
    text += (axis.reduced ? "reduce " : "keep ") + std::to_string(axis.size);
  }
  return text.empty() ? "one element" : text;
}

}  // namespace axisfold::core
