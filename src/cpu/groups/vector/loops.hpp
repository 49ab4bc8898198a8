#pragma once

// The four loops that take a block into a table, for any tally (tallies.hpp). Labels come scattered
// or in runs, and belong to single elements or to whole rows.

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "cpu/groups/vector/labels.hpp"
#include "cpu/groups/vector/tallies.hpp"

AXISFOLD_TARGET_BEGIN
namespace groups {

using One = Single<double>;

template <class D>
HWY_INLINE hn::Mask<D> is_above(D d, hn::Vec<D> magnitude, double greatest) {
  return hn::And(magnitude > hn::Set(d, greatest), magnitude < hn::Inf(d));
}

template <class D>
HWY_INLINE hn::Mask<D> is_below(D d, hn::Vec<D> magnitude, double least) {
  return hn::And(magnitude<hn::Set(d, least), magnitude> hn::Zero(d));
}

/// Loads terms, and remembers whether all that counted were ordinary.
template <class T>
class TermLoader {
 public:
  using Source = typename T::Source;

  struct Terms {
    Real value;
    PickSome<Doubles> pick;
  };

  HWY_INLINE TermLoader() : unusual_(hn::FirstN(Doubles(), 0)) {}

  /// Picks the numbers among the `offered` lanes.
  HWY_INLINE Terms load(const std::byte* from, hn::Mask<Doubles> offered) {
    const Real x = load_once<Source>(Doubles(), from);
    Terms terms{T::term(x), {}};
    terms.pick.selected = std::is_integral_v<Source> ? offered : hn::And(offered, is_number(x));
    if constexpr (T::kOrdinary.greatest < kInfinity) {
      auto unusual = is_above(Doubles(), hn::Abs(x), T::kOrdinary.greatest);
      if constexpr (T::kOrdinary.least > 0) {
        unusual = hn::Or(unusual, is_below(Doubles(), hn::Abs(x), T::kOrdinary.least));
      }
      unusual_ = hn::Or(unusual_, hn::And(unusual, offered));
    }
    return terms;
  }

  [[nodiscard]] HWY_INLINE bool all_ordinary() const { return hn::AllFalse(Doubles(), unusual_); }

 private:
  hn::Mask<Doubles> unusual_;
};

/// A cell in registers: a tally in each lane of `D`.
template <class T, class D>
class OpenCell {
 public:
  using V = hn::Vec<D>;
  static constexpr int64_t kPitch = kLanes<D> * sizeof(double);
  static constexpr int64_t kBytes = T::kSums * kPitch;

  HWY_INLINE explicit OpenCell(std::byte* cell)
      : sums(load_pack<T::kSums>(D(), {cell, kPitch}, 0)), cell_(cell) {}

  /// An empty tally takes this as its pivot. If the term is then not picked, so will the next.
  HWY_INLINE void offer_pivot([[maybe_unused]] V term) {
    if constexpr (T::kHasPivot) {
      sums[T::kPivot] =
          hn::IfThenElse(sums[0] == hn::Zero(D()), T::pivot_of(term), sums[T::kPivot]);
    }
  }
  template <class Pick>
  HWY_INLINE void add(const Pick& pick, V term) {
    offer_pivot(term);
    T::add(sums, pick, term);
  }

  HWY_INLINE void store(const Cells& cells) const {
    store_pack(sums, D(), {cell_, kPitch}, 0);
    if constexpr (T::kRounds) {
      constexpr double kFull = GroupTuning::spill_terms;
      const bool is_full = kLanes<D> == 1 ? hn::GetLane(sums[0]) >= kFull
                                          : !hn::AllTrue(D(), sums[0] < hn::Set(D(), kFull));
      if (HWY_UNLIKELY(is_full)) cells.spill(cells.table, cell_);
    }
  }

  Pack<V, T::kSums> sums;

 private:
  std::byte* cell_;
};

/// Vectors sift out the NaNs and the labels of other tables, so the loop that goes element by
/// element has no branch that the data could make hard to predict.
template <class T>
bool scattered_elements(const Block& block, const std::byte* labels, const Cells& cells) {
  using Cell = OpenCell<T, One>;
  constexpr int64_t kSize = sizeof(typename T::Source);
  constexpr int64_t kAtOnce = GroupTuning::picks_at_once;
  constexpr int64_t kAhead = GroupTuning::prefetch_cells;
  const Labels d;
  const LabelRange range = cells.labels;
  std::byte* const base = cells.base;
  // Neighbours go to different copies, so that they need not wait for each other's stores.
  int64_t copy_starts[GroupTuning::copies + kVector];
  for (int64_t i = 0; i < GroupTuning::copies + kVector; ++i) {
    copy_starts[i] = (i & (cells.copies - 1)) * range.count;
  }
  int64_t slots[kAtOnce + kVector];
  double terms[kAtOnce + kVector];
  TermLoader<T> loader;
  for (int64_t first = 0; first < block.rows; first += kAtOnce) {
    int64_t count = 0;
    const auto sift = [&](const std::byte* label, const std::byte* x, int64_t at) HWY_ATTR {
      const auto group = load_bytes(d, label) - hn::Set(d, range.first);
      const auto [term, pick] =
          loader.load(x, hn::RebindMask(Doubles(), is_in_range(d, group, range.count)));
      const auto slot = group + hn::LoadU(d, copy_starts + (at & (GroupTuning::copies - 1)));
      store_kept(slot, hn::RebindMask(d, pick.selected), d, slots + count);
      store_kept(term, pick.selected, Doubles(), terms + count);
      count += hn::CountTrue(Doubles(), pick.selected);
    };
    const int64_t end = std::min(first + kAtOnce, block.rows);
    const std::byte* const x = block.x;
    int64_t at = first;
    for (; at + kVector <= end; at += kVector) {
      prefetch<kCacheLineBytes>(labels + at * kLabelBytes, GroupTuning::prefetch_bytes);
      prefetch<kCacheLineBytes>(x + at * kSize, GroupTuning::prefetch_bytes);
      sift(labels + at * kLabelBytes, x + at * kSize, at);
    }
    if (at < end) {
      std::byte last_labels[kVector * kLabelBytes];
      std::byte last_x[kVector * kSize] = {};
      std::memset(last_labels, -1, sizeof(last_labels));
      std::memcpy(last_labels, labels + at * kLabelBytes, (end - at) * kLabelBytes);
      std::memcpy(last_x, x + at * kSize, (end - at) * kSize);
      sift(last_labels, last_x, at);
    }

    const auto add = [&](int64_t i) HWY_ATTR {
      Cell cell(base + slots[i] * Cell::kBytes);
      cell.add(PickAll(), hn::LoadU(One(), terms + i));
      cell.store(cells);
    };
    int64_t i = 0;
    if (cells.outgrows_cache) {
      for (int64_t ahead = 0; ahead < count; ++ahead) {
        __builtin_prefetch(base + slots[ahead] * Cell::kBytes, 1);
        if constexpr (kCacheLineBytes % Cell::kBytes != 0) {
          __builtin_prefetch(base + (slots[ahead] + 1) * Cell::kBytes - 1, 1);
        }
        if (ahead >= kAhead) add(i++);
      }
    }
#pragma GCC unroll 2
    for (; i < count; ++i) add(i);
  }
  return loader.all_ordinary();
}

/// Each run is added up in a vector, about its tally's pivot. The block fills at least one vector.
template <class T>
bool runs_of_elements(const Block& given, const Picks& runs, const Cells& cells) {
  using Source = typename T::Source;
  using Cell = OpenCell<T, One>;
  constexpr int64_t kSize = sizeof(Source);
  const Doubles d;
  const Block block = given;
  TermLoader<T> loader;
  for (int64_t i = 0; i < runs.count; ++i) {
    Cell cell(cells.base + runs.group[i] * Cell::kBytes);
    int64_t at = runs.row[i];
    const int64_t end = runs.end_row[i];
    auto sums = zero_pack<T::kSums>(d);
    if constexpr (T::kHasPivot) {
      const auto element = [&]() HWY_ATTR { return load_as<Source>(One(), block.x + at * kSize); };
      if (!std::is_integral_v<Source> && hn::GetLane(cell.sums[0]) == 0) {
        while (at + 1 < end && hn::AllFalse(One(), is_number(element()))) ++at;
      }
      cell.offer_pivot(element());
      sums[T::kPivot] = hn::Set(d, hn::GetLane(cell.sums[T::kPivot]));
    }
    for (; at + kVector < end; at += kVector) {
      prefetch<kCacheLineBytes>(block.x + at * kSize, GroupTuning::prefetch_bytes);
      const auto [term, pick] = loader.load(block.x + at * kSize, hn::FirstN(d, kVector));
      T::add(sums, pick, term);
    }
    // The last vector stays inside the block, so it may start before `at` as well as pass `end`.
    const int64_t from = std::min(at, block.rows - kVector);
    prefetch<kCacheLineBytes>(block.x + at * kSize, GroupTuning::prefetch_bytes);
    const auto [term, pick] = loader.load(
        block.x + from * kSize, hn::AndNot(hn::FirstN(d, at - from), hn::FirstN(d, end - from)));
    T::add(sums, pick, term);
    cell.sums = T::combine(cell.sums, combine_lanes<T>(d, sums));
    cell.store(cells);
  }
  return loader.all_ordinary();
}

/// How the cells of a group lie across a row. The last one ends where the row does, and so may
/// overlap the one before it. A row that is shorter than a vector is staged, with slack after it.
template <class T>
struct RowShape {
  static constexpr int64_t kSize = sizeof(typename T::Source);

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
bool scattered_rows(const Block& given, const Picks& given_rows, const Cells& cells) {
  using Cell = OpenCell<T, Doubles>;
  // Copies, which no store can alias.
  const Block block = given;
  const Picks rows = given_rows;
  std::byte* const base = cells.base;
  const bool outgrows_cache = cells.outgrows_cache;
  const RowShape<T> shape(block, cells);
  const int64_t rows_ahead = std::max<int64_t>(GroupTuning::prefetch_bytes / shape.bytes, 1);
  const int64_t groups_ahead = std::max<int64_t>(GroupTuning::prefetch_cells / cells.per_group, 1);
  TermLoader<T> loader;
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
                          const auto [term, pick] = loader.load(row + offset, shape.inside);
                          Cell cell(place);
                          cell.add(pick, term);
                          cell.store(cells);
                        });
  }
  return loader.all_ordinary();
}

/// A cell stays in registers for a visit of a few rows.
template <class T>
bool runs_of_rows(const Block& given, const Picks& runs, const Cells& cells) {
  const Block block = given;
  const RowShape<T> shape(block, cells);
  const int64_t visit =
      std::max(GroupTuning::visit_bytes / shape.bytes, GroupTuning::min_rows_per_visit);
  TermLoader<T> loader;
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
          const auto [term, pick] = loader.load(x, shape.inside);
          cell.add(pick, term);
        }
        cell.store(cells);
      });
    }
  }
  return loader.all_ordinary();
}

template <class T>
void close_cells(const std::byte* cells, int64_t count, int64_t lanes, double unit,
                 const States& states) {
  using Loops = AlgebraLoops<typename T::Algebra>;
  using Cell = OpenCell<T, Doubles>;
  const auto to = Loops::pointers(states);
  const int64_t tallies = count * lanes;
  // Single tallies are laid side by side first, a batch at a time, so that their stores have
  // reached the cache before vectors load them.
  constexpr int64_t kBatchTallies = 64;
  alignas(kMaxVectorBytes) double batch[kBatchTallies / kVector][T::kSums][kVector];
  for (int64_t first = 0; first < tallies; first += kBatchTallies) {
    const int64_t size = std::min(kBatchTallies, tallies - first);
    const std::byte* from = cells + first * T::kSums * sizeof(double);
    if (lanes == 1) {
      std::memset(batch[(size - 1) / kVector], 0, Cell::kBytes);
#pragma GCC unroll 1
      for (int64_t i = 0; i < size; ++i) {
        for (int sum = 0; sum < T::kSums; ++sum, from += sizeof(double)) {
          std::memcpy(&batch[i / kVector][sum][i % kVector], from, sizeof(double));
        }
      }
      from = reinterpret_cast<const std::byte*>(batch);
    }
#pragma GCC unroll 1
    for (int64_t i = 0; i < size; i += kVector, from += Cell::kBytes) {
      Loops::store(T::close({const_cast<std::byte*>(from), Cell::kPitch}, real(unit)), to,
                   first + i);
    }
  }
}

}  // namespace groups
AXISFOLD_TARGET_END
