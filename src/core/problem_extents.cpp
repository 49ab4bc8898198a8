// The parts of a request and of a problem that only an extent needs.

#include <bit>
#include <string>

#include "core/checks.hpp"
#include "core/problem.hpp"
#include "core/sequence.hpp"

namespace axisfold::core {

Alignment Request::alignment_of_codes() const {
  const bool is_listed = listed_axes != nullptr && !listed_axes->is_all();
  const Alignment alignment{reduced, is_listed ? listed_axes : nullptr};
  Dims axes;
  for (int axis = 0; axis < x().rank(); ++axis) {
    if (is_reduced(reduced, axis)) axes.push_back(0);
  }
  Dims sizes = axes;
  for (int axis = 0; axis < x().rank(); ++axis) {
    const int own = alignment.own_axis(axis, x().rank());
    if (own < 0) continue;
    axes[own] = axis;
    sizes[own] = x().shape()[axis];
  }
  if (const Dims& shape = tensors.inputs[Role::codes]->shape(); shape != sizes) {
    fail("the groups' array of labels has shape " + to_text(shape) + ", but must have " +
         to_text(sizes) + ", the sizes of x on the reduced axes " + to_text(axes) +
         ". Name the axes that the labels lie along as the axis");
  }
  return alignment;
}

Dims Request::spread_output(const Dims& strides, int own) const {
  const bool keeps_shape = extent.moves() || row_of(op).has(kPerElement);
  const bool is_state = destination == Destination::state;
  const bool has_groups = !keeps_shape && !extent.is_plain();
  const int groups = has_groups ? own + (is_state ? 0 : group_axis(reduced)) : -1;
  const bool keeps_dims = keepdims && !is_state;
  Dims spread;
  for (int axis = 0; axis < x().rank(); ++axis) {
    const bool is_gone = !keeps_shape && is_reduced(reduced, axis);
    if (own == groups && !(keeps_dims && is_gone)) ++own;
    spread.push_back(is_gone ? 0 : strides[own]);
    if (keeps_dims || !is_gone) ++own;
  }
  if (has_groups) spread.push_back(strides[groups]);
  return spread;
}

Request Request::pass(int index) const {
  Request one = *this;
  one.op = pass_for(row_of(op), row_of(op).results[index]);
  one.tensors.outputs = {tensors.outputs.at(index)};
  if (carries != nullptr) one.carries = carries + index;
  if ((row_of(one.op).takes & kCorrection) == 0) one.scalars.correction = 0;
  if (extent.decays() && type_of(row_of(one.op).results[0]) == ResultType::count) {
    one.extent.kind = Extent::Kind::prefix;  // No count fades.
    one.extent.is_timed = false;
  }
  if (row_of(op).results.size() > 1 && !row_of(one.op).needs_terms) {
    one.tensors.has_value = nullptr;
    one.extent.fill.reset();
  }
  return one;
}

bool Signature::may_be_short(Statistic statistic, DType dtype) const {
  const ResultType type = type_of(statistic);
  if (is_float(real_part(dtype)) || type == ResultType::truth || type == ResultType::count) {
    return false;
  }
  const bool needs_term = type != ResultType::total && !scalars.initial;
  if (!extent.moves()) return needs_term;
  // Every output covers its own element, so one term is certain unless that can be left out.
  const bool counts_nan = !row().skips_nan && extent.min_count == 0;
  const bool may_have_none =
      has(Role::where) || (is_float(x()) && !counts_nan) || !extent.has_right_end();
  return extent.min_count > 1 || extent.has_groupless ||
         (may_have_none && (needs_term || extent.min_count > 0));
}

void Problem::check_extent() {
  const Operator& row = signature_.row();
  const std::string name(row.name);
  Extent& extent = signature_.extent;
  if (extent.is_plain() && !row.has(kOrders)) {
    fail("fill is for the short outputs of an extent, but over is not given");
  }
  extent.check(request_.reduced);
  if (is_complex(x().dtype())) fail_dtype("x", x().dtype(), "real for an extent");
  if (signature_.has(Role::codes) != (extent.kind == Extent::Kind::groups)) {
    fail("groups need codes, and no other extent takes them");
  }
  if (signature_.has(Role::mean)) {
    fail(name + " takes no mean beside over: each extent has its own");
  }
  if (extent.moves() && signature_.scalars.min_count != 0) {
    fail(name + " takes no min_count beside " + std::string(extent.name()) +
         ": give it to the extent");
  }
  if (extent.decays()) {
    if ((row.takes & kDecay) == 0) fail_not_taken(row, kDecay, "decay");
    if (signature_.has(Role::weights)) {
      fail(name + " takes no weights beside a decay, which has its own");
    }
    if (!extent.adjusts && row.results.has(Statistic::sum)) {
      fail(name + " has no meaning for a decay with adjust=False");
    }
  }
  if (const Sequence* sequence = request_.sequence) {
    const int axis = std::countr_zero(request_.reduced);
    if (sequence->size() != x().shape()[axis]) {
      fail(std::string(extent.is_timed ? "on" : "by") + " has " + std::to_string(sequence->size()) +
           " elements, but x has " + std::to_string(x().shape()[axis]) + " along axis " +
           std::to_string(axis));
    }
  }
  const bool has_state = !extent.moves() && (row.results.size() == 1 || row.has(kHasOneState));
  if (request_.destination == Destination::state && !has_state) {
    fail("only groups have a state, and only for one result at a time");
  }
  check_short_outputs();
}

void Problem::check_short_outputs() {
  const Operator& row = signature_.row();
  const std::string name(row.name);
  Extent& extent = signature_.extent;
  const ResultType type = type_of(row.results[0]);
  if (row.results.size() == 1 && (type == ResultType::truth || type == ResultType::count)) {
    extent.min_count = 0;
  }
  bool may_be_short = false;
  for (int i = 0; i < row.results.size(); ++i) {
    const DType dtype = i == 0 ? signature_.result : request_.default_result(i);
    if (extent.fill && type_of(row.results[i]) != ResultType::count) {
      check_held("fill", *extent.fill, "the result", dtype);
    }
    if (!signature_.may_be_short(row.results[i], dtype)) continue;
    may_be_short = true;
    if (!extent.fill && request_.destination == Destination::outputs) {
      fail("this extent can leave an output without enough terms, and " + name + " as " +
           std::string(name_of(dtype)) + " cannot be NaN: pass fill");
    }
  }
  if (const MutableView* flags = request_.tensors.has_value) {
    if (!may_be_short) fail("has_value is given, but no integer result of this call can be short");
    check_result_dtype("has_value", flags->dtype(), Statistic::some, DType::boolean);
    check_output("has_value", *flags, output_shape());
  }
}

}  // namespace axisfold::core
