#pragma once

#include <cstdint>

#include "core/arena.hpp"
#include "cpu/groups/job.hpp"
#include "cpu/groups/table.hpp"

namespace axisfold::cpu::groups {

/// Takes the rows of a task into a table, a block at a time. It can stop between any two blocks.
class Reader {
 public:
  Reader(const Job& job, core::Arena& arena);

  void start(const Task& task);
  [[nodiscard]] bool is_done() const { return zone_ == task_.end_zone; }
  /// Returns about how many elements that took.
  int64_t read_block(Table& table);
  /// Whether every element so far could be taken without a scale.
  [[nodiscard]] bool all_ordinary() const { return all_ordinary_; }

 private:
  void skip_to_zone_in_range();
  /// Lists the rows or the runs that belong to the task, and returns whether there are any.
  bool pick(int64_t first, int64_t rows, bool has_runs);
  void pick_runs(const std::byte* labels, int64_t rows);
  void pick_run(int64_t label, int64_t first_row, int64_t end_row);
  /// Whether a block of so many rows fills no vector of a series.
  [[nodiscard]] bool is_short(int64_t rows) const {
    return job_.is_series() && rows < job_.algebra->lanes;
  }
  Block block_of(int64_t first, int64_t rows);

  const Job& job_;
  const GroupKernels& kernels_;
  const Rows& rows_;
  Task task_{};
  int64_t zone_ = 0;
  int64_t row_ = 0;
  bool all_ordinary_ = true;

  Picks picks_{};
  Staging labels_{};
  TermBuffers staging_{};
  std::byte* mask_ = nullptr;
};

}  // namespace axisfold::cpu::groups
