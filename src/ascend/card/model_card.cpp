// The card library's kernels on the checking model, over libaxisfold_cann's stand-in runtime.

#include <stdexcept>

#include "acl/acl.h"
#include "ascend/card/card.hpp"
#include "ascend/model/device.hpp"

namespace axisfold::ascend {

bool card_is_model() { return true; }

bool card_has_kernels_for(Arch /*arch*/) { return true; }

// The device is the chip itself, whatever the program was tiled for.
void run_on_card(const Platform& /*platform*/, const Program& program, void* workspace,
                 void* stream) {
  if (aclrtSynchronizeStream(stream) != ACL_SUCCESS) throw std::runtime_error(aclGetRecentErrMsg());
  const std::optional<Platform> chip = model::chosen_chip();
  if (!chip) throw std::runtime_error("AXISFOLD_SOC no longer names a chip");
  model::run_and_trace(*chip, program, workspace);
}

}  // namespace axisfold::ascend
