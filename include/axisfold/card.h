#pragma once

// libaxisfold_card: the Ascend C kernels behind CANN's two-stage calls, over the vendor's runtime.
// Each axisfoldCardX takes the arguments of aclnnX or aclblasX, and gives the same status codes;
// see docs/reference/cann.md. Tensors, streams and memory are the vendor's. Work is queued on the
// given stream.

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "acl/acl.h"
#include "aclnn/acl_meta.h"

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/// Why this thread's last refused call was refused, or null. Reading it clears it.
const char* axisfoldCardGetRecentErrMsg(void);

typedef struct axisfoldCardInfo {
  const char* family;  ///< "ascend310p", "ascend910b" (for A3 too) or "ascend950".
  int32_t cores;
  int32_t ubBytes;  ///< The bytes of each core's unified buffer that a kernel may use.
  bool isModel;     ///< This build runs its kernels on the checking model, not on a card.
} axisfoldCardInfo;

/// What a call on this thread would be tiled for.
aclnnStatus axisfoldCardGetInfo(axisfoldCardInfo* info);

// The operators

/// In place of an aclIntArray, whose values CANN's interface does not give back.
typedef struct axisfoldCardAxes {
  const int64_t* values;
  uint64_t size;
} axisfoldCardAxes;

/// In place of an aclOpExecutor. It must not be passed to the vendor's calls.
typedef struct axisfoldCardExecutor axisfoldCardExecutor;

/// Declares both stages of an operator, given the arguments of its own.
#define AXISFOLD_CARD_OPERATOR(name, ...)                                                   \
  aclnnStatus name##GetWorkspaceSize(__VA_ARGS__, uint64_t* workspaceSize,                  \
                                     axisfoldCardExecutor** executor);                      \
  aclnnStatus name(void* workspace, uint64_t workspaceSize, axisfoldCardExecutor* executor, \
                   aclrtStream stream)

AXISFOLD_CARD_OPERATOR(axisfoldCardAll, const aclTensor* self, const axisfoldCardAxes* dim,
                       bool keepdim, aclTensor* out);
AXISFOLD_CARD_OPERATOR(axisfoldCardAny, const aclTensor* self, const axisfoldCardAxes* dim,
                       bool keepdim, aclTensor* out);
AXISFOLD_CARD_OPERATOR(axisfoldCardReduceAll, const aclTensor* self, const axisfoldCardAxes* dim,
                       bool keepdim, const aclTensor* out);
AXISFOLD_CARD_OPERATOR(axisfoldCardMean, const aclTensor* self, const axisfoldCardAxes* dim,
                       bool keepDim, aclDataType dtype, aclTensor* out);
AXISFOLD_CARD_OPERATOR(axisfoldCardVar, const aclTensor* self, const axisfoldCardAxes* dim,
                       bool unbiased, bool keepdim, aclTensor* out);
AXISFOLD_CARD_OPERATOR(axisfoldCardVarCorrection, const aclTensor* self,
                       const axisfoldCardAxes* dim, int64_t correction, bool keepdim,
                       aclTensor* out);
AXISFOLD_CARD_OPERATOR(axisfoldCardVarMean, const aclTensor* self, const axisfoldCardAxes* dim,
                       int64_t correction, bool keepdim, aclTensor* varOut, aclTensor* meanOut);
AXISFOLD_CARD_OPERATOR(axisfoldCardStd, const aclTensor* self, const axisfoldCardAxes* dim,
                       int64_t correction, bool keepdim, aclTensor* out);
AXISFOLD_CARD_OPERATOR(axisfoldCardStdMeanCorrection, const aclTensor* self,
                       const axisfoldCardAxes* dim, int64_t correction, bool keepdim,
                       aclTensor* stdOut, aclTensor* meanOut);
AXISFOLD_CARD_OPERATOR(axisfoldCardReduceStdV2Update, const aclTensor* x, const aclTensor* mean,
                       const axisfoldCardAxes* dim, bool ifStd, bool unbiased, bool keepdim,
                       int64_t correction, aclTensor* out);
AXISFOLD_CARD_OPERATOR(axisfoldCardSyncBatchNormGatherStats, const aclTensor* totalSum,
                       const aclTensor* totalSquareSum, const aclTensor* sampleCount,
                       aclTensor* mean, aclTensor* variance, float momentum, float eps,
                       aclTensor* batchMean, aclTensor* batchInvstd);

#undef AXISFOLD_CARD_OPERATOR

/// Lets the executor outlive its runs, until `axisfoldCardDestroyExecutor`.
aclnnStatus axisfoldCardSetExecutorRepeatable(axisfoldCardExecutor* executor);
aclnnStatus axisfoldCardDestroyExecutor(axisfoldCardExecutor* executor);
/// Moves `tensor` to the storage at `addr`. `index` is its place among all the call's tensors.
aclnnStatus axisfoldCardSetTensorAddr(axisfoldCardExecutor* executor, size_t index,
                                      aclTensor* tensor, void* addr);

// The norms. Each call returns one of aclblas's status codes, of which 0 is success.

typedef struct axisfoldCardBlas axisfoldCardBlas;

/// `*handle` must be null on entry.
int axisfoldCardBlasCreate(axisfoldCardBlas** handle);
int axisfoldCardBlasDestroy(axisfoldCardBlas* handle);
/// Also forgets a workspace that `axisfoldCardBlasSetWorkspace` gave.
int axisfoldCardBlasSetStream(axisfoldCardBlas* handle, aclrtStream stream);
int axisfoldCardBlasGetStream(axisfoldCardBlas* handle, aclrtStream* stream);
int axisfoldCardBlasSetWorkspace(axisfoldCardBlas* handle, void* workspace, size_t workspaceSize);

/// `x` and `result` are in device memory.
int axisfoldCardSnrm2(axisfoldCardBlas* handle, int64_t n, const float* x, int64_t incx,
                      float* result);
/// `x` holds pairs of a real and an imaginary part, which `n` and `incx` count.
int axisfoldCardScnrm2(axisfoldCardBlas* handle, int64_t n, const float* x, int64_t incx,
                       float* result);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif
