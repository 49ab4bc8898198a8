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

void require_vector_kernels(const Platform& platform, const char* call) {
  if (platform.arch == Arch::arch20) throw NoKernel(platform, call);
}

void require_aligned(const Platform& platform, const char* name, const void* address,
                     std::int64_t alignment) {
  if (reinterpret_cast<std::uintptr_t>(address) % alignment == 0) return;
  throw NoKernel(platform, std::string(name) + " at an address that is not a multiple of " +
                               std::to_string(alignment));
}

}  // namespace axisfold::ascend
