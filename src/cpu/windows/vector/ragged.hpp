#pragma once

// The loops of windows whose length varies, for any accumulator. All lanes have the same edges. A
// single series has one lane, and is scanned in scalars but finished in vectors.

#include <cstdint>

#include "cpu/windows/vector/scans.hpp"

AXISFOLD_TARGET_BEGIN
namespace moving {

using windows::Ragged;

template <class A, class D>
class RaggedScan {
 public:
  using V = hn::Vec<D>;
  using Own = Pack<V, A::kSums>;

  HWY_INLINE RaggedScan(const Ragged& job, int64_t lane)
      : column_(job.slide.rows, lane),
        begins_(job.begins),
        ends_(job.ends),
        suffixes_(job.slide.suffixes),
        sums_(job.sums),
        has_core_(job.slide.cores.base != nullptr) {}

  /// Writes the sums of every output. A segment's tail and head meet at the row `split`.
  HWY_INLINE void run(const Ragged& job, const Sums<A>& whole_core) const {
    Own core;
#pragma GCC unroll 24
    for (int f = 0; f < A::kSums; ++f) {
      if constexpr (kLanes<D> == 1) {
        core[f] = hn::Set(D(), hn::GetLane(whole_core[f]));
      } else {
        core[f] = whole_core[f];
      }
    }
    const int64_t count = job.count;
    for (int64_t first = 0; first < count;) {
      first = segment(first, count, has_core_ ? job.split : ends_[first], core);
    }
  }

 private:
  static constexpr int kKept = kAddedSums<A>;
  static constexpr int64_t kStep = kLanes<D>;

  /// Takes the outputs from `first` on that reach back to `split`, and returns the next.
  HWY_INLINE int64_t segment(int64_t first, int64_t count, int64_t split, const Own& core) const {
    const D d;
    const int64_t top = begins_[first];
    Own tail;
    Own head;
#pragma GCC unroll 24
    for (int f = 0; f < A::kSums; ++f) {
      tail[f] = hn::Zero(d);
      head[f] = core[f];
    }
    // The pivot is that of the core, or else the last term of the tail, which is the last to leave.
    [[maybe_unused]] int64_t last_with_pivot = split;
    if constexpr (HasPivot<A>) {
      auto pivot = chosen(core[0] > hn::Zero(d), pivot_of<A>(core), column_.gaps());
      last_with_pivot -= column_.fill_gaps(pivot, split - 1, -1, split - top);
      if (!column_.are_terms(pivot)) last_with_pivot = -1;
      set_pivot<A>(tail, pivot);
      set_pivot<A>(head, pivot);
    }
    for (int64_t row = split;; column_.add_to(tail, --row)) {
      double* const suffix = suffixes_ + (row - top) * kKept * kStep;
#pragma GCC unroll 24
      for (int f = 0; f < kKept; ++f) hn::StoreU(tail[f], d, suffix + f * kStep);
      if (row == top) break;
    }
    // Without a core, a window that has left the tail starts a new segment.
    const int64_t last_begin = has_core_ || top == split ? split : split - 1;
    int64_t i = first;
    for (int64_t row = split; i < count && begins_[i] <= last_begin; ++i) {
      for (const int64_t end = ends_[i]; row < end; ++row) column_.add_to(head, row);
      const double* const suffix = suffixes_ + (begins_[i] - top) * kKept * kStep;
#pragma GCC unroll 24
      for (int f = 0; f < kKept; ++f) tail[f] = hn::LoadU(d, suffix + f * kStep);
      store_pack(A::combine(tail, head), d, sums_, i * kStep);
    }
    if constexpr (HasPivot<A>) {
      if (begins_[i - 1] > last_with_pivot) rescan_heads(first, i, split, core[0]);
    }
    return i;
  }

  /// An output that has terms only in the head needs its pivot from there: the first of them.
  HWY_NOINLINE void rescan_heads(int64_t first, int64_t last, int64_t split, V in_core) const {
    const D d;
    Own head = zero_pack<A::kSums>(d);
    Pivot<A, V> pivot = column_.gaps();
    column_.fill_gaps(pivot, split, 1, ends_[last - 1] - split);
    set_pivot<A>(head, pivot);
    for (int64_t i = first, row = split; i < last; ++i) {
      for (; row < ends_[i]; ++row) column_.add_to(head, row);
      const V in_tail = hn::LoadU(d, suffixes_ + (begins_[i] - begins_[first]) * kKept * kStep);
      const auto keeps = in_core + in_tail > hn::Zero(d);
      for (int f = 0; f < A::kSums; ++f) {
        const V kept = load_plane(d, sums_, f, i * kStep);
        store_plane(hn::IfThenElse(keeps, kept, head[f]), d, sums_, f, i * kStep);
      }
    }
  }

  const Column<A, D> column_;
  const int64_t* const begins_;
  const int64_t* const ends_;
  double* const suffixes_;
  const Planes sums_;
  const bool has_core_;
};

template <class A>
void slide_ragged(const Ragged& job) {
  const Slide& slide = job.slide;
  if (slide.rows.lanes == 1) {
    store_pack(zero_pack<A::kSums>(Doubles()), Doubles(), job.sums, job.count);
    RaggedScan<A, Single<double>>(job, 0).run(job, core_of<A>(slide, 0));
    return finish<A>(slide, job.sums, job.count);
  }
  Slide outputs = slide;
  outputs.outputs = job.count;
  for (int64_t lane = 0; lane < slide.rows.lanes; lane += kWidth) {
    RaggedScan<A, Doubles>(job, lane).run(job, core_of<A>(slide, lane));
    finish_rows<A>(outputs, lane, job.sums);
  }
}

}  // namespace moving
AXISFOLD_TARGET_END
