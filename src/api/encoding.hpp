#pragma once

// Turns keys into the codes of groups.

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "axisfold/view.hpp"

namespace axisfold::api {

struct Encoding {
  MutableView codes;                   ///< Row-major, in the keys' shape.
  std::vector<std::int64_t> elements;  ///< One of each group, as its row-major index.
};

/// Gives each element the rank of its keys among the combinations that occur, or -1 where one is
/// NaN or `present`, if not null, is 0. The keys are real and have one shape. The two zeros are one
/// key. `room` has an int64 for each element. With `narrows`, the codes may be int16 or int32, and
/// leave the rest of it untouched.
Encoding encode(std::span<const View> keys, const std::uint8_t* present, std::int64_t* room,
                bool narrows);

/// Replaces each code by its entry in `numbers`, or by -1 if it has none, as a negative one does.
void renumber(const MutableView& codes, std::span<const std::int64_t> numbers);

/// Copies the elements at these row-major indices, in their own dtype and byte order.
void take(const View& key, std::span<const std::int64_t> elements, std::byte* to);

/// Any real numbers as 64 bits each, in row-major order: float64, uint64 or else int64. They stay
/// where they lie if they are that already, and are otherwise copied to `room`.
View widened(const View& numbers, const std::function<std::int64_t*()>& room);

}  // namespace axisfold::api
