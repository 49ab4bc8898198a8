#pragma once

#include "ascend/tiling/platform.hpp"

namespace axisfold::ascend {

/// Asks the calling thread's device for its family, its cores and its UB.
Platform current_device();

}  // namespace axisfold::ascend
