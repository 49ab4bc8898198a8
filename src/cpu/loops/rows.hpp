#pragma once

// The loop for lines that each belong to one output. It reads four distant lines at once, or the
// four quarters of one. That gives four independent accumulators, and four streams from memory,
// which arrive 15% to 30% faster than one.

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

template <class F>
class Rows {
 public:
  using D = Full<typename F::Lane>;
  using One = Single<typename F::Lane>;
  static constexpr int64_t kSize = sizeof(typename F::Source);
  static constexpr int64_t kVector = kLanes<D>;

  HWY_INLINE explicit Rows(const Lines& lines)
      : lines_(lines),
        fold_(fold_for<F>(*lines.arguments)),
        input_{lines.input[0], lines.input[1]},
        ahead_(lines.prefetch),
        ahead_step_(lines.prefetch == 0 ? 0 : kStreams * kVector * kSize) {}

  /// An output's lanes are folded once for every visit of a few of its lines.
  template <bool kQuarters>
  HWY_INLINE void run() {
    const int64_t outputs = std::ssize(lines_.kept);
    const int64_t rows = std::ssize(lines_.reduced);
    const int64_t bundles = kQuarters ? outputs : (outputs + kStreams - 1) / kStreams;
    for (int64_t row = 0; row < rows; row += lines_.rows_per_visit) {
      const auto visit = lines_.reduced.subspan(row, std::min(rows - row, lines_.rows_per_visit));
      for (int64_t k = 0; k < bundles; ++k) {
        if constexpr (kQuarters) {
          fold_quarters(k, visit, lines_.fresh && row == 0);
        } else {
          fold_four_outputs(k, bundles, visit, lines_.fresh && row == 0);
        }
      }
    }
  }

 private:
  using Sums = SumsOf<F, D>;
  using Context = ContextOf<F, D>;

  HWY_INLINE void fold_four_outputs(int64_t first, int64_t apart, std::span<const int64_t> visit,
                                    bool fresh) {
    const int64_t last = std::ssize(lines_.kept) - 1;
    Pack<Sums, kStreams> sums;
    Pack<Context, kStreams> context;
    Pack<Cursor, kStreams> start;
    for (int s = 0; s < kStreams; ++s) {
      const int64_t output = std::min(first + s * apart, last);
      sums[s] = identity_of<F>(D());
      context[s] = broadcast_pack<F::kContexts>(D(), lines_.context, output);
      start[s] = input_ + lines_.kept[output];
    }
    const int64_t whole = lines_.length & -kVector;
    for (const int64_t offset : visit) {
      read(sums, context, start, offset, offset + whole * kSize);
      if (whole == lines_.length) continue;
      for (int s = 0; s < kStreams; ++s) read_tail(sums[s], context[s], start[s] + offset);
    }
    for (int s = 0; s < kStreams; ++s) {
      if (first + s * apart <= last) store(fold_lanes<F>(D(), sums[s]), first + s * apart, fresh);
    }
  }

  HWY_INLINE void fold_quarters(int64_t output, std::span<const int64_t> visit, bool fresh) {
    if constexpr (Settles<F>) {
      const One one;
      if (!fresh && hn::AllTrue(one, F::settled(load_pack<F::kSums>(one, lines_.sums, output))))
        return;
    }
    if (lines_.length < kVector) return fold_elements(output, visit, fresh);
    const int64_t quarter = (lines_.length / kStreams & -kVector) * kSize;
    Pack<Sums, kStreams> sums;
    Pack<Context, kStreams> context;
    Pack<Cursor, kStreams> start;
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
      for (int s = 0; s < kStreams - 1; ++s) {
        if (s < rest)
          step(fold_, D(), sums[s], context[s],
               start[0] + offset + kStreams * quarter + s * kVector * kSize);
      }
      if (lines_.length % kVector != 0)
        read_tail(sums[kStreams - 1], context[0], start[0] + offset);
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
    for (int64_t at = begin; at < end; at += kVector * kSize) {
      prefetch<std::min<int64_t>(kStreams * kVector * kSize, 64)>(input_, ahead_);
      ahead_ += ahead_step_;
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

template <class F, bool kQuarters>
HWY_NOINLINE void fold_rows_by(const Lines& lines) {
  Rows<F>(lines).template run<kQuarters>();
}

/// Four outputs at once have one accumulator each, so their chains of additions are four times as
/// long, and none of them can stop early. That suits short lines.
template <class F>
void fold_rows(const Lines& lines) {
  const int64_t vectors = lines.length / Rows<F>::kVector;
  const int64_t chain = (vectors + 1) * std::min(std::ssize(lines.reduced), lines.rows_per_visit);
  const int64_t max_chain = Settles<F> ? kSettleCheckVectors : lines.max_chain;
  const bool by_outputs = std::ssize(lines.kept) >= kStreams && vectors > 0 && chain <= max_chain;
  (by_outputs ? fold_rows_by<F, false> : fold_rows_by<F, true>)(lines);
}

AXISFOLD_TARGET_END
