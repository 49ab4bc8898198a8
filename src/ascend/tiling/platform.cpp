#include "ascend/tiling/platform.hpp"

#include "ascend/kernels/tiling_data.hpp"
#include "axisfold/error.hpp"

namespace axisfold::ascend {

void check_platform(const Platform& platform) {
  if (platform.cores < 1 || platform.cores > kMaxCores) {
    throw Error(Error::Kind::value, "a platform has 1 to " + std::to_string(kMaxCores) +
                                        " cores, not " + std::to_string(platform.cores));
  }
  if (platform.ub_bytes < kLeastUbBytes) {
    throw Error(Error::Kind::value, "a UB of " + std::to_string(platform.ub_bytes) +
                                        " bytes is below the least of " +
                                        std::to_string(kLeastUbBytes));
  }
}

}  // namespace axisfold::ascend
