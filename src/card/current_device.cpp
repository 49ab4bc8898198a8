#include "card/current_device.hpp"

#include <algorithm>

#include "acl/acl.h"
#include "ascend/tiling/vendor_platform.hpp"
#include "cann/failure.hpp"
#include "card/card.hpp"

namespace axisfold::ascend {

Platform current_device() {
  const platform_ascendc::PlatformAscendC* device =
      platform_ascendc::PlatformAscendCManager::GetInstance();
  if (device == nullptr) {
    cann::fail(
        cann::Fault::no_kernel,
        {card_is_model() ? "this build runs on the checking model, and AXISFOLD_SOC names no chip"
                         : "CANN does not describe the device: call aclrtSetDevice first"});
  }
  Platform platform = platform_of(*device);
  if (!card_has_kernels_for(platform.arch)) {
    cann::fail(cann::Fault::no_kernel, {"the device is an ", platform.soc,
                                        ", but this library was built for another family"});
  }
  if (platform.arch == Arch::arch20) return platform;  // Its kernel meets no barrier.
  // A process or a stream may be limited to fewer cores, and SyncAll hangs with more blocks.
  std::uint32_t granted = 0;
  if (const aclError status = aclrtGetResInCurrentThread(ACL_RT_DEV_RES_VECTOR_CORE, &granted);
      status != ACL_SUCCESS) {
    cann::fail(cann::Fault::internal, {"aclrtGetResInCurrentThread returned ", status,
                                       ": has this thread called aclrtSetDevice?"});
  }
  return platform_of(platform.arch, std::min<std::int64_t>(platform.cores, granted),
                     platform.ub_bytes);
}

}  // namespace axisfold::ascend
