#include "core/problem.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <string>
#include <utility>

#include "core/bounds.hpp"
#include "core/checks.hpp"
#include "core/dtype_kinds.hpp"

namespace axisfold::core {
namespace {

/// How messages call an operator's `index`th output. A literal, so that no call allocates for it.
std::string_view output_name(const Operator& row, int index) {
#define AXISFOLD_TEXT(name, ...) std::string_view("the " #name "'s output"),
  static constexpr std::array kNames{AXISFOLD_STATISTICS(AXISFOLD_TEXT)};
#undef AXISFOLD_TEXT
  return index == 0 ? "out" : kNames.at(static_cast<std::size_t>(row.results[index]));
}

}  // namespace

void fail_not_taken(const Operator& row, Argument argument, std::string_view name) {
  std::string takers;
  for (const Operator& other : kOperators) {
    if (other.is_public && (other.takes & argument) != 0) (takers += " ") += other.name;
  }
  fail(std::string(row.name) + " takes no " + std::string(name) + ". These do:" + takers);
}

void check_held(std::string_view name, const Bound& number, std::string_view whose, DType dtype) {
  if (is_float(dtype)) return;
  const auto [least, greatest] = range_of(dtype);
  if (!std::isnan(nearest_double(number))) {
    const Int128 value = integer_toward(Toward::below, number);
    const bool is_whole = value == integer_toward(Toward::above, number);
    if (is_whole && value >= least && value <= greatest) return;
  }
  fail(std::string(name) + " is " + to_text(number) + ", which " + std::string(whose) +
       "'s dtype " + std::string(name_of(dtype)) + " cannot hold");
}

DType Request::term_dtype() const {
  if (const View* partner = tensors.inputs[Role::partner]) {
    if (!is_narrow_float(x().dtype()) || !is_narrow_float(partner->dtype())) return DType::float64;
    return x().dtype() == partner->dtype() ? x().dtype() : DType::float32;
  }
  const bool needs_real =
      tensors.inputs[Role::weights] != nullptr || scalars.min_count > 0 || extent.decays();
  return needs_real && !is_float(real_part(x().dtype())) ? DType::float64 : x().dtype();
}

ComplexRule Request::complex_rule() const {
  return scalars.ord == 2 ? row_of(op).complex : ComplexRule::modulus;
}

bool Signature::needs_selected_term() const {
  const Results& results = row().results;
  // A quantile's method can make a float of integers, so api/order.cpp decides.
  const bool has_element =
      !row().has(kOrders) && std::ranges::any_of(results, [](Statistic statistic) {
        return type_of(statistic) == ResultType::element;
      });
  return results.has(Statistic::index) || (has_element && !is_float(x()) && !scalars.initial);
}

bool Signature::may_not_fit(std::int64_t terms) const {
  const ResultType type = type_of(row().results[0]);
  if (type == ResultType::element) {
    return !extent.is_plain() && is_float(result) && is_long_integer(x());
  }
  if (type != ResultType::total || is_float(real_part(result))) return false;
  if (row().results[0] == Statistic::product) return true;
  const IntegerRange given = range_of(x());
  const IntegerRange room = range_of(result);
  return given.least * terms < room.least || given.greatest * terms > room.greatest;
}

void Signature::check_result(std::string_view name, DType dtype, Statistic statistic,
                             DType terms) const {
  // As float64, the extremes of integers can be NaN, which `move_max` and its relatives rely on.
  const bool may_be_double = !extent.is_plain() && row().results.size() == 1 &&
                             (row().takes & kInitial) != 0 &&
                             type_of(statistic) == ResultType::element && !is_float(terms);
  if (!may_be_double || dtype != DType::float64) check_result_dtype(name, dtype, statistic, terms);
}

Problem::Problem(const Request& request)
    : request_(request),
      signature_{.op = request.op,
                 .inputs = {},
                 .result = {},
                 .destination = request.destination,
                 .has_one_mean_per_output = false,
                 .has_parts = request.has_parts,
                 .scalars = request.scalars,
                 .extent = request.extent} {
  signature_.inputs[Role::x] = real_part(x().dtype());
  slots_.fill(kAbsentSlot);
  slots_[Role::x] = static_cast<std::int8_t>(inputs_++);
  check_arguments();
  check_scalars();
  for (int index = 1; index < kRoles; ++index) {
    const auto role = static_cast<Role>(index);
    if (const View* operand = request_.tensors.inputs[role]) check_operand(role, *operand);
  }
  signature_.row().has(kOrders) ? check_order() : check_results();
  if (!request.extent.is_plain() || request.extent.fill) check_extent();
  // A state may take in more terms later, so it is checked when it is finished.
  if (request.destination == Destination::outputs && x().size() == 0) {
    check_terms(signature_, terms());
  }
}

void Problem::check_arguments() const {
  const Operator& row = signature_.row();
  const Scalars& scalars = signature_.scalars;
  const auto has = [this](Role role) { return request_.tensors.inputs[role] != nullptr; };
  const auto check_taken = [&row](Argument argument, std::string_view name, bool is_given) {
    if (is_given && (row.takes & argument) == 0) fail_not_taken(row, argument, name);
  };
  if (is_complex(x().dtype())) {
    if (row.complex == ComplexRule::refused) {
      fail_dtype("x", x().dtype(), "real for " + std::string(row.name));
    }
    if (x().rank() == kMaxRank) fail("x has rank 64, but complex input is limited to rank 63");
  }
  check_taken(kPartner, "partner", has(Role::partner));
  if ((row.takes & kPartner) != 0 && !has(Role::partner)) {
    fail(std::string(row.name) + " needs a partner");
  }
  check_taken(kMean, "mean", has(Role::mean));
  check_taken(kWeights, "weights", has(Role::weights));
  check_taken(kCorrection, "correction", scalars.correction != 0);
  check_taken(kBounds, "bounds", scalars.low || scalars.high || has(Role::low) || has(Role::high));
  check_taken(kInitial, "initial", scalars.initial.has_value());
  check_taken(kMinCount, "min_count", scalars.min_count != 0);
  check_taken(kOrd, "ord", scalars.ord != 2);
  check_taken(kEps, "eps", scalars.eps != 0);
  if ((row.takes & kBounds) == 0 || signature_.destination == Destination::nowhere) return;
  const int numbers = int{scalars.low.has_value()} + int{scalars.high.has_value()};
  const int tensors = int{has(Role::low)} + int{has(Role::high)};
  if (numbers + tensors != 2 || numbers == 1) {
    fail(std::string(row.name) + " needs both low and high, as two numbers or as two tensors");
  }
}

void Problem::check_scalars() const {
  const Scalars& scalars = signature_.scalars;
  check_correction(scalars.correction);
  if (scalars.initial) check_held("initial", *scalars.initial, "x", x().dtype());
  if (scalars.min_count < 0) fail_number("min_count", scalars.min_count, "not be negative");
  if (scalars.ord != 2 && scalars.ord != 1 &&
      scalars.ord != std::numeric_limits<double>::infinity()) {
    fail_number("ord", scalars.ord, "be 1, 2 or inf");
  }
  if (!std::isfinite(scalars.eps) || scalars.eps < 0) {
    fail_number("eps", scalars.eps, "be finite and not negative");
  }
}

void Problem::check_operand(Role role, const View& operand) {
  const std::string_view name = kRoleNames[static_cast<std::size_t>(role)];
  if (role == Role::where && operand.dtype() != DType::boolean) {
    fail_dtype(name, operand.dtype(), "bool");
  }
  if (role == Role::codes && !is_integer(operand.dtype())) {
    fail_dtype("labels", operand.dtype(), "an integer");
  }
  if (role != Role::mean || !is_complex(x().dtype())) {
    check_real(name, operand.dtype());
  } else if (!is_complex(operand.dtype())) {
    fail_dtype(name, operand.dtype(), "complex, as x is");
  }
  const Alignment& alignment = alignments_[static_cast<std::size_t>(role)] =
      request_.alignment_of(role);
  bool varies_within_an_output = false;
  for (int i = 0; role == Role::mean && i < x().rank(); ++i) {
    varies_within_an_output |=
        is_reduced(request_.reduced, i) && alignment.byte_stride(operand, i, x().rank()) != 0;
  }
  if (role == Role::mean) signature_.has_one_mean_per_output = !varies_within_an_output;
  signature_.inputs[role] = operand.dtype();
  slots_[role] = static_cast<std::int8_t>(inputs_++);
}

void Problem::check_results() {
  const Operator& row = signature_.row();
  const DType terms = request_.term_dtype();
  if (request_.destination != Destination::outputs) {
    signature_.result = request_.result.value_or(default_dtype(row.results[0], terms));
  } else {
    signature_.result = request_.tensors.outputs[0]->dtype();
  }
  signature_.check_result("the result", signature_.result, row.results[0], terms);
  for (int i = 1; i < row.results.size() && request_.tensors.outputs[i] != nullptr; ++i) {
    check_result_dtype(output_name(row, i), request_.tensors.outputs[i]->dtype(), row.results[i],
                       terms);
  }
}

Cut Problem::cut() const {
  const Operator& row = signature_.row();
  const Extent& extent = request_.extent;
  if (row.results.has(Statistic::frequency)) return Cut::sums;
  const bool needs_slices = row.has(kOrders) ? extent.kind != Extent::Kind::window
                                             : row.has(kPerElement) && !extent.moves();
  return needs_slices || row.has(kNeedsWholeSlices) ? Cut::slices : extent.cut();
}

Dims Problem::output_shape() const {
  if (signature_.row().has(kPerElement)) return x().shape();
  const Extent& extent = request_.extent;
  if (const auto leading = request_.order ? request_.order->leading_size() : std::nullopt) {
    Dims shape{*leading};
    for (const auto size : extent.output_shape(x().shape(), request_.reduced, request_.keepdims)) {
      shape.push_back(size);
    }
    return shape;
  }
  if (extent.is_plain()) {
    return core::output_shape(x().shape(), request_.reduced, request_.keepdims);
  }
  if (request_.destination != Destination::state) {
    return extent.output_shape(x().shape(), request_.reduced, request_.keepdims);
  }
  // A state has the groups first, so that each is one run of its planes.
  Dims shape{extent.size};
  for (const std::int64_t size : core::output_shape(x().shape(), request_.reduced, false)) {
    shape.push_back(size);
  }
  return shape;
}

std::int64_t Problem::terms() const {
  std::int64_t count = 1;
  for (int i = 0; i < x().rank(); ++i) {
    count *= is_reduced(request_.reduced, i) ? x().shape()[i] : 1;
  }
  const Extent& extent = request_.extent;
  if (extent.kind != Extent::Kind::window || extent.size >= count) return count;
  if (extent.closed != Closed::both) return extent.size;
  return extent.has_several_axes() ? count : extent.size + 1;
}

int Problem::output_slots() const {
  if (signature_.destination == Destination::nowhere) return 0;
  return signature_.destination == Destination::state ? 1 : signature_.row().results.size();
}

int Problem::slot(Role role) const {
  return role == Role::position ? inputs_ + output_slots() : slots_[role];
}

std::int64_t Problem::byte_stride(Role role, int axis) const {
  if (role == Role::x) return x().byte_strides()[axis];
  return alignments_[static_cast<std::size_t>(role)].byte_stride(*tensors().inputs[role], axis,
                                                                 x().rank());
}

Dims Problem::position_strides() const {
  const Dims& whole = request_.placement != nullptr ? request_.placement->whole : x().shape();
  Dims strides = whole;
  std::int64_t step = 1;
  for (int i = whole.size() - 1; i >= 0; --i) {
    strides[i] = is_reduced(request_.reduced, i) ? std::exchange(step, step * whole[i]) : 0;
  }
  return strides;
}

Fused Problem::fuse() const {
  const Dims& shape = x().shape();
  const Destination destination = signature_.destination;
  const int outputs = destination == Destination::outputs ? signature_.row().results.size() : 0;
  Fused fused;
  fused.operands = inputs_ + output_slots();
  Dims positions;
  if ((signature_.row().traits & kReadsPositions) != 0) {
    positions = position_strides();
    for (int i = 0; request_.placement != nullptr && i < shape.size(); ++i) {
      fused.offset[fused.operands] += request_.placement->start[i] * positions[i];
    }
    ++fused.operands;
  }
  for (int i = 0, kept = 0; i < shape.size(); ++i) {
    const bool reduced = is_reduced(request_.reduced, i);
    fused.add(shape[i], reduced, [&](PerOperand& stride) {
      stride[0] = x().byte_strides()[i];
      for (int role = 1; inputs_ > 1 && role < kRoles; ++role) {
        const View* operand = request_.tensors.inputs[role];
        if (operand == nullptr) continue;
        stride[slots_[role]] = alignments_[role].byte_stride(*operand, i, shape.size());
      }
      if (!positions.empty()) stride[fused.operands - 1] = positions[i];
      if (reduced) return;
      for (int output = 0; output < outputs; ++output) {
        stride[inputs_ + output] = request_.tensors.outputs[output]->byte_strides()[kept];
      }
      if (destination != Destination::state) return;
      stride[inputs_] = 1;
      for (int inner = i + 1; inner < shape.size(); ++inner) {
        if (!is_reduced(request_.reduced, inner)) stride[inputs_] *= shape[inner];
      }
    });
    if (request_.keepdims || !reduced) ++kept;
  }
  if (is_complex(x().dtype())) {
    fused.add(2, true, [&](PerOperand& stride) { stride[0] = size_of(signature_.x()); });
  }
  fused.join();
  return fused;
}

void check_inputs(const Tensors& tensors) {
  for (int role = 0; role < kRoles; ++role) {
    if (const View* input = tensors.inputs[role]) check_input(kRoleNames[role], *input);
  }
}

void check_outputs(const Operator& row, const Tensors& tensors, const Dims& shape) {
  for (int i = 0; i < row.results.size(); ++i) {
    const MutableView& output = *tensors.outputs[i];
    const std::string_view name = output_name(row, i);
    check_output(name, output, shape);
    for (int role = 0; role < kRoles; ++role) {
      if (const View* input = tensors.inputs[role]) {
        check_apart(name, output, kRoleNames[role], *input);
      }
    }
    for (int earlier = 0; earlier < i; ++earlier) {
      check_apart(name, output, output_name(row, earlier), *tensors.outputs[earlier]);
    }
  }
}

void check_terms(const Signature& signature, std::int64_t terms) {
  const Operator& row = signature.row();
  if (terms > 0 || signature.scalars.initial || !signature.extent.is_plain()) return;
  if (!row.needs_terms && !signature.needs_selected_term()) return;
  fail("a reduced axis of x has size 0, and " + std::string(row.name) +
       " of zero-size input has no value" + ((row.takes & kInitial) != 0 ? ": pass initial" : ""));
}

void fail_nothing_selected(const Signature& signature, const Dims& output) {
  const Operator& row = signature.row();
  const std::string selects =
      signature.scalars.has_missing ? "missing values and where leave" : "where selects";
  std::string cause = selects + " nothing";
  if (row.skips_nan && is_float(signature.x())) {
    cause = signature.has(Role::where) ? selects + " only NaN, or nothing" : "All-NaN slice";
  }
  fail(cause + (output.empty() ? "" : " for the output at " + to_text(output)) + ", so " +
       std::string(row.name) + " of " + std::string(name_of(signature.x())) + " has no value" +
       ((row.takes & kInitial) != 0 ? ": pass initial" : ""));
}

void fail_unfit(const Signature& signature) {
  if (is_float(signature.result)) {
    fail(
        "an extreme of x is an integer that float64 would round: call nanmin or nanmax with over=, "
        "which keep the dtype, or convert x to float64 to accept that");
  }
  const char* const advice = signature.extent.is_plain()
                                 ? "ask for a float, as dtype=np.float64 does"
                                 : "convert x to float64";
  fail("a " + std::string(statistic_name(signature.row().results[0])) + " of x does not fit " +
           std::string(name_of(signature.result)) + ": " + advice,
       Error::Kind::overflow);
}

Addresses addresses_of(const Tensors& tensors) {
  Addresses addresses;
  std::size_t slot = 0;
  for (const View* input : tensors.inputs) {
    // One array serves all operands. No back end writes through an input's address.
    if (input != nullptr) {
      addresses[slot++] = static_cast<std::byte*>(const_cast<void*>(input->data()));
    }
  }
  for (const MutableView* output : tensors.outputs) {
    if (output != nullptr) addresses[slot++] = static_cast<std::byte*>(output->data());
  }
  if (tensors.has_value != nullptr) {
    addresses[slot] = static_cast<std::byte*>(tensors.has_value->data());
  }
  return addresses;
}

}  // namespace axisfold::core
