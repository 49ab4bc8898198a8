#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "cpu/walk/prefetch.hpp"
#include "cpu/walk/transfer.hpp"
#include "cpu/walk/walk.hpp"

namespace axisfold::cpu {

/// Where one input's lines lie in a tile, in bytes from the tile's start.
struct InputLayout {
  const int64_t* kept;
  const int64_t* reduced;
  const int64_t* leftover;  ///< The reduced offsets of the leftover lines, if there are any.
  const Transfer* staging;  ///< Null if the input is read in place, or from a table.
  const std::byte* table;   ///< What the loops read of an input that is the same in every tile.
  int64_t staged_elements;
  Prefetch prefetch;
};

/// One call of `Fold::collapse`.
struct Collapse {
  int64_t outer;
  int64_t count;
  int64_t inner;
};

/// What `Loop::joined_rows` needs beside the lines.
struct JoinedRows {
  /// The rows that are too few for a last whole line form shorter lines of their own.
  int64_t leftover_rows = 0;
  int64_t leftover_length = 0;
  int64_t outputs_per_sheet;
  const std::int32_t* output_of_lane;   ///< Within a sheet, for each lane of a line.
  std::span<const Collapse> collapses;  ///< From a sum for each lane to a sum for each output.
};

/// Everything about a tile that depends on its extents alone, and not on where it lies.
struct TileLayout {
  int64_t outputs;
  int64_t terms;
  int64_t sheets;
  int64_t rows;
  int64_t length;  ///< Of a line.
  Pace pace;
  std::array<InputLayout, kMaxInputs> inputs;
  JoinedRows joined;
  /// Each band is laid out like a tile. With several bands, their `inputs` are used, and this
  /// tile's are not set.
  int64_t bands = 1;
  const TileLayout* first_band = this;
  const TileLayout* last_band = this;
  TilePositions positions;  ///< If the kernel reads them. `first` counts from the tile's cursor.

  // These move one value for each output, between a plane and a tensor. Unused ones are not set.
  const Transfer* first;
  const Transfer* mean;
  std::array<const Transfer*, kMaxResults> results;
  std::array<const Transfer*, kMaxFields> load_fields;
  std::array<const Transfer*, kMaxFields> store_fields;
};

const TileLayout& lay_out_tile(const Walk& walk, const std::array<int64_t, kMaxRank>& extents,
                               const Tuning& tuning, core::Arena& arena);

}  // namespace axisfold::cpu
