#pragma once

#include "api/partial.hpp"
#include "axisfold/moments.hpp"

namespace axisfold {

struct __attribute__((visibility("hidden"))) Moments::State {
  api::Partial partial;
};

namespace api {

/// Counts are doubles while states are merged, and exact up to this.
inline constexpr std::int64_t kMaxCount = std::int64_t{1} << 53;

constexpr Reduction reduction_of(const MomentsOptions& options) {
  return options.skip_nan ? Reduction::nanvar : Reduction::var;
}

}  // namespace api
}  // namespace axisfold
