#include "call.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <string>

#include "api/extents.hpp"
#include "api/values.hpp"
#include "core/checks.hpp"
#include "extents.hpp"
#include "release.hpp"

namespace axisfold::python {

Bound parse_bound(nb::handle bound) {
  if (PyFloat_Check(bound.ptr())) return nb::cast<double>(bound);
  if (std::int64_t value = 0; nb::try_cast(bound, value)) return value;
  return nb::cast<std::uint64_t>(bound);
}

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
  const auto given = nb::cast<nb::dict>(extras);
  for (const auto [key, value] : given) {  // The extent's own numbers depend on this one.
    if (nb::isinstance<KeptSequence>(value)) {
      request.sequence = nb::cast<const KeptSequence&>(value).sequence.get();
    }
  }
  for (const auto [key, value] : given) {
    take_extra(nb::cast<std::string_view>(key), value);
  }
  if (axes.list().size() > 1 && !operands_.empty()) {
    listed_axes_ = std::make_unique<Axes>(axes);
    request.listed_axes = listed_axes_.get();
  }
  if (counts_groups_) count_groups();
  if (request.tensors.inputs[core::Role::partner] != nullptr) {
    const ReleaseIfLarge release(x_.size());
    api::note_range_of_pairs(request);
  }
  request.extent.is_swept |= request.carries != nullptr;
}

void Call::take_carries(const nb::list& given) {
  carry_list_ = given;
  carries_.resize(row().results.size());
  for (std::size_t i = 0; i < given.size(); ++i) {
    const auto bytes = nb::cast<nb::bytes>(given[i]);
    core::Carry& carry = carries_.at(i) = core::Carry(bytes.size() / sizeof(double));
    std::copy_n(bytes.c_str(), carry.size() * sizeof(double),
                reinterpret_cast<char*>(carry.data()));
  }
  request.carries = carries_.data();
}

void Call::hand_back_carries() const {
  if (carries_.empty()) return;
  auto list = nb::borrow<nb::list>(carry_list_);
  list.clear();
  for (const core::Carry& carry : carries_) {
    list.append(nb::bytes(carry.data(), carry.size() * sizeof(double)));
  }
}

void Call::count_groups() {
  {
    const ReleaseIfLarge release(x_.size());
    survey_ = api::survey_of(request);
  }
  if (survey_ != nullptr) request.survey = survey_.get();
  request.extent.size = request.survey->largest_code + 1;
  refuse_sparse_labels(request.extent.size, request.tensors.inputs[core::Role::codes]->size(),
                       x_.size());
}

void Call::take_extent(std::string_view key, nb::handle value) {
  using Count = std::optional<std::int64_t>;
  using Number = std::optional<double>;
  const std::optional<Bound> fill = request.extent.fill;
  if (key == "window") {
    const auto [size, min_count, center, closed, reverse] =
        nb::cast<std::tuple<nb::handle, Count, bool, int, bool>>(value);
    Window window{0, min_count, center, static_cast<Closed>(closed)};
    if (PyTuple_Check(size.ptr())) {
      window.sizes = nb::cast<std::vector<std::int64_t>>(size);
    } else {
      window.size = parse_bound(size);
    }
    request.extent = core::Extent::of(window, request.sequence);
    request.extent.is_reversed = reverse;
  } else if (key == "prefix") {
    const auto [min_count, reverse] = nb::cast<std::pair<std::int64_t, bool>>(value);
    request.extent = core::Extent::of(Prefix{min_count, reverse}, request.sequence);
  } else if (key == "gaps") {
    request.extent = core::Extent::of(Prefix(), request.sequence);
    request.extent.size = nb::cast<std::int64_t>(value);
  } else if (key == "carries") {
    take_carries(nb::cast<nb::list>(value));
  } else if (key == "decay") {
    const auto [alpha, span, halflife, adjust, min_count] =
        nb::cast<std::tuple<Number, Number, Number, bool, std::int64_t>>(value);
    request.extent =
        core::Extent::of(Decay{alpha, span, halflife, adjust, min_count}, request.sequence);
  } else if (key == "groups") {
    counts_groups_ = value.is_none();
    request.extent = core::Extent::of_groups(nb::cast<Count>(value).value_or(0));
  } else if (key == "survey") {
    request.survey = nb::cast<const KeptSurvey&>(value).survey.get();
  } else if (key != "sequence") {
    core::fail("no operator takes " + std::string(key));
  }
  request.extent.fill = fill;
}

void Call::take_extra(std::string_view key, nb::handle value) {
  if (key == "codes") key = core::kRoleNames[static_cast<std::size_t>(core::Role::codes)];
  const auto* role = std::find(core::kRoleNames.begin() + 1, core::kRoleNames.end(), key);
  const bool is_number = PyFloat_CheckExact(value.ptr()) || PyLong_Check(value.ptr());
  if (role != core::kRoleNames.end() && !is_number) {
    operands_.reserve(core::kRoles);  // So that none ever moves.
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
  } else if (key == "order") {
    request.order = &order_.emplace(row(), value).order;
  } else if (key == "placement") {
    using Sizes = std::vector<std::int64_t>;
    const auto [whole, start] = nb::cast<std::pair<Sizes, Sizes>>(value);
    if (std::ssize(whole) != x_.rank() || start.size() != whole.size()) {
      core::fail("the placement has another rank than x");
    }
    placement_ = std::make_unique<core::Placement>(core::Placement{whole, start});
    request.placement = placement_.get();
  } else if (key == "inverts_where") {
    request.scalars.inverts_where = nb::cast<bool>(value);
  } else if (key == "has_missing") {
    request.scalars.has_missing = nb::cast<bool>(value);
  } else if (key == "is_swapped") {
    request.scalars.is_swapped = nb::cast<bool>(value);
  } else if (key == "fill") {
    request.extent.fill = parse_bound(value);
  } else if (key == "has_value") {
    has_value_ = std::make_unique<MutableView>(output_view(key, value));
    request.tensors.has_value = has_value_.get();
  } else {
    take_extent(key, value);
  }
}

nb::object Call::new_result(ElementType type) const {
  if (request.order != nullptr && request.order->leading_size()) {
    core::Request described = request;
    described.destination = core::Destination::nowhere;
    return new_array(core::Problem(described).output_shape(), type);
  }
  if (request.extent.moves() || row().has(core::kPerElement)) {
    return python::new_result(x_, 0, false, type);
  }
  if (!request.extent.is_plain()) {
    request.extent.check(request.reduced);
    return new_result_of_groups(request, type, !counts_groups_);
  }
  return python::new_result(x_, request.reduced, request.keepdims, type);
}

ElementType Call::result_type(int result, nb::handle dtype) const {
  const bool is_extra_count =
      result > 0 && core::type_of(row().results[result]) == core::ResultType::count;
  if (!dtype.is_none() && !is_extra_count) return parse_dtype(dtype);
  return element_type(request.default_result(result), array_);
}

std::vector<int> operand_axes(std::string_view role, const std::vector<std::int64_t>& shape,
                              const std::vector<std::int64_t>& x_shape,
                              const std::vector<std::int64_t>& axes) {
  const Axes listed(axes);
  const auto rank = static_cast<int>(x_shape.size());
  const bool may_follow_axes = role == "weights" || role == "partner" || role == "x" || role == "y";
  const core::AxisMask offered = may_follow_axes ? core::resolve_axes(listed, rank) : 0;
  const core::Alignment alignment = core::align(role, shape, x_shape, offered, &listed);
  std::vector<int> along(shape.size());
  for (int axis = 0; axis < rank; ++axis) {
    if (const int own = alignment.own_axis(axis, rank); own >= 0) along[own] = axis;
  }
  return along;
}

nb::tuple result_names(const core::Operator& row) {
  nb::list names;
  for (const core::Statistic statistic : row.results) names.append(core::statistic_name(statistic));
  return nb::tuple(names);
}

}  // namespace axisfold::python
