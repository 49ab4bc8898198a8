#pragma once

// The loops that take a block of a series into a table, for any tally.

#include <algorithm>
#include <bit>
#include <cstdint>

#include "cpu/groups/vector/cells.hpp"

AXISFOLD_TARGET_BEGIN
namespace groups {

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
HWY_NOINLINE void add_to_tallies(Planes terms, const int64_t* offsets, int64_t count,
                                 const Cells& cells) {
  using Cell = OpenCell<T, One>;
  std::byte* const base = cells.base;
  const auto add_one = [&](int64_t offset, int64_t i) HWY_ATTR {
    Cell cell(base + offset);
    take_in<T>(cell.sums, PickAll(), load_pack<planes_of(T::kForm)>(One(), terms, i));
    cell.store(cells);
  };
  const auto add_singly = [&](int64_t first, int64_t end) HWY_ATTR {
    for (int64_t i = first; i < end; ++i) add_one(offsets[i], i);
  };
  int64_t asked = cells.outgrows_cache ? 0 : count;
  int64_t at = 0;
  for (; at + kVector <= count; at += kVector) {
    for (; asked < std::min(count, at + GroupLoopShape::prefetch_cells); ++asked) {
      __builtin_prefetch(base + offsets[asked], 1);
      if constexpr (kCacheLineBytes % Cell::kBytes != 0) {
        __builtin_prefetch(base + offsets[asked] + Cell::kBytes - 1, 1);
      }
    }
    int64_t own[kVector];  // A copy, which no store can alias.
#pragma GCC unroll 8
    for (int64_t i = 0; i < kVector; ++i) own[i] = offsets[at + i];
    if constexpr (T::kSums > 1) {
      auto sums = gather_cells<T, 1>(base, own);
      if (HWY_LIKELY(are_distinct(hn::LoadU(Labels(), offsets + at)) &&
                     (!T::kSpills || hn::AllTrue(Doubles(), sums[0] < real(kFull - 1))))) {
        take_in<T>(sums, PickAll(), load_pack<planes_of(T::kForm)>(Doubles(), terms, at));
        scatter_cells<T, 1>(sums, base, own);
      } else {
        add_singly(at, at + kVector);
      }
    } else {
#pragma GCC unroll 8
      for (int64_t i = 0; i < kVector; ++i) add_one(own[i], at + i);
    }
  }
  add_singly(at, count);
}

/// The same for a count and a plain sum, which one instruction adds together.
inline HWY_NOINLINE void add_to_totals(const double* terms, const int64_t* offsets, int64_t count,
                                       const Cells& cells) {
  const hn::FixedTag<double, 2> d;
  std::byte* const base = cells.base;
  const auto one = hn::Set(d, 1);
  const auto add = [&](int64_t i, int64_t offset) HWY_ATTR {
    const auto term = hn::InterleaveLower(one, hn::Set(d, terms[i]));
    const auto sums = load_bytes(d, base + offset) + term;
    store_bytes(sums, d, base + offset);
    if (HWY_UNLIKELY(hn::GetLane(sums) >= kFull)) cells.spill(cells.table, base + offset);
  };
  int64_t at = 0;
  for (constexpr int64_t kBatch = 4; at + kBatch <= count; at += kBatch) {
    const int64_t own[kBatch]{offsets[at], offsets[at + 1], offsets[at + 2], offsets[at + 3]};
#pragma GCC unroll 4
    for (int64_t i = 0; i < kBatch; ++i) add(at + i, own[i]);
  }
  for (; at < count; ++at) add(at, offsets[at]);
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
bool scattered_elements(const Block& block, SomeLabels labels, const Cells& cells) {
  constexpr int64_t kCellBytes = OpenCell<T, One>::kBytes;
  constexpr int64_t kAtOnce = GroupLoopShape::picks_at_once;
  const Labels d;
  const LabelRange range = cells.labels;
  const Block::Origin origins[]{block.x_origin, block.labels_origin};
  // Neighbours go to different copies, so that they need not wait for each other's stores.
  int64_t copy_starts[GroupLoopShape::max_copies + kVector];
  for (int64_t i = 0; i < GroupLoopShape::max_copies + kVector; ++i) {
    copy_starts[i] = (i & (cells.copies - 1)) * range.count;
  }
  int64_t offsets[kAtOnce + kVector];
  constexpr int kPlanes = planes_of(T::kForm);
  double terms[kPlanes][kAtOnce + kVector];
  TermLoader<T> loader(block);
  const auto fetch_ahead = [&](int64_t from) HWY_ATTR {
    for (const auto& [address, pitch] : origins) {
      prefetch<kCacheLineBytes>(address, (from + GroupLoopShape::block_rows) * pitch);
    }
  };
  const auto groups_at = [&](int64_t from) HWY_ATTR {
    return load_labels(labels, from) - hn::Set(d, range.first);
  };
  const auto is_own = [&](hn::Vec<Labels> group) HWY_ATTR {
    return hn::RebindMask(Doubles(), is_in_range(d, group, range.count));
  };
  const auto offsets_of = [&](hn::Vec<Labels> group, int64_t from) HWY_ATTR {
    return times<kCellBytes>(group +
                             hn::LoadU(d, copy_starts + (from & (GroupLoopShape::max_copies - 1))));
  };
  // Lists a whole batch as it is, and tells whether it had nothing to sift out.
  const auto list_all = [&](int64_t first) HWY_ATTR {
    auto all = hn::FirstN(Doubles(), kVector);
    for (int64_t i = 0; i < kAtOnce; i += kVector) {
      fetch_ahead(first + i);
      const auto group = groups_at(first + i);
      const auto [term, pick] = loader.load(first + i, 0, is_own(group));
      hn::StoreU(offsets_of(group, i), d, offsets + i);
      for (int p = 0; p < kPlanes; ++p) hn::StoreU(term[p], Doubles(), terms[p] + i);
      all = hn::And(all, pick.selected);
    }
    return hn::AllTrue(Doubles(), all);
  };
  // If the first batch has nothing to sift out, the next ones are tried without sifting. That takes
  // 15 to 20% off a sum or an extreme, and matters less the more sums a tally has.
  bool is_clean = false;
  for (int64_t at = 0; at < block.rows;) {
    int64_t count = 0;
    // Takes the vector at `from`, but none of its lanes before `at`.
    const auto sift = [&](int64_t from, hn::Mask<Doubles> is_new) HWY_ATTR {
      const auto group = groups_at(from);
      const auto [term, pick] = loader.load(from, 0, hn::And(is_own(group), is_new));
      append(offsets_of(group, from), hn::RebindMask(d, pick.selected), d, offsets + count);
      for (int p = 0; p < kPlanes; ++p) append(term[p], pick.selected, Doubles(), terms[p] + count);
      count += hn::CountTrue(Doubles(), pick.selected);
      at += kVector;
    };
    const int64_t end = std::min(at + kAtOnce, block.rows);
    is_clean = T::kSums <= 3 && is_clean && end - at == kAtOnce && list_all(at);
    if (is_clean) {
      count = kAtOnce;
      at = end;
    }
    while (at + kVector <= end) {
      fetch_ahead(at);
      sift(at, hn::FirstN(Doubles(), kVector));
    }
    if (at < end) {
      // The last vector stays inside the block. One that is shorter than a vector is staged.
      const int64_t from = std::max<int64_t>(end - kVector, 0);
      sift(from, hn::AndNot(hn::FirstN(Doubles(), at - from), hn::FirstN(Doubles(), end - from)));
    }
    is_clean |= end == kAtOnce && count == kAtOnce;
    if constexpr (T::kIsCountAndSum) {
      add_to_totals(terms[0], offsets, count, cells);
    } else {
      add_to_tallies<T>({reinterpret_cast<std::byte*>(terms), sizeof(terms[0])}, offsets, count,
                        cells);
    }
  }
  return loader.all_ordinary();
}

/// Each run is added up in a vector, about its tally's pivot. The block fills at least one vector.
template <class T>
bool runs_of_elements(const Block& given, const Picks& runs, const Cells& cells) {
  using Cell = OpenCell<T, One>;
  constexpr int64_t kSize = sizeof(ElementOf<T>);
  const Doubles d;
  const Block block = given;
  TermLoader<T> loader(block);
  for (int64_t i = 0; i < runs.count; ++i) {
    Cell cell(cells.base + runs.group[i] * Cell::kBytes);
    int64_t at = runs.row[i];
    const int64_t end = runs.end_row[i];
    // The last vector stays inside the block, so it may start before `at` as well as pass `end`.
    const auto load_up_to_end = [&](int64_t first) HWY_ATTR {
      const int64_t from = std::min(first, block.rows - kVector);
      const auto inside = hn::FirstN(d, std::min(end - from, kVector));
      return loader.load(from, 0, hn::AndNot(hn::FirstN(d, first - from), inside));
    };
    auto sums = zero_pack<T::kSums>(d);
    if constexpr (HasPivot<T>) {
      for (int64_t first = at; hn::GetLane(cell.sums[0]) == 0 && first < end; first += kVector) {
        const auto [term, pick] = load_up_to_end(first);
        if (hn::AllFalse(d, pick.selected)) continue;
        for (int p = 0; p < T::kPivots; ++p) {
          double picked[kVector];
          append(term[p], pick.selected, d, picked);
          cell.sums[kAddedSums<T> + p] = hn::Set(One(), picked[0]);
        }
        break;
      }
      for (int f = kAddedSums<T>; f < T::kSums; ++f) {
        sums[f] = hn::Set(d, hn::GetLane(cell.sums[f]));
      }
    }
    for (; at + kVector < end; at += kVector) {
      prefetch<kCacheLineBytes>(block.x + at * kSize, GroupLoopShape::prefetch_bytes);
      const auto [term, pick] = loader.load(at, 0, hn::FirstN(d, kVector));
      T::add(sums, pick, term);
    }
    prefetch<kCacheLineBytes>(block.x + at * kSize, GroupLoopShape::prefetch_bytes);
    const auto [term, pick] = load_up_to_end(at);
    T::add(sums, pick, term);
    cell.sums = T::combine(cell.sums, combine_lanes<T>(d, sums));
    cell.store(cells);
  }
  return loader.all_ordinary();
}

}  // namespace groups
AXISFOLD_TARGET_END
