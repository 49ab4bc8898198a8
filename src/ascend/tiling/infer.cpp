#include "ascend/tiling/infer.hpp"

#include <algorithm>

#include "axisfold/error.hpp"

namespace axisfold::ascend {
namespace {

std::string describe(const Dims& shape) {
  std::string sizes;
  for (const std::int64_t size : shape) sizes += (sizes.empty() ? "" : ", ") + std::to_string(size);
  return "[" + sizes + "]";
}

std::string describe(const TensorType& type) {
  return std::string(name_of(type.dtype)) + " " + describe(type.shape);
}

[[noreturn]] void refuse(Error::Kind kind, const char* name, const TensorType& given,
                         const std::string& expected) {
  throw Error(kind, std::string(name) + " is " + describe(given) + ", but must be " + expected);
}

void require_float(const char* name, const TensorType& type) {
  if (!is_float(type.dtype)) refuse(Error::Kind::type, name, type, "float32, float16 or bfloat16");
}

}  // namespace

void require_type(const char* name, const TensorType& given, const TensorType& expected) {
  if (given == expected) return;
  refuse(given.dtype == expected.dtype ? Error::Kind::value : Error::Kind::type, name, given,
         describe(expected));
}

core::AxisMask resolve_dims(const Dims& dims, int rank) {
  if (dims.empty()) return core::resolve_axes(Axes::all(), rank);
  core::AxisMask mask = 0;
  for (const std::int64_t axis : dims) mask |= core::resolve_axes(axis, std::max(rank, 1));
  return mask;
}

Dims reduced_shape(const Dims& shape, const Dims& dims, bool keepdim) {
  return core::output_shape(shape, resolve_dims(dims, shape.size()), keepdim);
}

Dims reduced_partial_shape(const Dims& shape, const Dims& dims, bool keepdim) {
  if (shape != Dims{kUnknownRank}) return reduced_shape(shape, dims, keepdim);
  return dims.empty() && !keepdim ? Dims() : shape;
}

Dims common_shape(const char* name, const Dims& given, const Dims& expected) {
  if (given == Dims{kUnknownRank}) return expected;
  if (expected == Dims{kUnknownRank}) return given;
  Dims common = given;
  bool agree = given.size() == expected.size();
  for (int axis = 0; agree && axis < given.size(); ++axis) {
    if (given[axis] == kUnknownSize) common[axis] = expected[axis];
    agree = expected[axis] == kUnknownSize || common[axis] == expected[axis];
  }
  if (agree) return common;
  throw Error(Error::Kind::value, name + (" has shape " + describe(given)) +
                                      ", but must have shape " + describe(expected));
}

TensorType infer_reduce_all(const TensorType& x, const Dims& dims, bool keepdim) {
  if (!is_byte(x.dtype)) refuse(Error::Kind::type, "x", x, "bool, int8 or uint8");
  const Dims shape = reduced_shape(x.shape, dims, keepdim);
  return {x.dtype, shape.empty() ? Dims{1} : shape};
}

TensorType infer_reduce_std(const TensorType& x, const TensorType& mean, const Dims& dims,
                            bool keepdim) {
  require_float("x", x);
  require_type("mean", mean, x);
  return {x.dtype, reduced_shape(x.shape, dims, keepdim)};
}

TensorType infer_gather_stats(const TensorType& sum, const TensorType& square_sum,
                              const TensorType& count) {
  require_float("total_sum", sum);
  if (sum.shape.size() != 2 || sum.shape[0] == 0) {
    refuse(Error::Kind::value, "total_sum", sum, "[N, C] with N above 0");
  }
  require_type("total_square_sum", square_sum, sum);
  if (count.dtype != DType::int32 && !is_float(count.dtype)) {
    refuse(Error::Kind::type, "sample_count", count, "int32, float32, float16 or bfloat16");
  }
  require_type("sample_count", count, {count.dtype, {sum.shape[0]}});
  return {sum.dtype, {sum.shape[1]}};
}

}  // namespace axisfold::ascend
