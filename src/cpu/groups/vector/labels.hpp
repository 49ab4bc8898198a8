#pragma once

// Vectors of labels.

#include <cstdint>

#include "cpu/groups/kernels.hpp"
#include "cpu/groups/loop_shape.hpp"
#include "cpu/simd/compress.hpp"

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

HWY_INLINE hn::Vec<Labels> load_labels(SomeLabels labels, int64_t at) {
  const hn::Rebind<std::int32_t, Labels> halves;
  const std::byte* const from = labels.first + at * labels.bytes;
  if (labels.bytes == kLabelBytes) return load_bytes(Labels(), from);
  if (labels.bytes == 4) return hn::PromoteTo(Labels(), load_bytes(halves, from));
  const hn::Rebind<std::int16_t, Labels> quarters;
  return hn::PromoteTo(Labels(), hn::PromoteTo(halves, load_bytes(quarters, from)));
}

/// Whether each label, counted from the range's first, lies in it. A negative one never does.
template <class D>
HWY_INLINE hn::Mask<D> is_in_range(D d, hn::Vec<D> group, int64_t count) {
  const hn::RebindToUnsigned<D> words;
  return hn::RebindMask(d, hn::BitCast(words, group) < hn::Set(words, count));
}

}  // namespace groups
AXISFOLD_TARGET_END
