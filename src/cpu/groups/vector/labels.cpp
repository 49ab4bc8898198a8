// The passes over labels, which know no statistic.

#include "cpu/groups/vector/labels.hpp"

#include <cstdint>

AXISFOLD_TARGET_BEGIN
namespace groups {
namespace {

/// Calls `step(d, at)` for whole vectors from `begin` on, and then for single lanes up to `end`.
template <class Step>
HWY_INLINE void for_each_label(int64_t begin, int64_t end, const Step& step) {
  for (; begin + kVector <= end; begin += kVector) step(Labels(), begin);
#pragma GCC unroll 1
  for (; begin < end; ++begin) step(Single<int64_t>(), begin);
}

LabelSummary summarize(const std::byte* labels, int64_t count) {
  const Labels d;
  const hn::RebindToUnsigned<Labels> words;
  auto greatest = hn::Set(d, hn::GetLane(load_labels(Single<int64_t>(), labels, 0)));
  auto most_negative = greatest;
  auto least = hn::BitCast(words, greatest);
  int64_t repeats = 0;
  for_each_label(1, count, [&]<class D>(D some, int64_t at) HWY_ATTR {
    prefetch<kCacheLineBytes>(labels + at * kLabelBytes, GroupLoopShape::prefetch_bytes);
    const auto loaded = load_labels(some, labels, at);
    repeats += hn::CountTrue(some, loaded == load_labels(some, labels, at - 1));
    hn::Vec<Labels> label;
    if constexpr (kLanes<D> == kVector) {
      label = loaded;
    } else {
      label = hn::Set(d, hn::GetLane(loaded));
    }
    greatest = hn::Max(greatest, label);
    most_negative = hn::Min(most_negative, label);
    least = hn::Min(least, hn::BitCast(words, label));
  });
  return {hn::GetLane(hn::MinOfLanes(words, least)), hn::GetLane(hn::MaxOfLanes(d, greatest)),
          hn::GetLane(hn::MinOfLanes(d, most_negative)), count - 1 - repeats};
}

void pick_rows(const std::byte* labels, int64_t count, LabelRange range, Picks& picks) {
  int64_t* const groups = picks.group;
  int64_t* const rows = picks.row;
  int64_t found = 0;
  for_each_label(0, count, [&](auto d, int64_t at) HWY_ATTR {
    prefetch<kCacheLineBytes>(labels + at * kLabelBytes, GroupLoopShape::prefetch_bytes);
    const auto group = load_labels(d, labels, at) - hn::Set(d, range.first);
    const auto kept = is_in_range(d, group, range.count);
    store_kept(group, kept, d, groups + found);
    store_kept(hn::Iota(d, 0) + hn::Set(d, at), kept, d, rows + found);
    found += hn::CountTrue(d, kept);
  });
  picks.count = found;
}

int64_t find_run_ends(const std::byte* labels, int64_t count, int64_t* ends) {
  int64_t found = 0;
  for_each_label(1, count, [&](auto d, int64_t at) HWY_ATTR {
    prefetch<kCacheLineBytes>(labels + at * kLabelBytes, GroupLoopShape::prefetch_bytes);
    const auto changes = hn::Not(load_labels(d, labels, at) == load_labels(d, labels, at - 1));
    store_kept(hn::Iota(d, 0) + hn::Set(d, at), changes, d, ends + found);
    found += hn::CountTrue(d, changes);
  });
  ends[found] = count;
  return found + 1;
}

}  // namespace
}  // namespace groups

constinit const GroupKernels kGroupKernels{groups::summarize, groups::pick_rows,
                                           groups::find_run_ends};

AXISFOLD_TARGET_END
