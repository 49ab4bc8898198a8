#pragma once

#include <cstdint>
#include <string>

#include "cpu/extents/terms.hpp"
#include "cpu/groups/kernels.hpp"
#include "cpu/groups/survey.hpp"

namespace axisfold::cpu::groups {

/// One run of a plan.
struct Call {
  const Operands& operands;
  const Accumulation& accumulation;
  const Survey& survey;
  const core::Addresses& addresses;
  const core::StatePlanes* states;  ///< They take the place of the results, unless null.
};

/// Neighbouring outputs whose tallies share a table.
struct Panel {
  int64_t index;
  Columns columns;
  int64_t cells;  ///< For each group.
};

/// Some zones of one panel, for the labels of one range.
struct Task {
  Panel panel;
  LabelRange labels;
  int64_t part;
  int64_t first_zone;
  int64_t end_zone;
};

/// All that is fixed about one call: its code, and how its work is cut into tasks.
///
/// Panels, parts and copies follow from the shapes and the labels alone. Only the ranges also
/// follow the thread count, and they change no bit: each group takes its terms in the same order,
/// whichever other groups share its table.
struct Job {
  /// The call has outputs. `accumulator` is one of its accumulation's.
  Job(const Call& call, const Accumulator& accumulator, int threads);

  [[nodiscard]] int64_t tasks() const { return parts * panels * ranges; }
  [[nodiscard]] Task task(int64_t index) const;
  [[nodiscard]] Panel panel(int64_t index) const;
  [[nodiscard]] bool is_series() const { return lanes == 1; }
  /// Whether a vector holds several cells, and so takes several rows at once.
  [[nodiscard]] bool has_narrow_cells() const { return lanes < algebra->lanes; }
  [[nodiscard]] bool has_runs(int64_t zone) const;
  [[nodiscard]] int64_t cell_bytes() const {
    return cpu::groups::cell_bytes(accumulator.sums, lanes);
  }
  /// Of the largest table.
  [[nodiscard]] int64_t table_cells() const { return copies * range_groups * max_cells; }
  [[nodiscard]] std::string describe() const;

  const Call& call;
  const Survey& survey;
  const Target& target;
  const Accumulator& accumulator;
  const Loops& loops;
  const Algebra* algebra;
  const Rows rows;
  const int64_t groups;

  const core::Fused& kept;
  /// The kept axis that panels lie along, by its index and itself. For a series they are -1 and an
  /// axis of size 1.
  int column_index = -1;
  core::Axis column_axis{1, false, {}};
  int64_t lanes = 1;  ///< The tallies of a cell.
  const Terms terms;
  bool stages = false;
  /// Rows are shorter than a vector, but dense. The loops then read on into the next rows, and only
  /// the end of a line is staged.
  bool overruns = false;
  int64_t panels_per_axis = 1;
  int64_t panels = 1;
  int64_t max_columns = 1;  ///< Of a panel.
  int64_t max_cells = 1;    ///< For one group of a panel.
  int64_t block_rows = 0;
  int64_t copies = 1;
  int64_t parts = 1;
  int64_t ranges = 1;
  int64_t range_groups = 0;
  int workers = 1;

 private:
  /// Also sets the members above `terms`.
  Terms::Reader choose_columns();
  void cut_panels();
  void cut_parts();
  void cut_ranges(int threads);
  [[nodiscard]] int64_t ranges_for(int64_t rereads) const;
  [[nodiscard]] bool lies_across_rows(const core::Axis& axis) const;
};

}  // namespace axisfold::cpu::groups
