#include "cann/aclnn/arguments.hpp"

#include <span>

namespace axisfold::cann {
namespace {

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

}  // namespace
}  // namespace axisfold::cann

using namespace axisfold::cann;

aclTensor* aclCreateTensor(const int64_t* viewDims, uint64_t viewDimsNum, aclDataType dataType,
                           const int64_t* stride, int64_t offset, aclFormat format,
                           const int64_t* storageDims, uint64_t storageDimsNum, void* tensorData) {
  void* handle = nullptr;
  guard(__func__, kAclnnCodes, [&] {
    const auto tensor = std::make_shared<ClientTensor>();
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
  return destroy<ClientTensor>(__func__, tensor, "tensor");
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
