#include "api/order.hpp"

#include <cmath>
#include <string>
#include <vector>

#include "api/aligned.hpp"
#include "api/all_or_none.hpp"
#include "api/extents.hpp"
#include "api/reduce.hpp"
#include "api/request.hpp"
#include "api/values.hpp"
#include "axisfold/reductions.hpp"
#include "core/checks.hpp"
#include "core/memory.hpp"

namespace axisfold {
namespace {

using core::Op, core::Role;

/// For a plain problem that has outputs.
bool has_empty_slice(const core::Problem& problem) {
  if (problem.x().size() == 0) return true;
  const core::Inputs& inputs = problem.tensors().inputs;
  if (inputs[Role::where] == nullptr && inputs[Role::weights] == nullptr) return false;
  // Any weight that is not 0 makes a term. Without weights, a 1 stands for each element.
  const std::uint8_t one = 1;
  const View* const weights = inputs[Role::weights];
  const Dims& shape = problem.x().shape();
  const View marks =
      weights != nullptr
          ? api::broadcast(*weights, shape, problem.request().alignment_of(Role::weights))
          : api::broadcast(one, shape, {0, nullptr});
  const core::AxisMask reduced = problem.request().reduced;
  const Dims kept = core::output_shape(shape, reduced, false);
  auto flags = core::zeros<std::uint8_t>(core::element_count(kept));
  const MutableView has_term(flags, kept);
  api::reduce(
      {.op = Op::any,
       .tensors = {core::Inputs(&marks).with(Role::where, inputs[Role::where]), {&has_term}},
       .reduced = reduced,
       .scalars = {.inverts_where = problem.signature().scalars.inverts_where}});
  return std::ranges::find(flags, 0) != flags.end();
}

void check_terms(const core::Problem& problem) {
  const core::Request& request = problem.request();
  const core::Extent& extent = request.extent;
  api::check_values(request, problem.signature());
  if (const View* codes = request.tensors.inputs[Role::codes]) {
    const auto largest = (request.survey ? *request.survey : *api::survey_of(*codes)).largest_code;
    api::check_groups(largest + 1, extent.size);
  }
  const MutableView& output = *request.tensors.outputs[0];
  const bool needs_terms =
      !extent.fill && extent.is_plain() && output.size() > 0 &&
      problem.signature().may_be_short(problem.signature().row().results[0], output.dtype());
  if (needs_terms && has_empty_slice(problem)) {
    const bool is_weighted = problem.signature().has(Role::weights);
    std::string cause = is_weighted ? "no weight is selected and above 0" : "where selects nothing";
    cause = problem.x().size() == 0 ? "a reduced axis of x has size 0" : cause + " for some output";
    core::fail(cause + ", and a result of dtype " + std::string(name_of(output.dtype())) +
               " cannot be NaN, so it has no value: pass floats, " +
               (is_weighted ? "" : "or a method that interpolates, ") + "or fill");
  }
}

template <class AnyOptions>
void run_ordered(Op op, const View& input, const core::Order& order,
                 std::initializer_list<const MutableView*> outputs, const AnyOptions& options) {
  api::PublicRequest request = api::request_for(op, input, outputs, options);
  request.order = &order;
  api::reduce_ordered(request, false);
}

void find_levels(Op op, const View& input, std::span<const double> q, bool have_axis,
                 const MutableView& output, const QuantileOptions& options) {
  run_ordered(op, input, {q, have_axis, options.method}, {&output}, options);
}

void find_percents(Op op, const View& input, std::span<const double> q, bool have_axis,
                   const MutableView& output, const QuantileOptions& options) {
  std::vector<double> levels;
  for (const double percent : q) {
    if (!(percent >= 0 && percent <= 100)) {
      core::fail("q is " + core::to_text(percent) + ", but a percentile must be from 0 to 100");
    }
    levels.push_back(percent / 100);
  }
  find_levels(op, input, levels, have_axis, output, options);
}

}  // namespace

std::optional<Op> api::ordering_row_named(std::string_view name) {
  if (name == "median" || name == "percentile") return Op::quantile;
  if (name == "nanmedian" || name == "nanpercentile") return Op::nanquantile;
  for (const Op op : {Op::quantile, Op::nanquantile, Op::rank, Op::mad, Op::clipped_stats}) {
    if (core::row_of(op).name == name) return op;
  }
  return std::nullopt;
}

void api::reduce_ordered(const core::Request& request, bool is_new) {
  const core::Problem problem(request);
  if (!is_new) {
    core::check_outputs(problem.signature().row(), request.tensors, problem.output_shape());
    if (const core::Order& order = *problem.request().order; order.have_axis) {
      core::check_apart("out", *request.tensors.outputs[0], "q", View(order.q));
    }
  }
  check_terms(problem);
  if (is_new) return plan_and_run(problem);
  write_all_or_none(request.x(), request.tensors.outputs, [&] { plan_and_run(problem); });
}

void median(const View& input, const MutableView& output, const MedianOptions& options) {
  run_ordered(Op::quantile, input, api::kMedian, {&output}, options);
}

void nanmedian(const View& input, const MutableView& output, const MedianOptions& options) {
  run_ordered(Op::nanquantile, input, api::kMedian, {&output}, options);
}

void quantile(const View& input, double q, const MutableView& output,
              const QuantileOptions& options) {
  find_levels(Op::quantile, input, {&q, 1}, false, output, options);
}

void nanquantile(const View& input, double q, const MutableView& output,
                 const QuantileOptions& options) {
  find_levels(Op::nanquantile, input, {&q, 1}, false, output, options);
}

void quantile(const View& input, std::span<const double> q, const MutableView& output,
              const QuantileOptions& options) {
  find_levels(Op::quantile, input, q, true, output, options);
}

void nanquantile(const View& input, std::span<const double> q, const MutableView& output,
                 const QuantileOptions& options) {
  find_levels(Op::nanquantile, input, q, true, output, options);
}

void percentile(const View& input, double q, const MutableView& output,
                const QuantileOptions& options) {
  find_percents(Op::quantile, input, {&q, 1}, false, output, options);
}

void nanpercentile(const View& input, double q, const MutableView& output,
                   const QuantileOptions& options) {
  find_percents(Op::nanquantile, input, {&q, 1}, false, output, options);
}

void percentile(const View& input, std::span<const double> q, const MutableView& output,
                const QuantileOptions& options) {
  find_percents(Op::quantile, input, q, true, output, options);
}

void nanpercentile(const View& input, std::span<const double> q, const MutableView& output,
                   const QuantileOptions& options) {
  find_percents(Op::nanquantile, input, q, true, output, options);
}

void rank(const View& input, const MutableView& output, const RankOptions& options) {
  run_ordered(Op::rank, input, {.ties = options.method, .pct = options.pct}, {&output}, options);
}

void mad(const View& input, const MutableView& output, const MedianOptions& options) {
  run_ordered(Op::mad, input, {}, {&output}, options);
}

void clipped_stats(const View& input, const ClippedStats& outputs, const ClipOptions& options) {
  const auto& [count, mean, median, deviation, low, high] = outputs;
  run_ordered(Op::clipped_stats, input, {.clipping = options.clipping},
              {&count, &mean, &median, &deviation, &low, &high}, options);
}

void histogram(const View& input, std::span<const Bound> edges, const MutableView& output,
               const HistogramOptions& options) {
  const core::Order order{.edges = edges};
  api::PublicRequest described = api::request_for(Op::histogram, input, {}, options);
  described.order = &order;
  described.destination = core::Destination::nowhere;
  // The engine has the bins first.
  const Dims shape = core::Problem(described).output_shape();
  Dims wanted;
  for (int i = 1; i <= shape.size(); ++i) wanted.push_back(shape[i % shape.size()]);
  core::check_shape("out", output.shape(), wanted);
  Dims strides = shape;
  for (int i = 0; i < shape.size(); ++i) strides[(i + 1) % shape.size()] = output.byte_strides()[i];
  const MutableView bins_first = api::with_layout(output, shape, strides);
  run_ordered(Op::histogram, input, order, {&bins_first}, options);
}

std::vector<Bound> even_edges(std::int64_t bins, double low, double high) {
  if (bins < 1) core::fail_number("bins", bins, "be at least 1");
  if (!(low < high) || !std::isfinite(low) || !std::isfinite(high)) {
    core::fail("range is from " + core::to_text(low) + " to " + core::to_text(high) +
               ", but must be finite and rise");
  }
  std::vector<Bound> edges;
  edges.reserve(static_cast<std::size_t>(bins) + 1);
  for (std::int64_t i = 0; i <= bins; ++i) {
    edges.emplace_back(std::lerp(low, high, static_cast<double>(i) / static_cast<double>(bins)));
  }
  return edges;
}

}  // namespace axisfold
