#include "ascend/package/op_host/contexts.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <span>
#include <string>

#include "ascend/tiling/infer.hpp"
#include "ascend/tiling/vendor_platform.hpp"

namespace axisfold::ascend::package {
namespace {

DType dtype_from(ge::DataType dtype, const char* name) {
  switch (dtype) {
    case ge::DT_BOOL:
      return DType::boolean;
    case ge::DT_INT8:
      return DType::int8;
    case ge::DT_INT32:
      return DType::int32;
    case ge::DT_FLOAT16:
      return DType::float16;
    case ge::DT_BF16:
      return DType::bfloat16;
    case ge::DT_FLOAT:
      return DType::float32;
    default:
      throw Error(Error::Kind::type, name + (" has the data type " + std::to_string(dtype)) +
                                         ", which no kernel takes");
  }
}

platform_ascendc::PlatformAscendC device_of(const gert::TilingContext& context) {
  return platform_ascendc::PlatformAscendC(&required(context.GetPlatformInfo(), "the platform"));
}

}  // namespace

ge::graphStatus report_current_exception(const char* op) noexcept {
  try {
    throw;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "axisfold: %s: %s\n", op, error.what());
  } catch (...) {
    std::fprintf(stderr, "axisfold: %s: unknown exception\n", op);
  }
  return ge::GRAPH_FAILED;
}

void require_success(ge::graphStatus status, const char* call) {
  if (status != ge::GRAPH_SUCCESS) {
    throw std::runtime_error(call + (" returned " + std::to_string(status)));
  }
}

void declare(ops::OpParamDef& tensor, const std::vector<ge::DataType>& dtypes) {
  const std::vector<ge::Format> formats(dtypes.size(), ge::FORMAT_ND);
  tensor.ParamType(ops::REQUIRED).DataType(dtypes).Format(formats).UnknownShapeFormat(formats);
}

ops::OpAICoreConfig any_shape_and_rank() {
  ops::OpAICoreConfig config;
  config.DynamicCompileStaticFlag(true).DynamicShapeSupportFlag(true).DynamicRankSupportFlag(true);
  return config;
}

void offer_on_vector_chips(ops::OpAICoreDef& core) {
  ops::OpAICoreConfig config = any_shape_and_rank();
  for (const char* soc : {"ascend910b", "ascend910_93", "ascend950"}) core.AddConfig(soc, config);
}

Dims list_attribute(const gert::RuntimeAttrs* attributes, std::size_t index) {
  const auto* list = required(attributes, "the attributes").GetListInt(index);
  return list != nullptr ? Dims(std::span(list->GetData(), list->GetSize())) : Dims();
}

Dims dims_of(const gert::Shape& shape) {
  Dims dims;
  for (std::size_t axis = 0; axis < shape.GetDimNum(); ++axis) dims.push_back(shape.GetDim(axis));
  return dims;
}

Dims input_shape(const gert::InferShapeContext& context, std::size_t index, const char* name) {
  return dims_of(required(context.GetInputShape(index), name));
}

void set_output_shape(gert::InferShapeContext& context, std::size_t index, const Dims& shape) {
  gert::Shape& output = required(context.GetOutputShape(index), "an output");
  output.SetDimNum(shape.size());
  for (int axis = 0; axis < shape.size(); ++axis) output.SetDim(axis, shape[axis]);
}

Platform platform_of(const gert::TilingContext& context) {
  return ascend::platform_of(device_of(context));
}

Tensor input_tensor(const gert::TilingContext& context, std::size_t index, const char* name) {
  const DType dtype = dtype_from(required(context.GetInputDesc(index), name).GetDataType(), name);
  const Dims shape = dims_of(required(context.GetInputShape(index), name).GetStorageShape());
  std::int64_t bytes = size_of(dtype);
  for (const std::int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(bytes, std::max<std::int64_t>(size, 1), &bytes)) {
      throw Error(Error::Kind::value,
                  name + (" cannot be tiled with the size " + std::to_string(size)));
    }
  }
  return row_major(nullptr, dtype, shape);
}

core::Fused fuse_dense(const Tensor& x, const Dims& dims) {
  const Dims strides = x.byte_strides();
  return core::fuse(x.shape, resolve_dims(dims, x.shape.size()), std::array{&strides, &strides});
}

void dispatch(gert::TilingContext& context, const Dispatch& how) {
  require_success(context.SetBlockDim(how.blocks), "SetBlockDim");
  require_success(context.SetTilingKey(how.key), "SetTilingKey");
  // All blocks then start together. Otherwise two streams could each hold some cores, and wait.
  if (how.has_barriers) require_success(context.SetScheduleMode(1), "SetScheduleMode");
  required(context.GetWorkspaceSizes(1), "room for the workspace's size") =
      device_of(context).GetLibApiWorkSpaceSize() + how.workspace_bytes;
}

}  // namespace axisfold::ascend::package
