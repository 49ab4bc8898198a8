#pragma once

// Stands in for Highway's `Compress`, whose older versions, with GCC, copy their lookup table to
// the stack on every use.

#include <array>
#include <cstdint>

#include "cpu/simd/load.hpp"

AXISFOLD_TARGET_BEGIN

/// For each mask of `kCount` lanes, which parts to take so that its true lanes come first. A lane
/// consists of `kParts`.
template <int kCount, int kParts>
constexpr auto compress_orders() {
  std::array<std::uint8_t, (kCount * kParts) << kCount> orders{};
  for (int mask = 0; mask < 1 << kCount; ++mask) {
    int to = mask * kCount * kParts;
    for (int from = 0; from < kCount * kParts; ++from) {
      if ((mask >> from / kParts & 1) != 0) orders[to++] = static_cast<std::uint8_t>(from);
    }
  }
  return orders;
}

/// Stores the lanes that `mask` picks at `to`, and returns their end. It writes a whole vector.
template <class D>
HWY_INLINE hn::TFromD<D>* append(hn::Vec<D> keys, hn::Mask<D> mask, D d, hn::TFromD<D>* to) {
  constexpr int kBytes = sizeof(hn::TFromD<D>);
#if HWY_TARGET == HWY_AVX3
  if constexpr (kBytes == 4) {
    keys.raw = _mm512_mask_compress_epi32(keys.raw, mask.raw, keys.raw);
  } else {
    keys.raw = _mm512_mask_compress_epi64(keys.raw, mask.raw, keys.raw);
  }
#else
  std::uint8_t bits[8];
  hn::StoreMaskBits(d, mask, bits);
#if HWY_TARGET == HWY_AVX2
  const hn::Repartition<std::uint32_t, D> words;
  static constexpr auto kOrders = compress_orders<kLanes<D>, kBytes / 4>();
  const std::uint8_t* order = kOrders.data() + bits[0] * 8;
  const auto indices =
      load_unsigned<std::uint8_t>(words, reinterpret_cast<const std::byte*>(order));
  keys = hn::BitCast(
      d, hn::TableLookupLanes(hn::BitCast(words, keys), hn::IndicesFromVec(words, indices)));
#else
  const hn::Repartition<std::uint8_t, D> bytes;
  static constexpr auto kOrders = compress_orders<kLanes<D>, kBytes>();
  const std::uint8_t* order = kOrders.data() + bits[0] * 16;
  keys = hn::BitCast(d, hn::TableLookupBytes(hn::BitCast(bytes, keys), hn::LoadU(bytes, order)));
#endif
#endif
  hn::StoreU(keys, d, to);
  return to + hn::CountTrue(d, mask);
}

AXISFOLD_TARGET_END
