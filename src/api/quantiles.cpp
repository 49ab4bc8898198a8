#include "api/quantiles.hpp"

#include <string>
#include <vector>

#include "api/all_or_none.hpp"
#include "api/reduce.hpp"
#include "api/request.hpp"
#include "axisfold/reductions.hpp"
#include "core/checks.hpp"
#include "core/memory.hpp"

namespace axisfold {
namespace {

/// For a problem that has outputs.
bool has_empty_slice(const core::Problem& problem) {
  if (problem.x().size() == 0) return true;
  const View* const mask = problem.tensors().inputs[core::Role::where];
  if (mask == nullptr) return false;
  // The mask's axes are the last ones of x.
  const int missing_axes = problem.x().rank() - mask->rank();
  Dims axes;
  for (int axis = 0; axis < mask->rank(); ++axis) {
    if (core::is_reduced(problem.request().reduced, missing_axes + axis)) axes.push_back(axis);
  }
  const Options options{.axes = Axes(axes)};
  const Dims shape = reduced_shape(mask->shape(), options);
  auto selects = core::zeros<std::uint8_t>(View(nullptr, DType::uint8, shape).size());
  any(*mask, {selects, shape}, options);
  bool all_select = false;
  all(selects, all_select);
  return !all_select;
}

void check_slices(const core::Problem& problem) {
  core::check_inputs(problem.tensors());
  const MutableView& output = *problem.tensors().outputs[0];
  if (output.size() > 0 && !core::is_float(output.dtype()) && has_empty_slice(problem)) {
    core::fail(std::string(problem.x().size() == 0 ? "a reduced axis of x has size 0"
                                                   : "where selects nothing for some output") +
               ", and a result of dtype " + std::string(name_of(output.dtype())) +
               " cannot be NaN: pass floats, or a method that interpolates");
  }
}

template <class AnyOptions>
void find_levels(core::Op op, const View& input, const core::Levels& levels,
                 const MutableView& output, const AnyOptions& options) {
  core::Request request = api::request_for(op, input, {&output}, options);
  request.levels = &levels;
  api::find_quantiles(request);
}

}  // namespace

std::optional<core::Op> api::quantile_row_named(std::string_view name) {
  if (name == "median" || name == "quantile") return core::Op::quantile;
  if (name == "nanmedian" || name == "nanquantile") return core::Op::nanquantile;
  return std::nullopt;
}

void api::find_quantiles(const core::Request& request) {
  const core::Problem problem(request);
  const MutableView& output = *request.tensors.outputs[0];
  core::check_outputs(problem.signature().row(), request.tensors, problem.output_shape());
  if (request.levels->have_axis) core::check_apart("out", output, "q", View(request.levels->q));
  check_slices(problem);
  write_all_or_none(request.x(), output, [&] { plan_and_run(problem); });
}

void api::find_quantiles_into_new(const core::Request& request) {
  const core::Problem problem(request);
  check_slices(problem);
  plan_and_run(problem);
}

void median(const View& input, const MutableView& output, const MedianOptions& options) {
  find_levels(core::Op::quantile, input, api::kMedian, output, options);
}

void nanmedian(const View& input, const MutableView& output, const MedianOptions& options) {
  find_levels(core::Op::nanquantile, input, api::kMedian, output, options);
}

void quantile(const View& input, double q, const MutableView& output,
              const QuantileOptions& options) {
  find_levels(core::Op::quantile, input, {{&q, 1}, false, options.method}, output, options);
}

void nanquantile(const View& input, double q, const MutableView& output,
                 const QuantileOptions& options) {
  find_levels(core::Op::nanquantile, input, {{&q, 1}, false, options.method}, output, options);
}

void quantile(const View& input, std::span<const double> q, const MutableView& output,
              const QuantileOptions& options) {
  find_levels(core::Op::quantile, input, {q, true, options.method}, output, options);
}

void nanquantile(const View& input, std::span<const double> q, const MutableView& output,
                 const QuantileOptions& options) {
  find_levels(core::Op::nanquantile, input, {q, true, options.method}, output, options);
}

}  // namespace axisfold
