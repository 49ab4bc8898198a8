// The parts of a problem that only the rows which order their terms need.

#include "core/order.hpp"

#include <string>

#include "core/bounds.hpp"
#include "core/checks.hpp"
#include "core/problem.hpp"

namespace axisfold {

DType quantile_dtype(DType input, QuantileMethod method) {
  using enum QuantileMethod;
  const bool picks_a_term = method == lower || method == higher || method == nearest ||
                            method == inverted_cdf || method == closest_observation;
  return picks_a_term || core::is_float(input) ? input : DType::float64;
}

namespace core {
namespace {

template <class Enum>
void check_member(std::string_view name, Enum value, Enum last, std::string_view type) {
  if (value >= Enum() && value <= last) return;
  fail(std::string(name) + " is " + std::to_string(static_cast<int>(value)) + ", which is no " +
       std::string(type));
}

void check_clipping(const Clipping& clipping) {
  for (const double sigma : {clipping.sigma_lower, clipping.sigma_upper}) {
    if (!(sigma >= 0)) fail_number("sigma", sigma, "be at least 0");
  }
  if (const std::int64_t rounds = clipping.max_iters.value_or(1); rounds < 1) {
    fail_number("max_iters", rounds, "be at least 1, or none");
  }
  check_member("spread", clipping.spread, Spread::mad_std, "Spread");
}

void check_edges(std::span<const Bound> edges) {
  if (edges.size() < 2) fail("bins needs at least two edges, not " + std::to_string(edges.size()));
  for (std::size_t i = 0; i < edges.size(); ++i) {
    const double edge = nearest_double(edges[i]);
    if (std::isnan(edge)) fail("bins holds NaN at position " + std::to_string(i));
    // Doubles order all but the large integers.
    if (i > 0 &&
        (edge < nearest_double(edges[i - 1]) ||
         integer_toward(Toward::below, edges[i]) < integer_toward(Toward::below, edges[i - 1]))) {
      fail("bins falls to " + to_text(edge) + " at position " + std::to_string(i) +
           ", but its edges must never decrease");
    }
  }
}

}  // namespace

void Order::check(const Operator& row) const {
  if (row.results.has(Statistic::quantile) && q.empty() && !have_axis) {
    fail(std::string(row.name) + " needs q");
  }
  for (const double level : q) {
    if (level >= 0 && level <= 1) continue;
    fail((have_axis ? "q holds " : "q is ") + to_text(level) + ", but must be from 0 to 1");
  }
  check_member("method", method, QuantileMethod::normal_unbiased, "QuantileMethod");
  check_member("method", ties, RankMethod::ordinal, "RankMethod");
  check_clipping(clipping);
  if (row.results.has(Statistic::frequency)) check_edges(edges);
}

DType Order::quantile_result(DType x, std::optional<DType> asked) const {
  const DType usual = quantile_dtype(x, method);
  const bool is_allowed = asked == usual || (is_float(usual) && asked == DType::float64) ||
                          (x == DType::int64 && asked == x);
  if (asked && !is_allowed) fail_dtype("the result", *asked, name_of(usual));
  return asked.value_or(usual);
}

DType Request::default_result(int index) const {
  const Statistic statistic = row_of(op).results[index];
  if (statistic == Statistic::quantile && order != nullptr) {
    return quantile_dtype(x().dtype(), order->method);
  }
  const bool sums_weights =
      statistic == Statistic::frequency && tensors.inputs[Role::weights] != nullptr;
  return sums_weights ? DType::float64 : default_dtype(statistic, term_dtype());
}

void Problem::check_order() {
  const Operator& row = signature_.row();
  const std::string_view name = row.name;
  static constexpr Order kDefaults;
  if (request_.order == nullptr) request_.order = &kDefaults;
  const Order& order = *request_.order;
  order.check(row);
  if (request_.destination == Destination::state) {
    fail(std::string(name) + " has no state: it needs each slice whole");
  }
  const bool is_quantile = row.results.has(Statistic::quantile);
  const bool is_weighted = signature_.has(Role::weights);
  if (is_quantile && is_weighted && order.method != QuantileMethod::inverted_cdf) {
    fail("a quantile with weights has only one method: pass method=\"inverted_cdf\"");
  }
  const Extent& extent = request_.extent;
  if (extent.moves()) {
    const bool moves =
        is_quantile ? !is_weighted : row.has(kPerElement) && order.ties <= RankMethod::max;
    if (!moves || extent.decays()) {
      const char* const which = is_weighted && is_quantile     ? " with weights"
                                : order.ties > RankMethod::max ? " with this method"
                                                               : "";
      fail(std::string(name) + which + " cannot run over " + std::string(extent.name()) +
           (moves ? ": use a window, a prefix or groups" : ": its only extent is groups"));
    }
  }
  // Sorting and groups number the terms in 32 bits. Only a broadcast view nears the other limit,
  // past which the size of its scratch could overflow.
  const bool is_selected = is_quantile && !is_weighted && extent.is_plain();
  const int bits = is_selected || row.results.has(Statistic::frequency) ? 44 : 31;
  if (terms() > std::int64_t{1} << bits) {
    fail("a slice of x has " + std::to_string(terms()) + " elements, past the limit of 2^" +
         std::to_string(bits));
  }
  if (is_quantile) {
    signature_.result = order.quantile_result(x().dtype(), request_.result);
  } else if (row.results.has(Statistic::frequency)) {
    signature_.result = request_.default_result(0);
  } else {
    return check_results();
  }
  const MutableView* const output = request_.tensors.outputs[0];
  if (output != nullptr && output->dtype() != signature_.result) {
    fail_dtype("out", output->dtype(),
               std::string(name_of(signature_.result)) + ", the result's dtype");
  }
}

}  // namespace core
}  // namespace axisfold
