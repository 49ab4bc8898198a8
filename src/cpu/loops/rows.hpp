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

template <class F, int kCount, class Sums>
HWY_INLINE Sums combine_all(const Pack<Sums, kCount>& sums) {
  if constexpr (kCount == 2) {
    return F::combine(sums[0], sums[1]);
  } else {
    return F::combine(F::combine(sums[0], sums[1]), F::combine(sums[2], sums[3]));
  }
}

/// Folds a line of at least one vector.
template <class F, class D>
HWY_INLINE SumsOf<F, D> fold_line(const F& fold, D d, const ContextOf<F, D>& context, Cursor line,
                                  int64_t length) {
  constexpr int64_t kSize = sizeof(typename F::Source);
  constexpr int kCount = kUnroll<F>;
  constexpr int64_t kStride = kCount * kLanes<D>;
  SumsOf<F, D> total = identity_of<F>(d);
  int64_t i = 0;
  if (kLanes<D> > 1 && length >= kStride) {
    Pack<SumsOf<F, D>, kCount> sums;
    for (int u = 0; u < kCount; ++u) sums[u] = total;
    const int64_t end = length - length % kStride;
    while (i < end) {
      const int64_t stop = Settles<F> ? std::min(end, i + kSettleCheckVectors * kLanes<D>) : end;
      for (; i < stop; i += kStride) {
        for (int u = 0; u < kCount; ++u) {
          step(fold, d, sums[u], context, line + (i + u * kLanes<D>)*kSize);
        }
      }
      total = combine_all<F>(sums);
      if constexpr (Settles<F>) {
        if (!hn::AllFalse(d, F::settled(total))) return total;
      }
    }
  }
  for (; i + kLanes<D> <= length; i += kLanes<D>) step(fold, d, total, context, line + i * kSize);
  if (kLanes<D> > 1 && i < length) {
    // The last vector ends where the line does. Its lanes that were counted already stay as they
    // are.
    SumsOf<F, D> with_tail = total;
    step(fold, d, with_tail, context, line + (length - kLanes<D>)*kSize);
    const auto counted = hn::FirstN(d, static_cast<std::size_t>(i + kLanes<D> - length));
    for (int s = 0; s < F::kSums; ++s) total[s] = hn::IfThenElse(counted, total[s], with_tail[s]);
  }
  return total;
}

template <class F, class D>
HWY_NOINLINE void fold_rows_with(D d, const Lines& given) {
  const Lines lines = given;  // A copy, which no store to the sums can alias.
  const F fold = fold_for<F>(*lines.arguments);
  const Single<typename F::Lane> one;
  const auto outputs = static_cast<int64_t>(lines.kept.size());
  bool fresh = lines.fresh;
  for (const int64_t offset : lines.reduced) {
    const Cursor start = Cursor{lines.input[0], lines.input[1]} + offset;
    for (int64_t k = 0; k < outputs; ++k) {
      if constexpr (Settles<F>) {
        if (!fresh && hn::AllTrue(one, F::settled(load_pack<F::kSums>(one, lines.sums, k))))
          continue;
      }
      const auto context = broadcast_pack<F::kContexts>(d, lines.context, k);
      auto sums =
          fold_lanes<F>(d, fold_line(fold, d, context, start + lines.kept[k], lines.length));
      if (!fresh) sums = F::combine(load_pack<F::kSums>(one, lines.sums, k), sums);
      store_pack(sums, one, lines.sums, k);
    }
    fresh = false;
  }
}

template <class F>
void fold_rows(const Lines& lines) {
  using Lane = typename F::Lane;
  if (lines.length < kLanes<Full<Lane>>) return fold_rows_with<F>(Single<Lane>(), lines);
  fold_rows_with<F>(Full<Lane>(), lines);
}

AXISFOLD_TARGET_END
