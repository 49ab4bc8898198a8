#pragma once

// The loops that keep sums in memory, for any accumulator: those of sweeps, and of windows over
// several axes.

#include <cstdint>

#include "cpu/windows/vector/scans.hpp"

AXISFOLD_TARGET_BEGIN
namespace moving {

template <class A>
void clear(Planes sums, int64_t count) {
  for (int64_t i = 0; i < count; i += kWidth) store_pack(empty_sums<A>(), Doubles(), sums, i);
}

/// A series takes one element at a time. It computes in whole vectors all the same, and keeps only
/// the first lane.
template <class A>
void sweep(const windows::Sweep& job) {
  const Doubles d;
  const int64_t lanes = job.rows.lanes;
  const bool is_series = lanes == 1;
  const int64_t step = is_series ? 1 : kWidth;
  const Column<A> column({job.rows.terms, 1, job.rows.intake}, 0);
  const Planes out = job.sums;
  double* const* const cells = job.cells;
  Lookahead next_terms = job.next_terms;
  Lookahead output = job.output;
  const auto load = [=](double* at) HWY_ATTR {
    const Planes cell{reinterpret_cast<std::byte*>(at), lanes * int64_t{sizeof(double)}};
    return is_series ? broadcast_pack<A::kSums>(d, {cell.base, sizeof(double)}, 0)
                     : load_pack<A::kSums>(d, cell, 0);
  };
  for (int64_t row = 0, rows = job.count, at = 0; row < rows; ++row) {
    for (int64_t lane = 0; lane < lanes; lane += kWidth, at += step) {
      if (!is_series && cells != nullptr) {
        advance(next_terms);
        advance(output);
      }
      double* const cell = cells != nullptr ? cells[row] + lane : nullptr;
      Sums<A> sums = cell != nullptr ? load(cell) : empty_sums<A>();
      Sums<A> spilled = zero_pack<A::kSums>(d);
      if (A::kSpills && cell != nullptr) spilled = load(cell + A::kSums * lanes);
      offer_pivot<A>(sums, sums[0] + spilled[0], column.planes_at(at));
      column.add_to(sums, at);
      if (cell != nullptr && is_series) {
#pragma GCC unroll 24
        for (int f = 0; f < A::kSums; ++f) cell[f] = hn::GetLane(sums[f]);
      } else if (cell != nullptr) {
#pragma GCC unroll 24
        for (int f = 0; f < A::kSums; ++f) hn::StoreU(sums[f], d, cell + f * lanes);
      }
      if constexpr (A::kSpills) sums = A::combine(sums, spilled);
      store_pack(sums, d, out, at);
    }
  }
  store_pack(empty_sums<A>(), d, out, job.count * lanes);
}

template <class A>
void join(Planes to, Planes a, Planes b, int64_t count) {
  const Doubles d;
  for (int64_t i = 0; i < count; i += kWidth) {
    Sums<A> first = load_pack<A::kSums>(d, a, i);
    Sums<A> second = load_pack<A::kSums>(d, b, i);
    if constexpr (HasPivot<A>) {
      // Sums without terms may have any pivot, so they take the other's, or 0.
#pragma GCC unroll 2
      for (int f = kAddedSums<A>; f < A::kSums; ++f) {
        second[f] = hn::IfThenElseZero(second[0] > real(0), second[f]);
        first[f] = hn::IfThenElse(first[0] > real(0), first[f], second[f]);
        second[f] = hn::IfThenElse(second[0] > real(0), second[f], first[f]);
      }
      second = A::shifted(second, first);
    }
    store_pack(A::combine(first, second), d, to, i);
  }
}

}  // namespace moving
AXISFOLD_TARGET_END
