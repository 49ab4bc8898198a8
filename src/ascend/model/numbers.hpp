#pragma once

// Elements as bytes, and as the floats in which the model computes. Rounding a float result to 16
// bits equals computing in 16 bits, since float has more than twice their precision.

#include <cstdint>
#include <span>

#include "ascend/model/calls.hpp"

namespace axisfold::ascend::model {

std::int64_t size_of(Type type);
const char* name_of(Type type);

void decode(Type type, const std::uint8_t* bytes, std::span<float> values);
/// Rounds to nearest, ties to even. Integers saturate.
void encode(Type type, std::span<const float> values, std::uint8_t* bytes);

}  // namespace axisfold::ascend::model
