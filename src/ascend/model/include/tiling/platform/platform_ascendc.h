#pragma once

// The part of the vendor's platform queries that this project's host code uses, for a chip of the
// checking model.

#include <cstdint>

#include "ascend/model/device.hpp"

namespace fe {
struct PlatFormInfos {
  axisfold::ascend::Platform chip;
};
}  // namespace fe

namespace platform_ascendc {

enum class CoreMemType { UB };
enum class SocVersion { ASCEND910B, ASCEND310P, ASCEND950, ASCEND910_93 };

class PlatformAscendC {
 public:
  explicit PlatformAscendC(fe::PlatFormInfos* platformInfo) : info_(platformInfo) {}

  [[nodiscard]] SocVersion GetSocVersion() const {
    if (info_->chip.arch == axisfold::ascend::Arch::arch20) return SocVersion::ASCEND310P;
    return on_arch22() ? SocVersion::ASCEND910B : SocVersion::ASCEND950;
  }
  [[nodiscard]] uint32_t GetCoreNumAiv() const { return info_->chip.cores; }
  /// On arch22 that includes nearly all of the 8 KiB that the vendor's own calls use.
  void GetCoreMemSize(const CoreMemType& /*memType*/, uint64_t& size) const {
    size = info_->chip.ub_bytes + (on_arch22() ? 8 * 1024 - 256 : 0);
  }
  /// The vendor's is 16 MiB.
  [[nodiscard]] static uint32_t GetLibApiWorkSpaceSize() {
    return axisfold::ascend::model::kSystemWorkspaceBytes;
  }

 private:
  [[nodiscard]] bool on_arch22() const {
    return info_->chip.arch == axisfold::ascend::Arch::arch22;
  }

  fe::PlatFormInfos* info_;
};

class PlatformAscendCManager {
 public:
  /// Null unless AXISFOLD_SOC names a chip.
  static PlatformAscendC* GetInstance() {
    thread_local fe::PlatFormInfos info;
    thread_local PlatformAscendC platform(&info);
    const auto chip = axisfold::ascend::model::chosen_chip();
    if (!chip) return nullptr;
    info.chip = *chip;
    return &platform;
  }
};

}  // namespace platform_ascendc
