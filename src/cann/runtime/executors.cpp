// The C functions that manage an executor, and the two that set aclnn up.

#include "aclnn/aclnn_base.h"
#include "cann/aclnn/executor.hpp"

using namespace axisfold::cann;

aclnnStatus aclnnInit(const char* /*configPath*/) { return ACLNN_SUCCESS; }

aclnnStatus aclnnFinalize() { return ACLNN_SUCCESS; }

aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor* executor) {
  return make_repeatable(__func__, executor);
}

aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor* executor) {
  return destroy_executor(__func__, executor);
}

aclnnStatus aclSetTensorAddr(aclOpExecutor* executor, size_t index, aclTensor* tensor, void* addr) {
  return rebind(__func__, Among::all, executor, index, tensor, addr);
}

aclnnStatus aclSetInputTensorAddr(aclOpExecutor* executor, size_t index, aclTensor* tensor,
                                  void* addr) {
  return rebind(__func__, Among::inputs, executor, index, tensor, addr);
}

aclnnStatus aclSetOutputTensorAddr(aclOpExecutor* executor, size_t index, aclTensor* tensor,
                                   void* addr) {
  return rebind(__func__, Among::outputs, executor, index, tensor, addr);
}

// CANN also spells those three with a capital A.

aclnnStatus AclSetTensorAddr(aclOpExecutor* executor, size_t index, aclTensor* tensor, void* addr) {
  return rebind(__func__, Among::all, executor, index, tensor, addr);
}

aclnnStatus AclSetInputTensorAddr(aclOpExecutor* executor, size_t index, aclTensor* tensor,
                                  void* addr) {
  return rebind(__func__, Among::inputs, executor, index, tensor, addr);
}

aclnnStatus AclSetOutputTensorAddr(aclOpExecutor* executor, size_t index, aclTensor* tensor,
                                   void* addr) {
  return rebind(__func__, Among::outputs, executor, index, tensor, addr);
}
