#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace axisfold::ascend {

enum class Arch : std::uint8_t { arch20, arch22, arch35 };

/// All that tiling knows of a chip.
struct Platform {
  const char* soc;
  Arch arch;
  int cores;     ///< That run a vector kernel.
  int ub_bytes;  ///< That a kernel may use, in each core.
};

inline constexpr Platform kAscend310P{"ascend310p", Arch::arch20, 8, 248 * 1024};
inline constexpr Platform kAscend910B{"ascend910b", Arch::arch22, 48, 184 * 1024};
inline constexpr Platform kAscend950{"ascend950", Arch::arch35, 64, 248 * 1024};
inline constexpr std::array kPlatforms{kAscend310P, kAscend910B, kAscend950};

/// The chip or the family that CANN calls `soc`, in any case of letters: "Ascend910B3",
/// "ascend910_93". Nothing if it has no kernels, or its number of cores is not known.
std::optional<Platform> find_platform(std::string_view soc);

/// The platform of a device that reports these cores and this much UB, some of which the vendor's
/// own calls may need.
Platform platform_of(Arch arch, std::int64_t cores, std::int64_t ub_bytes);

/// The least UB that every tiling can work with.
inline constexpr int kLeastUbBytes = 12 * 1024;

/// A valid call that no kernel serves on this platform.
class NoKernel : public std::runtime_error {
 public:
  NoKernel(const Platform& platform, const std::string& call)
      : std::runtime_error(std::string(platform.soc) + " has no kernel for " + call) {}
};

/// Throws `Error` for a core count or a UB size that tiling cannot work with.
void check_platform(const Platform& platform);

/// Throws `NoKernel` on arch20, where only SyncBatchNormGatherStats has a kernel.
void require_vector_kernels(const Platform& platform, const char* call);
/// For scalar and SIMT loads, which unlike copies need their element's alignment.
void require_aligned(const Platform& platform, const char* name, const void* address,
                     std::int64_t alignment);

}  // namespace axisfold::ascend
