#include "ascend/card/card.hpp"

namespace axisfold::ascend {

Arch card_arch() { return Arch::AXISFOLD_ARCH; }

void run_on_card(const Platform& /*platform*/, const Program& program, void* workspace,
                 void* stream) {
  program.run(AXISFOLD_ARCH::launchers(), workspace, stream);
}

}  // namespace axisfold::ascend
