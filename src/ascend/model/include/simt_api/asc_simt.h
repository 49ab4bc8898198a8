#pragma once

// The subset of arch35's SIMT interface that this project's kernels use.

#include "ascend/model/include/kernel_operator.h"

#if __NPU_ARCH__ != 3510
#error "M1: only arch35 has SIMT"
#endif

// NOLINTBEGIN(bugprone-reserved-identifier): the vendor's keywords
#define __simt_vf__
#define __launch_bounds__(threads)
// NOLINTEND(bugprone-reserved-identifier)

struct dim3 {
  uint32_t x;
};

#define threadIdx (dim3{::axisfold::ascend::model::thread_index()})
#define blockDim (dim3{::axisfold::ascend::model::thread_count()})

inline void asc_syncthreads() { axisfold::ascend::model::sync_threads(); }
inline float asc_ldcg(float* address) { return axisfold::ascend::model::thread_load(address); }

template <auto funcPtr, class... Args>
void asc_vf_call(dim3 threadNums, const Args&... args) {
  namespace model = axisfold::ascend::model;
  [[maybe_unused]] const auto pointer_or_null = [](const auto& argument) -> const void* {
    if constexpr (std::is_pointer_v<std::decay_t<decltype(argument)>>) return argument;
    return nullptr;
  };
  model::run_threads(threadNums.x, {pointer_or_null(args)...},
                     model::Body::of([&] { funcPtr(args...); }));
}
