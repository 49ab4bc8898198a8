#pragma once

// Vectors of labels.

#include <array>
#include <cstdint>

#include "cpu/groups/kernels.hpp"
#include "cpu/groups/loop_shape.hpp"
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

}  // namespace groups
AXISFOLD_TARGET_END
