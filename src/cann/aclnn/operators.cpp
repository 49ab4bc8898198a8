// The C functions of the aclnn operators. Stage 1 applies an operator's rules, and stage 2 runs it.

#include "aclnnop/aclnn_all.h"
#include "aclnnop/aclnn_any.h"
#include "aclnnop/aclnn_mean.h"
#include "aclnnop/aclnn_reduce_all.h"
#include "aclnnop/aclnn_reduce_std_v2_update.h"
#include "aclnnop/aclnn_std.h"
#include "aclnnop/aclnn_std_mean_correction.h"
#include "aclnnop/aclnn_sync_batch_norm_gather_stats.h"
#include "aclnnop/aclnn_var.h"
#include "aclnnop/aclnn_var_mean.h"
#include "cann/aclnn/executor.hpp"
#include "cann/aclnn/rules.hpp"

using namespace axisfold::cann;

aclnnStatus aclnnAllGetWorkspaceSize(const aclTensor* self, const aclIntArray* dim, bool keepdim,
                                     aclTensor* out, uint64_t* workspaceSize,
                                     aclOpExecutor** executor) {
  return prepare("aclnnAll", workspaceSize, executor,
                 [&] { return check_logic(Operator::all, self, dim, keepdim, out); });
}

aclnnStatus aclnnAll(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                     aclrtStream stream) {
  return execute(__func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnAnyGetWorkspaceSize(const aclTensor* self, const aclIntArray* dim, bool keepdim,
                                     aclTensor* out, uint64_t* workspaceSize,
                                     aclOpExecutor** executor) {
  return prepare("aclnnAny", workspaceSize, executor,
                 [&] { return check_logic(Operator::any, self, dim, keepdim, out); });
}

aclnnStatus aclnnAny(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                     aclrtStream stream) {
  return execute(__func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnReduceAllGetWorkspaceSize(const aclTensor* self, const aclIntArray* dim,
                                           bool keepdim, const aclTensor* out,
                                           uint64_t* workspaceSize, aclOpExecutor** executor) {
  return prepare("aclnnReduceAll", workspaceSize, executor,
                 [&] { return check_reduce_all(self, dim, keepdim, out); });
}

aclnnStatus aclnnReduceAll(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                           aclrtStream stream) {
  return execute(__func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnMeanGetWorkspaceSize(const aclTensor* self, const aclIntArray* dim, bool keepDim,
                                      aclDataType dtype, aclTensor* out, uint64_t* workspaceSize,
                                      aclOpExecutor** executor) {
  return prepare("aclnnMean", workspaceSize, executor,
                 [&] { return check_mean(self, dim, keepDim, dtype, out); });
}

aclnnStatus aclnnMean(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                      aclrtStream stream) {
  return execute(__func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnVarGetWorkspaceSize(const aclTensor* self, const aclIntArray* dim, bool unbiased,
                                     bool keepdim, aclTensor* out, uint64_t* workspaceSize,
                                     aclOpExecutor** executor) {
  return prepare("aclnnVar", workspaceSize, executor, [&] {
    return check_variance(Spread::variance, {input("self", self), output("out", out)}, dim,
                          unbiased ? 1 : 0, keepdim);
  });
}

aclnnStatus aclnnVar(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                     aclrtStream stream) {
  return execute(__func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnVarCorrectionGetWorkspaceSize(const aclTensor* self, const aclIntArray* dim,
                                               int64_t correction, bool keepdim, aclTensor* out,
                                               uint64_t* workspaceSize, aclOpExecutor** executor) {
  return prepare("aclnnVarCorrection", workspaceSize, executor, [&] {
    return check_variance(Spread::variance, {input("self", self), output("out", out)}, dim,
                          correction, keepdim);
  });
}

aclnnStatus aclnnVarCorrection(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                               aclrtStream stream) {
  return execute(__func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnVarMeanGetWorkspaceSize(const aclTensor* self, const aclIntArray* dim,
                                         int64_t correction, bool keepdim, aclTensor* varOut,
                                         aclTensor* meanOut, uint64_t* workspaceSize,
                                         aclOpExecutor** executor) {
  return prepare("aclnnVarMean", workspaceSize, executor, [&] {
    return check_variance(
        Spread::variance,
        {input("self", self), output("varOut", varOut), output("meanOut", meanOut)}, dim,
        correction, keepdim);
  });
}

aclnnStatus aclnnVarMean(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                         aclrtStream stream) {
  return execute(__func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnStdGetWorkspaceSize(const aclTensor* self, const aclIntArray* dim,
                                     int64_t correction, bool keepdim, aclTensor* out,
                                     uint64_t* workspaceSize, aclOpExecutor** executor) {
  return prepare("aclnnStd", workspaceSize, executor, [&] {
    return check_variance(Spread::deviation, {input("self", self), output("out", out)}, dim,
                          correction, keepdim);
  });
}

aclnnStatus aclnnStd(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                     aclrtStream stream) {
  return execute(__func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnStdMeanCorrectionGetWorkspaceSize(const aclTensor* self, const aclIntArray* dim,
                                                   int64_t correction, bool keepdim,
                                                   aclTensor* stdOut, aclTensor* meanOut,
                                                   uint64_t* workspaceSize,
                                                   aclOpExecutor** executor) {
  return prepare("aclnnStdMeanCorrection", workspaceSize, executor, [&] {
    return check_variance(
        Spread::deviation,
        {input("self", self), output("stdOut", stdOut), output("meanOut", meanOut)}, dim,
        correction, keepdim);
  });
}

aclnnStatus aclnnStdMeanCorrection(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                   aclrtStream stream) {
  return execute(__func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnReduceStdV2UpdateGetWorkspaceSize(const aclTensor* x, const aclTensor* mean,
                                                   const aclIntArray* dim, bool ifStd,
                                                   bool unbiased, bool keepdim, int64_t correction,
                                                   aclTensor* out, uint64_t* workspaceSize,
                                                   aclOpExecutor** executor) {
  return prepare("aclnnReduceStdV2Update", workspaceSize, executor, [&] {
    return check_given_mean_variance(x, mean, dim, ifStd, unbiased, keepdim, correction, out);
  });
}

aclnnStatus aclnnReduceStdV2Update(void* workspace, uint64_t workspaceSize, aclOpExecutor* executor,
                                   aclrtStream stream) {
  return execute(__func__, workspace, workspaceSize, executor, stream);
}

aclnnStatus aclnnSyncBatchNormGatherStatsGetWorkspaceSize(
    const aclTensor* totalSum, const aclTensor* totalSquareSum, const aclTensor* sampleCount,
    aclTensor* mean, aclTensor* variance, float momentum, float eps, aclTensor* batchMean,
    aclTensor* batchInvstd, uint64_t* workspaceSize, aclOpExecutor** executor) {
  return prepare("aclnnSyncBatchNormGatherStats", workspaceSize, executor, [&] {
    return check_gather_stats(
        {input("totalSum", totalSum), input("totalSquareSum", totalSquareSum),
         input("sampleCount", sampleCount), updated("mean", mean), updated("variance", variance),
         output("batchMean", batchMean), output("batchInvstd", batchInvstd)},
        momentum, eps);
  });
}

aclnnStatus aclnnSyncBatchNormGatherStats(void* workspace, uint64_t workspaceSize,
                                          aclOpExecutor* executor, aclrtStream stream) {
  return execute(__func__, workspace, workspaceSize, executor, stream);
}
