#pragma once

#include "ascend/host/program.hpp"
#include "ascend/tiling/platform.hpp"
#include "cann/call.hpp"
#include "core/backend.hpp"

namespace axisfold::cann {

/// Queues a program's launches, on a card or on the model.
using Launcher = void (*)(const ascend::Platform&, const ascend::Program&, void* workspace,
                          void* stream, ascend::Program::LaunchCheck);

/// Plans a call for the Ascend C kernels.
const core::Prepared& prepare_for_kernels(const Call& call, const ascend::Platform& platform,
                                          Launcher launcher, core::Arena& arena);

}  // namespace axisfold::cann
