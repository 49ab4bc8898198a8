#pragma once

#include <cstdint>

#include "core/arena.hpp"
#include "cpu/extents/results.hpp"
#include "cpu/groups/job.hpp"

namespace axisfold::cpu::groups {

/// Takes final states to a job's destination, finishing them if it wants results.
class Writer {
 public:
  Writer(const Job& job, int64_t max_states, core::Arena& arena);

  /// `states` is [group, cell, lane].
  void write(const Panel& panel, LabelRange labels, const States& states);
  [[nodiscard]] bool all_fit() const { return results_.all_fit(); }

 private:
  /// `unit` is the bytes that one step of the operand's strides takes.
  void scatter(const Panel& panel, LabelRange labels, Operand operand, std::byte* destination,
               int64_t unit, const std::byte* plane, int64_t element_bytes) const;

  const Job& job_;
  Results results_;
  Convert convert_ = nullptr;
  std::byte* const converted_;
};

}  // namespace axisfold::cpu::groups
