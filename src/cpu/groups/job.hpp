#pragma once

#include <cstdint>
#include <string>

#include "cpu/groups/kernels.hpp"
#include "cpu/groups/survey.hpp"

namespace axisfold::cpu::groups {

/// Where a job's work ends: in `output` or, if that is null, in a plane for each field of `states`.
struct Destination {
  const MutableView* output;
  States states;
  DType dtype;  ///< Of the results, now or later.
  int64_t groups;
  /// On the kept axes and then that of the groups. In bytes of the output, or in states.
  Dims strides;
};

/// Neighbouring outputs whose tallies share a table.
struct Slab {
  int64_t index;
  Columns columns;
  int64_t cells;  ///< For each group.
  int64_t destination_offset;
};

/// Some zones of one slab, for the labels of one range.
struct Task {
  Slab slab;
  LabelRange labels;
  int64_t part;
  int64_t first_zone;
  int64_t end_zone;
};

/// All that is fixed about one call: its code, and how its work is cut into tasks.
///
/// Slabs, parts and copies follow from the shapes and the labels alone. Only the ranges also follow
/// the thread count, and they change no bit: each group takes its terms in the same order,
/// whichever other groups share its table.
struct Job {
  /// The destination is not empty. `bands` is 1, or the size of `kBandUnits`.
  Job(const core::Grouping& grouping, const Survey& survey, const Destination& destination,
      int bands, int threads);

  [[nodiscard]] int64_t tasks() const { return parts * slabs * ranges; }
  [[nodiscard]] Task task(int64_t index) const;
  [[nodiscard]] Slab slab(int64_t index) const;
  [[nodiscard]] bool is_series() const { return lanes == 1; }
  /// Whether a vector holds several cells, and so takes several rows at once.
  [[nodiscard]] bool has_narrow_cells() const { return lanes < algebra->lanes; }
  [[nodiscard]] bool has_runs(int64_t zone) const;
  [[nodiscard]] int64_t cell_bytes() const { return groups::cell_bytes(kernel.sums, lanes); }
  /// Of the largest table.
  [[nodiscard]] int64_t table_cells() const { return bands * copies * range_groups * max_cells; }
  [[nodiscard]] std::string describe() const;

  const core::Grouping& grouping;
  const Survey& survey;
  const Destination& destination;
  const Target& target;
  const TallyKernel& kernel;
  const Algebra* algebra;
  Arguments arguments;
  const int bands;

  /// The kept axes. Operand 1 is the destination.
  const core::Fused kept;
  /// The index of the one that slabs lie along, and that axis. For a series they are -1 and an axis
  /// of size 1.
  int column_index = -1;
  core::Axis column_axis{1, false, {}};
  int64_t lanes = 1;  ///< The tallies of a cell.
  bool stages = false;
  /// Rows are shorter than a vector, but dense. The loops then read on into the next rows, and only
  /// the end of a line is staged.
  bool overruns = false;
  int64_t slabs_per_axis = 1;
  int64_t slabs = 1;
  int64_t max_columns = 1;  ///< Of a slab.
  int64_t max_cells = 1;    ///< For one group of a slab.
  int64_t block_rows = 0;
  int64_t copies = 1;
  int64_t parts = 1;
  int64_t ranges = 1;
  int64_t range_groups = 0;
  int workers = 1;

 private:
  void choose_columns();
  void cut_slabs();
  void cut_parts();
  void cut_ranges(int threads);
  [[nodiscard]] int64_t ranges_for(int64_t rereads) const;
  [[nodiscard]] bool lies_across_rows(const core::Axis& axis) const;
};

}  // namespace axisfold::cpu::groups
