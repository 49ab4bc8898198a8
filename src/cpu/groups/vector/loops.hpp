#pragma once

// The four loops that take a block into a table, for any tally (tallies.hpp). Labels come scattered
// or in runs, and belong to single elements or to whole rows.

#include <algorithm>
#include <bit>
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

/// An empty tally takes this as its pivot. If the term is then not picked, so will the next.
template <class T, class V>
HWY_INLINE void offer_pivot([[maybe_unused]] Pack<V, T::kSums>& sums, [[maybe_unused]] V term) {
  if constexpr (T::kHasPivot) {
    const auto is_empty = sums[0] == constant_like(term, 0);
    sums[T::kPivot] = hn::IfThenElse(is_empty, T::pivot_of(term), sums[T::kPivot]);
  }
}

template <class T, class V, class Pick>
HWY_INLINE void take_in(Pack<V, T::kSums>& sums, const Pick& pick, V term) {
  offer_pivot<T>(sums, term);
  T::add(sums, pick, term);
}

inline constexpr double kFull = GroupTuning::spill_terms;

/// A cell in registers: a tally in each lane of `D`.
template <class T, class D>
class OpenCell {
 public:
  using V = hn::Vec<D>;
  static constexpr int64_t kPitch = kLanes<D> * sizeof(double);
  static constexpr int64_t kBytes = cell_bytes(T::kSums, kLanes<D>);

  HWY_INLINE explicit OpenCell(std::byte* cell)
      : sums(load_pack<T::kSums>(D(), {cell, kPitch}, 0)), cell_(cell) {}

  HWY_INLINE void store(const Cells& cells) const {
    store_pack(sums, D(), {cell_, kPitch}, 0);
    if constexpr (T::kSpills) {
      const bool is_full = kLanes<D> == 1 ? hn::GetLane(sums[0]) >= kFull
                                          : !hn::AllTrue(D(), sums[0] < hn::Set(D(), kFull));
      if (HWY_UNLIKELY(is_full)) cells.spill(cells.table, cell_);
    }
  }

  Pack<V, T::kSums> sums;

 private:
  std::byte* cell_;
};

/// Loads two sums from every second cell of a list, as the 16-byte blocks of a vector.
template <class D>
HWY_INLINE hn::Vec<D> load_pairs(D d, const std::byte* sums, const int64_t* offsets) {
  if constexpr (kLanes<D> == 2) {
    return load_bytes(d, sums + offsets[0]);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_pairs(half, sums, offsets + kLanes<D> / 2),
                       load_pairs(half, sums, offsets));
  }
}

template <class D>
HWY_INLINE void store_pairs(hn::Vec<D> pairs, D d, std::byte* sums, const int64_t* offsets) {
  if constexpr (kLanes<D> == 2) {
    store_bytes(pairs, d, sums + offsets[0]);
  } else {
    const hn::Half<D> half;
    store_pairs(hn::LowerHalf(half, pairs), half, sums, offsets);
    store_pairs(hn::UpperHalf(half, pairs), half, sums, offsets + kLanes<D> / 2);
  }
}

/// A vector of single tallies, which lie at `offsets` from `base`.
template <class T>
HWY_INLINE Pack<Real, T::kSums> gather_tallies(const std::byte* base, const int64_t* offsets) {
  const Doubles d;
  Pack<Real, T::kSums> sums;
#pragma GCC unroll 4
  for (int i = 0; i < T::kSums; i += 2) {
    const Real even = load_pairs(d, base + i * sizeof(double), offsets);
    const Real odd = load_pairs(d, base + i * sizeof(double), offsets + 1);
    sums[i] = hn::InterleaveLower(even, odd);
    if (i + 1 < T::kSums) sums[i + 1] = hn::InterleaveUpper(d, even, odd);
  }
  return sums;
}

template <class T>
HWY_INLINE void scatter_tallies(const Pack<Real, T::kSums>& sums, std::byte* base,
                                const int64_t* offsets) {
  const Doubles d;
#pragma GCC unroll 4
  for (int i = 0; i < T::kSums; i += 2) {
    const Real next = sums[std::min(i + 1, T::kSums - 1)];
    store_pairs(hn::InterleaveLower(sums[i], next), d, base + i * sizeof(double), offsets);
    store_pairs(hn::InterleaveUpper(d, sums[i], next), d, base + i * sizeof(double), offsets + 1);
  }
}

HWY_INLINE bool are_distinct(hn::Vec<Labels> values) {
  const Labels d;
  auto equal = hn::FirstN(d, 0);
#pragma GCC unroll 4
  for (int64_t turn = 1; turn <= kVector / 2; ++turn) {
    const auto order = hn::And(hn::Iota(d, turn), hn::Set(d, kVector - 1));
    equal = hn::Or(equal, values == hn::TableLookupLanes(values, hn::IndicesFromVec(d, order)));
  }
  return hn::AllFalse(d, equal);
}

/// Adds each term to the tally at its offset, in order. A vector of terms that all go to different
/// tallies is added at once, with the same bits.
template <class T>
HWY_NOINLINE void add_to_tallies(const double* terms, const int64_t* offsets, int64_t count,
                                 const Cells& cells) {
  using Cell = OpenCell<T, One>;
  std::byte* const base = cells.base;
  const auto add_singly = [&](int64_t first, int64_t end) HWY_ATTR {
    for (int64_t i = first; i < end; ++i) {
      Cell cell(base + offsets[i]);
      take_in<T>(cell.sums, PickAll(), hn::LoadU(One(), terms + i));
      cell.store(cells);
    }
  };
  int64_t asked = cells.outgrows_cache ? 0 : count;
  int64_t at = 0;
  for (; at + kVector <= count; at += kVector) {
    for (; asked < std::min(count, at + GroupTuning::prefetch_cells); ++asked) {
      __builtin_prefetch(base + offsets[asked], 1);
      if constexpr (kCacheLineBytes % Cell::kBytes != 0) {
        __builtin_prefetch(base + offsets[asked] + Cell::kBytes - 1, 1);
      }
    }
    if constexpr (T::kSums > 1) {
      int64_t own[kVector];  // A copy, which no store can alias.
#pragma GCC unroll 8
      for (int64_t i = 0; i < kVector; ++i) own[i] = offsets[at + i];
      auto sums = gather_tallies<T>(base, own);
      if (HWY_LIKELY(are_distinct(hn::LoadU(Labels(), offsets + at)) &&
                     (!T::kSpills || hn::AllTrue(Doubles(), sums[0] < real(kFull - 1))))) {
        take_in<T>(sums, PickAll(), hn::LoadU(Doubles(), terms + at));
        scatter_tallies<T>(sums, base, own);
        continue;
      }
    }
    add_singly(at, at + kVector);
  }
  add_singly(at, count);
}

/// By shifts, because few targets can multiply 64-bit lanes.
template <std::uint64_t kFactor>
HWY_INLINE hn::Vec<Labels> times(hn::Vec<Labels> value) {
  const auto product = hn::ShiftLeft<std::countr_zero(kFactor)>(value);
  constexpr std::uint64_t kRest = kFactor & (kFactor - 1);
  if constexpr (kRest == 0) {
    return product;
  } else {
    return product + times<kRest>(value);
  }
}

/// NaNs and the labels of other tables are sifted out first, with no branch on the data.
template <class T>
bool scattered_elements(const Block& block, const std::byte* labels, const Cells& cells) {
  constexpr int64_t kSize = sizeof(typename T::Source);
  constexpr int64_t kCellBytes = OpenCell<T, One>::kBytes;
  constexpr int64_t kAtOnce = GroupTuning::picks_at_once;
  const Labels d;
  const LabelRange range = cells.labels;
  const std::byte* const x = block.x;
  // Neighbours go to different copies, so that they need not wait for each other's stores.
  int64_t copy_starts[GroupTuning::max_copies];
  for (int64_t i = 0; i < GroupTuning::max_copies; ++i) {
    copy_starts[i] = (i & (cells.copies - 1)) * range.count;
  }
  int64_t offsets[kAtOnce + kVector];
  double terms[kAtOnce + kVector];
  TermLoader<T> loader;
  for (int64_t at = 0; at < block.rows;) {
    int64_t count = 0;
    const auto sift = [&](const std::byte* label, const std::byte* element) HWY_ATTR {
      const auto group = load_bytes(d, label) - hn::Set(d, range.first);
      const auto [term, pick] =
          loader.load(element, hn::RebindMask(Doubles(), is_in_range(d, group, range.count)));
      const auto cell = group + hn::LoadU(d, copy_starts + (at & (GroupTuning::max_copies - 1)));
      store_kept(times<kCellBytes>(cell), hn::RebindMask(d, pick.selected), d, offsets + count);
      store_kept(term, pick.selected, Doubles(), terms + count);
      count += hn::CountTrue(Doubles(), pick.selected);
      at += kVector;
    };
    const int64_t end = std::min(at + kAtOnce, block.rows);
    while (at + kVector <= end) {
      prefetch<kCacheLineBytes>(labels + at * kLabelBytes, GroupTuning::prefetch_bytes);
      prefetch<kCacheLineBytes>(x + at * kSize, GroupTuning::prefetch_bytes);
      sift(labels + at * kLabelBytes, x + at * kSize);
    }
    if (at < end) {
      std::byte last_labels[kVector * kLabelBytes];
      std::byte last_x[kVector * kSize] = {};
      std::memset(last_labels, -1, sizeof(last_labels));
      std::memcpy(last_labels, labels + at * kLabelBytes, (end - at) * kLabelBytes);
      std::memcpy(last_x, x + at * kSize, (end - at) * kSize);
      sift(last_labels, last_x);
    }
    add_to_tallies<T>(terms, offsets, count, cells);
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
      offer_pivot<T>(cell.sums, element());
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
/// overlap the one before it. A row that is shorter than a vector has readable bytes after it.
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
  const auto add = [&](std::byte* place, const std::byte* x) HWY_ATTR {
    const auto [term, pick] = loader.load(x, shape.inside);
    Cell cell(place);
    take_in<T>(cell.sums, pick, term);
    cell.store(cells);
  };
  if (cells.per_group == 1 && !outgrows_cache) {
    for (int64_t i = 0; i < rows.count; ++i) {
      const std::byte* const row = block.x + rows.row[i] * block.pitch;
      prefetch<kCacheLineBytes>(row, rows_ahead * block.pitch);
      add(base + rows.group[i] * Cell::kBytes, row);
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
                          add(place, row + offset);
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
          take_in<T>(cell.sums, pick, term);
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
  const auto to = Loops::pointers(states);
  for (int64_t first = 0; first < count * lanes; first += kVector) {
    Pack<Real, T::kSums> sums;
    if (lanes > 1 || T::kSums == 1) {
      const std::byte* const cell = cells + first * T::kSums * sizeof(double);
      for (int i = 0; i < T::kSums; ++i) sums[i] = load_bytes(Doubles(), cell + i * HWY_MAX_BYTES);
    } else {
      int64_t offsets[kVector];
#pragma GCC unroll 8
      for (int64_t i = 0; i < kVector; ++i) offsets[i] = i * OpenCell<T, One>::kBytes;
      sums = gather_tallies<T>(cells + first * OpenCell<T, One>::kBytes, offsets);
    }
    Loops::store(T::close(sums, real(unit)), to, first);
  }
}

}  // namespace groups
AXISFOLD_TARGET_END
