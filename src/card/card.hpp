#pragma once

// Where the card library's kernels run: on a card (card.cpp) or on the model (model_card.cpp).
// Nothing else differs between its two builds.

#include "ascend/host/program.hpp"
#include "ascend/tiling/platform.hpp"

namespace axisfold::ascend {

bool card_is_model();
bool card_has_kernels_for(Arch arch);
void run_on_card(const Platform& platform, const Program& program, void* workspace, void* stream,
                 Program::LaunchCheck check);

}  // namespace axisfold::ascend
