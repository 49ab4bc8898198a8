// The aclnn entry points: each operator's own rules, and nothing that they share.

#include <limits>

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
#include "cann/runtime/data_types.hpp"

namespace axisfold::cann {
namespace {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

constexpr aclDataType kFloats[] = {ACL_FLOAT, ACL_FLOAT16, ACL_BF16};

TensorArgument input(const char* name, const aclTensor* handle) {
  return {name, handle, Role::input};
}

TensorArgument updated(const char* name, const aclTensor* handle) {
  return {name, handle, Role::updated};
}

TensorArgument output(const char* name, const aclTensor* handle) {
  return {name, handle, Role::output};
}

// All, Any and ReduceAll

Request check_logic(Operator op, const aclTensor* self, const aclIntArray* dim, bool keepdim,
                    const aclTensor* out) {
  constexpr aclDataType kInputs[] = {ACL_BOOL,  ACL_INT8,   ACL_UINT8, ACL_INT16,   ACL_INT32,
                                     ACL_INT64, ACL_DOUBLE, ACL_FLOAT, ACL_FLOAT16, ACL_BF16};
  constexpr aclDataType kOutputs[] = {ACL_BOOL, ACL_UINT8};
  require(dim, "dim");
  Request request(op, {input("self", self), output("out", out)});
  request.allow_dtypes({0}, kInputs);
  request.allow_dtypes({1}, kOutputs);
  if (op == Operator::all) {
    request.refuse_private_formats();
    request.take_reduction(dim, keepdim, {Duplicates::refuse, ShapeCheck::exact});
  } else {
    request.take_reduction(dim, keepdim, {Duplicates::merge, ShapeCheck::loose});
  }
  if (request.call.terms() == 0) request.call.fixed_result = op == Operator::all ? 1 : 0;
  return request;
}

Request check_reduce_all(const aclTensor* self, const aclIntArray* dim, bool keepdim,
                         const aclTensor* out) {
  constexpr aclDataType kBytes[] = {ACL_BOOL, ACL_INT8};
  Request request(Operator::all, {input("self", self), output("out", out)});
  request.allow_dtypes({0}, kBytes);
  request.require_same_dtype({0, 1});
  request.take_reduction(dim, keepdim,
                         {Duplicates::merge, ShapeCheck::exact, /*limit_rank_after_merging=*/true});
  if (request.call.terms() == 0) request.call.fixed_result = 1;
  // This operator's published usage allocates without looking at the size, and aclrtMalloc
  // refuses 0.
  request.least_workspace = 64;
  return request;
}

// Mean

bool is_float(aclDataType dtype) {
  return dtype == ACL_FLOAT || dtype == ACL_FLOAT16 || dtype == ACL_BF16 || dtype == ACL_DOUBLE;
}

void refuse_float_to_integer(const char* from_name, aclDataType from, const char* to_name,
                             aclDataType to) {
  if (is_float(from) && !is_float(to)) {
    refuse({from_name, " is ", name_of(from), ", which cannot be cast to the ", name_of(to), " of ",
            to_name});
  }
}

Request check_mean(const aclTensor* self, const aclIntArray* dim, bool keepdim, aclDataType dtype,
                   const aclTensor* out) {
  constexpr aclDataType kReals[] = {ACL_FLOAT, ACL_FLOAT16, ACL_BF16,  ACL_DOUBLE, ACL_INT8,
                                    ACL_UINT8, ACL_INT16,   ACL_INT32, ACL_INT64};
  require(dim, "dim");
  Request request(Operator::mean, {input("self", self), output("out", out)});
  request.allow_dtypes({0, 1}, kReals);
  request.call.mean_dtype = checked_dtype("dtype", dtype, kReals);
  refuse_float_to_integer("self", request.operands[0].layout.dtype, "dtype", dtype);
  const aclDataType out_dtype = request.operands[1].layout.dtype;
  refuse_float_to_integer("dtype", dtype, "out", out_dtype);
  request.take_reduction(dim, keepdim, {Duplicates::refuse, ShapeCheck::loose});
  if (request.call.terms() == 0) request.call.fixed_result = is_float(out_dtype) ? kNaN : 0;
  return request;
}

// The variances

enum class Spread { variance, deviation };

Request check_variance(Spread spread, std::initializer_list<TensorArgument> tensors,
                       const aclIntArray* dim, std::int64_t correction, bool keepdim) {
  Request request(Operator::variance, tensors);
  for (int place = 0; place < std::ssize(tensors); ++place) request.allow_dtypes({place}, kFloats);
  Call& call = request.call;
  call.root = spread == Spread::deviation;
  call.correction = correction;
  request.take_reduction(
      dim, keepdim,
      {Duplicates::refuse, call.root ? ShapeCheck::exact_if_axes_given : ShapeCheck::exact});
  if (const std::int64_t terms = call.terms(); terms == 0 || terms <= correction) {
    call.fixed_result = terms < 2 ? kNaN : kInfinity;
  }
  return request;
}

Request check_given_mean_variance(const aclTensor* x, const aclTensor* mean, const aclIntArray* dim,
                                  bool root, bool unbiased, bool keepdim, std::int64_t correction,
                                  const aclTensor* out) {
  require(dim, "dim");
  Request request(Operator::given_mean_variance,
                  {input("x", x), input("mean", mean), output("out", out)});
  request.allow_dtypes({0}, kFloats);
  request.require_same_dtype({0, 1, 2});
  request.refuse_private_formats();
  request.require_shape(1, request.operands[0].layout.shape);
  if (correction != 0 && correction != 1) {
    refuse({"correction = ", correction, ", but must be 0 or 1"});
  }
  request.take_reduction(dim, keepdim, {Duplicates::merge, ShapeCheck::exact});
  Call& call = request.call;
  call.root = root;
  call.correction = unbiased ? correction : 0;
  if (const std::int64_t terms = call.terms(); terms <= call.correction) {
    call.fixed_result = terms == 0 ? 0 : kNaN;
  }
  return request;
}

// SyncBatchNormGatherStats

Request check_gather_stats(std::initializer_list<TensorArgument> tensors, float momentum,
                           float eps) {
  enum { kSum, kSquareSum, kCount, kMean, kVariance, kBatchMean, kBatchInvstd };
  constexpr aclDataType kCounts[] = {ACL_INT32, ACL_FLOAT, ACL_FLOAT16, ACL_BF16};
  Request request(Operator::gather_stats, tensors);
  request.allow_dtypes({kSum, kBatchMean}, kFloats);
  request.allow_dtypes({kCount}, kCounts);
  request.require_same_dtype({kSum, kSquareSum, kMean, kVariance});
  request.require_same_dtype({kBatchMean, kBatchInvstd});
  request.refuse_private_formats();

  const Dims& shape = request.operands[kSum].layout.shape;
  if (shape.size() != 2 || shape[0] == 0) {
    refuse({"totalSum has shape ", shape, ", but must have shape [N, C] with N above 0"});
  }
  request.require_shape(kSquareSum, shape);
  request.require_shape(kCount, {shape[0]});
  for (const int place : {kMean, kVariance, kBatchMean, kBatchInvstd}) {
    request.require_shape(place, {shape[1]});
  }
  if (!(momentum >= 0 && momentum <= 1)) {
    refuse({"momentum = ", momentum, ", but must be from 0 to 1"});
  }
  if (!(eps > 0)) refuse({"eps = ", eps, ", but must be above 0"});

  request.take_tensors();
  request.call.reduced = 1;
  request.call.momentum = momentum;
  request.call.eps = eps;
  return request;
}

}  // namespace
}  // namespace axisfold::cann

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
