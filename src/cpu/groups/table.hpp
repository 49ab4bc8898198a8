#pragma once

#include <cstdint>

#include "core/arena.hpp"
#include "cpu/extents/state_buffer.hpp"
#include "cpu/groups/job.hpp"

namespace axisfold::cpu::groups {

/// The tallies of one task, as [copy, group, cell], and the states of the cells that were
/// spilled. A term touches only the tallies.
class Table {
 public:
  /// `close` is asked for at most `max_states` at once.
  Table(const Job& job, int64_t max_states, core::Arena& arena);

  /// Empties it for a task.
  void open(const Task& task);
  [[nodiscard]] Cells cells();
  /// Writes the states of some groups, as [group, cell, lane].
  void close(int64_t first_group, int64_t groups, const StateBuffer& to);

 private:
  static constexpr std::int32_t kNotSpilled = -1;

  [[nodiscard]] int64_t cells_per_copy() const { return labels_.count * cells_per_group_; }
  void close_copy(int64_t copy, int64_t first_group, int64_t groups, const StateBuffer& to);
  void spill(int64_t cell);

  const Job& job_;
  std::byte* const cells_;
  LabelRange labels_{};
  int64_t cells_per_group_ = 0;

  const int64_t max_spilled_;
  const StateBuffer spilled_;
  /// For each cell, its place in `spilled_`. It is filled at the first spill, which many tasks
  /// never reach.
  std::int32_t* const place_of_cell_;
  std::int32_t spilled_count_ = 0;

  const StateBuffer other_copy_;
  const StateBuffer earlier_;
  const StateBuffer newest_;
};

}  // namespace axisfold::cpu::groups
