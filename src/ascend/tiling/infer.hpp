#pragma once

// Shape and dtype inference for ReduceAll, ReduceStdV2Update and SyncBatchNormGatherStats. A bad
// argument throws `Error`.

#include <string>

#include "ascend/tiling/tensor.hpp"
#include "core/fuse.hpp"

namespace axisfold::ascend {

/// An empty list is every axis. Negative axes wrap, and repeated ones merge.
core::AxisMask resolve_dims(const Dims& dims, int rank);
Dims reduced_shape(const Dims& shape, const Dims& dims, bool keepdim);

TensorType infer_reduce_all(const TensorType& x, const Dims& dims, bool keepdim);
TensorType infer_reduce_std(const TensorType& x, const TensorType& mean, const Dims& dims,
                            bool keepdim);
/// The type of each of the four outputs.
TensorType infer_gather_stats(const TensorType& sum, const TensorType& square_sum,
                              const TensorType& count);

// While a graph is compiled, a shape may be known only in part.

inline constexpr std::int64_t kUnknownSize = -1;
/// The only size in a shape whose rank is unknown.
inline constexpr std::int64_t kUnknownRank = -2;

Dims reduced_partial_shape(const Dims& shape, const Dims& dims, bool keepdim);
/// Merges two shapes that must be equal, taking each size from whichever knows it. `name` is that
/// of the first.
Dims common_shape(const char* name, const Dims& given, const Dims& expected);

void require_type(const char* name, const TensorType& given, const TensorType& expected);

}  // namespace axisfold::ascend
