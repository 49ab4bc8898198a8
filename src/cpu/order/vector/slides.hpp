#pragma once

// Short windows, with no branch on the data. Each step goes through the whole window, a vector of
// outputs at a time.

#include <cstdint>
#include <limits>

#include "cpu/order/kernels.hpp"
#include "cpu/simd/load.hpp"

AXISFOLD_TARGET_BEGIN
namespace ranking {

/// Takes `old` out of each lane's sorted window, and puts `fresh` in. The greatest key follows it.
template <class D>
HWY_INLINE void replace_key(D d, hn::TFromD<D>* window, int64_t size, hn::Vec<D> old,
                            hn::Vec<D> fresh) {
  auto next = hn::Load(d, window);
  auto pushed = fresh;  // What moves up into this row, if the row's key lies above `fresh`.
#pragma GCC unroll 2
  for (auto* row = window; row < window + size * kLanes<D>; row += kLanes<D>) {
    const auto own = next;
    next = hn::Load(d, row + kLanes<D>);
    const auto kept = hn::IfThenElse(own < old, own, next);
    if constexpr (sizeof(hn::TFromD<D>) == 4 || kHasMaskRegisters) {
      hn::Store(hn::Min(kept, pushed), d, row);
      pushed = hn::Max(kept, fresh);
    } else {  // With no minimum of 64-bit integers, one comparison serves both.
      const auto is_above = kept > fresh;
      hn::Store(hn::IfThenElse(is_above, pushed, kept), d, row);
      pushed = hn::IfThenElse(is_above, kept, fresh);
    }
  }
}

template <class Key>
void slide_quantiles(const order::Slide& slide, const order::Pick* picks, int64_t levels,
                     std::byte* memory, const order::Neighbours& to, int64_t pitch) {
  const Full<Key> d;
  constexpr int64_t kWidth = kLanes<Full<Key>>;
  constexpr int64_t kHeld = order::Neighbours::kHeld;
  const auto gap = hn::Set(d, std::numeric_limits<Key>::max());
  const auto nan = hn::Set(d, std::numeric_limits<Key>::max() - 1);
  const auto* const keys = reinterpret_cast<const Key*>(slide.keys);
  auto* const window = reinterpret_cast<Key*>(memory);
  const int64_t width = slide.width;
  const int64_t size = width * std::ssize(slide.column);
  for (int64_t row = 0; row <= size; ++row) hn::Store(gap, d, window + row * kWidth);
  auto numbers = hn::Zero(d);
  auto nans = hn::Zero(d);
  int64_t held = 0;
  for (int64_t output = 1 - width; output < slide.outputs; ++output) {
    for (const int64_t offset : slide.column) {
      const auto fresh = hn::Load(d, keys + (output + offset + width - 1) * kWidth);
      const auto old = output > 0 ? hn::Load(d, keys + (output + offset - 1) * kWidth) : gap;
      numbers += hn::VecFromMask(d, old < nan) - hn::VecFromMask(d, fresh < nan);
      nans += hn::VecFromMask(d, old == nan) - hn::VecFromMask(d, fresh == nan);
      replace_key(d, window, size, old, fresh);
    }
    if (output < 0) continue;
    HWY_ALIGN Key counts[kWidth];
    hn::Store(hn::IfThenElseZero(nans == hn::Zero(d), numbers), d, counts);
    for (int64_t level = 0; level < levels; ++level) {
      const order::Pick* const by_count = picks + level * (size + 1);
      int64_t* const lows = to.lows + level * kHeld + held;
      int64_t* const highs = to.highs + level * kHeld + held;
      double* const fractions = to.fractions + level * kHeld + held;
      for (int64_t lane = 0; lane < kWidth; ++lane) {
        const order::Pick& pick = by_count[counts[lane]];
        lows[lane] = window[pick.low * kWidth + lane];
        highs[lane] = window[pick.high * kWidth + lane];
        fractions[lane] = pick.fraction;
      }
    }
    held += kWidth;
    if (held < kHeld && output + 1 < slide.outputs) continue;
    for (int64_t level = 0; level < levels; ++level) {
      to.finish(level * kHeld, held, level * pitch + (output + 1) * kWidth - held);
    }
    held = 0;
  }
}

template <class Key>
void slide_ranks(const order::Slide& slide, int64_t own, bool is_outside,
                 const order::RankRule& given, double* ranks) {
  const Full<Key> d;
  constexpr int64_t kWidth = kLanes<Full<Key>>;
  const order::RankRule rule = given;
  const int64_t size = slide.width * std::ssize(slide.column);
  const auto gap = hn::Set(d, std::numeric_limits<Key>::max());
  const auto* const keys = reinterpret_cast<const Key*>(slide.keys);
  for (int64_t first = 0; first < slide.outputs; first += kWidth) {
    const auto element = hn::LoadU(d, keys + first + own);
    auto less = hn::Zero(d);
    auto not_greater = hn::Set(d, static_cast<Key>(size));
    auto numbers = not_greater;
    for (const int64_t offset : slide.column) {
      const Key* const row = keys + first + offset;
#pragma GCC unroll 2
      for (int64_t i = 0; i < slide.width; ++i) {
        const auto other = hn::LoadU(d, row + i);
        less -= hn::VecFromMask(d, other < element);
        not_greater += hn::VecFromMask(d, other > element);
        numbers += hn::VecFromMask(d, other == gap);
      }
    }
    HWY_ALIGN Key counts[3][kWidth];
    hn::Store(less, d, counts[0]);
    hn::Store(not_greater, d, counts[1]);
    hn::Store(hn::IfThenZeroElse(element == gap, numbers), d, counts[2]);
    for (int64_t lane = 0; lane < kWidth; ++lane) {
      ranks[first + lane] =
          rule.rank(counts[0][lane], counts[1][lane], counts[2][lane], is_outside ? 1 : 0);
    }
  }
}

}  // namespace ranking
AXISFOLD_TARGET_END
