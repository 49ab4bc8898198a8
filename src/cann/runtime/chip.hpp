#pragma once

#include "ascend/host/program.hpp"
#include "ascend/tiling/platform.hpp"

namespace axisfold::cann {

/// Gives a program's launches to a stream of the stand-in runtime, to run on the checking model.
/// As on a card, a launch that is refused only sets the thread's last error.
///
/// libaxisfold_cann exports this for libaxisfold_card, in place of the vendor's launch.
[[gnu::visibility("default")]] void run_on_model(const ascend::Platform& chip,
                                                 const ascend::Program& program, void* workspace,
                                                 void* stream, ascend::Program::LaunchCheck check);

}  // namespace axisfold::cann
