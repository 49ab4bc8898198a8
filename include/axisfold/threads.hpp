#pragma once

#include "axisfold/export.hpp"

namespace axisfold {

/// Sets how many threads a call may use, from 1 to 1024, for the whole process. No result depends
/// on it.
AXISFOLD_API void set_num_threads(int count);

/// How many threads a call from this thread may use. Until `set_num_threads` is called, that is
/// OpenMP's count, within the container's CPU quota. In a child after `fork` it is 1.
AXISFOLD_API int get_num_threads();

}  // namespace axisfold
