#include "order.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <initializer_list>
#include <string>

#include "call.hpp"
#include "core/checks.hpp"

namespace axisfold::python {
namespace {

/// `names` are in the order of the enumeration.
template <class Enum>
Enum parse_choice(const char* argument, nb::handle given,
                  std::initializer_list<std::string_view> names) {
  std::string_view name;
  const auto* found = nb::try_cast(given, name) ? std::ranges::find(names, name) : names.end();
  if (found != names.end()) return static_cast<Enum>(found - names.begin());
  std::string message = std::string(argument) + " is " + nb::repr(given).c_str() + ", but must be ";
  for (const std::string_view& each : names) {
    message += &each == names.begin() ? "'" : &each + 1 == names.end() ? " or '" : ", '";
    (message += each) += "'";
  }
  core::fail(message);
}

}  // namespace

OrderArguments::OrderArguments(const core::Operator& row, nb::handle given) {
  const auto items = nb::cast<nb::tuple>(given);
  if (row.results.has(core::Statistic::quantile)) {
    // A float, or a list of them for a result with a first axis.
    order.have_axis = !PyFloat_Check(nb::handle(items[0]).ptr());
    if (order.have_axis) {
      order.q = levels_ = nb::cast<std::vector<double>>(items[0]);
    } else {
      order.q = {&(one_level_ = nb::cast<double>(items[0])), 1};
    }
    order.method = parse_choice<QuantileMethod>(
        "method", items[1],
        {"linear", "lower", "higher", "midpoint", "nearest", "inverted_cdf",
         "averaged_inverted_cdf", "closest_observation", "interpolated_inverted_cdf", "hazen",
         "weibull", "median_unbiased", "normal_unbiased"});
  } else if (row.results.has(core::Statistic::rank)) {
    order.ties =
        parse_choice<RankMethod>("method", items[0], {"average", "min", "max", "dense", "ordinal"});
    order.pct = nb::cast<bool>(items[1]);
  } else if (row.results.has(core::Statistic::frequency)) {
    for (const nb::handle edge : items) edges_.push_back(parse_bound(edge));
    order.edges = edges_;
  } else if (row.results.has(core::Statistic::low)) {
    order.clipping = {nb::cast<double>(items[0]), nb::cast<double>(items[1]),
                      nb::cast<std::optional<std::int64_t>>(items[2]),
                      parse_choice<Spread>("spread", items[3], {"std", "mad_std"})};
  }
}

}  // namespace axisfold::python
