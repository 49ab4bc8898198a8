#pragma once

// Between the graph engine's contexts and this project's inference and tiling.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "ascend/kernels/tiling_data.hpp"
#include "ascend/tiling/platform.hpp"
#include "ascend/tiling/tensor.hpp"
#include "axisfold/error.hpp"
#include "core/fuse.hpp"
#include "register/op_def_registry.h"

namespace axisfold::ascend::package {

/// Inside a handler: prints the exception's message, since a status cannot carry it.
ge::graphStatus report_current_exception(const char* op) noexcept;

/// Runs the body of one of the operator's entries.
template <class Body>
ge::graphStatus guard(const char* op, const Body& body) noexcept {
  try {
    body();
    return ge::GRAPH_SUCCESS;
  } catch (...) {
    return report_current_exception(op);
  }
}

/// What a context's getter returned, which is null where the node lacks it.
template <class T>
T& required(T* pointer, const char* name) {
  if (pointer == nullptr) throw Error(Error::Kind::value, std::string(name) + " is missing");
  return *pointer;
}

void require_success(ge::graphStatus status, const char* call);

// Definitions

/// Declares a tensor of format ND, with one dtype for each of the operator's variants.
void declare(ops::OpParamDef& tensor, const std::vector<ge::DataType>& dtypes);
ops::OpAICoreConfig any_shape_and_rank();
/// Offers the operator, for any shape and rank, on the families of arch22 and arch35.
void offer_on_vector_chips(ops::OpAICoreDef& core);

// Attributes, by their place in the definition

template <class T, class Context>
T attribute(const Context& context, std::size_t index, const char* name) {
  return required(required(context.GetAttrs(), name).template GetAttrPointer<T>(index), name);
}

/// An absent list is an empty one.
Dims list_attribute(const gert::RuntimeAttrs* attributes, std::size_t index);

// Inference

Dims dims_of(const gert::Shape& shape);
Dims input_shape(const gert::InferShapeContext& context, std::size_t index, const char* name);
void set_output_shape(gert::InferShapeContext& context, std::size_t index, const Dims& shape);
/// Gives the first `kOutputs` outputs the first input's dtype.
template <std::size_t kOutputs>
ge::graphStatus infer_dtype_of_input(gert::InferDataTypeContext* context) {
  return guard("InferDataType", [&] {
    const ge::DataType dtype = required(context, "the context").GetInputDataType(0);
    for (std::size_t i = 0; i < kOutputs; ++i) {
      require_success(context->SetOutputDataType(i, dtype), "SetOutputDataType");
    }
  });
}

// Tiling

Platform platform_of(const gert::TilingContext& context);
/// Row-major, and without an address.
Tensor input_tensor(const gert::TilingContext& context, std::size_t index, const char* name);
/// The plan of a reduction over tensors with the layout of `x`.
core::Fused fuse_dense(const Tensor& x, const Dims& dims);

struct Dispatch {
  int blocks;
  int key;
  bool has_barriers;
  std::int64_t workspace_bytes = 0;
};

void dispatch(gert::TilingContext& context, const Dispatch& how);

template <class Tiling>
void submit(gert::TilingContext& context, const Tiling& tiling, const Dispatch& how) {
  required(context.GetTilingData<Tiling>(), "room for the tiling") = tiling;
  dispatch(context, how);
}

}  // namespace axisfold::ascend::package
