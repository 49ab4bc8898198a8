#include "core/grouping.hpp"

#include <array>
#include <string>

#include "core/checks.hpp"
#include "core/dtype_kinds.hpp"

namespace axisfold::core {
namespace {

/// The operators that can be taken by groups, each with its one result.
constexpr std::array kGroupOps{Op::nancount, Op::nansum, Op::nanmean, Op::nanvar,
                               Op::nanstd,   Op::nanmin, Op::nanmax};

/// Fuses the axes of x that are in `chosen`, as if it had no others.
Fused fuse_only(const View& x, AxisMask chosen, bool are_reduced, const Dims& other_strides) {
  Dims shape = x.shape();
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (!is_reduced(chosen, axis)) shape[axis] = 1;
  }
  return fuse(shape, are_reduced ? chosen : 0, std::array{&x.byte_strides(), &other_strides});
}

void check_labels(const View& labels) {
  if (!is_integer(labels.dtype())) fail_dtype("labels", labels.dtype(), "an integer");
  check_input("labels", labels);
}

}  // namespace

Op group_op_named(std::string_view name) {
  constexpr std::string_view kPrefix = "group_";
  for (const Op op : kGroupOps) {
    if (name.starts_with(kPrefix) && name.substr(kPrefix.size()) == row_of(op).name) return op;
  }
  fail("no function of groups is named '" + std::string(name) + "'");
}

Dims grouped_shape(const Dims& shape, AxisMask reduced, std::int64_t groups) {
  if (groups < 0) fail("num_labels is " + std::to_string(groups) + ", but must not be negative");
  Dims result = output_shape(shape, reduced, false);
  result.push_back(groups);
  return result;
}

Grouping::Grouping(Op op, const View& x, const View& labels, const Axes& axes, double correction)
    : op_(op),
      x_(x),
      labels_(labels),
      reduced_(resolve_axes(axes, x.rank())),
      correction_(correction) {
  check_real("x", x.dtype());
  check_input("x", x);
  check_labels(labels);
  check_correction(correction);

  Dims order;
  for (int axis = 0; axes.is_all() && axis < x.rank(); ++axis) order.push_back(axis);
  for (const std::int64_t axis : axes.list()) order.push_back(axis < 0 ? axis + x.rank() : axis);
  Dims sizes;
  for (const std::int64_t axis : order) sizes.push_back(x.shape()[static_cast<int>(axis)]);
  if (labels.shape() != sizes) {
    fail("labels has shape " + to_text(labels.shape()) + ", but must have " + to_text(sizes) +
         ", the sizes of x on the reduced axes " + to_text(order));
  }
  for (int axis = 0; axis < x.rank(); ++axis) label_strides_.push_back(0);
  for (int i = 0; i < order.size(); ++i) {
    label_strides_[static_cast<int>(order[i])] = labels.byte_strides()[i];
  }
}

Grouping Grouping::of_labels(const View& labels) {
  check_labels(labels);
  return {Op::nancount, labels, labels, Axes::all(), 0};
}

DType Grouping::default_dtype() const {
  const DType dtype = core::default_dtype(statistic(), x_.dtype());
  return type_of(statistic()) == ResultType::element && !is_float(dtype) ? DType::float64 : dtype;
}

void Grouping::check_output(const MutableView& output) const {
  if (type_of(statistic()) != ResultType::element) {
    check_result_dtype("out", output.dtype(), statistic(), x_.dtype());
  } else if (output.dtype() != default_dtype()) {
    fail_dtype("out", output.dtype(), name_of(default_dtype()));
  }
  if (output.rank() == 0) fail("out has shape (), but needs a last axis for the groups");
  const std::int64_t groups = output.shape()[output.rank() - 1];
  core::check_output("out", output, grouped_shape(x_.shape(), reduced_, groups));
  check_apart("out", output, "x", x_);
  check_apart("out", output, "labels", labels_);
}

bool Grouping::is_exact(DType result) const {
  return type_of(statistic()) == ResultType::element || !is_float(result);
}

Signature Grouping::state_signature(DType result) const {
  Signature signature{};
  signature.op = op_;
  signature.inputs[Role::x] = DType::float64;
  signature.result = result;
  signature.destination = Destination::state;
  signature.scalars.correction = correction_;
  return signature;
}

Fused Grouping::fuse_reduced() const { return fuse_only(x_, reduced_, true, label_strides_); }

Fused Grouping::fuse_kept(const Dims& strides) const {
  Dims spread;
  for (int axis = 0, kept = 0; axis < x_.rank(); ++axis) {
    spread.push_back(is_reduced(reduced_, axis) ? 0 : strides[kept++]);
  }
  return fuse_only(x_, ~reduced_, false, spread);
}

}  // namespace axisfold::core
