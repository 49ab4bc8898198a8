#pragma once

// Turns a key into the codes of groups.

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "axisfold/view.hpp"

namespace axisfold::api {

/// Gives each element of a real key its rank among those that occur, in row-major order, or -1
/// where it is NaN or `present`, if not null, is 0. The two zeros are one key. Returns an element
/// of each group, as its index.
std::vector<std::int64_t> encode(const View& key, const std::uint8_t* present,
                                 std::span<std::int64_t> codes);

/// Splits the groups of `codes` by those of `more`, of which there are `count`, and ranks the
/// pairs that occur. Returns the same as `encode`.
std::vector<std::int64_t> refine(std::span<std::int64_t> codes, const std::int64_t* more,
                                 std::int64_t count);

/// Any real numbers as 64 bits each, in row-major order: float64, uint64 or else int64. They stay
/// where they lie if they are that already, and are otherwise copied to `room`.
View widened(const View& numbers, const std::function<std::int64_t*()>& room);

}  // namespace axisfold::api
