#include "cpu/groups/table.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <new>

#include "cpu/groups/tuning.hpp"
#include "cpu/schedule/schedule.hpp"

namespace axisfold::cpu::groups {
namespace {

/// The bytes of so many cells, and of those that closing the last may read.
int64_t with_slack(const Job& job, int64_t cells) {
  return (cells + job.algebra->lanes / job.lanes) * job.cell_bytes();
}

/// A cell is spilled only after `spill_terms` rows of its own.
int64_t most_cells_spilled(const Job& job) {
  if (!job.loops.spills) return 0;
  const int64_t rows = ceil_div(job.survey.zones(), job.parts) * job.survey.rows_in(0);
  const int64_t groups =
      std::min(rows / GroupLoopShape::spill_terms, job.copies * job.range_groups);
  const int64_t cells = groups * job.max_cells;
  if (cells > std::numeric_limits<std::int32_t>::max()) throw std::bad_alloc();
  return cells;
}

}  // namespace

Table::Table(const Job& job, int64_t max_states, core::Arena& arena)
    : job_(job),
      cells_(arena.take_large<std::byte>(with_slack(job, job.table_cells()))),
      max_spilled_(most_cells_spilled(job)),
      spilled_(*job.algebra, max_spilled_ * job.lanes, arena),
      place_of_cell_(arena.take<std::int32_t>(max_spilled_ > 0 ? job.table_cells() : 0)),
      other_copy_(*job.algebra, job.copies > 1 ? max_states : 0, arena),
      earlier_(*job.algebra, job.algebra->lanes, arena),
      newest_(*job.algebra, job.algebra->lanes, arena) {
  // Where a cell is narrower than a vector, the other lanes take part in every merge.
  job.algebra->clear(earlier_.from(0), job.algebra->lanes);
}

void Table::open(const Task& task) {
  labels_ = task.labels;
  cells_per_group_ = task.panel.cells;
  spilled_count_ = 0;
  std::memset(cells_, 0, with_slack(job_, job_.copies * cells_per_copy()));
}

Cells Table::cells() {
  const int64_t bytes = job_.copies * cells_per_copy() * job_.cell_bytes();
  return {.base = cells_,
          .lanes = job_.lanes,
          .per_group = cells_per_group_,
          .labels = labels_,
          .copies = job_.copies,
          .outgrows_cache = bytes > GroupTuning::table_bytes,
          .spill =
              [](void* table, std::byte* cell) {
                Table& self = *static_cast<Table*>(table);
                self.spill((cell - self.cells_) / self.job_.cell_bytes());
              },
          .table = this};
}

void Table::spill(int64_t cell) {
  const int64_t lanes = job_.lanes;
  if (spilled_count_ == 0) std::fill_n(place_of_cell_, job_.copies * cells_per_copy(), kNotSpilled);
  std::byte* const tallies = cells_ + cell * job_.cell_bytes();
  job_.loops.close(tallies, 1, lanes, newest_.from(0));
  std::memset(tallies, 0, job_.cell_bytes());

  std::int32_t& place = place_of_cell_[cell];
  if (place == kNotSpilled) {
    place = spilled_count_++;
    return spilled_.copy(place * lanes, newest_, 0, lanes);
  }
  earlier_.copy(0, spilled_, place * lanes, lanes);
  job_.algebra->merge(earlier_.from(0), newest_.from(0), lanes);
  spilled_.copy(place * lanes, earlier_, 0, lanes);
}

void Table::close(int64_t first_group, int64_t groups, const StateBuffer& to) {
  close_copy(0, first_group, groups, to);
  for (int64_t copy = 1; copy < job_.copies; ++copy) {
    close_copy(copy, first_group, groups, other_copy_);
    job_.algebra->merge(to.from(0), other_copy_.from(0), groups * cells_per_group_ * job_.lanes);
  }
}

void Table::close_copy(int64_t copy, int64_t first_group, int64_t groups, const StateBuffer& to) {
  const int64_t lanes = job_.lanes;
  const int64_t first = copy * cells_per_copy() + first_group * cells_per_group_;
  const int64_t count = groups * cells_per_group_;
  job_.loops.close(cells_ + first * job_.cell_bytes(), count, lanes, to.from(0));
  for (int64_t i = 0; spilled_count_ > 0 && i < count; ++i) {
    if (place_of_cell_[first + i] == kNotSpilled) continue;
    spill(first + i);
    to.copy(i * lanes, spilled_, place_of_cell_[first + i] * lanes, lanes);
  }
}

}  // namespace axisfold::cpu::groups
