#pragma once

#include <array>

#include "axisfold/view.hpp"

namespace axisfold::cpu {

/// Writes ((x * scale - origin) - offset) * factor, on all threads. The coefficients are native,
/// aligned doubles of x's rank that broadcast to it, and have equal strides. `out` may be x.
///
/// With `codes`, which are aligned int16, int32 or int64 in the shape of x, each element takes the
/// coefficients at its code along `axis`. A negative code gives NaN.
void rescale(const View& x, const std::array<const View*, 4>& coefficients, const MutableView& out,
             const View* codes = nullptr, int axis = 0);

}  // namespace axisfold::cpu
