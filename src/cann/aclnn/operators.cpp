// The C functions of the aclnn operators. Stage 1 applies an operator's rules, and stage 2 runs it.
// Both libraries compile this file, and their messages call an operator by its aclnn name.

#include "cann/aclnn/executor.hpp"
#include "cann/aclnn/names.hpp"
#include "cann/aclnn/rules.hpp"

using namespace axisfold::cann;

#define AXISFOLD_SECOND_STAGE(name)                                                  \
  aclnnStatus AXISFOLD_ACLNN(name)(void* workspace, uint64_t workspaceSize,          \
                                   ExecutorArgument* executor, aclrtStream stream) { \
    return execute("aclnn" #name, workspace, workspaceSize, executor, stream);       \
  }

aclnnStatus AXISFOLD_ACLNN(AllGetWorkspaceSize)(const aclTensor* self, const AxesArgument* dim,
                                                bool keepdim, aclTensor* out,
                                                uint64_t* workspaceSize,
                                                ExecutorArgument** executor) {
  return prepare("aclnnAll", workspaceSize, executor,
                 [&] { return check_logic(Operator::all, self, dim, keepdim, out); });
}

AXISFOLD_SECOND_STAGE(All)

aclnnStatus AXISFOLD_ACLNN(AnyGetWorkspaceSize)(const aclTensor* self, const AxesArgument* dim,
                                                bool keepdim, aclTensor* out,
                                                uint64_t* workspaceSize,
                                                ExecutorArgument** executor) {
  return prepare("aclnnAny", workspaceSize, executor,
                 [&] { return check_logic(Operator::any, self, dim, keepdim, out); });
}

AXISFOLD_SECOND_STAGE(Any)

aclnnStatus AXISFOLD_ACLNN(ReduceAllGetWorkspaceSize)(const aclTensor* self,
                                                      const AxesArgument* dim, bool keepdim,
                                                      const aclTensor* out, uint64_t* workspaceSize,
                                                      ExecutorArgument** executor) {
  return prepare("aclnnReduceAll", workspaceSize, executor,
                 [&] { return check_reduce_all(self, dim, keepdim, out); });
}

AXISFOLD_SECOND_STAGE(ReduceAll)

aclnnStatus AXISFOLD_ACLNN(MeanGetWorkspaceSize)(const aclTensor* self, const AxesArgument* dim,
                                                 bool keepDim, aclDataType dtype, aclTensor* out,
                                                 uint64_t* workspaceSize,
                                                 ExecutorArgument** executor) {
  return prepare("aclnnMean", workspaceSize, executor,
                 [&] { return check_mean(self, dim, keepDim, dtype, out); });
}

AXISFOLD_SECOND_STAGE(Mean)

aclnnStatus AXISFOLD_ACLNN(VarGetWorkspaceSize)(const aclTensor* self, const AxesArgument* dim,
                                                bool unbiased, bool keepdim, aclTensor* out,
                                                uint64_t* workspaceSize,
                                                ExecutorArgument** executor) {
  return prepare("aclnnVar", workspaceSize, executor, [&] {
    return check_variance(Spread::variance, {input("self", self), output("out", out)}, dim,
                          unbiased ? 1 : 0, keepdim);
  });
}

AXISFOLD_SECOND_STAGE(Var)

aclnnStatus AXISFOLD_ACLNN(VarCorrectionGetWorkspaceSize)(const aclTensor* self,
                                                          const AxesArgument* dim,
                                                          int64_t correction, bool keepdim,
                                                          aclTensor* out, uint64_t* workspaceSize,
                                                          ExecutorArgument** executor) {
  return prepare("aclnnVarCorrection", workspaceSize, executor, [&] {
    return check_variance(Spread::variance, {input("self", self), output("out", out)}, dim,
                          correction, keepdim);
  });
}

AXISFOLD_SECOND_STAGE(VarCorrection)

aclnnStatus AXISFOLD_ACLNN(VarMeanGetWorkspaceSize)(const aclTensor* self, const AxesArgument* dim,
                                                    int64_t correction, bool keepdim,
                                                    aclTensor* varOut, aclTensor* meanOut,
                                                    uint64_t* workspaceSize,
                                                    ExecutorArgument** executor) {
  return prepare("aclnnVarMean", workspaceSize, executor, [&] {
    return check_variance(
        Spread::variance,
        {input("self", self), output("varOut", varOut), output("meanOut", meanOut)}, dim,
        correction, keepdim);
  });
}

AXISFOLD_SECOND_STAGE(VarMean)

aclnnStatus AXISFOLD_ACLNN(StdGetWorkspaceSize)(const aclTensor* self, const AxesArgument* dim,
                                                int64_t correction, bool keepdim, aclTensor* out,
                                                uint64_t* workspaceSize,
                                                ExecutorArgument** executor) {
  return prepare("aclnnStd", workspaceSize, executor, [&] {
    return check_variance(Spread::deviation, {input("self", self), output("out", out)}, dim,
                          correction, keepdim);
  });
}

AXISFOLD_SECOND_STAGE(Std)

aclnnStatus AXISFOLD_ACLNN(StdMeanCorrectionGetWorkspaceSize)(
    const aclTensor* self, const AxesArgument* dim, int64_t correction, bool keepdim,
    aclTensor* stdOut, aclTensor* meanOut, uint64_t* workspaceSize, ExecutorArgument** executor) {
  return prepare("aclnnStdMeanCorrection", workspaceSize, executor, [&] {
    return check_variance(
        Spread::deviation,
        {input("self", self), output("stdOut", stdOut), output("meanOut", meanOut)}, dim,
        correction, keepdim);
  });
}

AXISFOLD_SECOND_STAGE(StdMeanCorrection)

aclnnStatus AXISFOLD_ACLNN(ReduceStdV2UpdateGetWorkspaceSize)(
    const aclTensor* x, const aclTensor* mean, const AxesArgument* dim, bool ifStd, bool unbiased,
    bool keepdim, int64_t correction, aclTensor* out, uint64_t* workspaceSize,
    ExecutorArgument** executor) {
  return prepare("aclnnReduceStdV2Update", workspaceSize, executor, [&] {
    return check_given_mean_variance(x, mean, dim, ifStd, unbiased, keepdim, correction, out);
  });
}

AXISFOLD_SECOND_STAGE(ReduceStdV2Update)

aclnnStatus AXISFOLD_ACLNN(SyncBatchNormGatherStatsGetWorkspaceSize)(
    const aclTensor* totalSum, const aclTensor* totalSquareSum, const aclTensor* sampleCount,
    aclTensor* mean, aclTensor* variance, float momentum, float eps, aclTensor* batchMean,
    aclTensor* batchInvstd, uint64_t* workspaceSize, ExecutorArgument** executor) {
  return prepare("aclnnSyncBatchNormGatherStats", workspaceSize, executor, [&] {
    return check_gather_stats(
        {input("totalSum", totalSum), input("totalSquareSum", totalSquareSum),
         input("sampleCount", sampleCount), updated("mean", mean), updated("variance", variance),
         output("batchMean", batchMean), output("batchInvstd", batchInvstd)},
        momentum, eps);
  });
}

AXISFOLD_SECOND_STAGE(SyncBatchNormGatherStats)
