#pragma once

#include <array>

#include "axisfold/view.hpp"

namespace axisfold::cpu {

/// Writes ((x * scale - origin) - offset) * factor, on all threads. The coefficients are native,
/// aligned doubles of x's rank that broadcast to it, and have equal strides. `out` may be x.
void rescale(const View& x, const std::array<const View*, 4>& coefficients, const MutableView& out);

}  // namespace axisfold::cpu
