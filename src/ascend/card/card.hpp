#pragma once

// The device that the self-check runs on.

#include "ascend/host/program.hpp"
#include "ascend/tiling/platform.hpp"

namespace axisfold::ascend {

Arch card_arch();
void run_on_card(const Platform& platform, const Program& program, void* workspace, void* stream);

}  // namespace axisfold::ascend
