#pragma once

// The loop for lines that each belong to one output.

#include <algorithm>

#include "cpu/loops/step.hpp"

AXISFOLD_TARGET_BEGIN

template <class F, class D>
HWY_INLINE SumsOf<F, Single<typename F::Lane>> fold_lanes(D /*d*/, const SumsOf<F, D>& sums) {
  if constexpr (kLanes<D> == 1) {
    return sums;
  } else {
    const hn::Half<D> half;
    SumsOf<F, decltype(half)> lower;
    SumsOf<F, decltype(half)> upper;
    for (int i = 0; i < F::kSums; ++i) {
      lower[i] = hn::LowerHalf(half, sums[i]);
      upper[i] = hn::UpperHalf(half, sums[i]);
    }
    return fold_lanes<F>(half, F::combine(lower, upper));
  }
}

/// Independent accumulators, which hide an addition's latency.
template <class F, class D>
struct RowSums {
  static constexpr int kCount = kLanes<D> == 1 ? 1 : 4;
  Pack<SumsOf<F, D>, kCount> sums;

  HWY_INLINE explicit RowSums(D d) {
    for (int u = 0; u < kCount; ++u) sums[u] = identity_of<F>(d);
  }

  [[nodiscard]] HWY_INLINE SumsOf<F, D> total() const {
    if constexpr (kCount == 1) {
      return sums[0];
    } else {
      return F::combine(F::combine(sums[0], sums[1]), F::combine(sums[2], sums[3]));
    }
  }

  /// Takes in a line of at least one vector. Returns false if it settled the output.
  HWY_INLINE bool add(const F& fold, const ContextOf<F, D>& context, Cursor line, int64_t length,
                      int64_t ahead) {
    const D d;
    constexpr int64_t kSize = sizeof(typename F::Source);
    constexpr int64_t kVector = kLanes<D>;
    constexpr int64_t kStride = kCount * kVector;
    const int64_t end = length & -kStride;
    for (int64_t i = 0; i < end;) {
      const int64_t stop = Settles<F> ? std::min(end, i + kSettleCheckVectors * kVector) : end;
      for (; i < stop; i += kStride) {
        prefetch<kStride * kSize>(line + i * kSize, ahead);
        for (int u = 0; u < kCount; ++u)
          step(fold, d, sums[u], context, line + (i + u * kVector) * kSize);
      }
      if constexpr (Settles<F>) {
        if (i + kStride < length && !hn::AllFalse(d, F::settled(total()))) return false;
      }
    }
    if (kCount == 1 || end == length) return true;
    prefetch<kStride * kSize>(line + end * kSize, ahead);
    for (int u = 0; u < kCount - 1; ++u) {
      if (end + (u + 1) * kVector > length) break;
      step(fold, d, sums[u], context, line + (end + u * kVector) * kSize);
    }
    if (const int64_t counted = -length & (kVector - 1); counted != 0) {
      // The last vector ends where the line does. Its lanes that are counted already stay out.
      SumsOf<F, D>& last = sums[kCount - 1];
      SumsOf<F, D> with_tail = last;
      step(fold, d, with_tail, context, line + (length - kVector) * kSize);
      const auto old = hn::FirstN(d, static_cast<std::size_t>(counted));
      for (int s = 0; s < F::kSums; ++s) last[s] = hn::IfThenElse(old, last[s], with_tail[s]);
    }
    return true;
  }
};

/// An output's lanes are folded once for every few of its lines.
template <class F, class D>
HWY_NOINLINE void fold_rows_with(D d, const Lines& given) {
  const Lines lines = given;  // A copy, which no store to the sums can alias.
  const F fold = fold_for<F>(*lines.arguments);
  const Single<typename F::Lane> one;
  const auto outputs = static_cast<int64_t>(lines.kept.size());
  const auto rows = static_cast<int64_t>(lines.reduced.size());
  for (int64_t first_row = 0; first_row < rows; first_row += lines.rows_per_visit) {
    const int64_t end_row = std::min(rows, first_row + lines.rows_per_visit);
    const bool fresh = lines.fresh && first_row == 0;
    for (int64_t k = 0; k < outputs; ++k) {
      if constexpr (Settles<F>) {
        if (!fresh && hn::AllTrue(one, F::settled(load_pack<F::kSums>(one, lines.sums, k))))
          continue;
      }
      const auto context = broadcast_pack<F::kContexts>(d, lines.context, k);
      const Cursor start = Cursor{lines.input[0], lines.input[1]} + lines.kept[k];
      RowSums<F, D> row_sums(d);
      int64_t row = first_row;
      while (
          row_sums.add(fold, context, start + lines.reduced[row], lines.length, lines.prefetch) &&
          ++row < end_row) {
      }
      auto sums = fold_lanes<F>(d, row_sums.total());
      if (!fresh) sums = F::combine(load_pack<F::kSums>(one, lines.sums, k), sums);
      store_pack(sums, one, lines.sums, k);
    }
  }
}

template <class F>
void fold_rows(const Lines& lines) {
  using Lane = typename F::Lane;
  if (lines.length < kLanes<Full<Lane>>) return fold_rows_with<F>(Single<Lane>(), lines);
  fold_rows_with<F>(Full<Lane>(), lines);
}

AXISFOLD_TARGET_END
