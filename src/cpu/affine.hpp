#pragma once

#include "cpu/target.hpp"

namespace axisfold::cpu {

/// Runs `job` on every thread that is worth waking.
void run_affine(const Affine& job);

}  // namespace axisfold::cpu
