#include "card/card.hpp"

namespace axisfold::ascend {

bool card_is_model() { return false; }

bool card_has_kernels_for(Arch arch) { return arch == Arch::AXISFOLD_ARCH; }

void run_on_card(const Platform& /*platform*/, const Program& program, void* workspace,
                 void* stream, Program::LaunchCheck check) {
  program.run(AXISFOLD_ARCH::launchers(), workspace, stream, check);
}

}  // namespace axisfold::ascend
