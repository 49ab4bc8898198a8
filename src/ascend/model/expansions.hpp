#pragma once

// What a vector call costs: the instructions and barriers into which the vendor's API expands it on
// arch22. Each function adds them to the running core's timeline.

#include <cstdint>

#include "ascend/model/calls.hpp"

namespace axisfold::ascend::model {

/// One instruction over `bytes` of its widest operand, at `rate` cycles for each repeat.
void charge(double rate, std::int64_t bytes);
/// An element-wise call with one source, or with two.
void charge_arithmetic(Op op, int sources, std::int64_t bytes);
void charge_gather(Type type, std::int64_t count);
void charge_select(std::int64_t bytes);
void charge_index(std::int64_t count);
void charge_reduction(Op op, Type type, std::int64_t count);
void charge_matrix(Op op, Type type, const Matrix& matrix);

}  // namespace axisfold::ascend::model
