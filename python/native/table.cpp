#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "api/complex.hpp"
#include "api/state.hpp"
#include "bindings.hpp"
#include "call.hpp"
#include "core/edges.hpp"

namespace axisfold::python {
namespace {

using core::Operator;

struct StatisticRow {
  std::string_view kind;
  int degree;
};

nb::set arguments_of(const Operator& row) {
  using namespace core;
  constexpr std::array<std::pair<Argument, const char*>, 10> kNames{{{kWeights, "weights"},
                                                                     {kPartner, "partner"},
                                                                     {kEps, "eps"},
                                                                     {kCorrection, "correction"},
                                                                     {kMean, "mean"},
                                                                     {kBounds, "bounds"},
                                                                     {kInitial, "initial"},
                                                                     {kMinCount, "min_count"},
                                                                     {kOrd, "ord"},
                                                                     {kDecay, "decay"}}};
  nb::set names;
  for (const auto& [argument, name] : kNames) {
    if ((row.takes & argument) != 0) names.add(name);
  }
  return names;
}

/// The row that differs only in skipping NaN.
std::optional<std::string_view> nan_form(const Operator& row) {
  for (const Operator& other : core::kOperators) {
    if (!row.skips_nan && other.skips_nan && other.family == row.family &&
        std::ranges::equal(other.results, row.results)) {
      return other.name;
    }
  }
  return std::nullopt;
}

template <unsigned kTraits>
bool has_trait(const Operator& row) {
  return (row.traits & kTraits) != 0;
}

struct Outline {
  nb::object shape, dtypes, may_be_short, cut, passes;
  std::int64_t state_bytes = 0;
};

std::int64_t state_bytes(core::Request request) {
  request.destination = core::Destination::state;
  const core::Signature signature = api::needs_real_form(request)
                                        ? core::Problem(api::as_real(request).request).signature()
                                        : core::Problem(request).signature();
  return api::State::bytes_per_output(signature);
}

Outline outline(std::string_view name, nb::handle x, nb::handle axis, bool keepdims,
                nb::handle dtype, double correction, nb::handle extras) {
  Call call(name, x, parse_axes(axis), keepdims, correction, extras);
  core::Request& request = call.request;
  request.destination = core::Destination::nowhere;
  request.result = call.result_type(0, dtype).dtype;
  const core::Problem problem(request);
  if (call.x().size() == 0) core::check_terms(problem.signature(), problem.terms());
  const core::Extent& extent = request.extent;
  const bool has_one_state = extent.is_plain() || call.row().has(core::kOrders) ||
                             (!extent.moves() && call.row().has(core::kHasOneState));
  Outline found;
  nb::list dtypes;
  nb::list may_be_short;
  nb::list passes;
  for (int i = 0; i < call.row().results.size(); ++i) {
    const ElementType type = call.result_type(i, dtype);
    dtypes.append(new_array({0}, type).attr("dtype"));
    may_be_short.append(problem.signature().may_be_short(call.row().results[i], type.dtype));
    if (has_one_state && i > 0) continue;
    core::Request pass = has_one_state ? request : request.pass(i);
    pass.result = type.dtype;
    passes.append(core::row_of(pass.op).name);
    if (problem.cut() == core::Cut::states) found.state_bytes += state_bytes(pass);
  }
  const Dims shape = problem.output_shape();
  constexpr std::array kCuts{"states", "halo", "carry", "slices", "sums"};
  found.shape = nb::tuple(nb::cast(std::vector(shape.begin(), shape.end())));
  found.dtypes = nb::tuple(dtypes);
  found.may_be_short = nb::tuple(may_be_short);
  found.cut = nb::str(kCuts.at(static_cast<std::size_t>(problem.cut())));
  found.passes = nb::tuple(passes);
  return found;
}

/// For each axis of a window, in rising order: how far an output reaches before and after itself.
nb::tuple halo(nb::handle x, nb::handle axis, nb::handle extras) {
  const Call call("nancount", x, parse_axes(axis), true, 0, extras);
  const core::Request& request = call.request;
  nb::list sides;
  for (int i = 0; i < call.x().rank(); ++i) {
    if (!core::is_reduced(request.reduced, i)) continue;
    const std::int64_t length = call.x().shape()[i];
    const auto [before, after] = request.extent.has_several_axes()
                                     ? request.extent.reach(length, static_cast<int>(sides.size()))
                                     : core::Edges(request.extent, request.sequence, length).halo();
    sides.append(
        nb::make_tuple(std::max<std::int64_t>(before, 0), std::max<std::int64_t>(after, 0)));
  }
  return nb::tuple(sides);
}

}  // namespace

void bind_table(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Operator>(module, "Operator")
      .def_ro("name", &Operator::name)
      .def_ro("skips_nan", &Operator::skips_nan)
      .def_ro("needs_terms", &Operator::needs_terms)
      .def_prop_ro("takes_correction",
                   [](const Operator& row) { return (row.takes & core::kCorrection) != 0; })
      .def_prop_ro("takes", arguments_of)
      .def_prop_ro("needs_origin", has_trait<core::kNeedsOrigin>)
      .def_prop_ro("needs_pure_numbers", has_trait<core::kNeedsPureNumbers>)
      .def_prop_ro("is_per_element", has_trait<core::kPerElement>)
      .def_prop_ro("orders", has_trait<core::kOrders>)
      .def_prop_ro("reads_positions", has_trait<core::kReadsPositions>)
      .def_prop_ro("missing_fails", has_trait<core::kMissingFails>)
      .def_prop_ro("missing_is_nan",
                   [](const Operator& row) {
                     return row.skips_nan ||
                            has_trait < core::kMissingIsNan | core::kMissingFails > (row);
                   })
      .def_prop_ro("nan_form", nan_form)
      .def_prop_ro("results", result_names);
  module.def(
      "operators",
      [](bool with_private) {
        nb::dict table;
        for (const Operator& row : core::kOperators) {
          if (row.is_public || with_private) table[nb::cast(row.name)] = row;
        }
        return table;
      },
      "with_private"_a = false);

  nb::class_<StatisticRow>(module, "Statistic")
      .def_ro("kind", &StatisticRow::kind)
      .def_ro("degree", &StatisticRow::degree);
  module.def("statistics", [] {
    nb::dict table;
#define AXISFOLD_ENTRY(name, type, degree) table[#name] = StatisticRow{#type, degree};
    AXISFOLD_STATISTICS(AXISFOLD_ENTRY)
#undef AXISFOLD_ENTRY
    return table;
  });

  nb::class_<Outline>(module, "Outline")
      .def_ro("shape", &Outline::shape)
      .def_ro("dtypes", &Outline::dtypes)
      .def_ro("may_be_short", &Outline::may_be_short)
      .def_ro("cut", &Outline::cut)
      .def_ro("passes", &Outline::passes)
      .def_ro("state_bytes", &Outline::state_bytes);
  module.def("halo", halo, "x"_a, "axis"_a, "extras"_a);
  module.def("outline", outline, "name"_a, "x"_a, "axis"_a.none(), "keepdims"_a, "dtype"_a.none(),
             "correction"_a, "extras"_a.none());
}

}  // namespace axisfold::python
