#pragma once

#include <cstdint>
#include <span>

#include "cpu/order/job.hpp"

namespace axisfold::cpu::order {

/// Where the terms of a line go, so that each slice is one run. Within a group they keep their
/// order, and those in no group come last. Every line has the same.
struct Partition {
  /// Runs on all threads.
  Partition(const Job& job, core::Arena& arena);

  /// Of each slice, and then where the last ends.
  std::span<const int64_t> starts;
  const std::uint32_t* places = nullptr;  ///< For each term. Null if none moves.
  int64_t longest = 0;
};

}  // namespace axisfold::cpu::order
