#include "cann/aclnn/rules.hpp"

#include <limits>

#include "cann/data_types.hpp"

namespace axisfold::cann {
namespace {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

constexpr aclDataType kFloats[] = {ACL_FLOAT, ACL_FLOAT16, ACL_BF16};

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

}  // namespace

Request check_logic(Operator op, const aclTensor* self, DimHandle dim, bool keepdim,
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

Request check_reduce_all(const aclTensor* self, DimHandle dim, bool keepdim, const aclTensor* out) {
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

Request check_mean(const aclTensor* self, DimHandle dim, bool keepdim, aclDataType dtype,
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

Request check_variance(Spread spread, std::initializer_list<TensorArgument> tensors, DimHandle dim,
                       std::int64_t correction, bool keepdim) {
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

Request check_given_mean_variance(const aclTensor* x, const aclTensor* mean, DimHandle dim,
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

}  // namespace axisfold::cann
