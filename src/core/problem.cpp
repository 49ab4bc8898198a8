#include "core/problem.hpp"

#include <cmath>
#include <string>

#include "core/checks.hpp"
#include "core/dtype_kinds.hpp"

namespace axisfold::core {
namespace {

/// How messages call an operator's `index`th output.
std::string output_name(const Operator& row, int index) {
  if (index == 0) return "out";
  return "the " + std::string(statistic_name(row.results[index])) + "'s output";
}

[[noreturn]] void fail_not_taken(const Operator& row, Argument argument, std::string_view name) {
  std::string takers;
  int count = 0;
  for (const Operator& other : kOperators) {
    if (!other.is_public || (other.takes & argument) == 0) continue;
    (takers += count++ == 0 ? "" : " and ") += other.name;
  }
  fail(std::string(row.name) + " takes no " + std::string(name) + ": only " + takers +
       (count == 1 ? " does" : " do"));
}

/// An initial value stands among the elements of x, so an integer dtype must hold it exactly.
void check_initial(const Bound& initial, DType x) {
  if (is_float(x)) return;
  // A long double holds every 64-bit integer.
  const auto value =
      std::visit([](auto v) { return static_cast<long double>(v); }, initial.value());
  const bool is_signed = is_signed_integer(x);
  const int bits = x == DType::boolean ? 1 : 8 * static_cast<int>(size_of(x)) - (is_signed ? 1 : 0);
  const long double end = std::ldexp(1.0L, bits);
  if (value == std::floor(value) && value < end && value >= (is_signed ? -end : 0)) return;
  const auto* real = std::get_if<double>(&initial.value());
  const std::string text =
      real != nullptr ? to_text(*real)
                      : std::visit([](auto v) { return std::to_string(v); }, initial.value());
  fail("initial is " + text + ", which x's dtype " + std::string(name_of(x)) + " cannot hold");
}

}  // namespace

DType Request::term_dtype() const {
  const DType x = real_part(tensors.inputs[Role::x]->dtype());
  return tensors.inputs[Role::weights] != nullptr && !is_float(x) ? DType::float64 : x;
}

Problem::Problem(const Request& request)
    : tensors_(request.tensors),
      reduced_(request.reduced),
      keepdims_(request.keepdims),
      signature_{.op = request.op,
                 .inputs = {},
                 .result = {},
                 .destination = request.destination,
                 .has_one_mean_per_output = false,
                 .scalars = request.scalars} {
  signature_.inputs[Role::x] = real_part(x().dtype());
  slots_[Role::x] = static_cast<std::int8_t>(inputs_++);
  check_arguments();
  for (int role = 1; role < kRoles; ++role) {
    if (const View* operand = tensors_.inputs[role]) {
      check_operand(static_cast<Role>(role), *operand);
    }
  }
  check_results(request);
  // A state may take in more terms later, so it is checked when it is finished.
  if (signature_.row().needs_terms && request.destination == Destination::outputs) {
    check_terms(signature_, terms());
  }
}

void Problem::check_arguments() const {
  const Operator& row = signature_.row();
  const Scalars& scalars = signature_.scalars;
  const auto check_taken = [&row](Argument argument, std::string_view name, bool is_given) {
    if (is_given && (row.takes & argument) == 0) fail_not_taken(row, argument, name);
  };
  if ((row.takes & kComplex) == 0) check_real("x", x().dtype());
  if (is_complex(x().dtype()) && x().rank() == kMaxRank) {
    fail("x has rank 64, but complex input is limited to rank 63");
  }
  check_taken(kPartner, "partner", tensors_.inputs[Role::partner] != nullptr);
  check_taken(kMean, "mean", tensors_.inputs[Role::mean] != nullptr);
  check_taken(kWeights, "weights", tensors_.inputs[Role::weights] != nullptr);
  check_taken(kCorrection, "correction", scalars.correction != 0);
  check_taken(kBounds, "bounds", scalars.low || scalars.high);
  check_taken(kInitial, "initial", scalars.initial.has_value());
  check_correction(scalars.correction);
  if (scalars.initial) check_initial(*scalars.initial, x().dtype());
  if ((row.takes & kBounds) != 0 && !(scalars.low && scalars.high) &&
      signature_.destination != Destination::nowhere) {
    fail(std::string(row.name) + " needs both low and high");
  }
  // A float result can say that nothing was selected, by being NaN.
  if (row.needs_terms && tensors_.inputs[Role::where] != nullptr && !scalars.initial &&
      !is_float(x().dtype())) {
    fail(std::string(row.name) + " of " + std::string(name_of(x().dtype())) +
         " needs initial beside where, for the outputs with nothing selected");
  }
}

void Problem::check_operand(Role role, const View& operand) {
  const std::string_view name = kRoleNames[static_cast<std::size_t>(role)];
  const Dims& shape = x().shape();
  check_real(name, operand.dtype());
  if (role == Role::where && operand.dtype() != DType::boolean) {
    fail_dtype(name, operand.dtype(), "bool");
  }
  bool fits = operand.rank() == shape.size();
  bool varies_within_an_output = false;
  for (int i = 0; fits && i < shape.size(); ++i) {
    if (operand.shape()[i] == 1) continue;
    fits = operand.shape()[i] == shape[i];
    varies_within_an_output |= is_reduced(reduced_, i) && operand.byte_strides()[i] != 0;
  }
  if (!fits) {
    fail(std::string(name) + " has shape " + to_text(operand.shape()) + ", but must have " +
         to_text(core::output_shape(shape, reduced_, true)) + " or " + to_text(shape));
  }
  if (role == Role::mean) signature_.has_one_mean_per_output = !varies_within_an_output;
  signature_.inputs[role] = operand.dtype();
  slots_[role] = static_cast<std::int8_t>(inputs_++);
}

void Problem::check_results(const Request& request) {
  const Operator& row = signature_.row();
  const DType terms = request.term_dtype();
  if (request.destination != Destination::outputs) {
    signature_.result = request.result.value_or(default_dtype(row.results[0], terms));
  } else {
    signature_.result = tensors_.outputs[0]->dtype();
  }
  check_result_dtype("the result", signature_.result, row.results[0], terms);
  for (int i = 1; i < row.results.size() && tensors_.outputs[i] != nullptr; ++i) {
    check_result_dtype(output_name(row, i), tensors_.outputs[i]->dtype(), row.results[i], terms);
  }
}

Dims Problem::output_shape() const { return core::output_shape(x().shape(), reduced_, keepdims_); }

std::int64_t Problem::terms() const {
  std::int64_t count = 1;
  for (int i = 0; i < x().rank(); ++i) count *= is_reduced(reduced_, i) ? x().shape()[i] : 1;
  return count;
}

Fused Problem::fuse() const {
  const Dims& shape = x().shape();
  const Destination destination = signature_.destination;
  const int outputs = destination == Destination::outputs ? signature_.row().results.size() : 0;
  Fused fused;
  fused.operands = inputs_ + (destination == Destination::state ? 1 : outputs);
  for (int i = 0, kept = 0; i < shape.size(); ++i) {
    const bool reduced = is_reduced(reduced_, i);
    fused.add(shape[i], reduced, [&](PerOperand& stride) {
      stride[0] = x().byte_strides()[i];
      for (int role = 1; inputs_ > 1 && role < kRoles; ++role) {
        const View* operand = tensors_.inputs[role];
        if (operand == nullptr || operand->shape()[i] == 1) continue;
        stride[slots_[role]] = operand->byte_strides()[i];
      }
      if (reduced) return;
      for (int output = 0; output < outputs; ++output) {
        stride[inputs_ + output] = tensors_.outputs[output]->byte_strides()[kept];
      }
      if (destination != Destination::state) return;
      stride[inputs_] = 1;
      for (int inner = i + 1; inner < shape.size(); ++inner) {
        if (!is_reduced(reduced_, inner)) stride[inputs_] *= shape[inner];
      }
    });
    if (keepdims_ || !reduced) ++kept;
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
    const std::string name = output_name(row, i);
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
  if (terms > 0 || !signature.row().needs_terms || signature.scalars.initial) return;
  fail("a reduced axis of x has size 0, and " + std::string(signature.row().name) +
       " of zero-size input has no value: pass initial");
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
  return addresses;
}

}  // namespace axisfold::core
