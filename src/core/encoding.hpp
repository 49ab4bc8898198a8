#pragma once

// Turns a key into the codes of groups.

#include <cstdint>
#include <span>
#include <vector>

namespace axisfold::core {

/// How the 64 bits of a key are ordered.
enum class KeyKind : std::uint8_t { signed_integer, unsigned_integer, real };

/// Replaces each key by its rank among those that occur, or by -1 where it is NaN or `present`, if
/// not null, is 0. The two zeros are one key. Returns an element of each group, as its index.
std::vector<std::int64_t> encode(std::span<std::int64_t> keys, KeyKind kind,
                                 const std::uint8_t* present);

/// Splits the groups of `codes` by those of `more`, of which there are `count`, and ranks the
/// pairs that occur. Returns the same as `encode`.
std::vector<std::int64_t> refine(std::span<std::int64_t> codes, const std::int64_t* more,
                                 std::int64_t count);

}  // namespace axisfold::core
