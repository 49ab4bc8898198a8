#pragma once

// The loops that take a block of a series into a table, for any tally.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <type_traits>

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
      auto sums = gather_cells<T, 1>(base, own);
      if (HWY_LIKELY(are_distinct(hn::LoadU(Labels(), offsets + at)) &&
                     (!T::kSpills || hn::AllTrue(Doubles(), sums[0] < real(kFull - 1))))) {
        take_in<T>(sums, PickAll(), hn::LoadU(Doubles(), terms + at));
        scatter_cells<T, 1>(sums, base, own);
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

}  // namespace groups
AXISFOLD_TARGET_END
