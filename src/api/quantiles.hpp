#pragma once

#include <optional>
#include <string_view>

#include "core/problem.hpp"

namespace axisfold::api {

inline constexpr double kHalf = 0.5;
inline constexpr core::Levels kMedian{{&kHalf, 1}};

/// The row behind the public function of this name, if that is a median or a quantile.
std::optional<core::Op> quantile_row_named(std::string_view name);

/// Checks, plans and runs a request that has levels.
void find_quantiles(const core::Request& request);
/// For an output that was made for this call, and that a stopped call may leave partly written.
void find_quantiles_into_new(const core::Request& request);

}  // namespace axisfold::api
