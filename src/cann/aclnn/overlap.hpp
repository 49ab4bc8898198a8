#pragma once

#include <cstddef>
#include <span>

#include "cann/backend/call.hpp"

namespace axisfold::cann {

/// Refuses a call that writes memory which it also knows under another name, before any back end
/// has written a byte. `names` are those of the inputs, then of the outputs.
void refuse_overlap(const Call& call, std::span<const char* const> names,
                    std::span<std::byte> workspace);

}  // namespace axisfold::cann
