#pragma once

#include "cpu/simd/target.hpp"

AXISFOLD_TARGET_BEGIN

/// A few vectors that stay in registers: one from each of N planes.
template <class V, int N>
struct Pack {
  V item[N > 0 ? N : 1];

  HWY_INLINE constexpr V& operator[](int i) { return item[i]; }
  HWY_INLINE constexpr const V& operator[](int i) const { return item[i]; }
};

/// The first `kCount` vectors.
template <int kCount, class V, int N>
HWY_INLINE Pack<V, kCount> leading(const Pack<V, N>& pack) {
  Pack<V, kCount> first;
  for (int i = 0; i < kCount; ++i) first[i] = pack[i];
  return first;
}

/// A longer pack, with `more` at its end.
template <class V, int N, class... More>
HWY_INLINE Pack<V, N + sizeof...(More)> joined(const Pack<V, N>& pack, More... more) {
  Pack<V, N + sizeof...(More)> all;
  int next = 0;
  for (; next < N; ++next) all[next] = pack[next];
  ((all[next++] = more), ...);
  return all;
}

template <class D>
HWY_INLINE hn::Vec<D> load_plane(D d, Planes planes, int plane, int64_t lane) {
  return hn::LoadU(d, planes.at<hn::TFromD<D>>(plane) + lane);
}

template <class D>
HWY_INLINE void store_plane(hn::Vec<D> value, D d, Planes planes, int plane, int64_t lane) {
  hn::StoreU(value, d, planes.at<hn::TFromD<D>>(plane) + lane);
}

template <int N, class D>
HWY_INLINE Pack<hn::Vec<D>, N> load_pack(D d, Planes planes, int64_t lane) {
  Pack<hn::Vec<D>, N> pack{};
  for (int i = 0; i < N; ++i) pack[i] = load_plane(d, planes, i, lane);
  return pack;
}

template <int N, class D>
HWY_INLINE void store_pack(const Pack<hn::Vec<D>, N>& pack, D d, Planes planes, int64_t lane) {
  for (int i = 0; i < N; ++i) store_plane(pack[i], d, planes, i, lane);
}

/// One lane of each plane, in every lane.
template <int N, class D>
HWY_INLINE Pack<hn::Vec<D>, N> broadcast_pack(D d, Planes planes, int64_t lane) {
  Pack<hn::Vec<D>, N> pack{};
  for (int i = 0; i < N; ++i) pack[i] = hn::Set(d, planes.at<hn::TFromD<D>>(i)[lane]);
  return pack;
}

template <int N, class D>
HWY_INLINE Pack<hn::Vec<D>, N> zero_pack(D d) {
  Pack<hn::Vec<D>, N> pack;
  for (int i = 0; i < N; ++i) pack[i] = hn::Zero(d);
  return pack;
}

AXISFOLD_TARGET_END
