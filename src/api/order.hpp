#pragma once

// Calls of the rows that order their terms.

#include <optional>
#include <string_view>

#include "core/problem.hpp"

namespace axisfold::api {

inline constexpr double kHalf = 0.5;
inline constexpr core::Order kMedian{{&kHalf, 1}};

/// The row behind the public function of this name, if that orders its terms and needs no edges.
std::optional<core::Op> ordering_row_named(std::string_view name);

/// Checks, plans and runs. A stopped call may leave outputs that are new partly written.
void reduce_ordered(const core::Request& request, bool is_new);

}  // namespace axisfold::api
