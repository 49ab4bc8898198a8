#pragma once

// From the public structs of options to the engine's request. Each field is known by its name.

#include <algorithm>
#include <initializer_list>
#include <memory>
#include <optional>

#include "core/problem.hpp"

namespace axisfold::api {

/// `inputs` are all absent before, and point into `input` and `operands` afterwards.
template <class Operands>
void set_inputs(core::Inputs& inputs, const View& input, const Operands& operands) {
  using core::Role;
  inputs[Role::x] = &input;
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
}

/// A request, and what had to be made for it.
struct PublicRequest : core::Request {
  std::shared_ptr<const core::Sequence> own_sequence;
};

/// Null if there is neither a coordinate nor groups. The rest is as for `core::Sequence`.
std::shared_ptr<const core::Sequence> sequence_of(const View* on, const View* codes,
                                                  std::int64_t groups, bool sorts);

/// For an x of this rank.
void set_extent(PublicRequest& request, const Over& over, int rank);
void set_sequence(PublicRequest& request, const std::optional<View>& on,
                  const std::optional<Groups>& by, bool sorts);

template <class AnyOptions, class Outputs = std::initializer_list<const MutableView*>>
PublicRequest request_for(core::Op op, const View& input, const Outputs& outputs,
                          const AnyOptions& options) {
  // Field by field: clearing all of it first, or copying in a struct that was just written, each
  // take a seventh of a small call's time.
  PublicRequest request;
  request.op = op;
  set_inputs(request.tensors.inputs, input, options);
  std::ranges::copy(outputs, request.tensors.outputs.begin());
  request.reduced = core::resolve_axes(options.axes, input.rank());
  request.listed_axes = &options.axes;
  core::Scalars& scalars = request.scalars;
  if constexpr (requires { options.keepdims; }) request.keepdims = options.keepdims;
  if constexpr (requires { options.correction; }) scalars.correction = options.correction;
  if constexpr (requires { options.bias; }) scalars.correction = options.bias ? 0 : 1;
  if constexpr (requires { options.initial; }) scalars.initial = options.initial;
  if constexpr (requires { options.min_count; }) scalars.min_count = options.min_count;
  if constexpr (requires { options.ord; }) scalars.ord = options.ord;
  if constexpr (requires { options.eps; }) scalars.eps = options.eps;
  if constexpr (requires { options.low; }) {
    scalars.low = options.low;
    scalars.high = options.high;
  }
  if constexpr (requires { options.over; }) {
    if (options.over.index() != 0) set_extent(request, options.over, input.rank());
  }
  if constexpr (requires { options.fill; }) request.extent.fill = options.fill;
  return request;
}

}  // namespace axisfold::api
