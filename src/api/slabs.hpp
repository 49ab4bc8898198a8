#pragma once

// Work that needs some memory for each output goes a slab at a time, so that the memory stays small
// however many outputs there are.

#include <functional>

#include "api/aligned.hpp"

namespace axisfold::api {

struct SlabLimits {
  std::int64_t bytes_per_output;  ///< The scratch that the work allocates.
  bool rereads = false;           ///< It reads x twice, so a slab should fit in cache.
};

/// Calls `body` for slabs that cover x, whose cuts depend on its layout alone. Small slabs run on
/// all threads at once. Of the exceptions that they throw, that of the first slab is passed on.
void for_each_slab(const View& x, core::AxisMask reduced, SlabLimits limits,
                   const std::function<void(const Slab&)>& body);

}  // namespace axisfold::api
