// Compiled once for each __NPU_ARCH__. Each entry gets a name of its own, so that all can link.

#include "ascend/package/entries.hpp"

#include "ascend/package/op_kernel/architecture.hpp"
// After the architecture has its name, and before the macros below.
#if __NPU_ARCH__ != 2002
#include "ascend/kernels/moments.hpp"
#include "ascend/kernels/reduce_all.hpp"
#endif

#define AXISFOLD_PASTE(name, arch) name##arch
#define AXISFOLD_NAME(name, arch) AXISFOLD_PASTE(name, arch)
#define FOR_THIS_ARCH(name) AXISFOLD_NAME(name, __NPU_ARCH__)

// NOLINTBEGIN(bugprone-suspicious-include, readability-duplicate-include)
#define sync_batch_norm_gather_stats FOR_THIS_ARCH(gather_stats_)
#include "ascend/package/op_kernel/sync_batch_norm_gather_stats.cpp"

#if __NPU_ARCH__ != 2002
#define reduce_all FOR_THIS_ARCH(all_)
#include "ascend/package/op_kernel/reduce_all.cpp"

#define reduce_std_v2_update FOR_THIS_ARCH(DTYPE_X)
#define DTYPE_X float
#include "ascend/package/op_kernel/reduce_std_v2_update.cpp"
#undef DTYPE_X
#define DTYPE_X half
#include "ascend/package/op_kernel/reduce_std_v2_update.cpp"
#undef DTYPE_X
#define DTYPE_X bfloat16_t
#include "ascend/package/op_kernel/reduce_std_v2_update.cpp"
#endif
// NOLINTEND(bugprone-suspicious-include, readability-duplicate-include)

const axisfold::ascend::testing::Entries axisfold::ascend::testing::FOR_THIS_ARCH(kEntries){
    sync_batch_norm_gather_stats,
#if __NPU_ARCH__ != 2002
    reduce_all,
    {FOR_THIS_ARCH(float), FOR_THIS_ARCH(half), FOR_THIS_ARCH(bfloat16_t)},
#endif
};
