#pragma once

#include "aclnn/aclnn_base.h"
#include "aclnnop/aclnn_util.h"

#ifdef __cplusplus
extern "C" {
#endif

/// sum((x - mean)^2) / (N - c) along `dim`, or its root if `ifStd`. `mean` has the dtype and shape
/// of `x`; strides of 0 expand it for free. c is `correction` (0 or 1) if `unbiased`, and 0 if not.
/// An empty `dim` means every axis.
///
/// This entry point is axisfold's own: CANN has the operator, but no aclnn call for it.
ACLNN_API aclnnStatus aclnnReduceStdV2UpdateGetWorkspaceSize(
    const aclTensor* x, const aclTensor* mean, const aclIntArray* dim, bool ifStd, bool unbiased,
    bool keepdim, int64_t correction, aclTensor* out, uint64_t* workspaceSize,
    aclOpExecutor** executor);
ACLNN_API aclnnStatus aclnnReduceStdV2Update(void* workspace, uint64_t workspaceSize,
                                             aclOpExecutor* executor, aclrtStream stream);

#ifdef __cplusplus
}
#endif
