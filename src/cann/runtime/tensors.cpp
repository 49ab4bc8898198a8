// aclTensor and aclIntArray.

#include <algorithm>
#include <span>

#include "cann/handles.hpp"
#include "cann/surroundings.hpp"

namespace axisfold::cann {
namespace {

struct TensorObject : Object, ClientTensor {
  static constexpr const char* kTypeName = "aclTensor";
};

struct IntArray : Object {
  static constexpr const char* kTypeName = "aclIntArray";

  std::vector<std::int64_t> values;
};

Dims copy_dims(const std::int64_t* values, std::uint64_t count, const char* name) {
  if (count > 0) require(values, name);
  if (count > kMaxRank) refuse({name, "Num = ", count, " is past the limit of ", kMaxRank});
  return std::span(values, count);
}

template <class T>
aclnnStatus destroy(const char* function, const void* handle, const char* name) {
  if (handle == nullptr) return ACLNN_SUCCESS;
  return guard(function, kAclnnCodes, [&] {
    resolve<T>(handle, name);
    close_handle(handle);
  });
}

/// Runs a getter, whose `answer` must not be null.
template <class Body>
aclnnStatus get(const char* function, const aclTensor* handle, const void* answer,
                const Body& body) {
  return guard(function, kAclnnCodes, [&] {
    require(answer, "the place for the answer");
    body(read_tensor(handle, "tensor"));
  });
}

void hand_out(const Dims& dims, std::int64_t** values, std::uint64_t* count) {
  require(count, "the place for the count");
  *values = new std::int64_t[dims.size()];
  *count = dims.size();
  std::ranges::copy(dims, *values);
}

// The shape is not yet checked, so its product may wrap.
Dims strides_of(const TensorLayout& layout) {
  if (layout.strides) return *layout.strides;
  Dims strides = layout.shape;
  std::uint64_t stride = 1;
  for (int axis = strides.size() - 1; axis >= 0; stride *= layout.shape[axis--]) {
    strides[axis] = static_cast<std::int64_t>(stride);
  }
  return strides;
}

}  // namespace

ClientTensor read_tensor(const aclTensor* handle, const char* name) {
  return *resolve<TensorObject>(handle, name);
}

void set_storage(aclTensor* handle, void* address) {
  resolve<TensorObject>(handle, "tensor")->storage = address;
}

std::vector<std::int64_t> read_dim(DimHandle handle) {
  return resolve<IntArray>(handle, "dim")->values;
}

}  // namespace axisfold::cann

using namespace axisfold::cann;

aclTensor* aclCreateTensor(const int64_t* viewDims, uint64_t viewDimsNum, aclDataType dataType,
                           const int64_t* stride, int64_t offset, aclFormat format,
                           const int64_t* storageDims, uint64_t storageDimsNum, void* tensorData) {
  void* handle = nullptr;
  guard(__func__, kAclnnCodes, [&] {
    const auto tensor = std::make_shared<TensorObject>();
    tensor->layout = {.dtype = dataType,
                      .format = format,
                      .shape = copy_dims(viewDims, viewDimsNum, "viewDims"),
                      .strides = std::nullopt,
                      .offset = offset,
                      .storage_shape = copy_dims(storageDims, storageDimsNum, "storageDims")};
    if (stride != nullptr) tensor->layout.strides = std::span(stride, viewDimsNum);
    tensor->storage = tensorData;
    handle = open_handle(tensor);
  });
  return static_cast<aclTensor*>(handle);
}

aclnnStatus aclDestroyTensor(const aclTensor* tensor) {
  return destroy<TensorObject>(__func__, tensor, "tensor");
}

aclnnStatus aclGetViewShape(const aclTensor* tensor, int64_t** viewDims, uint64_t* viewDimsNum) {
  return get(__func__, tensor, static_cast<void*>(viewDims),
             [&](const ClientTensor& t) { hand_out(t.layout.shape, viewDims, viewDimsNum); });
}

aclnnStatus aclGetStorageShape(const aclTensor* tensor, int64_t** storageDims,
                               uint64_t* storageDimsNum) {
  return get(__func__, tensor, static_cast<void*>(storageDims), [&](const ClientTensor& t) {
    hand_out(t.layout.storage_shape, storageDims, storageDimsNum);
  });
}

aclnnStatus aclGetViewStrides(const aclTensor* tensor, int64_t** stridesValue,
                              uint64_t* stridesNum) {
  return get(__func__, tensor, static_cast<void*>(stridesValue), [&](const ClientTensor& t) {
    hand_out(strides_of(t.layout), stridesValue, stridesNum);
  });
}

aclnnStatus aclGetViewOffset(const aclTensor* tensor, int64_t* offset) {
  return get(__func__, tensor, offset, [&](const ClientTensor& t) { *offset = t.layout.offset; });
}

aclnnStatus aclGetFormat(const aclTensor* tensor, aclFormat* format) {
  return get(__func__, tensor, format, [&](const ClientTensor& t) { *format = t.layout.format; });
}

aclnnStatus aclGetDataType(const aclTensor* tensor, aclDataType* dataType) {
  return get(__func__, tensor, dataType,
             [&](const ClientTensor& t) { *dataType = t.layout.dtype; });
}

aclnnStatus aclGetRawTensorAddr(const aclTensor* tensor, void** addr) {
  return get(__func__, tensor, static_cast<void*>(addr),
             [&](const ClientTensor& t) { *addr = t.storage; });
}

aclnnStatus aclSetRawTensorAddr(aclTensor* tensor, void* addr) {
  return guard(__func__, kAclnnCodes, [&] { set_storage(tensor, addr); });
}

aclIntArray* aclCreateIntArray(const int64_t* value, uint64_t size) {
  void* handle = nullptr;
  guard(__func__, kAclnnCodes, [&] {
    if (size > 0) require(value, "value");
    const auto array = std::make_shared<IntArray>();
    if (size > array->values.max_size()) refuse({"size = ", size, " is too large"});
    array->values.assign(value, value + size);
    handle = open_handle(array);
  });
  return static_cast<aclIntArray*>(handle);
}

aclnnStatus aclDestroyIntArray(const aclIntArray* array) {
  return destroy<IntArray>(__func__, array, "array");
}
