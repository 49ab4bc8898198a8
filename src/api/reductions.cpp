#include "axisfold/reductions.hpp"

#include "api/order.hpp"
#include "api/reduce.hpp"
#include "api/request.hpp"
#include "axisfold/plan.hpp"

namespace axisfold {

using api::request_for, core::Op;

Dims reduced_shape(const Dims& shape, const Options& options) {
  api::PublicRequest request;
  request.reduced = core::resolve_axes(options.axes, shape.size());
  api::set_extent(request, options.over, shape.size());
  request.extent.check(request.reduced);
  return request.extent.output_shape(shape, request.reduced, options.keepdims);
}

void all(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request_for(Op::all, input, {&output}, options));
}

void any(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request_for(Op::any, input, {&output}, options));
}

void all_finite(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request_for(Op::all_finite, input, {&output}, options));
}

void all_between(const View& input, Bound low, Bound high, const MutableView& output,
                 const Options& options) {
  api::PublicRequest between = request_for(Op::all_between, input, {&output}, options);
  between.scalars.low = low;
  between.scalars.high = high;
  api::reduce(between);
}

void detail::all_between(const View& input, const View& low, const View& high,
                         const MutableView& output, const Options& options) {
  api::PublicRequest between = request_for(Op::all_between, input, {&output}, options);
  between.tensors.inputs[core::Role::low] = &low;
  between.tensors.inputs[core::Role::high] = &high;
  api::reduce(between);
}

void sum(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request_for(Op::sum, input, {&output}, options));
}

void detail::sum_wrapping(const View& input, const MutableView& output, const Options& options) {
  api::reduce_wrapping(request_for(Op::sum, input, {&output}, options));
}

void mean(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request_for(Op::mean, input, {&output}, options));
}

void nanmean(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request_for(Op::nanmean, input, {&output}, options));
}

void norm(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request_for(Op::norm, input, {&output}, options));
}

void var(const View& input, const MutableView& output, const VarianceOptions& options) {
  api::reduce(request_for(Op::var, input, {&output}, options));
}

void std(const View& input, const MutableView& output, const VarianceOptions& options) {
  api::reduce(request_for(Op::std, input, {&output}, options));
}

void nanvar(const View& input, const MutableView& output, const VarianceOptions& options) {
  api::reduce(request_for(Op::nanvar, input, {&output}, options));
}

void nanstd(const View& input, const MutableView& output, const VarianceOptions& options) {
  api::reduce(request_for(Op::nanstd, input, {&output}, options));
}

void var_mean(const View& input, const MutableView& var, const MutableView& mean,
              const VarianceOptions& options) {
  api::reduce(request_for(Op::var_mean, input, {&var, &mean}, options));
}

void std_mean(const View& input, const MutableView& deviation, const MutableView& mean,
              const VarianceOptions& options) {
  api::reduce(request_for(Op::std_mean, input, {&deviation, &mean}, options));
}

void min(const View& input, const MutableView& output, const ExtremeOptions& options) {
  api::reduce(request_for(Op::min, input, {&output}, options));
}

void max(const View& input, const MutableView& output, const ExtremeOptions& options) {
  api::reduce(request_for(Op::max, input, {&output}, options));
}

void minmax(const View& input, const MutableView& least, const MutableView& greatest,
            const ExtremeOptions& options) {
  api::reduce(request_for(Op::minmax, input, {&least, &greatest}, options));
}

void nanminmax(const View& input, const MutableView& least, const MutableView& greatest,
               const ExtremeOptions& options) {
  api::reduce(request_for(Op::nanminmax, input, {&least, &greatest}, options));
}

void nanvar_mean(const View& input, const MutableView& var, const MutableView& mean,
                 const VarianceOptions& options) {
  api::reduce(request_for(Op::nanvar_mean, input, {&var, &mean}, options));
}

void nanstd_mean(const View& input, const MutableView& deviation, const MutableView& mean,
                 const VarianceOptions& options) {
  api::reduce(request_for(Op::nanstd_mean, input, {&deviation, &mean}, options));
}

void allnan(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request_for(Op::allnan, input, {&output}, options));
}

void anynan(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request_for(Op::anynan, input, {&output}, options));
}

void nancount(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request_for(Op::nancount, input, {&output}, options));
}

void nansum(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request_for(Op::nansum, input, {&output}, options));
}

void prod(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request_for(Op::prod, input, {&output}, options));
}

void nanprod(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request_for(Op::nanprod, input, {&output}, options));
}

void argmin(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request_for(Op::argmin, input, {&output}, options));
}

void argmax(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request_for(Op::argmax, input, {&output}, options));
}

void nanargmin(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request_for(Op::nanargmin, input, {&output}, options));
}

void nanargmax(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request_for(Op::nanargmax, input, {&output}, options));
}

void first(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request_for(Op::first, input, {&output}, options));
}

void last(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request_for(Op::last, input, {&output}, options));
}

void nanmin(const View& input, const MutableView& output, const ExtremeOptions& options) {
  api::reduce(request_for(Op::nanmin, input, {&output}, options));
}

void nanmax(const View& input, const MutableView& output, const ExtremeOptions& options) {
  api::reduce(request_for(Op::nanmax, input, {&output}, options));
}

void skew(const View& input, const MutableView& output, const ShapeOptions& options) {
  api::reduce(request_for(Op::skew, input, {&output}, options));
}

void kurtosis(const View& input, const MutableView& output, const ShapeOptions& options) {
  api::reduce(request_for(Op::kurtosis, input, {&output}, options));
}

void describe(const View& input, const Description& outputs, const VarianceOptions& options) {
  api::reduce(request_for(
      Op::describe, input,
      {&outputs.count, &outputs.mean, &outputs.deviation, &outputs.min, &outputs.max}, options));
}

void standardize(const View& input, const MutableView& output, const StandardizeOptions& options) {
  api::reduce(request_for(Op::standardize, input, {&output}, options));
}

void demean(const View& input, const MutableView& output, const Options& options) {
  api::reduce(request_for(Op::demean, input, {&output}, options));
}

void detail::reduce_by_name(std::string_view op, const View& input, const MutableView& output,
                            const PlanOptions& options) {
  api::reduce(request_for(core::op_named(op), input, {&output}, options));
}

std::string explain(const View& input, const Options& options, std::string_view op) {
  const std::optional<Op> ordering = api::ordering_row_named(op);
  api::PublicRequest described =
      request_for(ordering ? *ordering : core::op_named(op), input, {}, options);
  if (ordering) described.order = &api::kMedian;
  described.destination = core::Destination::nowhere;
  return api::explain(described);
}

}  // namespace axisfold
