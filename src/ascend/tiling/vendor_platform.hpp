#pragma once

// The vendor's description of a device, as tiling wants it.

#include <cstdint>
#include <string>

#include "ascend/tiling/platform.hpp"
#include "axisfold/error.hpp"
#include "tiling/platform/platform_ascendc.h"

namespace axisfold::ascend {

inline Arch arch_of(platform_ascendc::SocVersion soc) {
  using platform_ascendc::SocVersion;
  if (soc == SocVersion::ASCEND310P) return Arch::arch20;
  if (soc == SocVersion::ASCEND910B || soc == SocVersion::ASCEND910_93) return Arch::arch22;
  if (soc == SocVersion::ASCEND950) return Arch::arch35;
  throw Error(Error::Kind::value, "the chip of SocVersion " +
                                      std::to_string(static_cast<int>(soc)) + " has no kernels");
}

inline Platform platform_of(const platform_ascendc::PlatformAscendC& device) {
  std::uint64_t ub_bytes = 0;
  device.GetCoreMemSize(platform_ascendc::CoreMemType::UB, ub_bytes);
  return platform_of(arch_of(device.GetSocVersion()), device.GetCoreNumAiv(),
                     static_cast<std::int64_t>(ub_bytes));
}

}  // namespace axisfold::ascend
