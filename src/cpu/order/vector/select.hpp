#pragma once

// Quickselect for several ranks at once. Keys that equal the pivot are only counted, so ties
// shorten the work, and pivots come from random places, so no order of the keys lengthens it.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>

#include "cpu/order/kernels.hpp"
#include "cpu/simd/compress.hpp"
#include "cpu/simd/pack.hpp"

AXISFOLD_TARGET_BEGIN
namespace ranking {

inline constexpr int kFewKeys = 16;

/// Up to `kFewKeys` keys, ranked without a branch: each is compared with all.
template <class Key>
class FewKeys {
 public:
  HWY_INLINE FewKeys(const Key* keys, int64_t count) {
    for (int v = 0; v < kVectors; ++v) {
      const auto exists = hn::Iota(D(), v * kLanes<D>) < hn::Set(D(), static_cast<Key>(count));
      keys_[v] =
          hn::IfThenElse(exists, hn::LoadU(D(), keys + v * kLanes<D>), hn::Set(D(), kGreatest));
      below_[v] = hn::Zero(D());
    }
    for (int64_t i = 0; i < count; ++i) {
      const auto other = hn::Set(D(), keys[i]);
      for (int v = 0; v < kVectors; ++v) below_[v] -= hn::VecFromMask(D(), other < keys_[v]);
    }
  }

  /// The greatest key that has at most `rank` below it.
  [[nodiscard]] HWY_INLINE Key at(int64_t rank) const {
    auto best = hn::Set(D(), std::numeric_limits<Key>::min());
    for (int v = 0; v < kVectors; ++v) {
      const auto is_past = below_[v] > hn::Set(D(), static_cast<Key>(rank));
      best = hn::IfThenElse(is_past, best, hn::Max(best, keys_[v]));
    }
    return hn::GetLane(hn::MaxOfLanes(D(), best));
  }

 private:
  using D = Full<Key>;
  static constexpr int kVectors = kFewKeys / kLanes<D>;
  static constexpr Key kGreatest = std::numeric_limits<Key>::max();

  Pack<hn::Vec<D>, kVectors> keys_;
  Pack<hn::Vec<D>, kVectors> below_;
};

/// A sampled key near `rank`, but a little towards the median, so that the rank tends to fall on
/// the shorter side of the partition.
template <class Key>
HWY_INLINE Key choose_pivot(const Key* keys, int64_t count, int64_t rank, std::uint64_t& random) {
  const int64_t step = count / kFewKeys;
  const Key* const first = keys + order::random_below(count - (kFewKeys - 1) * step, random);
  Key sample[kFewKeys];
  for (int i = 0; i < kFewKeys; ++i) sample[i] = first[i * step];
  const auto place =
      static_cast<int64_t>(static_cast<float>(rank) / static_cast<float>(count) * kFewKeys);
  constexpr int64_t kMiddle = kFewKeys / 2;
  return FewKeys<Key>(sample, kFewKeys).at(place + std::clamp<int64_t>(kMiddle - place, -2, 2));
}

struct Sides {
  int64_t less;
  int64_t greater;
};

/// Moves the keys below the pivot to the front, and those above it to `greater`.
template <class Key>
HWY_INLINE Sides partition(Key* keys, int64_t count, Key pivot, Key* greater) {
  const Full<Key> d;
  const auto pivots = hn::Set(d, pivot);
  Key* less_end = keys;
  Key* greater_end = greater;
  const auto take = [&](hn::Vec<Full<Key>> some) HWY_ATTR {
    less_end = append(some, some < pivots, d, less_end);
    greater_end = append(some, some > pivots, d, greater_end);
  };
  int64_t i = 0;
  for (; i + kLanes<Full<Key>> < count; i += kLanes<Full<Key>>) take(hn::LoadU(d, keys + i));
  take(hn::IfThenElse(hn::FirstN(d, count - i), hn::LoadU(d, keys + i), pivots));
  return {less_end - keys, greater_end - greater};
}

/// `base` is the rank of the least key. Both arrays may be overwritten past `count`.
template <class Key>
void select_from(Key* keys, Key* spare, int64_t count, int64_t base, const int64_t* ranks,
                 int64_t wanted, int64_t* found, std::uint64_t& random) {
  while (count > kFewKeys) {
    const Key pivot = choose_pivot(keys, count, ranks[wanted / 2] - base, random);
    const Sides sides = partition(keys, count, pivot, spare);
    const int64_t greater_base = base + count - sides.greater;
    int64_t on_the_left = wanted;
    while (on_the_left > 0 && ranks[on_the_left - 1] >= greater_base) --on_the_left;
    if (on_the_left == 0) {
      std::swap(keys, spare);
      count = sides.greater;
      base = greater_base;
      continue;
    }
    // The greater keys go first, which frees their room for the others.
    if (on_the_left < wanted) {
      select_from(spare, keys + sides.less, sides.greater, greater_base, ranks + on_the_left,
                  wanted - on_the_left, found + on_the_left, random);
    }
    wanted = on_the_left;
    while (wanted > 0 && ranks[wanted - 1] >= base + sides.less) found[--wanted] = pivot;
    if (wanted == 0) return;
    count = sides.less;
  }
  const FewKeys<Key> few(keys, count);
  for (int64_t i = 0; i < wanted; ++i) found[i] = few.at(ranks[i] - base);
}

template <class Key>
void select(std::byte* keys, std::byte* spare, int64_t count, std::span<const int64_t> ranks,
            int64_t* found, std::uint64_t& random) {
  select_from(reinterpret_cast<Key*>(keys), reinterpret_cast<Key*>(spare), count, 0, ranks.data(),
              std::ssize(ranks), found, random);
}

}  // namespace ranking
AXISFOLD_TARGET_END
