// The passes over labels, which know no statistic.

#include "cpu/groups/vector/labels.hpp"

#include <cstdint>
#include <cstring>

AXISFOLD_TARGET_BEGIN
namespace groups {
namespace {

template <class Label>
LabelSummary summarize_as(const std::byte* labels, int64_t count) {
  const Full<Label> d;
  const hn::RebindToUnsigned<decltype(d)> words;
  const auto label_at = [labels](int64_t i) {
    Label label;
    std::memcpy(&label, labels + i * sizeof(Label), sizeof(Label));
    return label;
  };
  auto greatest = hn::Set(d, label_at(0));
  auto most_negative = greatest;
  auto least = hn::BitCast(words, greatest);
  const auto take = [&](hn::Vec<decltype(d)> label) HWY_ATTR {
    greatest = hn::Max(greatest, label);
    most_negative = hn::Min(most_negative, label);
    least = hn::Min(least, hn::BitCast(words, label));
  };
  int64_t repeats = 0;
  int64_t at = 1;
  for (; at + kLanes<Full<Label>> <= count; at += kLanes<Full<Label>>) {
    const std::byte* const from = labels + at * sizeof(Label);
    prefetch<kCacheLineBytes>(from, GroupLoopShape::prefetch_bytes);
    const auto label = load_bytes(d, from);
    repeats += hn::CountTrue(d, label == load_bytes(d, from - sizeof(Label)));
    take(label);
  }
  for (; at < count; ++at) {
    repeats += label_at(at) == label_at(at - 1) ? 1 : 0;
    take(hn::Set(d, label_at(at)));
  }
  const auto first = static_cast<Label>(hn::GetLane(hn::MinOfLanes(words, least)));
  return {static_cast<std::uint64_t>(first), hn::GetLane(hn::MaxOfLanes(d, greatest)),
          hn::GetLane(hn::MinOfLanes(d, most_negative)), count - 1 - repeats};
}

LabelSummary summarize(SomeLabels labels, int64_t count) {
  if (labels.bytes == 2) return summarize_as<std::int16_t>(labels.first, count);
  if (labels.bytes == 4) return summarize_as<std::int32_t>(labels.first, count);
  return summarize_as<int64_t>(labels.first, count);
}

void pick_rows(const std::byte* labels, int64_t count, LabelRange range, Picks& picks) {
  int64_t* const groups = picks.group;
  int64_t* const rows = picks.row;
  int64_t found = 0;
  for_each_element<int64_t>(0, count, [&](auto d, int64_t at) HWY_ATTR {
    prefetch<kCacheLineBytes>(labels + at * kLabelBytes, GroupLoopShape::prefetch_bytes);
    const auto group = load_labels(d, labels, at) - hn::Set(d, range.first);
    const auto kept = is_in_range(d, group, range.count);
    append(group, kept, d, groups + found);
    append(hn::Iota(d, 0) + hn::Set(d, at), kept, d, rows + found);
    found += hn::CountTrue(d, kept);
  });
  picks.count = found;
}

int64_t find_run_ends(const std::byte* labels, int64_t count, int64_t* ends) {
  int64_t found = 0;
  for_each_element<int64_t>(1, count, [&](auto d, int64_t at) HWY_ATTR {
    prefetch<kCacheLineBytes>(labels + at * kLabelBytes, GroupLoopShape::prefetch_bytes);
    const auto changes = hn::Not(load_labels(d, labels, at) == load_labels(d, labels, at - 1));
    append(hn::Iota(d, 0) + hn::Set(d, at), changes, d, ends + found);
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
