#pragma once

// Each logical test, as a range of an element's bits.

#include "axisfold/reductions.hpp"
#include "core/checks.hpp"
#include "cpu/kernels.hpp"

namespace axisfold::api {

using namespace core;

cpu::BitRange zero_range(DType dtype);
cpu::BitRange non_zero_range(DType dtype);
cpu::BitRange finite_range(DType dtype);
/// The elements from `low` to `high`. For floats, the range is in the order of `floats_within`.
cpu::BitRange between_range(DType dtype, const Bound& low, const Bound& high);

}  // namespace axisfold::api
