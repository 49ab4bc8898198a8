#include "api/groups.hpp"

#include <algorithm>

#include "axisfold/groups.hpp"
#include "core/checks.hpp"
#include "cpu/groups/driver.hpp"

namespace axisfold {
namespace api {
namespace {

cpu::groups::Destination group_destination(const MutableView& output) {
  return {&output, {}, output.dtype(), output.shape()[output.rank() - 1], output.byte_strides()};
}

/// Merges `other` into as many groups of `total`, from `first` on, and touches no others.
void merge_at(State& total, std::int64_t first, const State& other) {
  if (other.shape() == total.shape() && first == 0) return total.merge(other);
  Dims shape = total.shape();
  const std::int64_t groups = total.shape()[0];
  shape[0] = other.shape().empty() ? 0 : other.shape()[0];
  if (shape != other.shape() || first < 0 || shape[0] > groups - first) {
    core::fail("states of shape " + core::to_text(other.shape()) + " do not fit those of shape " +
               core::to_text(total.shape()) + " from group " + std::to_string(first));
  }
  if (other.size() == 0) return;
  State slice(total.signature(), shape);
  slice.keep_counts();
  slice.set_terms(total.terms());
  const auto place_in_total = [&](int field) {
    return total.field(field).begin() + std::ssize(total.field(field)) / groups * first;
  };
  for (int i = 0; i < total.fields(); ++i) {
    std::copy_n(place_in_total(i), slice.field(i).size(), slice.field(i).begin());
  }
  slice.merge(other);
  for (int i = 0; i < total.fields(); ++i) std::ranges::copy(slice.field(i), place_in_total(i));
  total.set_terms(slice.terms());
}

}  // namespace

GroupCall::GroupCall(const core::Grouping& grouping)
    : grouping_(grouping), survey_(std::make_unique<cpu::groups::Survey>(grouping)) {}

GroupCall::~GroupCall() = default;

std::int64_t GroupCall::fewest_groups() const { return survey_->largest_label() + 1; }

void GroupCall::check_groups(std::int64_t groups) const {
  if (groups >= fewest_groups()) return;
  core::fail("labels holds " + std::to_string(survey_->largest_label()) +
             ", but must stay below the number of groups, num_labels = " + std::to_string(groups));
}

void GroupCall::write(const MutableView& output) const {
  const cpu::groups::Destination destination = group_destination(output);
  check_groups(destination.groups);
  cpu::groups::run(grouping_, *survey_, destination);
}

std::string GroupCall::describe(const MutableView& output) const {
  return cpu::groups::describe(grouping_, *survey_, group_destination(output));
}

State GroupCall::state(std::int64_t groups) const {
  check_groups(groups);
  const DType dtype = grouping_.default_dtype();
  if (grouping_.is_exact(dtype)) core::fail("an exact statistic needs no state: merge its results");
  Dims shape{groups};
  for (const std::int64_t size :
       core::output_shape(grouping_.x().shape(), grouping_.reduced(), false)) {
    shape.push_back(size);
  }
  State state(grouping_.state_signature(dtype), shape);
  state.keep_counts();
  state.set_terms(survey_->rows().count());

  cpu::groups::Destination destination{nullptr, {}, dtype, groups, {}};
  for (int i = 0; i < state.fields(); ++i) destination.states[i] = state.field(i).data();
  // The state has the groups first, but a destination lists their stride last.
  const Dims strides = View(nullptr, DType::uint8, shape).byte_strides();
  for (int i = 1; i <= shape.size(); ++i) destination.strides.push_back(strides[i % shape.size()]);
  cpu::groups::run(grouping_, *survey_, destination);
  return state;
}

State merge_groups(std::span<const State* const> states, std::span<const std::int64_t> firsts,
                   std::int64_t groups) {
  if (states.empty() || states.size() != firsts.size() || states[0]->shape().empty()) {
    core::fail("there must be states of groups to merge, and a first group for each");
  }
  Dims shape = states[0]->shape();
  shape[0] = groups;
  State total(states[0]->signature(), shape);
  total.keep_counts();
  for (std::size_t i = 0; i < states.size(); ++i) merge_at(total, firsts[i], *states[i]);
  return total;
}

}  // namespace api

namespace {

void reduce_by_groups(core::Op op, const View& input, const View& labels, const MutableView& output,
                      const Axes& axes, double correction = 0) {
  const core::Grouping grouping(op, input, labels, axes, correction);
  grouping.check_output(output);
  api::GroupCall(grouping).write(output);
}

}  // namespace

std::int64_t num_labels(const View& labels) {
  return api::GroupCall(core::Grouping::of_labels(labels)).fewest_groups();
}

Dims grouped_shape(const Dims& shape, std::int64_t num_labels, const GroupOptions& options) {
  return core::grouped_shape(shape, core::resolve_axes(options.axes, shape.size()), num_labels);
}

void group_nancount(const View& input, const View& labels, const MutableView& output,
                    const GroupOptions& options) {
  reduce_by_groups(core::Op::nancount, input, labels, output, options.axes);
}

void group_nansum(const View& input, const View& labels, const MutableView& output,
                  const GroupOptions& options) {
  reduce_by_groups(core::Op::nansum, input, labels, output, options.axes);
}

void group_nanmean(const View& input, const View& labels, const MutableView& output,
                   const GroupOptions& options) {
  reduce_by_groups(core::Op::nanmean, input, labels, output, options.axes);
}

void group_nanvar(const View& input, const View& labels, const MutableView& output,
                  const GroupVarianceOptions& options) {
  reduce_by_groups(core::Op::nanvar, input, labels, output, options.axes, options.correction);
}

void group_nanstd(const View& input, const View& labels, const MutableView& output,
                  const GroupVarianceOptions& options) {
  reduce_by_groups(core::Op::nanstd, input, labels, output, options.axes, options.correction);
}

void group_nanmin(const View& input, const View& labels, const MutableView& output,
                  const GroupOptions& options) {
  reduce_by_groups(core::Op::nanmin, input, labels, output, options.axes);
}

void group_nanmax(const View& input, const View& labels, const MutableView& output,
                  const GroupOptions& options) {
  reduce_by_groups(core::Op::nanmax, input, labels, output, options.axes);
}

}  // namespace axisfold
