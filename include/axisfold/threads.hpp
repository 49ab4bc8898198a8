#pragma once

#include "axisfold/export.hpp"

namespace axisfold {

/// Sets how many threads a call may use, from 1 to 1024, for the whole process. No result depends
/// on it.
AXISFOLD_API void set_num_threads(int count);

/// How many threads a call from this thread may use. Without `set_num_threads` or a `ContextScope`,
/// that is OMP_NUM_THREADS, or else the CPUs that the affinity and the container's quota allow.
AXISFOLD_API int get_num_threads();

}  // namespace axisfold
