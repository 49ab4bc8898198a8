#include "cann/aclnn/request.hpp"

#include <algorithm>
#include <string>

#include "cann/data_types.hpp"
#include "cann/surroundings.hpp"

namespace axisfold::cann {
namespace {

DType engine_dtype(aclDataType dtype) {
  switch (dtype) {
    case ACL_BOOL:
      return DType::boolean;
    case ACL_INT8:
      return DType::int8;
    case ACL_UINT8:
      return DType::uint8;
    case ACL_INT16:
      return DType::int16;
    case ACL_INT32:
      return DType::int32;
    case ACL_INT64:
      return DType::int64;
    case ACL_FLOAT16:
      return DType::float16;
    case ACL_BF16:
      return DType::bfloat16;
    case ACL_FLOAT:
      return DType::float32;
    case ACL_DOUBLE:
      return DType::float64;
    default:
      fail(Fault::internal, {"no operator should take ", name_of(dtype)});
  }
}

bool is_private(aclFormat format) {
  constexpr aclFormat kOrdinary[] = {ACL_FORMAT_UNDEFINED, ACL_FORMAT_NCHW, ACL_FORMAT_NHWC,
                                     ACL_FORMAT_ND,        ACL_FORMAT_HWCN, ACL_FORMAT_NDHWC,
                                     ACL_FORMAT_NCDHW,     ACL_FORMAT_NC,   ACL_FORMAT_NCL};
  return std::ranges::find(kOrdinary, format) == std::end(kOrdinary);
}

// Views

// Sizes stay below this many elements, so that their bytes fit in 63 bits whatever the dtype.
constexpr std::int64_t kMaxElements = std::int64_t{1} << 59;

// The limit holds for the product of the sizes that are not 0, even in an empty shape, so no later
// product of some of them can overflow.
std::int64_t checked_size(const char* name, const char* what, const Dims& shape) {
  std::int64_t size = 1;
  for (const std::int64_t extent : shape) {
    if (extent < 0) refuse({name, " has a negative size in ", what, " ", shape});
    if (extent > kMaxElements / size) {
      refuse({name, " has ", what, " ", shape, ", which overflows"});
    }
    size *= std::max<std::int64_t>(extent, 1);
  }
  return std::ranges::find(shape, 0) == shape.end() ? size : 0;
}

// In elements. They equal the byte strides of a view whose elements are bytes.
Dims row_major_strides(const Dims& shape) {
  return View(nullptr, DType::uint8, shape).byte_strides();
}

Operand check_view(const TensorArgument& argument) {
  const char* name = argument.name;
  const auto [layout, storage] = read_tensor(argument.handle, name);
  const Dims& shape = layout.shape;
  const std::int64_t size = checked_size(name, "shape", shape);
  const std::int64_t stored = checked_size(name, "storage shape", layout.storage_shape);
  const Dims strides = layout.strides ? *layout.strides : row_major_strides(shape);
  if (layout.offset < 0) refuse({name, " has the negative offset ", layout.offset});

  __int128 reach = __int128{layout.offset} + 1;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (strides[axis] < 0) refuse({name, " has a negative stride in ", strides});
    reach += __int128{shape[axis] - 1} * strides[axis];
  }
  if (size == 0) reach = 0;
  const bool storage_known = !layout.storage_shape.empty();
  if (reach > (storage_known ? stored : kMaxElements)) {
    refuse({name, " with shape ", shape, ", strides ", strides, " and offset ", layout.offset,
            storage_known ? " overruns its storage of shape " : " overflows",
            storage_known ? Text(layout.storage_shape) : Text("")});
  }
  return {name, argument.role, layout, storage, strides, static_cast<std::int64_t>(reach)};
}

// A scalar becomes [1]. Strides that are never stepped are dropped, so they cannot overflow later.
Tensor tensor_of(const Operand& operand) {
  Tensor tensor{.dtype = engine_dtype(operand.layout.dtype),
                .shape = operand.layout.shape,
                .strides = operand.strides};
  if (tensor.shape.empty()) tensor.shape = tensor.strides = {1};
  for (int axis = 0; axis < tensor.shape.size(); ++axis) {
    if (tensor.shape[axis] == 1 || operand.reach == 0) tensor.strides[axis] = 0;
  }
  return tensor;
}

// Reductions

constexpr int kMaxAclnnRank = 8;

core::AxisMask read_axes(const std::vector<std::int64_t>& axes, const Operand& input,
                         Duplicates duplicates) {
  const int rank = std::max(input.layout.shape.size(), 1);
  if (axes.empty()) return ~core::AxisMask{0} >> (kMaxRank - rank);
  core::AxisMask mask = 0;
  for (const std::int64_t given : axes) {
    if (given < -rank || given >= rank) {
      refuse({"dim holds ", given, ", but the axes of ", input.name, " with shape ",
              input.layout.shape, " run from ", -rank, " to ", rank - 1});
    }
    const int axis = static_cast<int>(given < 0 ? given + rank : given);
    if (duplicates == Duplicates::refuse && core::is_reduced(mask, axis)) {
      refuse({"dim holds ", given, ", which repeats axis ", axis});
    }
    mask |= core::AxisMask{1} << axis;
  }
  return mask;
}

void check_rank(const Operand& operand) {
  if (const int rank = operand.layout.shape.size(); rank > kMaxAclnnRank) {
    refuse({operand.name, " has rank ", rank, ", past the limit of ", kMaxAclnnRank});
  }
}

void check_merged_rank(const Operand& input, core::AxisMask reduced) {
  const Dims& shape = input.layout.shape;
  int runs = 0;
  bool last_reduced = false;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    if (runs == 0 || core::is_reduced(reduced, axis) != last_reduced) ++runs;
    last_reduced = core::is_reduced(reduced, axis);
  }
  if (runs > kMaxAclnnRank) {
    refuse({input.name, " with shape ", shape, " has rank ", runs,
            " after merging axes, past the limit of ", kMaxAclnnRank});
  }
}

bool has_one_element(const Dims& shape) { return std::ranges::count(shape, 1) == shape.size(); }

// Restates a call on empty input so that it fills its output, whatever shape that has.
void reduce_nothing_into_output(Call& call) {
  Tensor& input = call.inputs[0];
  Tensor& output = call.outputs[0];
  call.reduced = core::AxisMask{1} << output.shape.size();
  input.shape = output.shape;
  input.shape.push_back(0);
  input.strides = row_major_strides(input.shape);
  output.shape.push_back(1);
  output.strides.push_back(0);
}

}  // namespace

DType checked_dtype(const char* name, aclDataType dtype, DataTypes allowed) {
  if (std::ranges::find(allowed, dtype) != allowed.end()) return engine_dtype(dtype);
  std::string list;
  for (const aclDataType each : allowed) list += (list.empty() ? "" : ", ") + name_of(each);
  refuse({name, " is ", name_of(dtype), ", but must be one of ", list});
}

Request::Request(Operator op, std::initializer_list<TensorArgument> arguments) : call{.op = op} {
  for (const TensorArgument& argument : arguments) require(argument.handle, argument.name);
  operands.reserve(arguments.size());
  for (const TensorArgument& argument : arguments) operands.push_back(check_view(argument));
}

void Request::allow_dtypes(std::initializer_list<int> places, DataTypes allowed) const {
  for (const int place : places) {
    checked_dtype(operands[place].name, operands[place].layout.dtype, allowed);
  }
}

void Request::require_same_dtype(std::initializer_list<int> places) const {
  const Operand& first = operands[*places.begin()];
  for (const int place : places) {
    if (const Operand& other = operands[place]; other.layout.dtype != first.layout.dtype) {
      refuse({other.name, " is ", name_of(other.layout.dtype), ", but must be ",
              name_of(first.layout.dtype), " like ", first.name});
    }
  }
}

void Request::require_shape(int place, const Dims& shape) const {
  if (const Operand& operand = operands[place]; operand.layout.shape != shape) {
    refuse({operand.name, " has shape ", operand.layout.shape, ", but must have shape ", shape});
  }
}

void Request::refuse_private_formats() const {
  for (const Operand& operand : operands) {
    if (is_private(operand.layout.format)) {
      refuse({operand.name, " has the private format ", static_cast<int>(operand.layout.format)});
    }
  }
}

void Request::take_tensors() {
  for (const Operand& operand : operands) {
    (operand.role == Role::input ? call.inputs : call.outputs).push_back(tensor_of(operand));
  }
}

void Request::take_reduction(DimHandle dim, bool keepdim, const AxisRules& rules) {
  const Operand& input = operands[0];
  std::vector<std::int64_t> axes;
  if (dim != nullptr) axes = read_dim(dim);
  call.reduced = read_axes(axes, input, rules.duplicates);
  if (rules.limit_rank_after_merging) {
    check_merged_rank(input, call.reduced);
  } else {
    for (const Operand& operand : operands) check_rank(operand);
  }
  take_tensors();

  const Dims expected = core::output_shape(input.layout.shape, call.reduced, keepdim);
  const bool loose = rules.shape_check == ShapeCheck::loose;
  if (loose && input.reach == 0 && operands.back().layout.shape != expected) {
    return reduce_nothing_into_output(call);
  }
  const bool any_rank =
      loose || (rules.shape_check == ShapeCheck::exact_if_axes_given && axes.empty());
  const Dims full_rank = core::output_shape(call.inputs[0].shape, call.reduced, true);
  int place = static_cast<int>(call.inputs.size());
  for (Tensor& output : call.outputs) {
    const bool single = has_one_element(expected) && has_one_element(output.shape) &&
                        (any_rank || output.shape.size() == 1);
    if (!single) require_shape(place, expected);
    ++place;
    Dims strides;
    for (int axis = 0, given = 0; axis < full_rank.size(); ++axis) {
      const bool present = !single && (keepdim || !core::is_reduced(call.reduced, axis));
      strides.push_back(present ? output.strides[given++] : 0);
    }
    output.shape = full_rank;
    output.strides = strides;
  }
}

}  // namespace axisfold::cann
