#pragma once

// How the axes of an operand lie along those of x.

#include <bit>
#include <cstdint>
#include <string_view>

#include "axisfold/view.hpp"
#include "core/fuse.hpp"

namespace axisfold::core {

struct Alignment {
  AxisMask along;      ///< The axes of x that have one of the operand's.
  const Axes* listed;  ///< Those axes in the operand's order, or null if that is x's too.

  /// The operand's axis that lies along `axis` of x, or -1 if it has none there.
  [[nodiscard]] int own_axis(int axis, int rank_of_x) const {
    if (!is_reduced(along, axis)) return -1;
    if (listed == nullptr) return std::popcount(along & ((AxisMask{1} << axis) - 1));
    int own = 0;
    while (listed->list()[own] != axis && listed->list()[own] != axis - rank_of_x) ++own;
    return own;
  }

  /// How far the operand steps along `axis` of x: 0 where it repeats.
  [[nodiscard]] std::int64_t byte_stride(const View& operand, int axis, int rank_of_x) const {
    const int own = own_axis(axis, rank_of_x);
    return own < 0 || operand.shape()[own] == 1 ? 0 : operand.byte_strides()[own];
  }
};

/// Shapes are aligned at their ends, as in NumPy. An operand may instead have the sizes of the axes
/// `offered`, in the order `listed` if that is not null, as the weights of `numpy.average` do. If
/// both readings fit and differ, a single offered axis wins, and several are refused.
Alignment align(std::string_view name, const Dims& shape, const Dims& x_shape, AxisMask offered,
                const Axes* listed, std::string_view x_name = "x");

/// The shape that two variables have together. They broadcast against each other, or one with fewer
/// axes has the sizes of the other's reduced axes, as for `align`.
Dims paired_shape(const Dims& x, const Dims& y, const Axes& axes);

}  // namespace axisfold::core
