// The passes over labels, which know no statistic.

#include "cpu/groups/vector/labels.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <type_traits>

AXISFOLD_TARGET_BEGIN
namespace groups {
namespace {

/// The compiler vectorises this for the target.
template <class Label>
LabelSummary summarize_as(const std::byte* labels, int64_t count) {
  using Word = std::make_unsigned_t<Label>;
  const auto label_at = [labels](int64_t i) {
    Label label;
    std::memcpy(&label, labels + i * sizeof(Label), sizeof(Label));
    return label;
  };
  for (int64_t at = 0; at < count * int64_t{sizeof(Label)}; at += kCacheLineBytes) {
    prefetch<kCacheLineBytes>(labels + at, count * sizeof(Label));
  }
  Label greatest = label_at(0);
  Label most_negative = greatest;
  auto least = static_cast<Word>(greatest);
  Word changes = 0;
  for (int64_t i = 1; i < count; ++i) {
    const Label label = label_at(i);
    greatest = std::max(greatest, label);
    most_negative = std::min(most_negative, label);
    least = std::min(least, static_cast<Word>(label));
    changes += label != label_at(i - 1) ? 1 : 0;
  }
  return {static_cast<std::uint64_t>(static_cast<Label>(least)), greatest, most_negative,
          static_cast<int64_t>(changes)};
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
