#pragma once

// The loops that take a block of a panel into a table, for any tally.

#include <algorithm>
#include <cstdint>

#include "cpu/groups/vector/cells.hpp"

AXISFOLD_TARGET_BEGIN
namespace groups {

/// How the cells of a group lie across a row. The last one ends where the row does, and so may
/// overlap the one before it. A row that is shorter than a vector has readable bytes after it.
template <class T>
struct RowShape {
  static constexpr int64_t kSize = sizeof(ElementOf<T>);

  HWY_INLINE RowShape(const Block& block, const Cells& cells)
      : inside(hn::FirstN(Doubles(), std::min(block.columns, kVector))),
        bytes(block.columns * kSize),
        last_offset(std::max<int64_t>(block.columns - kVector, 0) * kSize),
        group_bytes(cells.per_group * OpenCell<T, Doubles>::kBytes) {}

  /// Calls `step(cell, offset)` with each cell of a group, and the place of its columns in a row.
  template <class Step>
  HWY_INLINE void for_each_cell(std::byte* cell, const Step& step) const {
    int64_t offset = 0;
    do {
      step(cell, std::min(offset, last_offset));
      cell += OpenCell<T, Doubles>::kBytes;
      offset += kVector * kSize;
    } while (offset < bytes);
  }

  hn::Mask<Doubles> inside;
  int64_t bytes;
  int64_t last_offset;
  int64_t group_bytes;
};

template <class T>
bool whole_rows(const Block& given, const Picks& given_rows, const Cells& cells) {
  using Cell = OpenCell<T, Doubles>;
  // Copies, which no store can alias.
  const Block block = given;
  const Picks rows = given_rows;
  std::byte* const base = cells.base;
  const bool outgrows_cache = cells.outgrows_cache;
  const RowShape<T> shape(block, cells);
  const int64_t rows_ahead = std::max<int64_t>(GroupLoopShape::prefetch_bytes / shape.bytes, 1);
  const int64_t groups_ahead =
      std::max<int64_t>(GroupLoopShape::prefetch_cells / cells.per_group, 1);
  TermLoader<T> loader(block);
  const auto add = [&](std::byte* place, int64_t row, int64_t offset) HWY_ATTR {
    const auto [term, pick] = loader.load(row, offset, shape.inside);
    Cell cell(place);
    take_in<T>(cell.sums, pick, term);
    cell.store(cells);
  };
  if (cells.per_group == 1 && !outgrows_cache) {
    for (int64_t i = 0; i < rows.count; ++i) {
      const std::byte* const row = block.x + rows.row[i] * block.pitch;
      prefetch<kCacheLineBytes>(row, rows_ahead * block.pitch);
      add(base + rows.group[i] * Cell::kBytes, rows.row[i], 0);
    }
    return loader.all_ordinary();
  }
  for (int64_t i = 0; i < std::min(rows_ahead, rows.count); ++i) {
    for (int64_t at = 0; at < shape.bytes + kCacheLineBytes - 1; at += kCacheLineBytes) {
      prefetch<kCacheLineBytes>(block.x, rows.row[i] * block.pitch + at);
    }
  }
  for (int64_t i = 0; i < rows.count; ++i) {
    const std::byte* const row = block.x + rows.row[i] * block.pitch;
    // Past the last pick, the next block's rows are the best guess.
    const int64_t to_next_row =
        (i + rows_ahead < rows.count ? rows.row[i + rows_ahead] - rows.row[i] : rows_ahead) *
        block.pitch;
    const int64_t to_next_group =
        (rows.group[std::min(i + groups_ahead, rows.count - 1)] - rows.group[i]) *
        shape.group_bytes;
    shape.for_each_cell(base + rows.group[i] * shape.group_bytes,
                        [&](std::byte* place, int64_t offset) HWY_ATTR {
                          prefetch<kCacheLineBytes>(row + offset, to_next_row);
                          if (outgrows_cache) prefetch<Cell::kBytes>(place, to_next_group);
                          add(place, rows.row[i], offset);
                        });
  }
  return loader.all_ordinary();
}

template <int64_t kCount>
HWY_INLINE bool has_repeat(const int64_t* values) {
#pragma GCC unroll 4
  for (int64_t i = 1; i < kCount; ++i) {
#pragma GCC unroll 4
    for (int64_t j = 0; j < i; ++j) {
      if (HWY_UNLIKELY(values[i] == values[j])) return true;
    }
  }
  return false;
}

/// Rows that fit `kWidth` lanes, of which a vector holds several. They are added at once if they go
/// to different cells. Otherwise the first is added alone, repeated across the vector, which gives
/// the same bits.
template <class T, int64_t kWidth>
bool narrow_rows(const Block& block, const Picks& rows, const Cells& cells) {
  constexpr int64_t kRows = kVector / kWidth;
  constexpr int64_t kCellBytes = cell_bytes(T::kSums, kWidth);
  const Doubles d;
  const std::byte* const x = block.x;
  std::byte* const base = cells.base;
  const int64_t count = rows.count;
  const auto column = hn::And(hn::Iota(Labels(), 0), hn::Set(Labels(), kWidth - 1));
  const auto inside = hn::RebindMask(d, column < hn::Set(Labels(), block.columns));
  int64_t all_places[GroupLoopShape::block_rows + kRows];
  const int64_t copy_bytes = cells.labels.count * kCellBytes;
  for (int64_t i = 0; i < count; ++i) {
    all_places[i] = rows.group[i] * kCellBytes + (rows.row[i] & (cells.copies - 1)) * copy_bytes;
  }
  // The last row is repeated, so that no vector of rows that reaches past it is taken at once.
  std::fill_n(all_places + count, kRows, all_places[count - 1]);
  const int64_t* const picked = rows.row;
  const int64_t pitch = block.pitch;
  TermLoader<T> loader(block);
  int64_t asked = cells.outgrows_cache ? 0 : count;
  for (int64_t i = 0, step = 0; i < count; i += step) {
    if (HWY_UNLIKELY(asked < count)) {
      for (; asked < std::min(count, i + GroupLoopShape::prefetch_cells / kWidth); ++asked) {
        prefetch<kCellBytes + kCacheLineBytes / 2>(base, all_places[asked]);
      }
    }
    int64_t places[kRows];
    int64_t starts[kRows];
    step = kRows;
#pragma GCC unroll 4
    for (int64_t j = 0; j < kRows; ++j) {
      places[j] = all_places[i + j];
    }
    starts[0] = picked[i] * pitch;
    if (HWY_LIKELY(!has_repeat<kRows>(places))) {
#pragma GCC unroll 4
      for (int64_t j = 1; j < kRows; ++j) starts[j] = picked[i + j] * pitch;
    } else {
      step = 1;
#pragma GCC unroll 4
      for (int64_t j = 1; j < kRows; ++j) {
        places[j] = places[0];
        starts[j] = starts[0];
      }
    }
    prefetch<kCacheLineBytes>(x + starts[0], GroupLoopShape::prefetch_bytes);
    const auto [term, pick] = loader.take(x, inside, [&](const std::byte* plane) HWY_ATTR {
      return load_pieces<kWidth, 1, ElementOf<T>>(d, plane, starts);
    });
    auto sums = gather_cells<T, kWidth>(base, places);
    take_in<T>(sums, pick, term);
    scatter_cells<T, kWidth>(sums, base, places);
    if (HWY_UNLIKELY(T::kSpills && !hn::AllTrue(d, sums[0] < real(kFull)))) {
      for (int64_t j = 0; j < step; ++j) spill_if_full<kWidth>(cells, base + all_places[i + j]);
    }
  }
  return loader.all_ordinary();
}

template <class T, int64_t kWidth = 2>
bool scattered_rows(const Block& block, const Picks& rows, const Cells& cells) {
  if constexpr (kWidth == kVector) {
    return whole_rows<T>(block, rows, cells);
  } else {
    return cells.lanes == kWidth ? narrow_rows<T, kWidth>(block, rows, cells)
                                 : scattered_rows<T, 2 * kWidth>(block, rows, cells);
  }
}

/// A cell stays in registers for a visit of a few rows.
template <class T>
bool runs_of_rows(const Block& given, const Picks& runs, const Cells& cells) {
  const Block block = given;
  const RowShape<T> shape(block, cells);
  const int64_t visit =
      std::max(GroupLoopShape::visit_bytes / shape.bytes, GroupLoopShape::min_rows_per_visit);
  TermLoader<T> loader(block);
  for (int64_t i = 0; i < runs.count; ++i) {
    std::byte* const group = cells.base + runs.group[i] * shape.group_bytes;
    for (int64_t first = runs.row[i]; first < runs.end_row[i]; first += visit) {
      const int64_t rows = std::min(visit, runs.end_row[i] - first);
      const std::byte* const top = block.x + first * block.pitch;
      shape.for_each_cell(group, [&](std::byte* place, int64_t offset) HWY_ATTR {
        OpenCell<T, Doubles> cell(place);
        for (int64_t row = 0; row < rows; ++row) {
          const std::byte* const x = top + row * block.pitch + offset;
          prefetch<kCacheLineBytes>(x, visit * block.pitch);
          const auto [term, pick] = loader.load(first + row, offset, shape.inside);
          take_in<T>(cell.sums, pick, term);
        }
        cell.store(cells);
      });
    }
  }
  return loader.all_ordinary();
}

}  // namespace groups
AXISFOLD_TARGET_END
