#pragma once

// The loop for lines that each belong to one output. It reads four distant lines at once, or the
// four quarters of one. That gives four independent accumulators, and four streams from memory,
// which arrive 15% to 30% faster than one.

#include <algorithm>

#include "cpu/loops/step.hpp"

AXISFOLD_TARGET_BEGIN

/// Folds each vector down to `kLeft` lanes.
template <class F, int64_t kLeft = 1, class D>
HWY_INLINE auto fold_lanes(D /*d*/, const SumsOf<F, D>& sums) {
  if constexpr (kLanes<D> == kLeft) {
    return sums;
  } else {
    const hn::Half<D> half;
    SumsOf<F, decltype(half)> lower;
    SumsOf<F, decltype(half)> upper;
    for (int i = 0; i < F::kSums; ++i) {
      lower[i] = hn::LowerHalf(half, sums[i]);
      upper[i] = hn::UpperHalf(half, sums[i]);
    }
    return fold_lanes<F, kLeft>(half, F::combine(lower, upper));
  }
}

/// Folds two vectors into one, whose lanes belong to `a` and `b` in turn.
template <class F, class D>
HWY_INLINE SumsOf<F, D> fold_pair(D d, const SumsOf<F, D>& a, const SumsOf<F, D>& b) {
  SumsOf<F, D> lower;
  SumsOf<F, D> upper;
  for (int i = 0; i < F::kSums; ++i) {
    lower[i] = hn::InterleaveLower(a[i], b[i]);
    upper[i] = hn::InterleaveUpper(d, a[i], b[i]);
  }
  return F::combine(lower, upper);
}

template <class F>
class Rows {
 public:
  using Lane = typename F::Lane;
  using D = Full<Lane>;
  using One = Single<Lane>;
  static constexpr int64_t kSize = sizeof(typename F::Source);
  static constexpr int64_t kVector = kLanes<D>;

  HWY_INLINE explicit Rows(const Lines& lines)
      : lines_(lines),
        fold_(fold_for<F>(*lines.arguments)),
        input_{lines.input[0], lines.input[1]},
        ahead_(lines.prefetch),
        ahead_step_(lines.prefetch == 0 ? 0 : kStreams * kVector * kSize) {}

  /// Takes the outputs before `count`, a multiple of four, in bundles of four.
  HWY_INLINE void run_bundles(int64_t count) {
    const int64_t bundles = count / kStreams;
    for (int64_t row = 0; row < std::ssize(lines_.reduced); row += lines_.rows_per_visit) {
      const auto visit = visit_at(row);
      const bool fresh = lines_.fresh && row == 0;
      const int64_t apart = lines_.neighbours ? 1 : bundles;
      const int64_t next = lines_.neighbours ? kStreams : 1;
      for (int64_t k = 0; k < bundles * next; k += next) fold_bundle(k, apart, visit, fresh);
    }
  }

  /// Takes the outputs from `first` on, one at a time.
  HWY_INLINE void run_singly(int64_t first) {
    for (int64_t row = 0; row < std::ssize(lines_.reduced); row += lines_.rows_per_visit) {
      for (int64_t k = first; k < std::ssize(lines_.kept); ++k) {
        fold_quarters(k, visit_at(row), lines_.fresh && row == 0);
      }
    }
  }

 private:
  using Sums = SumsOf<F, D>;
  using Context = ContextOf<F, D>;

  /// An output's lanes are folded once for every visit of a few of its lines.
  [[nodiscard]] HWY_INLINE std::span<const int64_t> visit_at(int64_t row) const {
    return lines_.reduced.subspan(
        row, std::min(std::ssize(lines_.reduced) - row, lines_.rows_per_visit));
  }

  HWY_INLINE void fold_bundle(int64_t first, int64_t apart, std::span<const int64_t> visit,
                              bool fresh) {
    Pack<Sums, kStreams> sums;
    Pack<Context, kStreams> context;
    Pack<Cursor, kStreams> start;
#pragma GCC unroll 4
    for (int s = 0; s < kStreams; ++s) {
      sums[s] = identity_of<F>(D());
      context[s] = broadcast_pack<F::kContexts>(D(), lines_.context, first + s * apart);
      start[s] = input_ + lines_.kept[first + s * apart];
    }
    const int64_t whole = lines_.length & -kVector;
    const int64_t* row = visit.data();
    do {
      if (apart == 1) ahead_ = lines_.kept[first] + *row + lines_.prefetch;
      read(sums, context, start, *row, *row + whole * kSize);
      if (whole == lines_.length) continue;
      prefetch<kStreams * kVector * kSize>(input_.first, ahead_);
#pragma GCC unroll 4
      for (int s = 0; s < kStreams; ++s) read_tail(sums[s], context[s], start[s] + *row);
    } while (++row != visit.data() + visit.size());
    // Shuffles work within 16 bytes, which hold two or at least four lanes.
    if constexpr (sizeof(Lane) == 8) {
      store_spread<2>(fold_pair<F>(D(), sums[0], sums[1]), first, apart, fresh);
      store_spread<2>(fold_pair<F>(D(), sums[2], sums[3]), first + 2 * apart, apart, fresh);
    } else {
      const Sums all = fold_pair<F>(D(), fold_pair<F>(D(), sums[0], sums[2]),
                                    fold_pair<F>(D(), sums[1], sums[3]));
      store_spread<4>(all, first, apart, fresh);
    }
  }

  /// The lanes of `mixed` belong to `kCount` outputs in turn.
  template <int kCount>
  HWY_INLINE void store_spread(const Sums& mixed, int64_t first, int64_t apart, bool fresh) const {
    const hn::CappedTag<Lane, kCount> few;
    const auto sums = fold_lanes<F, kCount>(D(), mixed);
    if (apart == 1 && fresh) return store_pack(sums, few, lines_.sums, first);
    Lane lanes[F::kSums][kCount];
    const Planes buffer{reinterpret_cast<std::byte*>(lanes), sizeof(lanes[0])};
    store_pack(sums, few, buffer, 0);
    for (int i = 0; i < kCount; ++i) {
      store(load_pack<F::kSums>(One(), buffer, i), first + i * apart, fresh);
    }
  }

  HWY_INLINE void fold_quarters(int64_t output, std::span<const int64_t> visit, bool fresh) {
    if constexpr (Settles<F>) {
      const One one;
      if (!fresh && hn::AllTrue(one, F::settled(load_pack<F::kSums>(one, lines_.sums, output)))) {
        return;
      }
    }
    if (lines_.length < kVector) return fold_elements(output, visit, fresh);
    const int64_t quarter = (lines_.length / kStreams & -kVector) * kSize;
    Pack<Sums, kStreams> sums;
    Pack<Context, kStreams> context;
    Pack<Cursor, kStreams> start;
#pragma GCC unroll 4
    for (int s = 0; s < kStreams; ++s) {
      sums[s] = identity_of<F>(D());
      context[s] = broadcast_pack<F::kContexts>(D(), lines_.context, output);
      start[s] = input_ + lines_.kept[output] + s * quarter;
    }
    for (const int64_t offset : visit) {
      constexpr int64_t kCheckBytes = kSettleCheckVectors / kStreams * kVector * kSize;
      const int64_t stage = Settles<F> ? kCheckBytes : quarter;
      for (int64_t done = 0; done < quarter; done += stage) {
        read(sums, context, start, offset + done, offset + std::min(done + stage, quarter));
        if constexpr (Settles<F>) {
          if (!hn::AllFalse(D(), F::settled(total(sums)))) {
            return store(fold_lanes<F>(D(), total(sums)), output, fresh);
          }
        }
      }
      const int64_t rest = lines_.length / kVector % kStreams;
#pragma GCC unroll 4
      for (int s = 0; s < kStreams - 1; ++s) {
        if (s < rest) {
          step(fold_, D(), sums[s], context[s],
               start[0] + offset + kStreams * quarter + s * kVector * kSize);
        }
      }
      if (lines_.length % kVector != 0) {
        read_tail(sums[kStreams - 1], context[0], start[0] + offset);
      }
    }
    store(fold_lanes<F>(D(), total(sums)), output, fresh);
  }

  /// For the ragged end of an axis, where that is shorter than a vector.
  HWY_INLINE void fold_elements(int64_t output, std::span<const int64_t> visit, bool fresh) {
    const auto context = broadcast_pack<F::kContexts>(One(), lines_.context, output);
    auto sums = identity_of<F>(One());
    for (const int64_t offset : visit) {
      for (int64_t i = 0; i < lines_.length; ++i) {
        step(fold_, One(), sums, context, input_ + lines_.kept[output] + offset + i * kSize);
      }
    }
    store(sums, output, fresh);
  }

  HWY_INLINE void read(Pack<Sums, kStreams>& sums, const Pack<Context, kStreams>& context,
                       const Pack<Cursor, kStreams>& start, int64_t begin, int64_t end) {
    constexpr int64_t kBytes = kVector * kSize;
    int64_t at = begin;
    if constexpr (Batches<F, D>) {
      for (; at + kBatch * kBytes <= end; at += kBatch * kBytes) {
        if (ahead_step_ != 0) prefetch<kBatch * kStreams * kBytes>(input_.first, ahead_);
        ahead_ += kBatch * ahead_step_;
#pragma GCC unroll 4
        for (int s = 0; s < kStreams; ++s) step_batch<F>(D(), sums[s], start[s] + at);
      }
    }
    for (; at < end; at += kBytes) {
      prefetch<kStreams * kBytes>(input_.first, ahead_);
      ahead_ += ahead_step_;
#pragma GCC unroll 4
      for (int s = 0; s < kStreams; ++s) step(fold_, D(), sums[s], context[s], start[s] + at);
    }
  }

  /// The last vector ends where the line does. Its lanes that are counted already stay out.
  HWY_INLINE void read_tail(Sums& sums, const Context& context, Cursor line) const {
    Sums with_tail = sums;
    step(fold_, D(), with_tail, context, line + (lines_.length - kVector) * kSize);
    const auto counted = hn::FirstN(D(), static_cast<std::size_t>(-lines_.length & (kVector - 1)));
    for (int i = 0; i < F::kSums; ++i) sums[i] = hn::IfThenElse(counted, sums[i], with_tail[i]);
  }

  static HWY_INLINE Sums total(const Pack<Sums, kStreams>& sums) {
    static_assert(kStreams == 4);
    return F::combine(F::combine(sums[0], sums[1]), F::combine(sums[2], sums[3]));
  }

  HWY_INLINE void store(SumsOf<F, One> sums, int64_t output, bool fresh) const {
    if (!fresh) sums = F::combine(load_pack<F::kSums>(One(), lines_.sums, output), sums);
    store_pack(sums, One(), lines_.sums, output);
  }

  const Lines lines_;  // A copy, which no store to the sums can alias.
  const F fold_;
  const Cursor input_;
  int64_t ahead_;  ///< Sweeps once over the next tile, if this one is staged.
  const int64_t ahead_step_;
};

template <class F>
HWY_NOINLINE void fold_bundles(const Lines& lines, int64_t count) {
  Rows<F>(lines).run_bundles(count);
}

template <class F>
HWY_NOINLINE void fold_singly(const Lines& lines, int64_t first) {
  Rows<F>(lines).run_singly(first);
}

/// Four outputs at once have one accumulator each, so their chains of additions are four times as
/// long, and none of them can stop early. That suits short lines.
template <class F>
void fold_rows(const Lines& lines) {
  const int64_t vectors = lines.length / Rows<F>::kVector;
  const int64_t chain = (vectors + 1) * std::min(std::ssize(lines.reduced), lines.rows_per_visit);
  const int64_t max_chain = Settles<F> ? kSettleCheckVectors : lines.max_chain;
  const int64_t outputs = std::ssize(lines.kept);
  const int64_t bundled = vectors > 0 && chain <= max_chain ? outputs - outputs % kStreams : 0;
  if (bundled > 0) fold_bundles<F>(lines, bundled);
  if (bundled < outputs) fold_singly<F>(lines, bundled);
}

AXISFOLD_TARGET_END
