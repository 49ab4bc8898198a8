#pragma once

#include "aclnn/aclnn_base.h"
#include "aclnnop/aclnn_util.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Whether every BOOL or INT8 element along `dim` is non-zero. `out` has the input's dtype.
/// A null or empty `dim` means every axis.
ACLNN_API aclnnStatus aclnnReduceAllGetWorkspaceSize(const aclTensor* self, const aclIntArray* dim,
                                                     bool keepdim, const aclTensor* out,
                                                     uint64_t* workspaceSize,
                                                     aclOpExecutor** executor);
ACLNN_API aclnnStatus aclnnReduceAll(void* workspace, uint64_t workspaceSize,
                                     aclOpExecutor* executor, aclrtStream stream);

#ifdef __cplusplus
}
#endif
