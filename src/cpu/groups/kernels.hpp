#pragma once

// What the vector code of groups shows to its driver. docs/internals/groups.md defines the words
// used here.

#include <cstddef>
#include <cstdint>

#include "cpu/extents/accumulation.hpp"

namespace axisfold::cpu {
namespace groups {

/// What is known of some consecutive labels.
struct LabelSummary {
  std::uint64_t least;  ///< As unsigned numbers, so that negative labels come last.
  int64_t greatest;
  int64_t most_negative;
  int64_t changes;  ///< The labels that differ from the one before.
};

/// The labels that one table holds.
struct LabelRange {
  int64_t first;
  int64_t count;
};

/// Consecutive labels of 2, 4 or 8 bytes, with any alignment.
struct SomeLabels {
  const std::byte* first;
  int64_t bytes;
};

/// Some rows of a panel, where the loops can read them. A series has rows of one element.
struct Block {
  const std::byte* x;
  int64_t rows;
  int64_t columns;
  int64_t pitch;        ///< From row to row, in bytes.
  int64_t plane_pitch;  ///< From one plane of the terms to the next.
  Intake intake;
  DType source;  ///< Of x. 64-bit integers have one plane, from which the loops make the others.
  /// A mask whose columns are neighbours, or null. Rows that are shorter than a vector have none.
  const std::byte* where;
  int64_t where_pitch;
  bool inverts_where;
  /// Where x and the labels of a series lie before any staging, so that its loop can fetch ahead.
  struct Origin {
    const std::byte* address;
    int64_t pitch;
  };
  Origin x_origin;
  Origin labels_origin;
};

/// The rows of a block that belong to a table. Groups count from the table's first label.
struct Picks {
  int64_t count;
  int64_t* group;
  int64_t* row;
  int64_t* end_row;  ///< Only for runs.
};

/// A cell has a plane of `lanes` doubles for each sum. A cell of one tally is loaded two sums at a
/// time, and so is padded to an even number.
constexpr int64_t cell_bytes(int sums, int64_t lanes) {
  return (lanes == 1 && sums > 1 ? sums + sums % 2 : sums) * lanes * size_of(DType::float64);
}

/// A table as the loops see it. A cell of zeros is empty.
struct Cells {
  std::byte* base;
  int64_t lanes;
  int64_t per_group;
  LabelRange labels;
  int64_t copies;  ///< A power of two. Each has `labels.count` groups.
  bool outgrows_cache;
  /// Empties a cell that has taken `GroupLoopShape::spill_terms` terms.
  void (*spill)(void* table, std::byte* cell);
  void* table;
};

/// One accumulator in each loop. A loop returns whether every term that it took was ordinary, as
/// far as staging has not checked that.
struct Loops {
  bool spills;
  // For a series, a cell is one tally.
  bool (*scattered_elements)(const Block& block, SomeLabels labels, const Cells& cells);
  bool (*runs_of_elements)(const Block& block, const Picks& runs, const Cells& cells);
  // For rows, a cell is a vector of tallies. Scattered ones may have a half or a quarter of that.
  bool (*scattered_rows)(const Block& block, const Picks& rows, const Cells& cells);
  bool (*runs_of_rows)(const Block& block, const Picks& runs, const Cells& cells);
  /// Turns `count` cells of `lanes` tallies each into states.
  /// It reads up to a vector of tallies past them.
  void (*close)(const std::byte* cells, int64_t count, int64_t lanes, const States& states);
};

}  // namespace groups

/// Labels that are passed as bytes are int64, with any alignment. Lists are written up to a vector
/// past their end.
struct GroupKernels {
  groups::LabelSummary (*summarize)(groups::SomeLabels labels, int64_t count);
  /// Lists the rows whose label is in `range`.
  void (*pick_rows)(const std::byte* labels, int64_t count, groups::LabelRange range,
                    groups::Picks& picks);
  /// Lists where each run of equal labels ends, and returns how many there are.
  int64_t (*find_run_ends)(const std::byte* labels, int64_t count, int64_t* ends);
};

}  // namespace axisfold::cpu
