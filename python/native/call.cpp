#include "call.hpp"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <string>

#include "core/checks.hpp"

namespace axisfold::python {
namespace {

Bound parse_bound(nb::handle bound) {
  if (PyFloat_Check(bound.ptr())) return nb::cast<double>(bound);
  if (std::int64_t value = 0; nb::try_cast(bound, value)) return value;
  return nb::cast<std::uint64_t>(bound);
}

}  // namespace

Call::Call(std::string_view name, nb::handle x, const Axes& axes, bool keepdims, double correction,
           nb::handle extras)
    : array_(x),
      x_(input_view("x", x)),
      request{core::op_named(name, true),
              {{&x_}},
              core::resolve_axes(axes, x_.rank()),
              keepdims,
              {correction}} {
  if (extras.is_none()) return;
  operands_.reserve(core::kRoles);
  for (const auto [key, value] : nb::cast<nb::dict>(extras)) {
    take_extra(nb::cast<std::string_view>(key), value);
  }
}

void Call::take_extra(std::string_view key, nb::handle value) {
  const auto* role = std::find(core::kRoleNames.begin() + 1, core::kRoleNames.end(), key);
  const bool is_number = PyFloat_CheckExact(value.ptr()) || PyLong_Check(value.ptr());
  if (role != core::kRoleNames.end() && !is_number) {
    request.tensors.inputs[role - core::kRoleNames.begin()] =
        &operands_.emplace_back(input_view(*role, value));
  } else if (key == "low") {
    request.scalars.low = parse_bound(value);
  } else if (key == "high") {
    request.scalars.high = parse_bound(value);
  } else if (key == "initial") {
    request.scalars.initial = parse_bound(value);
  } else if (key == "min_count") {
    request.scalars.min_count = nb::cast<std::int64_t>(value);
  } else if (key == "ord") {
    request.scalars.ord = nb::cast<double>(value);
  } else if (key == "eps") {
    request.scalars.eps = nb::cast<double>(value);
  } else if (key == "placement") {
    using Sizes = std::vector<std::int64_t>;
    const auto [whole, start] = nb::cast<std::pair<Sizes, Sizes>>(value);
    if (std::ssize(whole) != x_.rank() || start.size() != whole.size()) {
      core::fail("the placement has another rank than x");
    }
    placement_ = std::make_unique<core::Placement>(core::Placement{whole, start});
    request.placement = placement_.get();
  } else {
    core::fail("no operator takes " + std::string(key));
  }
}

nb::object Call::new_result(ElementType type) const {
  return python::new_result(x_, request.reduced, request.keepdims, type);
}

ElementType Call::result_type(int result, nb::handle dtype) const {
  if (!dtype.is_none()) return parse_dtype(dtype);
  return element_type(core::default_dtype(row().results[result], request.term_dtype()), array_);
}

nb::tuple result_names(const core::Operator& row) {
  nb::list names;
  for (const core::Statistic statistic : row.results) names.append(core::statistic_name(statistic));
  return nb::tuple(names);
}

}  // namespace axisfold::python
