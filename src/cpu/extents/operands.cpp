#include "cpu/extents/operands.hpp"

#include <algorithm>
#include <utility>

namespace axisfold::cpu {
using core::Role;

Operands::Operands(const core::Problem& problem)
    : signature(problem.signature()),
      may_not_fit(problem.may_not_fit()),
      sequence(problem.request().sequence) {
  const core::Request& request = problem.request();
  const Dims& shape = problem.x().shape();
  const Role second = signature.has(Role::partner) ? Role::partner : Role::low;
  const std::array<Role, kOutput> roles{Role::x,     second,        Role::high,
                                        Role::where, Role::weights, Role::codes};
  for (int operand = 0; operand < kOutput; ++operand) {
    if (const View* input = request.tensors.inputs[roles[operand]]) {
      tensors[operand] = {problem.slot(roles[operand]), input->dtype(), input->byte_order()};
    }
  }
  std::array<Dims, kOperands - kOutput> others;  // Empty where there is no such operand.
  const std::array outputs{request.tensors.outputs[0], request.tensors.has_value};
  for (int i = 0; i < std::ssize(outputs) && outputs[i] != nullptr; ++i) {
    tensors[kOutput + i] = {problem.first_output_slot() + i, outputs[i]->dtype(),
                            outputs[i]->byte_order()};
    others[i] = request.spread_output(outputs[i]->byte_strides());
  }
  if (request.destination == core::Destination::state) {
    others[0] =
        request.spread_output(View(nullptr, DType::uint8, problem.output_shape()).byte_strides());
  }
  Dims& positions = others[kPosition - kOutput];
  if ((signature.row().traits & core::kReadsPositions) != 0) {
    positions = problem.position_strides();
  }
  for (int axis = 0; request.placement != nullptr && axis < positions.size(); ++axis) {
    kept.offset[kPosition] += request.placement->start[axis] * positions[axis];
  }

  const auto set_strides = [&](int axis, core::PerOperand& stride) {
    for (int operand = 0; operand < kOutput && axis < shape.size(); ++operand) {
      if (tensors[operand].slot >= 0) {
        stride[operand] = problem.byte_stride(roles[operand], axis);
      }
    }
    for (int i = 0; i < std::ssize(others); ++i) {
      if (axis < others[i].size()) stride[kOutput + i] = others[i][axis];
    }
  };
  kept.operands = reduced.operands = kOperands;
  int along_axis = shape.size();
  std::int64_t lines_inside = request.carries != nullptr
                                  ? problem.x().size() / std::max<std::int64_t>(problem.terms(), 1)
                                  : 0;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const bool is_reduced = core::is_reduced(request.reduced, axis);
    if (is_reduced && request.extent.moves()) {
      along_axis = axis;
      if (request.extent.has_several_axes()) {
        set_strides(axis, sides.emplace_back(core::Axis{shape[axis], true, {}}).stride);
      }
      continue;
    }
    (is_reduced ? reduced : kept).add(shape[axis], is_reduced, [&](core::PerOperand& stride) {
      set_strides(axis, stride);
      if (lines_inside > 0) stride[kLine] = (lines_inside /= shape[axis]) * size_of(DType::float64);
    });
  }
  kept.join();
  reduced.join();
  along.size = request.extent.moves() ? shape[along_axis] : request.extent.size;
  set_strides(along_axis, along.stride);
  // A reversed extent walks its axis backwards, unless it is ragged: `Edges` then turns its reach.
  const bool is_flipped = request.extent.is_reversed && !request.extent.is_ragged();
  for (int operand = 0; is_flipped && operand < kOperands; ++operand) {
    kept.offset[operand] += (along.size - 1) * along.stride[operand];
    along.stride[operand] = -along.stride[operand];
  }
}

}  // namespace axisfold::cpu
