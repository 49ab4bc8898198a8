// `move_*` and `group_nan*`, which are the forms that skip NaN over a window or over groups, and
// the fills, of which two are `first` and `last`.

#include <string>

#include "api/aligned.hpp"
#include "api/extents.hpp"
#include "api/order.hpp"
#include "api/reduce.hpp"
#include "api/request.hpp"
#include "axisfold/groups.hpp"
#include "axisfold/reductions.hpp"
#include "axisfold/windows.hpp"
#include "core/checks.hpp"

namespace axisfold {
namespace {

using core::Op;

/// These functions have no `fill`, so where an integer could be short, they give a float64.
void check_nan_dtype(Op op, const View& input, const MutableView& output) {
  const core::Statistic statistic = core::row_of(op).results[0];
  const DType wanted = core::default_dtype(
      statistic, core::is_float(input.dtype()) ? input.dtype() : DType::float64);
  if (output.dtype() == wanted) return;
  core::fail_dtype("out", output.dtype(), std::string(name_of(wanted)) + ", the result's dtype");
}

void move(Op op, const View& input, std::int64_t window, const MutableView& output,
          const WindowOptions& options) {
  core::check_real("x", input.dtype());
  if (op == Op::nancount && options.min_count) core::fail("move_count takes no min_count");
  if (const core::Operator& row = core::row_of(op);
      options.correction != 0 && (row.takes & core::kCorrection) == 0) {
    const auto name = op == Op::nanquantile ? "median" : row.name.substr(std::size("nan") - 1);
    core::fail("move_" + std::string(name) + " takes no correction");
  }
  const std::int64_t min_count = options.min_count.value_or(window);
  if (window >= 1 && (min_count < 1 || min_count > window)) {
    core::fail_number("min_count", min_count,
                      "be from 1 to the window of " + std::to_string(window));
  }
  check_nan_dtype(op, input, output);
  api::reduce({.op = op,
               .tensors = {{&input}, {&output}},
               .reduced = core::resolve_axes(options.axis, input.rank()),
               .scalars = {.correction = options.correction},
               .extent = core::Extent::of(Window{window, min_count, options.center}),
               .order = op == Op::nanquantile ? &api::kMedian : nullptr});
}

void group(Op op, const View& input, const View& labels, const MutableView& output,
           const Axes& axes, double correction = 0) {
  core::check_real("x", input.dtype());
  if (core::row_of(op).needs_terms) check_nan_dtype(op, input, output);
  if (output.rank() == 0) core::fail("out has shape (), but needs a last axis for the groups");
  const core::AxisMask reduced = core::resolve_axes(axes, input.rank());
  const int last = output.rank() - 1;
  core::check_shape("out", output.shape(),
                    grouped_shape(input.shape(), output.shape()[last], {axes}));
  Dims shape = output.shape();
  Dims strides = output.byte_strides();
  for (int axis = last; axis > core::group_axis(reduced); --axis) {
    std::swap(shape[axis], shape[axis - 1]);
    std::swap(strides[axis], strides[axis - 1]);
  }
  const MutableView in_place_of_reduced = api::with_layout(output, shape, strides);
  api::reduce(
      {.op = op,
       .tensors = {core::Inputs(&input).with(core::Role::codes, &labels), {&in_place_of_reduced}},
       .reduced = reduced,
       .scalars = {.correction = correction},
       .listed_axes = &axes,
       .extent = core::Extent::of_groups(output.shape()[last])});
}

void check_limit(const std::optional<std::int64_t>& limit) {
  if (limit && *limit < 1) core::fail_number("limit", *limit, "be at least 1");
}

void fill_gaps(Op op, const View& input, const MutableView& output, const FillOptions& options) {
  const std::optional<std::int64_t>& limit = options.limit;
  check_limit(limit);
  Options over{.axes = options.axes, .where = options.where, .fill = options.fill};
  over.over = Prefix{.by = options.by};
  if (limit) {
    over.over =
        Window{.size = std::min(*limit, INT64_MAX - 1) + 1, .min_count = 1, .by = options.by};
  }
  api::PublicRequest request = api::request_for(op, input, {&output}, over);
  request.extent.is_reversed = op == Op::first;
  api::reduce(request);
}

}  // namespace

void ffill(const View& input, const MutableView& output, const FillOptions& options) {
  fill_gaps(Op::last, input, output, options);
}

void bfill(const View& input, const MutableView& output, const FillOptions& options) {
  fill_gaps(Op::first, input, output, options);
}

void interpolate(const View& input, const MutableView& output, const InterpolateOptions& options) {
  check_limit(options.limit);
  api::PublicRequest request = api::request_for(Op::interpolate, input, {&output}, options);
  api::set_sequence(request, options.on, options.by, true);
  request.extent = core::Extent::of(Prefix(), request.sequence);
  request.extent.size = options.limit.value_or(INT64_MAX);
  api::reduce(request);
}

void move_sum(const View& input, std::int64_t window, const MutableView& output,
              const WindowOptions& options) {
  move(Op::nansum, input, window, output, options);
}

void move_mean(const View& input, std::int64_t window, const MutableView& output,
               const WindowOptions& options) {
  move(Op::nanmean, input, window, output, options);
}

void move_var(const View& input, std::int64_t window, const MutableView& output,
              const WindowOptions& options) {
  move(Op::nanvar, input, window, output, options);
}

void move_std(const View& input, std::int64_t window, const MutableView& output,
              const WindowOptions& options) {
  move(Op::nanstd, input, window, output, options);
}

void move_min(const View& input, std::int64_t window, const MutableView& output,
              const WindowOptions& options) {
  move(Op::nanmin, input, window, output, options);
}

void move_max(const View& input, std::int64_t window, const MutableView& output,
              const WindowOptions& options) {
  move(Op::nanmax, input, window, output, options);
}

void move_median(const View& input, std::int64_t window, const MutableView& output,
                 const WindowOptions& options) {
  move(Op::nanquantile, input, window, output, options);
}

void move_count(const View& input, std::int64_t window, const MutableView& output,
                const WindowOptions& options) {
  move(Op::nancount, input, window, output, options);
}

std::int64_t num_labels(const View& labels) { return api::survey_of(labels)->largest_code + 1; }

Dims grouped_shape(const Dims& shape, std::int64_t num_labels, const GroupOptions& options) {
  api::check_groups(0, num_labels);
  Dims result = core::output_shape(shape, core::resolve_axes(options.axes, shape.size()), false);
  result.push_back(num_labels);
  return result;
}

void group_nancount(const View& input, const View& labels, const MutableView& output,
                    const GroupOptions& options) {
  group(Op::nancount, input, labels, output, options.axes);
}

void group_nansum(const View& input, const View& labels, const MutableView& output,
                  const GroupOptions& options) {
  group(Op::nansum, input, labels, output, options.axes);
}

void group_nanmean(const View& input, const View& labels, const MutableView& output,
                   const GroupOptions& options) {
  group(Op::nanmean, input, labels, output, options.axes);
}

void group_nanvar(const View& input, const View& labels, const MutableView& output,
                  const GroupVarianceOptions& options) {
  group(Op::nanvar, input, labels, output, options.axes, options.correction);
}

void group_nanstd(const View& input, const View& labels, const MutableView& output,
                  const GroupVarianceOptions& options) {
  group(Op::nanstd, input, labels, output, options.axes, options.correction);
}

void group_nanmin(const View& input, const View& labels, const MutableView& output,
                  const GroupOptions& options) {
  group(Op::nanmin, input, labels, output, options.axes);
}

void group_nanmax(const View& input, const View& labels, const MutableView& output,
                  const GroupOptions& options) {
  group(Op::nanmax, input, labels, output, options.axes);
}

}  // namespace axisfold
