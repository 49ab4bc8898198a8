#pragma once

#include "ascend/host/program.hpp"
#include "ascend/tiling/platform.hpp"

namespace axisfold::ascend {

/// Adds a launch that copies between two operands of one shape. It converts between float types.
void copy(Program& program, const Platform& platform, const Operand& from, const Operand& to);

}  // namespace axisfold::ascend
