#include "core/alignment.hpp"

#include <algorithm>
#include <string>

#include "core/checks.hpp"

namespace axisfold::core {
namespace {

bool fits(const Alignment& alignment, const Dims& shape, const Dims& x_shape, bool may_repeat) {
  if (std::popcount(alignment.along) != shape.size()) return false;
  for (int axis = 0; axis < x_shape.size(); ++axis) {
    const int own = alignment.own_axis(axis, x_shape.size());
    if (own >= 0 && shape[own] != x_shape[axis] && (!may_repeat || shape[own] != 1)) return false;
  }
  return true;
}

/// The operand's axis along each axis of x, or -1 where it does not vary.
Dims varying_axes(const Alignment& alignment, const Dims& shape, int rank) {
  Dims axes;
  for (int axis = 0; axis < rank; ++axis) {
    const int own = alignment.own_axis(axis, rank);
    axes.push_back(own >= 0 && shape[own] != 1 ? own : -1);
  }
  return axes;
}

/// In Python, the operand with the rank of x: "weights[:, :, None]".
std::string spelled_out(std::string_view name, const Alignment& alignment, int rank) {
  Dims order;
  std::string index;
  bool ascends = true;
  for (int axis = 0; axis < rank; ++axis) {
    const int own = alignment.own_axis(axis, rank);
    (index += axis == 0 ? "" : ", ") += own < 0 ? "None" : ":";
    if (own < 0) continue;
    ascends = ascends && own == order.size();
    order.push_back(own);
  }
  return std::string(name) + (ascends ? "" : ".transpose" + to_text(order)) + "[" + index + "]";
}

/// A column beside a row would pair every value with every other, and so never correlate.
void check_share_an_axis(const Dims& x, const Dims& y, const Dims& shape, AxisMask reduced) {
  const auto varying = [&](const Dims& own) {
    AxisMask axes = 0;
    for (int i = 0; i < own.size(); ++i) {
      if (own[i] > 1) axes |= AxisMask{1} << (shape.size() - own.size() + i);
    }
    return axes & reduced;
  };
  if (varying(x) == 0 || varying(y) == 0 || (varying(x) & varying(y)) != 0) return;
  fail("x has shape " + to_text(x) + " and y has " + to_text(y) +
       ", so they share no reduced axis, and every value would meet every other: give both one "
       "shape, or name the axis along which they lie");
}

}  // namespace

Alignment align(std::string_view name, const Dims& shape, const Dims& x_shape, AxisMask offered,
                const Axes* listed, std::string_view x_name) {
  const int rank = x_shape.size();
  Alignment at_end{0, nullptr};
  for (int axis = std::max(rank - shape.size(), 0); axis < rank; ++axis) {
    at_end.along |= AxisMask{1} << axis;
  }
  const bool broadcasts = fits(at_end, shape, x_shape, true);
  if (broadcasts && (offered == 0 || shape.size() == rank)) return at_end;
  const Alignment on_offered{offered, listed == nullptr || listed->is_all() ? nullptr : listed};
  if (offered == 0 || !fits(on_offered, shape, x_shape, false)) {
    if (broadcasts) return at_end;
    fail(std::string(name) + " has shape " + to_text(shape) + ", which does not broadcast to x's " +
         to_text(x_shape) +
         (offered == 0 ? "" : ", nor lie along a single reduced axis, or along all of them"));
  }
  if (broadcasts && shape.size() > 1 &&
      varying_axes(at_end, shape, rank) != varying_axes(on_offered, shape, rank)) {
    fail(std::string(name) + " has shape " + to_text(shape) + ", which fits " +
         std::string(x_name) + "'s " + to_text(x_shape) + " in two ways. Give it " +
         std::string(x_name) + "'s rank: pass " + spelled_out(name, on_offered, rank) +
         " for the reduced axes, or " + spelled_out(name, at_end, rank) + " for the last axes");
  }
  return on_offered;
}

Dims paired_shape(const Dims& x, const Dims& y, const Axes& axes) {
  const bool is_y_deeper = y.size() > x.size();
  const Dims& other = is_y_deeper ? x : y;
  Dims shape = is_y_deeper ? y : x;
  const AxisMask reduced = resolve_axes(axes, shape.size());
  if (x.size() == y.size() ||
      !fits({reduced, axes.is_all() ? nullptr : &axes}, other, shape, false)) {
    for (int own = 0, axis = shape.size() - other.size(); own < other.size(); ++own, ++axis) {
      if (shape[axis] == 1) shape[axis] = other[own];
      if (other[own] == 1 || other[own] == shape[axis]) continue;
      fail("x has shape " + to_text(x) + " and y has " + to_text(y) +
           ", but they must broadcast against each other, or one must have the sizes of the "
           "other's reduced axes");
    }
  }
  if (shape != x && shape != y) check_share_an_axis(x, y, shape, reduced);
  align(is_y_deeper ? "x" : "y", other, shape, reduced, &axes, is_y_deeper ? "y" : "x");
  return shape;
}

}  // namespace axisfold::core
