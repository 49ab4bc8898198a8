#pragma once

#include "cann/call.hpp"
#include "core/backend.hpp"

namespace axisfold::cann {

/// Plans a call for the CPU engine.
const core::Prepared& prepare_for_engine(const Call& call, core::Arena& arena);

}  // namespace axisfold::cann
