#pragma once

// The canonical form of a reduction, which every back end starts from.

#include <array>
#include <cstdint>
#include <span>
#include <string>

#include "axisfold/dims.hpp"

namespace axisfold::core {

/// Bit i is set when axis i is reduced.
using AxisMask = std::uint64_t;

/// The most tensors that one reduction walks together, inputs and outputs.
inline constexpr int kMaxOperands = 9;

/// One value for each operand. Operand 0 is the main input.
using PerOperand = std::array<std::int64_t, kMaxOperands>;

struct Axis {
  std::int64_t size;
  bool reduced;
  PerOperand stride;
};

/// Axes from the outermost to the innermost in the main input's memory. None has size 1.
struct Fused {
  int rank = 0;
  int operands = 0;
  std::array<Axis, kMaxRank> storage;
  PerOperand offset{};       ///< Where each operand's walk starts, once reversed axes are flipped.
  std::int64_t outputs = 1;  ///< The product of the kept sizes.
  std::int64_t terms = 1;    ///< The product of the reduced sizes.

  [[nodiscard]] std::span<const Axis> axes() const {
    return {storage.data(), static_cast<std::size_t>(rank)};
  }

  /// Adds an axis, whose strides `set_strides(PerOperand&)` writes. Call `join` after the last.
  template <class SetStrides>
  void add(std::int64_t size, bool reduced, const SetStrides& set_strides) {
    if (size == 1) return;
    Axis& axis = storage[rank++];
    axis.size = size;
    axis.reduced = reduced;
    axis.stride = {};
    set_strides(axis.stride);
    sort_in_last_axis();
  }
  /// Joins neighbouring axes of one kind wherever every operand allows it.
  void join();

 private:
  void sort_in_last_axis();
};

constexpr bool is_reduced(AxisMask mask, int axis) { return (mask >> axis & 1U) != 0; }

/// How far out in memory an axis of this stride lies. One that is broadcast lies outermost.
constexpr std::int64_t depth_of(std::int64_t stride) {
  return stride == 0 ? INT64_MAX : (stride < 0 ? -stride : stride);
}

/// Strides without gaps for elements of `unit`, which order the axes as the strides `like` do.
Dims dense_strides(const Dims& shape, const Dims& like, std::int64_t unit);

/// Wraps negative axes. Throws for an axis that is out of range or repeated.
AxisMask resolve_axes(const Axes& axes, int rank);

Dims output_shape(const Dims& shape, AxisMask reduced, bool keepdims);

/// An output's strides on the input's axes: 0 on the reduced ones. `strides` has one entry for
/// each input axis (keepdims), or one for each kept axis.
Dims spread_strides(const Dims& strides, int input_rank, AxisMask reduced);

/// Drops axes of size 1, flips those that the main input walks backwards, orders by its strides
/// (broadcast axes outermost), and fuses neighbours of one kind wherever every operand allows it.
/// Each operand has a stride for each axis of `shape`, in bytes or elements; a null one has none.
Fused fuse(const Dims& shape, AxisMask reduced, std::span<const Dims* const> strides);

/// For example "keep 6, reduce 40, keep 3".
std::string describe(const Fused& fused);

}  // namespace axisfold::core
