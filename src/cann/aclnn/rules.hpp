#pragma once

// Each operator's own rules: its dtypes, axes, attributes and edge cases. A function refuses its
// arguments, or returns the request that they make.

#include <cstdint>
#include <initializer_list>

#include "cann/aclnn/request.hpp"

namespace axisfold::cann {

/// All or Any.
Request check_logic(Operator op, const aclTensor* self, DimHandle dim, bool keepdim,
                    const aclTensor* out);
Request check_reduce_all(const aclTensor* self, DimHandle dim, bool keepdim, const aclTensor* out);

Request check_mean(const aclTensor* self, DimHandle dim, bool keepdim, aclDataType dtype,
                   const aclTensor* out);

enum class Spread { variance, deviation };

/// `tensors` are the input, its spread and, in some calls, its mean.
Request check_variance(Spread spread, std::initializer_list<TensorArgument> tensors, DimHandle dim,
                       std::int64_t correction, bool keepdim);
/// ReduceStdV2Update.
Request check_given_mean_variance(const aclTensor* x, const aclTensor* mean, DimHandle dim,
                                  bool root, bool unbiased, bool keepdim, std::int64_t correction,
                                  const aclTensor* out);

/// `tensors` are the call's seven, in argument order.
Request check_gather_stats(std::initializer_list<TensorArgument> tensors, float momentum,
                           float eps);

}  // namespace axisfold::cann
