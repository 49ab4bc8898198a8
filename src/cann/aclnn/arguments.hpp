#pragma once

// The objects that a client makes to pass to an aclnn call.

#include <cstdint>
#include <optional>

#include "aclnn/acl_meta.h"
#include "aclnn/opdev/op_errno.h"
#include "axisfold/dims.hpp"
#include "cann/failure.hpp"

namespace axisfold::cann {

inline constexpr StatusCodes kAclnnCodes{.null_pointer = ACLNN_ERR_PARAM_NULLPTR,
                                         .invalid = ACLNN_ERR_PARAM_INVALID,
                                         .no_kernel = ACLNN_ERR_INNER_FIND_KERNEL_ERROR,
                                         .no_memory = ACLNN_ERR_RUNTIME_ERROR,
                                         .internal = ACLNN_ERR_INNER};

/// What `aclCreateTensor` was told. It is checked when a call uses it, which can return a status.
struct TensorLayout {
  aclDataType dtype;
  aclFormat format;
  Dims shape;
  std::optional<Dims> strides;  ///< Row-major if absent.
  std::int64_t offset;
  Dims storage_shape;  ///< Empty where the client did not say.

  bool operator==(const TensorLayout&) const = default;
};

struct ClientTensor {
  TensorLayout layout;
  void* storage = nullptr;
};

/// A list of axes as the library's C functions take it, for `read_dim`.
using DimHandle = const void*;

}  // namespace axisfold::cann
