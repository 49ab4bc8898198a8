#include "axisfold/reductions.hpp"

#include "api/reduce.hpp"

namespace axisfold {
namespace {

using core::Op;
using Outputs = decltype(core::Tensors::outputs);

template <class AnyOptions>
core::Request request(Op op, const View& input, const Outputs& outputs, const AnyOptions& options) {
  core::Request request{
      op, {{&input}, outputs}, core::resolve_axes(options.axes, input.rank()), options.keepdims};
  if constexpr (requires { options.correction; }) request.scalars.correction = options.correction;
  if constexpr (requires { options.initial; }) request.scalars.initial = options.initial;
  if constexpr (requires { options.mean; }) {
    if (options.mean) request.tensors.inputs[core::Role::mean] = &*options.mean;
  }
  return request;
}

}  // namespace

Dims reduced_shape(const Dims& shape, const Options& options) {
  return core::output_shape(shape, core::resolve_axes(options.axes, shape.size()),
                            options.keepdims);
}

void all(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request(Op::all, input, {&output}, options));
}

void any(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request(Op::any, input, {&output}, options));
}

void all_finite(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request(Op::all_finite, input, {&output}, options));
}

void all_between(const View& input, Bound low, Bound high, const MutableView& output,
                 const Options& options) {
  core::Request between = request(Op::all_between, input, {&output}, options);
  between.scalars.low = low;
  between.scalars.high = high;
  api::reduce(between);
}

void sum(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request(Op::sum, input, {&output}, options));
}

void mean(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request(Op::mean, input, {&output}, options));
}

void nanmean(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request(Op::nanmean, input, {&output}, options));
}

void norm(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request(Op::norm, input, {&output}, options));
}

void var(const View& input, const MutableView& output, const VarianceOptions& options) {
  api::reduce(request(Op::var, input, {&output}, options));
}

void std(const View& input, const MutableView& output, const VarianceOptions& options) {
  api::reduce(request(Op::std, input, {&output}, options));
}

void nanvar(const View& input, const MutableView& output, const VarianceOptions& options) {
  api::reduce(request(Op::nanvar, input, {&output}, options));
}

void nanstd(const View& input, const MutableView& output, const VarianceOptions& options) {
  api::reduce(request(Op::nanstd, input, {&output}, options));
}

void var_mean(const View& input, const MutableView& var, const MutableView& mean,
              const VarianceOptions& options) {
  api::reduce(request(Op::var_mean, input, {&var, &mean}, options));
}

void std_mean(const View& input, const MutableView& deviation, const MutableView& mean,
              const VarianceOptions& options) {
  api::reduce(request(Op::std_mean, input, {&deviation, &mean}, options));
}

void min(const View& input, const MutableView& output, const ExtremeOptions& options) {
  api::reduce(request(Op::min, input, {&output}, options));
}

void max(const View& input, const MutableView& output, const ExtremeOptions& options) {
  api::reduce(request(Op::max, input, {&output}, options));
}

std::string explain(const View& input, const Options& options, std::string_view op) {
  core::Request described = request(core::op_named(op), input, {}, options);
  described.destination = core::Destination::nowhere;
  return api::explain(described);
}

}  // namespace axisfold
