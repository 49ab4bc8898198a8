#pragma once

// The loop for lines whose elements each have their own accumulators. It visits a few rows at a
// time and crosses them in strips, whose accumulators stay in registers for the visit.

#include <algorithm>

#include "cpu/loops/step.hpp"

AXISFOLD_TARGET_BEGIN

/// Some rows of one kept offset.
struct Visit {
  Cursor start;
  const int64_t* rows;
  const int64_t* rows_end;
  Planes context;
  Planes sums;
  bool fresh;
  int64_t prefetch;
};

/// Folds `kCount` vectors from `column` on. The last starts at `last`, and may overlap the one
/// before it: both load the same sums, and so store the same. Returns whether all were settled.
template <int kCount, class F, class D>
HWY_INLINE bool fold_strip(const F& fold, D d, const Visit& visit, int64_t column, int64_t last) {
  constexpr int64_t kSize = sizeof(typename F::Source);
  Pack<int64_t, kCount> at;
  Pack<SumsOf<F, D>, kCount> sums;
  Pack<ContextOf<F, D>, kCount> context;
  for (int u = 0; u < kCount; ++u) at[u] = u == kCount - 1 ? last : column + u * kLanes<D>;
  if (visit.fresh) {
    for (int u = 0; u < kCount; ++u) sums[u] = identity_of<F>(d);
  } else {
    for (int u = 0; u < kCount; ++u) sums[u] = load_pack<F::kSums>(d, visit.sums, at[u]);
    if constexpr (Settles<F>) {
      auto settled = F::settled(sums[0]);
      for (int u = 1; u < kCount; ++u) settled = hn::And(settled, F::settled(sums[u]));
      if (hn::AllTrue(d, settled)) return true;
    }
  }
  for (int u = 0; u < kCount; ++u) context[u] = load_pack<F::kContexts>(d, visit.context, at[u]);
  const Cursor top = visit.start + column * kSize;
  const int64_t* row = visit.rows;
  do {
    const Cursor line = top + *row;
    prefetch<kCount * kLanes<D> * kSize>(line.first, visit.prefetch);
    for (int u = 0; u < kCount; ++u) {
      step(fold, d, sums[u], context[u], line + (at[u] - column) * kSize);
    }
  } while (++row != visit.rows_end);
  for (int u = 0; u < kCount; ++u) store_pack(sums[u], d, visit.sums, at[u]);
  return false;
}

template <class F, class D>
HWY_INLINE bool fold_visit(const F& fold, D d, const Visit& visit, int64_t length) {
  constexpr int64_t kVector = kLanes<D>;
  // As many vectors as have their accumulators in 16 registers.
  constexpr int kCount = kVector == 1 ? 1 : F::kSums <= 2 ? 4 : 2;
  // Odd vectors go first, so that a ragged last vector shares a strip with the one it overlaps.
  const int64_t odd = (length + kVector - 1) / kVector % kCount;
  const int64_t last = length - kVector;
  int64_t column = 0;
  bool settled = true;
  if (kCount > 1 && odd % 2 == 1) {
    settled &= fold_strip<1>(fold, d, visit, 0, 0);
    column += kVector;
  }
  if (kCount > 2 && odd >= 2) {
    settled &= fold_strip<2>(fold, d, visit, column, std::min(column + kVector, last));
    column += 2 * kVector;
  }
  for (; column < length; column += kCount * kVector) {
    settled &=
        fold_strip<kCount>(fold, d, visit, column, std::min(column + (kCount - 1) * kVector, last));
  }
  return settled;
}

template <class F, class D>
HWY_NOINLINE void fold_columns_with(D d, const Lines& given) {
  const Lines lines = given;  // A copy, which no store to the sums can alias.
  const F fold = fold_for<F>(*lines.arguments);
  const auto rows = static_cast<int64_t>(lines.reduced.size());
  const int64_t rows_per_visit = lines.rows_per_visit;
  int64_t skip = 0;
  for (const int64_t offset : lines.kept) {
    for (int64_t row = 0; row < rows; row += rows_per_visit) {
      const Visit visit{Cursor{lines.input[0], lines.input[1]} + offset,
                        lines.reduced.data() + row,
                        lines.reduced.data() + std::min(rows, row + rows_per_visit),
                        {lines.context.base + skip, lines.context.pitch},
                        {lines.sums.base + skip, lines.sums.pitch},
                        lines.fresh && row == 0,
                        lines.prefetch};
      if (fold_visit(fold, d, visit, lines.length)) break;
    }
    skip += lines.sums_per_line * sizeof(typename F::Lane);
  }
}

template <class F>
void fold_columns(const Lines& lines) {
  using Lane = typename F::Lane;
  if (lines.length < kLanes<Full<Lane>>) return fold_columns_with<F>(Single<Lane>(), lines);
  fold_columns_with<F>(Full<Lane>(), lines);
}

AXISFOLD_TARGET_END
