// The card library's kernels on the checking model, over libaxisfold_cann's stand-in runtime.

#include <stdexcept>

#include "ascend/model/device.hpp"
#include "cann/runtime/chip.hpp"
#include "card/card.hpp"

namespace axisfold::ascend {

bool card_is_model() { return true; }

bool card_has_kernels_for(Arch /*arch*/) { return true; }

// The device is the chip itself, whatever the program was tiled for.
void run_on_card(const Platform& /*platform*/, const Program& program, void* workspace,
                 void* stream, Program::LaunchCheck check) {
  const std::optional<Platform> chip = model::chosen_chip();
  if (!chip) throw std::runtime_error("AXISFOLD_SOC no longer names a chip");
  cann::run_on_model(*chip, program, workspace, stream, check);
}

}  // namespace axisfold::ascend
