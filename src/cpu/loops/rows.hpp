#pragma once

// The loop for lines that each belong to one output. It reads four distant lines at once, or the
// four quarters of one. That gives four independent sums, and four streams from memory,
// which arrive 15% to 30% faster than one.

#include "cpu/loops/step.hpp"

AXISFOLD_TARGET_BEGIN

/// Combines each vector down to `kLeft` lanes.
template <class F, int64_t kLeft = 1, class D>
HWY_INLINE auto combine_lanes(D /*d*/, const SumsOf<F, D>& sums) {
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
    return combine_lanes<F, kLeft>(half, F::combine(lower, upper));
  }
}

/// Combines two vectors into one, whose lanes belong to `a` and `b` in turn.
template <class F, class D>
HWY_INLINE SumsOf<F, D> combine_pair(D d, const SumsOf<F, D>& a, const SumsOf<F, D>& b) {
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
  using In = typename F::In;
  using Lane = typename F::Lane;
  using D = Full<Lane>;
  using One = Single<Lane>;
  static constexpr int kStreams = LoopShape::streams;
  static constexpr int64_t kVector = kLanes<D>;
  static constexpr int64_t kPerCacheLine = kCacheLineBytes / In::kBytes[0];

  /// Takes the outputs before `count`, a multiple of four, in bundles of four.
  static HWY_NOINLINE void run_bundles(const Lines& lines, int64_t count) {
    const Rows self(lines);
    const int64_t bundles = count / kStreams;
    const int64_t apart = lines.reads_neighbours ? 1 : bundles;
    const int64_t next = lines.reads_neighbours ? kStreams : 1;
    for (int64_t row = 0; row < lines.rows; row += lines.rows_per_visit) {
      const Visit visit = visit_at(lines, row);
      for (int64_t k = 0; k < bundles * next; k += next) {
        PerStream<Sums> sums;
        self.fold_bundle(sums, k, apart, visit, lines.reads_neighbours);
        // Shuffles work within 16 bytes, which hold two or at least four lanes.
        if constexpr (sizeof(Lane) == 8) {
#pragma GCC unroll 2
          for (int s = 0; s < kStreams; s += 2) {
            self.store_mixed<2>(combine_pair<F>(D(), sums[s], sums[s + 1]), k + s * apart, apart,
                                visit.fresh);
          }
        } else {
          const Sums all = combine_pair<F>(D(), combine_pair<F>(D(), sums[0], sums[2]),
                                           combine_pair<F>(D(), sums[1], sums[3]));
          self.store_mixed<4>(all, k, apart, visit.fresh);
        }
      }
    }
  }

  /// Takes the outputs from `first` on, one at a time.
  static HWY_NOINLINE void run_singly(const Lines& lines, int64_t first) {
    const Rows self(lines);
    for (int64_t row = 0; row < lines.rows; row += lines.rows_per_visit) {
      const Visit visit = visit_at(lines, row);
      for (int64_t k = first; k < lines.sheets; ++k) {
        if (!visit.fresh && self.is_settled(k)) continue;
        const auto sums = self.length_ < kVector
                              ? self.fold_elements(k, visit)
                              : combine_lanes<F>(D(), self.fold_quarters(k, visit));
        if (visit.fresh) {
          self.store_from(k, sums);
        } else {
          self.store(sums, k, false);
        }
      }
    }
  }

 private:
  using Sums = SumsOf<F, D>;
  using Context = ContextOf<F, D>;
  template <class T>
  using PerStream = Pack<T, kStreams>;

  /// A few of an output's lines. Its lanes are combined once for each visit.
  struct Visit {
    int64_t first_row;
    int64_t end_row;
    bool fresh;
  };

  HWY_INLINE explicit Rows(const Lines& lines)
      : finder_(lines),
        stepper_(*lines.arguments),
        length_(lines.length),
        context_{lines.context.base, lines.context.pitch},
        sums_{lines.sums.base, lines.sums.pitch} {}

  static HWY_INLINE Visit visit_at(const Lines& lines, int64_t row) {
    return {row, HWY_MIN(lines.rows, row + lines.rows_per_visit), lines.fresh && row == 0};
  }

  /// Were `sums` returned, GCC would keep them in memory.
  HWY_INLINE void fold_bundle(PerStream<Sums>& sums, int64_t first, int64_t apart, Visit visit,
                              bool are_neighbours) const {
    PerStream<Context> context;
#pragma GCC unroll 4
    for (int s = 0; s < kStreams; ++s) {
      sums[s] = identity_of<F>(D());
      context[s] = broadcast_pack<F::kContexts>(D(), context_, first + s * apart);
    }
    const int64_t whole = length_ & -kVector;
    const auto counted = hn::FirstN(D(), static_cast<std::size_t>(whole + kVector - length_));
    int64_t row = visit.first_row;
    do {
      PerStream<Cursor<In>> line;
#pragma GCC unroll 4
      for (int s = 0; s < kStreams; ++s) {
        line[s] = finder_.below(finder_.sheet(first + s * apart), row);
      }
      // Short lines that follow each other are one run of memory, which is asked for at once.
      for (int64_t at = 0; are_neighbours && at < length_; at += kPerCacheLine) {
        finder_.prefetch_after(line[0] + kStreams * at, kStreams * kPerCacheLine);
      }
      read(sums, context, line, 0, whole, !are_neighbours && finder_.prefetches());
      if (whole == length_) continue;
#pragma GCC unroll 4
      for (int s = 0; s < kStreams; ++s) {
        read_rest(sums[s], context[s], line[s] + (length_ - kVector), counted);
      }
    } while (++row != visit.end_row);
  }

  /// The lanes of `mixed` belong to `kCount` outputs in turn.
  template <int kCount>
  HWY_INLINE void store_mixed(const Sums& mixed, int64_t first, int64_t apart, bool fresh) const {
    const hn::CappedTag<Lane, kCount> few;
    const auto sums = combine_lanes<F, kCount>(D(), mixed);
    if (apart == 1 && fresh) return store_pack(sums, few, sums_, first);
    Lane lanes[F::kSums][kCount];
    const Planes buffer{reinterpret_cast<std::byte*>(lanes), sizeof(lanes[0])};
    store_pack(sums, few, buffer, 0);
    for (int i = 0; i < kCount; ++i) {
      store(load_pack<F::kSums>(One(), buffer, i), first + i * apart, fresh);
    }
  }

  [[nodiscard]] HWY_INLINE bool is_settled(int64_t output) const {
    if constexpr (Settles<F>) {
      return hn::AllTrue(One(), F::settled(load_pack<F::kSums>(One(), sums_, output)));
    }
    return false;
  }

  [[nodiscard]] HWY_INLINE Sums fold_quarters(int64_t output, Visit visit) const {
    const int64_t quarter = length_ / kStreams & -kVector;
    PerStream<Sums> sums;
    PerStream<Context> context;
#pragma GCC unroll 4
    for (int s = 0; s < kStreams; ++s) {
      sums[s] = identity_of<F>(D());
      context[s] = broadcast_pack<F::kContexts>(D(), context_, output);
    }
    for (int64_t row = visit.first_row; row < visit.end_row; ++row) {
      const Cursor<In> line = finder_.below(finder_.sheet(output), row);
      const PerStream<Cursor<In>> start{line, line + quarter, line + 2 * quarter,
                                        line + 3 * quarter};
      const int64_t stage =
          Settles<F> ? LoopShape::settle_check_vectors / kStreams * kVector : quarter;
      for (int64_t done = 0; done < quarter; done += stage) {
        read(sums, context, start, done, HWY_MIN(done + stage, quarter), finder_.prefetches());
        if constexpr (Settles<F>) {
          const Sums so_far = total(sums);
          if (!hn::AllFalse(D(), F::settled(so_far))) return so_far;
        }
      }
#pragma GCC unroll 1
      for (int64_t at = kStreams * quarter; at < length_; at += kVector) {
        const int64_t from = HWY_MIN(at, length_ - kVector);
        read_rest(sums[0], context[0], line + from,
                  hn::FirstN(D(), static_cast<std::size_t>(at - from)));
      }
    }
    return total(sums);
  }

  /// For the ragged end of an axis, where that is shorter than a vector.
  [[nodiscard]] HWY_INLINE SumsOf<F, One> fold_elements(int64_t output, Visit visit) const {
    const auto context = broadcast_pack<F::kContexts>(One(), context_, output);
    auto sums = identity_of<F>(One());
    for (int64_t row = visit.first_row; row < visit.end_row; ++row) {
      const Cursor<In> line = finder_.below(finder_.sheet(output), row);
#pragma GCC unroll 1
      for (int64_t i = 0; i < length_; ++i) stepper_.step(One(), sums, context, line + i);
    }
    return sums;
  }

  /// Takes in the elements from `begin` to `end` of each stream, both multiples of a vector.
  HWY_INLINE void read(PerStream<Sums>& sums, const PerStream<Context>& context,
                       const PerStream<Cursor<In>>& start, int64_t begin, int64_t end,
                       bool prefetches) const {
    int64_t at = begin;
    if constexpr (Batches<F, D>) {
      for (; at + kBatch * kVector <= end; at += kBatch * kVector) {
        if (prefetches) prefetch_each<kBatch * kVector>(start, at);
#pragma GCC unroll 4
        for (int s = 0; s < kStreams; ++s) {
          stepper_.step_batch(D(), sums[s], context[s], start[s] + at);
        }
      }
    }
    constexpr int64_t kPrefetched = LoopShape::row_prefetch_lines * kPerCacheLine;
    const int64_t between_prefetches = prefetches ? kPrefetched : end;
#pragma GCC unroll 1
    while (at < end) {
      if (prefetches) prefetch_each<kPrefetched>(start, at);
      const int64_t stop = HWY_MIN(end, at + between_prefetches);
#pragma GCC unroll 1
      do {
#pragma GCC unroll 4
        for (int s = 0; s < kStreams; ++s) stepper_.step(D(), sums[s], context[s], start[s] + at);
        at += kVector;
      } while (at < stop);
    }
  }

  template <int64_t kElements>
  HWY_INLINE void prefetch_each(const PerStream<Cursor<In>>& start, int64_t at) const {
#pragma GCC unroll 4
    for (int s = 0; s < kStreams; ++s) finder_.prefetch_after(start[s] + at, kElements);
  }

  /// A line's last vector ends where the line does, so its first lanes may be `counted` already.
  HWY_INLINE void read_rest(Sums& sums, const Context& context, Cursor<In> place,
                            hn::Mask<D> counted) const {
    Sums with_rest = sums;
    stepper_.step(D(), with_rest, context, place);
    for (int i = 0; i < F::kSums; ++i) sums[i] = hn::IfThenElse(counted, sums[i], with_rest[i]);
  }

  static HWY_INLINE Sums total(const PerStream<Sums>& sums) {
    static_assert(kStreams == 4);
    return F::combine(F::combine(sums[0], sums[1]), F::combine(sums[2], sums[3]));
  }

  HWY_INLINE void store(SumsOf<F, One> sums, int64_t output, bool fresh) const {
    if (!fresh) sums = F::combine(load_pack<F::kSums>(One(), sums_, output), sums);
    store_pack(sums, One(), sums_, output);
  }

  /// Also fills the lanes after `output`, which must hold nothing yet. Whoever loads a vector from
  /// there then need not wait for a narrower store, which takes a tenth of a small call.
  HWY_INLINE void store_from(int64_t output, const SumsOf<F, One>& sums) const {
    for (int i = 0; i < F::kSums; ++i) {
      store_plane(hn::Set(D(), hn::GetLane(sums[i])), D(), sums_, i, output);
    }
  }

  const LineFinder<In> finder_;
  const Stepper<F> stepper_;
  const int64_t length_;
  const Planes context_;
  const Planes sums_;
};

/// In a bundle each output has one vector of sums, and alone it has four. A bundle's chains of
/// additions are thus four times as long, and it cannot stop early, so it takes only short lines.
template <class F>
void fold_rows(const Lines& lines) {
  int64_t bundled = 0;
  if constexpr (is_common<F>()) {
    const int64_t vectors = lines.length / Rows<F>::kVector;
    const int64_t chain = (vectors + 1) * HWY_MIN(lines.rows, lines.rows_per_visit);
    const int64_t max_chain = Settles<F> ? LoopShape::settle_check_vectors : lines.max_chain;
    if (vectors > 0 && chain <= max_chain) {
      bundled = lines.sheets - lines.sheets % LoopShape::streams;
    }
    if (bundled > 0) Rows<F>::run_bundles(lines, bundled);
  }
  if (bundled < lines.sheets) Rows<F>::run_singly(lines, bundled);
}

AXISFOLD_TARGET_END
