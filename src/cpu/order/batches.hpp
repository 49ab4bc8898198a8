#pragma once

#include <array>
#include <cstdint>

namespace axisfold::cpu::order {

/// Calls `store(i, load(i))` for each i from `first` up to `end`, with the loads of a few ahead of
/// their stores. That suits stores whose addresses come from the loads: a core that will not guess
/// that they differ, as in many virtual machines, holds each load until the earlier ones are known.
/// On a Zen 3 guest, histograms take 0.75 of the time, and medians by group 0.87.
template <class Load, class Store>
[[gnu::always_inline]] inline void in_batches(std::int64_t first, std::int64_t end,
                                              const Load& load, const Store& store) {
  constexpr int kBatch = 8;
  for (; first + kBatch <= end; first += kBatch) {
    std::array<decltype(load(first)), kBatch> loaded;
#pragma GCC unroll 8
    for (int i = 0; i < kBatch; ++i) loaded[i] = load(first + i);
#pragma GCC unroll 8
    for (int i = 0; i < kBatch; ++i) store(first + i, loaded[i]);
  }
  for (; first < end; ++first) store(first, load(first));
}

template <class T>
void scatter(T* to, const T* from, const std::uint32_t* places, std::int64_t count) {
  in_batches(
      0, count, [=](std::int64_t i) { return places[i]; },
      [=](std::int64_t i, std::uint32_t place) { to[place] = from[i]; });
}

}  // namespace axisfold::cpu::order
