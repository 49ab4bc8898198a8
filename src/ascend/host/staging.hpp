#pragma once

#include "ascend/host/program.hpp"
#include "ascend/tiling/platform.hpp"

namespace axisfold::ascend {

/// Adds a launch that copies between two operands of one shape. It converts between float types.
void copy(Program& program, const Platform& platform, const Operand& from, const Operand& to);

/// Throws `NoKernel` on arch20, where only SyncBatchNormGatherStats has a kernel.
void require_vector_kernels(const Platform& platform, const char* call);
/// For scalar and SIMT loads, which unlike copies need their element's alignment.
void require_aligned(const Platform& platform, const char* name, const Tensor& tensor,
                     std::int64_t alignment);

}  // namespace axisfold::ascend
