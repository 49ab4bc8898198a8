// Lets the self-check program run on the model, with the stand-in runtime.

#include "ascend/card/card.hpp"
#include "ascend/model/device.hpp"

namespace axisfold::ascend {

Arch card_arch() { return Arch::arch35; }

void run_on_card(const Platform& platform, const Program& program, void* workspace,
                 void* /*stream*/) {
  model::Device(platform).run(program, workspace);
}

}  // namespace axisfold::ascend
