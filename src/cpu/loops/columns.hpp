#pragma once

// The loop for lines whose elements each have their own sums. It visits a few rows at a time and
// crosses them in strips, whose sums stay in registers for the visit.

#include <cstdint>

#include "cpu/loops/step.hpp"

AXISFOLD_TARGET_BEGIN

template <class F, class D>
class Columns {
 public:
  using In = typename F::In;
  static constexpr int64_t kVector = kLanes<D>;
  /// AVX-512 has twice the registers.
  static constexpr int kMaxWideSums = HWY_MAX_BYTES == 64 ? 3 : 2;
  static_assert(LoopShape::strip_vectors == 4);
  /// The vectors of a strip: as many as have their sums in registers. A ragged last vector needs
  /// two, to share a strip with the one that it overlaps.
  static constexpr int kStrip =
      kVector == 1
          ? 1
          : LoopShape::strip_vectors / (F::kSums <= kMaxWideSums && is_common<F>() ? 1 : 2);
  static_assert(kVector == 1 || kStrip >= 2);

  /// GCC optimises a body again for each function that it is forced into, so the outer loops stay
  /// in one function, to keep the build short.
  static HWY_NOINLINE void run(const Lines& lines) {
    const Columns self(lines);
    // What the outer loops need is read from `lines` each time, which leaves the registers to the
    // innermost.
    Visit visit{.context = lines.context, .sums = lines.sums};
    for (int64_t sheet = 0; sheet < lines.sheets; ++sheet) {
      visit.start = self.finder_.sheet(sheet);
      visit.fresh = lines.fresh;
      for (visit.first_row = 0; visit.first_row < lines.rows; visit.first_row = visit.end_row) {
        visit.end_row = HWY_MIN(lines.rows, visit.first_row + lines.rows_per_visit);
        // Odd vectors go first, so that the last strip is a full one.
        const auto vectors = static_cast<std::uint64_t>(lines.length + kVector - 1) / kVector;
        int64_t column = 0;
        bool settled = true;
        if constexpr (kStrip > 1) {
          if ((vectors & 1) != 0) {
            settled &= self.fold_strip<1>(lines, visit, 0);
            column += kVector;
          }
        }
        if constexpr (kStrip > 2) {
          if ((vectors & 2) != 0) {
            settled &= self.fold_strip<2>(lines, visit, column);
            column += 2 * kVector;
          }
        }
        for (; column < lines.length; column += kStrip * kVector) {
          settled &= self.fold_strip<kStrip>(lines, visit, column);
        }
        if (settled) break;
        visit.fresh = false;
      }
      const int64_t sheet_bytes = lines.lanes_per_sheet * sizeof(typename F::Lane);
      if constexpr (F::kContexts > 0) visit.context.base += sheet_bytes;
      visit.sums.base += sheet_bytes;
    }
  }

 private:
  HWY_INLINE explicit Columns(const Lines& lines) : finder_(lines), stepper_(*lines.arguments) {}

  /// Some rows of one sheet.
  struct Visit {
    Planes context;
    Planes sums;
    Cursor<In> start = {};
    int64_t first_row = 0;
    int64_t end_row = 0;
    bool fresh = false;
  };

  /// Folds `kCount` vectors from `column` on. The last of a line may overlap the one before it:
  /// both load the same sums, and so store the same. Returns whether all were settled.
  template <int kCount>
  [[nodiscard]] HWY_INLINE bool fold_strip(const Lines& lines, const Visit& visit,
                                           int64_t column) const {
    const D d;
    Pack<int64_t, kCount> at;
    Pack<SumsOf<F, D>, kCount> sums;
    Pack<ContextOf<F, D>, kCount> context;
    for (int u = 0; u < kCount; ++u) at[u] = column + u * kVector;
    if constexpr (kCount > 1) at[kCount - 1] = HWY_MIN(at[kCount - 1], lines.length - kVector);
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
    const Cursor<In> top = visit.start + column;
    const bool turns = kCount == kStrip && column >= lines.turning_column;
    const LineFinder<In> finder =
        finder_.with_prefetch_of_x(turns ? lines.turned_prefetch : lines.input[0].prefetch);
    int64_t row = visit.first_row;
    do {
      const Cursor<In> place = finder_.below(top, row);
      // A strip under half a cache line would ask for each line many times.
      if constexpr (2 * kCount * kVector * In::kBytes[0] >= kCacheLineBytes) {
        finder.prefetch_after(place, kCount * kVector);
      }
      for (int u = 0; u < kCount; ++u) {
        stepper_.step(d, sums[u], context[u], place + (at[u] - column));
      }
    } while (++row != visit.end_row);
    for (int u = 0; u < kCount; ++u) store_pack(sums[u], d, visit.sums, at[u]);
    return false;
  }

  const LineFinder<In> finder_;
  const Stepper<F> stepper_;
};

template <class F>
void fold_columns(const Lines& lines) {
  using Lane = typename F::Lane;
  if (lines.length < kLanes<Full<Lane>>) return Columns<F, Single<Lane>>::run(lines);
  Columns<F, Full<Lane>>::run(lines);
}

AXISFOLD_TARGET_END
