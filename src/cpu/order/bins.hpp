#pragma once

#include <cstdint>

#include "cpu/order/job.hpp"

namespace axisfold::cpu::order {

/// Finds the *slot* of staged elements: 0 below the first edge and for NaN, then one for each bin,
/// and one above the last edge. Every comparison with an edge is exact.
class Bins {
 public:
  static const Bins& make(const Job& job, core::Arena& arena);

  virtual void find(const std::byte* elements, int64_t count, int64_t* slots) const = 0;

 protected:
  ~Bins() = default;
};

}  // namespace axisfold::cpu::order
