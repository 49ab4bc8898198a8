#pragma once

// From the public structs of options to the engine's request. Each field is known by its name.

#include <optional>

#include "core/problem.hpp"

namespace axisfold::api {

/// The result points into `input` and `operands`.
template <class Operands>
core::Inputs inputs_of(const View& input, const Operands& operands) {
  using core::Role;
  core::Inputs inputs{&input};
  const auto take = [&](Role role, const std::optional<View>& view) {
    if (view) inputs[role] = &*view;
  };
  take(Role::where, operands.where);
  if constexpr (requires { operands.mean; }) take(Role::mean, operands.mean);
  if constexpr (requires { operands.weights; }) take(Role::weights, operands.weights);
  if constexpr (requires { operands.lows; }) {
    take(Role::low, operands.lows);
    take(Role::high, operands.highs);
  }
  return inputs;
}

template <class AnyOptions>
core::Request request_for(core::Op op, const View& input,
                          const decltype(core::Tensors::outputs)& outputs,
                          const AnyOptions& options) {
  // Field by field: with braces GCC first clears all of it, in a seventh of a small call's time.
  core::Request request;
  request.op = op;
  request.tensors.inputs = inputs_of(input, options);
  request.tensors.outputs = outputs;
  request.reduced = core::resolve_axes(options.axes, input.rank());
  core::Scalars& scalars = request.scalars;
  if constexpr (requires { options.keepdims; }) request.keepdims = options.keepdims;
  if constexpr (requires { options.correction; }) scalars.correction = options.correction;
  if constexpr (requires { options.initial; }) scalars.initial = options.initial;
  if constexpr (requires { options.min_count; }) scalars.min_count = options.min_count;
  if constexpr (requires { options.ord; }) scalars.ord = options.ord;
  if constexpr (requires { options.eps; }) scalars.eps = options.eps;
  if constexpr (requires { options.low; }) {
    scalars.low = options.low;
    scalars.high = options.high;
  }
  return request;
}

}  // namespace axisfold::api
