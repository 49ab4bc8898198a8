#pragma once

#include <cstddef>
#include <cstdint>

#include "core/arena.hpp"
#include "cpu/extents/accumulation.hpp"
#include "cpu/extents/operands.hpp"

namespace axisfold::cpu {

/// Turns states into dense results, for one thread.
class Results {
 public:
  /// `finish` is given at most `max_states` at once.
  Results(const Operands& operands, const Accumulation& accumulation, int64_t max_states,
          core::Arena& arena);

  /// Fills `values` and, if the call has that output, `has_value`.
  void finish(const States& states, int64_t count);

  /// Of `values`. Integers keep their bits in an output of the same size.
  [[nodiscard]] DType dtype() const { return value_.dtype; }
  [[nodiscard]] std::byte* values() const { return values_; }
  [[nodiscard]] std::byte* has_value() const { return flags_; }
  /// Whether the output's dtype holds every result so far.
  [[nodiscard]] bool all_fit() const { return all_fit_; }

 private:
  const Arguments& arguments_;
  const Finisher<States> value_;
  Finisher<States> some_{};
  Finisher<States> fits_{};
  std::byte* const values_;
  std::byte* const flags_;
  bool all_fit_ = true;
};

}  // namespace axisfold::cpu
