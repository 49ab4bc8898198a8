#include "api/quantiles.hpp"

#include <string>
#include <vector>

#include "axisfold/reductions.hpp"
#include "core/checks.hpp"
#include "core/dtype_kinds.hpp"
#include "cpu/quantiles/driver.hpp"

namespace axisfold {
namespace {

/// For a problem that has outputs.
bool has_empty_slice(const core::QuantileProblem& problem) {
  if (problem.x.size() == 0) return true;
  if (!problem.where) return false;
  Dims axes;
  for (int axis = 0; axis < problem.x.rank(); ++axis) {
    if (core::is_reduced(problem.reduced, axis)) axes.push_back(axis);
  }
  const Options options{.axes = Axes(axes)};
  const Dims shape = reduced_shape(problem.where->shape(), options);
  std::vector<std::uint8_t> selects(View(nullptr, DType::uint8, shape).size());
  any(*problem.where, {selects, shape}, options);
  bool all_select = false;
  all(selects, all_select);
  return !all_select;
}

}  // namespace

void api::find_quantiles(const core::QuantileProblem& problem, const MutableView& output) {
  problem.check_output(output);
  if (output.size() == 0) return;
  if (!core::is_float(output.dtype()) && has_empty_slice(problem)) {
    core::fail(std::string(problem.x.size() == 0 ? "a reduced axis of x has size 0"
                                                 : "where selects nothing for some output") +
               ", and a result of dtype " + std::string(name_of(output.dtype())) +
               " cannot be NaN: pass floats, or a method that interpolates");
  }
  cpu::quantiles::run(problem, output);
}

void median(const View& input, const MutableView& output, const MedianOptions& options) {
  quantile(input, 0.5, output, {options.axes, options.keepdims, options.where});
}

void nanmedian(const View& input, const MutableView& output, const MedianOptions& options) {
  nanquantile(input, 0.5, output, {options.axes, options.keepdims, options.where});
}

void quantile(const View& input, double q, const MutableView& output,
              const QuantileOptions& options) {
  api::find_quantiles({input, {{&q, 1}, false}, false, options}, output);
}

void nanquantile(const View& input, double q, const MutableView& output,
                 const QuantileOptions& options) {
  api::find_quantiles({input, {{&q, 1}, false}, true, options}, output);
}

void quantile(const View& input, std::span<const double> q, const MutableView& output,
              const QuantileOptions& options) {
  api::find_quantiles({input, {q, true}, false, options}, output);
}

void nanquantile(const View& input, std::span<const double> q, const MutableView& output,
                 const QuantileOptions& options) {
  api::find_quantiles({input, {q, true}, true, options}, output);
}

}  // namespace axisfold
