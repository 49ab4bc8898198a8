// The card library's C functions, but for the operators, which src/cann defines for both libraries.

#include "axisfold/card.h"
#include "cann/aclnn/executor.hpp"
#include "cann/blas.hpp"
#include "card/card.hpp"
#include "card/current_device.hpp"

using namespace axisfold::cann;
using axisfold::DType;

const char* axisfoldCardGetRecentErrMsg() { return take_recent_message(); }

aclnnStatus axisfoldCardGetInfo(axisfoldCardInfo* info) {
  return guard(__func__, kAclnnCodes, [&] {
    require(info, "info");
    const axisfold::ascend::Platform device = axisfold::ascend::current_device();
    *info = {device.soc, device.cores, device.ub_bytes, axisfold::ascend::card_is_model()};
  });
}

aclnnStatus axisfoldCardSetExecutorRepeatable(axisfoldCardExecutor* executor) {
  return make_repeatable(__func__, executor);
}

aclnnStatus axisfoldCardDestroyExecutor(axisfoldCardExecutor* executor) {
  return destroy_executor(__func__, executor);
}

aclnnStatus axisfoldCardSetTensorAddr(axisfoldCardExecutor* executor, size_t index,
                                      aclTensor* tensor, void* addr) {
  return rebind(__func__, Among::all, executor, index, tensor, addr);
}

int axisfoldCardBlasCreate(axisfoldCardBlas** handle) {
  return guard(__func__, blas::kCodes, [&] { blas::create(handle); });
}

int axisfoldCardBlasDestroy(axisfoldCardBlas* handle) {
  return guard(__func__, blas::kCodes, [&] { blas::destroy(handle); });
}

int axisfoldCardBlasSetStream(axisfoldCardBlas* handle, aclrtStream stream) {
  return guard(__func__, blas::kCodes, [&] { blas::set_stream(handle, stream); });
}

int axisfoldCardBlasGetStream(axisfoldCardBlas* handle, aclrtStream* stream) {
  return guard(__func__, blas::kCodes, [&] { blas::get_stream(handle, stream); });
}

int axisfoldCardBlasSetWorkspace(axisfoldCardBlas* handle, void* workspace, size_t workspaceSize) {
  return guard(__func__, blas::kCodes,
               [&] { blas::set_workspace(handle, workspace, workspaceSize); });
}

int axisfoldCardSnrm2(axisfoldCardBlas* handle, int64_t n, const float* x, int64_t incx,
                      float* result) {
  return guard(__func__, blas::kCodes,
               [&] { blas::nrm2(handle, DType::float32, n, x, incx, result); });
}

int axisfoldCardScnrm2(axisfoldCardBlas* handle, int64_t n, const float* x, int64_t incx,
                       float* result) {
  return guard(__func__, blas::kCodes,
               [&] { blas::nrm2(handle, DType::complex64, n, x, incx, result); });
}
