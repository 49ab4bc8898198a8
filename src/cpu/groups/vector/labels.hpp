#pragma once

// The passes over labels, which know no statistic.

#include <array>
#include <cstdint>

#include "cpu/groups/kernels.hpp"
#include "cpu/groups/tuning.hpp"
#include "cpu/simd/load.hpp"

AXISFOLD_TARGET_BEGIN
namespace groups {

using namespace cpu::groups;

using Labels = Full<int64_t>;
inline constexpr int64_t kLabelBytes = sizeof(int64_t);
inline constexpr int64_t kVector = kLanes<Labels>;

template <class D>
HWY_INLINE hn::Vec<D> load_labels(D d, const std::byte* labels, int64_t at) {
  return load_bytes(d, labels + at * kLabelBytes);
}

/// Whether each label, counted from the range's first, lies in it. A negative one never does.
template <class D>
HWY_INLINE hn::Mask<D> is_in_range(D d, hn::Vec<D> group, int64_t count) {
  const hn::RebindToUnsigned<D> words;
  return hn::RebindMask(d, hn::BitCast(words, group) < hn::Set(words, count));
}

/// Stores a whole vector, with the 64-bit lanes that are `kept` at its front. With Highway 1.0.3
/// and GCC, `Compress` copies its whole table to the stack each time, which takes 20 ns.
template <class D>
HWY_INLINE void store_kept(hn::Vec<D> value, hn::Mask<D> kept, D d, hn::TFromD<D>* to) {
  if constexpr (kLanes<D> > 1) {
#if HWY_TARGET == HWY_AVX3
    auto words = hn::BitCast(Labels(), value);
    words.raw = _mm512_mask_compress_epi64(words.raw, kept.raw, words.raw);
    value = hn::BitCast(d, words);
#else
    // For each mask, where the halves of the kept lanes come from.
    static constexpr auto kOrders = [] {
      std::array<std::array<std::int32_t, 2 * kVector>, 1 << kVector> orders{};
      for (int mask = 0; mask < 1 << kVector; ++mask) {
        for (int half = 0, next = 0; half < 2 * kVector; ++half) {
          if ((mask >> half / 2 & 1) != 0) orders[mask][next++] = half;
        }
      }
      return orders;
    }();
    const Full<std::int32_t> halves;
    std::uint8_t mask[8];
    hn::StoreMaskBits(d, kept, mask);
    const auto order = hn::SetTableIndices(halves, kOrders[mask[0]].data());
    value = hn::BitCast(d, hn::TableLookupLanes(hn::BitCast(halves, value), order));
#endif
  }
  hn::StoreU(value, d, to);
}

/// Calls `step(d, at)` for whole vectors from `begin` on, and then for single lanes up to `end`.
template <class Step>
HWY_INLINE void for_each_label(int64_t begin, int64_t end, const Step& step) {
  for (; begin + kVector <= end; begin += kVector) step(Labels(), begin);
#pragma GCC unroll 1
  for (; begin < end; ++begin) step(Single<int64_t>(), begin);
}

inline LabelSummary summarize(const std::byte* labels, int64_t count) {
  const Labels d;
  const hn::RebindToUnsigned<Labels> words;
  auto greatest = hn::Set(d, hn::GetLane(load_labels(Single<int64_t>(), labels, 0)));
  auto most_negative = greatest;
  auto least = hn::BitCast(words, greatest);
  int64_t repeats = 0;
  for_each_label(1, count, [&]<class D>(D some, int64_t at) HWY_ATTR {
    prefetch<kCacheLineBytes>(labels + at * kLabelBytes, GroupTuning::prefetch_bytes);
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

inline void pick_rows(const std::byte* labels, int64_t count, LabelRange range, Picks& picks) {
  int64_t* const groups = picks.group;
  int64_t* const rows = picks.row;
  int64_t found = 0;
  for_each_label(0, count, [&](auto d, int64_t at) HWY_ATTR {
    prefetch<kCacheLineBytes>(labels + at * kLabelBytes, GroupTuning::prefetch_bytes);
    const auto group = load_labels(d, labels, at) - hn::Set(d, range.first);
    const auto kept = is_in_range(d, group, range.count);
    store_kept(group, kept, d, groups + found);
    store_kept(hn::Iota(d, 0) + hn::Set(d, at), kept, d, rows + found);
    found += hn::CountTrue(d, kept);
  });
  picks.count = found;
}

inline int64_t find_run_ends(const std::byte* labels, int64_t count, int64_t* ends) {
  int64_t found = 0;
  for_each_label(1, count, [&](auto d, int64_t at) HWY_ATTR {
    prefetch<kCacheLineBytes>(labels + at * kLabelBytes, GroupTuning::prefetch_bytes);
    const auto changes = hn::Not(load_labels(d, labels, at) == load_labels(d, labels, at - 1));
    store_kept(hn::Iota(d, 0) + hn::Set(d, at), changes, d, ends + found);
    found += hn::CountTrue(d, changes);
  });
  ends[found] = count;
  return found + 1;
}

}  // namespace groups
AXISFOLD_TARGET_END
