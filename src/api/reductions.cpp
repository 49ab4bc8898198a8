#include "axisfold/reductions.hpp"

#include "core/checks.hpp"
#include "api/reduction.hpp"

namespace axisfold {
namespace {

using api::Reduction;

api::Request request(Reduction reduction, const View& input, const Options& options) {
  return {reduction, input, core::resolve_axes(options.axes, input.rank()), options.keepdims};
}

api::Request request(Reduction reduction, const View& input, const VarianceOptions& options) {
  return {reduction,
          input,
          core::resolve_axes(options.axes, input.rank()),
          options.keepdims,
          options.correction,
          options.mean ? &*options.mean : nullptr};
}

}  // namespace

Dims reduced_shape(const Dims& shape, const Options& options) {
  return core::output_shape(shape, core::resolve_axes(options.axes, shape.size()),
                            options.keepdims);
}

void all(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request(Reduction::all, input, options), output);
}

void any(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request(Reduction::any, input, options), output);
}

void all_finite(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request(Reduction::all_finite, input, options), output);
}

void sum(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request(Reduction::sum, input, options), output);
}

void mean(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request(Reduction::mean, input, options), output);
}

void nanmean(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request(Reduction::nanmean, input, options), output);
}

void norm(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request(Reduction::norm, input, options), output);
}

void var(const View& input, const MutableView& output, const VarianceOptions& options) {
  api::reduce(request(Reduction::var, input, options), output);
}

void std(const View& input, const MutableView& output, const VarianceOptions& options) {
  api::reduce(request(Reduction::std, input, options), output);
}

void nanvar(const View& input, const MutableView& output, const VarianceOptions& options) {
  api::reduce(request(Reduction::nanvar, input, options), output);
}

void nanstd(const View& input, const MutableView& output, const VarianceOptions& options) {
  api::reduce(request(Reduction::nanstd, input, options), output);
}

void var_mean(const View& input, const MutableView& var, const MutableView& mean,
              const VarianceOptions& options) {
  api::reduce(request(Reduction::var_mean, input, options), var, &mean);
}

void std_mean(const View& input, const MutableView& deviation, const MutableView& mean,
              const VarianceOptions& options) {
  api::reduce(request(Reduction::std_mean, input, options), deviation, &mean);
}

void all_between(const View& input, Bound low, Bound high, const MutableView& output,
                 const Options& options) {
  api::Request between = request(Reduction::all_between, input, options);
  between.low = low;
  between.high = high;
  api::reduce(between, output);
}

std::string explain(const View& input, const Options& options, std::string_view op) {
  const Reduction reduction = api::reduction_named(op);
  const api::CheckedJob checked(request(reduction, input, options),
                                api::default_result(reduction, input.dtype()));
  return plan::describe(cpu::make_plan(checked.job())) +
         "target: " + std::string(cpu::active_target().name);
}

}  // namespace axisfold
