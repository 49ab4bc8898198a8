// The aclnn and aclblas layer's view of the vendor's runtime, through its public calls alone.

#include "cann/surroundings.hpp"

#include <memory>
#include <span>

#include "axisfold/card.h"
#include "cann/kernels.hpp"
#include "card/card.hpp"
#include "card/current_device.hpp"

namespace axisfold::cann {
namespace {

void require_answer(aclnnStatus status, const char* name, const char* call) {
  if (status != OK) refuse({name, " cannot be read: ", call, " returned ", status});
}

/// The vendor's getters return an array that the caller must delete.
Dims read_list(aclnnStatus (*getter)(const aclTensor*, std::int64_t**, std::uint64_t*),
               const char* call, const aclTensor* handle, const char* name) {
  std::int64_t* values = nullptr;
  std::uint64_t count = 0;
  require_answer(getter(handle, &values, &count), name, call);
  const std::unique_ptr<std::int64_t[]> owner(values);
  return std::span(values, count);
}

}  // namespace

const core::Prepared& prepare_call(const Call& call, core::Arena& arena) {
  return prepare_for_kernels(call, ascend::current_device(), ascend::run_on_card, arena);
}

const char* advice_without_kernel() { return ""; }

ClientTensor read_tensor(const aclTensor* handle, const char* name) {
  ClientTensor tensor;
  TensorLayout& layout = tensor.layout;
  require_answer(aclGetDataType(handle, &layout.dtype), name, "aclGetDataType");
  require_answer(aclGetFormat(handle, &layout.format), name, "aclGetFormat");
  require_answer(aclGetViewOffset(handle, &layout.offset), name, "aclGetViewOffset");
  require_answer(aclGetRawTensorAddr(handle, &tensor.storage), name, "aclGetRawTensorAddr");
  layout.shape = read_list(aclGetViewShape, "aclGetViewShape", handle, name);
  layout.storage_shape = read_list(aclGetStorageShape, "aclGetStorageShape", handle, name);
  const Dims strides = read_list(aclGetViewStrides, "aclGetViewStrides", handle, name);
  if (strides.size() != layout.shape.size()) {
    refuse({name, " has shape ", layout.shape, ", but strides ", strides});
  }
  layout.strides = strides;
  return tensor;
}

void set_storage(aclTensor* handle, void* address) {
  require_answer(aclSetRawTensorAddr(handle, address), "tensor", "aclSetRawTensorAddr");
}

std::vector<std::int64_t> read_dim(DimHandle handle) {
  const auto& [values, size] = *static_cast<const axisfoldCardAxes*>(handle);
  if (size > 0) require(values, "dim->values");
  if (size > std::vector<std::int64_t>().max_size()) {
    refuse({"dim->size = ", size, " is too large"});
  }
  return {values, values + size};
}

// Streams and allocations are the vendor's runtime's to check, when the work is queued or runs.

void check_stream(aclrtStream /*stream*/, int /*status*/) {}

void check_allocation(const void* /*address*/, std::uint64_t /*bytes*/, const char* /*name*/) {}

}  // namespace axisfold::cann
