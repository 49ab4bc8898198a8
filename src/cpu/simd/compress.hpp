#pragma once

// Stands in for Highway's `Compress`, whose older versions, with GCC, copy their lookup table to
// the stack on every use. That takes 20 ns with Highway 1.0.3.

#include <array>
#include <cstdint>

#include "cpu/simd/load.hpp"

AXISFOLD_TARGET_BEGIN

/// For each mask of `kCount` lanes, which parts to take so that its true lanes come first. A lane
/// consists of `kParts`.
template <class Index, int kCount, int kParts>
constexpr auto compress_orders() {
  std::array<Index, (kCount * kParts) << kCount> orders{};
  for (int mask = 0; mask < 1 << kCount; ++mask) {
    int to = mask * kCount * kParts;
    for (int from = 0; from < kCount * kParts; ++from) {
      if ((mask >> from / kParts & 1) != 0) orders[to++] = static_cast<Index>(from);
    }
  }
  return orders;
}

/// The lanes of 4 or 8 bytes that `mask` picks, moved to the front.
template <class D>
HWY_INLINE hn::Vec<D> compressed(hn::Vec<D> values, hn::Mask<D> mask, D d) {
  constexpr int kBytes = sizeof(hn::TFromD<D>);
#if HWY_TARGET == HWY_AVX3
  auto words = hn::BitCast(hn::RebindToUnsigned<D>(), values);
  if constexpr (kBytes == 4) {
    words.raw = _mm512_mask_compress_epi32(words.raw, mask.raw, words.raw);
  } else {
    words.raw = _mm512_mask_compress_epi64(words.raw, mask.raw, words.raw);
  }
  return hn::BitCast(d, words);
#else
  std::uint8_t bits[8];
  hn::StoreMaskBits(d, mask, bits);
#if HWY_TARGET == HWY_AVX2
  // Eight lanes have 256 masks, so their table is kept small, and widened as it is read.
  using Index = std::conditional_t<kBytes == 4, std::uint8_t, std::uint32_t>;
  const hn::Repartition<std::uint32_t, D> words;
  static constexpr auto kOrders = compress_orders<Index, kLanes<D>, kBytes / 4>();
  const auto* const order = reinterpret_cast<const std::byte*>(kOrders.data() + bits[0] * 8);
  const auto indices = hn::IndicesFromVec(words, load_unsigned<Index>(words, order));
  return hn::BitCast(d, hn::TableLookupLanes(hn::BitCast(words, values), indices));
#else
  const hn::Repartition<std::uint8_t, D> bytes;
  static constexpr auto kOrders = compress_orders<std::uint8_t, kLanes<D>, kBytes>();
  const std::uint8_t* order = kOrders.data() + bits[0] * 16;
  return hn::BitCast(d, hn::TableLookupBytes(hn::BitCast(bytes, values), hn::LoadU(bytes, order)));
#endif
#endif
}

/// Stores the lanes that `mask` picks at `to`, and returns their end. It writes a whole vector.
template <class D>
HWY_INLINE hn::TFromD<D>* append(hn::Vec<D> values, hn::Mask<D> mask, D d, hn::TFromD<D>* to) {
  if constexpr (kLanes<D> > 1) values = compressed(values, mask, d);
  hn::StoreU(values, d, to);
  return to + hn::CountTrue(d, mask);
}

AXISFOLD_TARGET_END
