#include "ascend/tiling/platform.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "ascend/kernels/tiling_data.hpp"
#include "axisfold/error.hpp"

namespace axisfold::ascend {
namespace {

struct Chips {
  const char* pattern;
  const char* family;
  Arch arch;
  int cores;
};

// From CANN's platform_config. A family's own name stands for one of its larger members.
constexpr Chips kChips[] = {
    {"ascend310p?([357])", "ascend310p", Arch::arch20, 8},
    {"ascend310p1", "ascend310p", Arch::arch20, 10},
    {"ascend910b?(1|2|2c)", "ascend910b", Arch::arch22, 48},
    {"ascend910b@(3|4|4-1)", "ascend910b", Arch::arch22, 40},
    {"ascend910_93?([89][12])", "ascend910_93", Arch::arch22, 48},
    {"ascend910_93@(62|63|72)", "ascend910_93", Arch::arch22, 40},
    {"ascend950?(pr|dt)", "ascend950", Arch::arch35, 64},
    {"ascend950@(pr|dt)_950z", "ascend950", Arch::arch35, 8},
    {"ascend950@(pr|dt)_950[xy]", "ascend950", Arch::arch35, 16},
    {"ascend950@(pr|dt)_957[0-9a-d]?(x)", "ascend950", Arch::arch35, 56},
    {"ascend950@(pr|dt)_958[0-9a-d]?(x)", "ascend950", Arch::arch35, 64},
    {"ascend950@(pr|dt)_95[9a][0-9]", "ascend950", Arch::arch35, 72},
};

}  // namespace

std::optional<Platform> find_platform(std::string_view soc) {
  const std::string name(soc);
  for (const Chips& chips : kChips) {
    if (fnmatch(chips.pattern, name.c_str(), FNM_EXTMATCH | FNM_CASEFOLD) != 0) continue;
    return Platform{chips.family, chips.arch, chips.cores,
                    kPlatforms[static_cast<int>(chips.arch)].ub_bytes};
  }
  return std::nullopt;
}

Platform platform_of(Arch arch, std::int64_t cores, std::int64_t ub_bytes) {
  Platform platform = kPlatforms[static_cast<int>(arch)];
  platform.cores = static_cast<int>(std::min<std::int64_t>(cores, kMaxCores));
  platform.ub_bytes = static_cast<int>(std::min<std::int64_t>(ub_bytes, platform.ub_bytes));
  check_platform(platform);
  return platform;
}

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
