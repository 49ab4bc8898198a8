#include "cann/call.hpp"

#include <stdexcept>

namespace axisfold::cann {
namespace {

core::Op row_for(const Call& call) {
  switch (call.op) {
    case Operator::all:
      return core::Op::all;
    case Operator::any:
      return core::Op::any;
    case Operator::mean:
      return core::Op::mean;
    case Operator::variance:
    case Operator::given_mean_variance:
      if (call.outputs.size() == 2) return call.root ? core::Op::std_mean : core::Op::var_mean;
      return call.root ? core::Op::std : core::Op::var;
    case Operator::nrm2:
      return core::Op::norm;
    case Operator::gather_stats:
      break;
  }
  throw std::logic_error("the gathering of batch-norm statistics is no row of the operator table");
}

}  // namespace

bool Call::is_only_a_reduction() const {
  if (op == Operator::gather_stats || fixed_result) return false;
  return op != Operator::mean || (core::is_float(mean_dtype) && inputs[0].dtype == mean_dtype &&
                                  outputs[0].dtype == mean_dtype);
}

core::Addresses Call::addresses() const {
  core::Addresses all{};
  std::size_t slot = 0;
  for (const std::vector<Tensor>* tensors : {&inputs, &outputs}) {
    for (const Tensor& tensor : *tensors) all.at(slot++) = static_cast<std::byte*>(tensor.data);
  }
  return all;
}

Call Call::moved_to(const core::Addresses& addresses) const {
  Call moved = *this;
  std::size_t slot = 0;
  for (std::vector<Tensor>* tensors : {&moved.inputs, &moved.outputs}) {
    for (Tensor& tensor : *tensors) tensor.data = addresses.at(slot++);
  }
  return moved;
}

Reduction::Reduction(const Call& call)
    : x_(call.inputs.front().view()),
      given_mean_(call.inputs.back().view()),
      first_output_(call.outputs.front().view()),
      second_output_(call.outputs.back().view()),
      problem_({.op = row_for(call),
                .tensors = {core::Inputs(&x_).with(
                                core::Role::mean, call.inputs.size() == 2 ? &given_mean_ : nullptr),
                            {&first_output_, call.outputs.size() == 2 ? &second_output_ : nullptr}},
                .reduced = call.reduced,
                .keepdims = true,
                .scalars = {.correction = static_cast<double>(call.correction)}}) {}

}  // namespace axisfold::cann
