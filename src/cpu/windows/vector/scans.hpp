#pragma once

// The loops of windows and prefixes, for any accumulator. Each follows one vector of lanes down the
// staged rows.

#include <algorithm>
#include <cstdint>
#include <tuple>

#include "cpu/kernels/scaling.hpp"
#include "cpu/loops/accumulator.hpp"
#include "cpu/windows/kernels.hpp"

AXISFOLD_TARGET_BEGIN
namespace moving {

using windows::Lookahead;
using windows::Rows;
using windows::Sink;
using windows::Slide;

inline constexpr int64_t kWidth = kLanes<Doubles>;
template <class A>
using Sums = Pack<Real, A::kSums>;
template <class Algebra>
inline constexpr int kFieldsOf = std::tuple_size_v<typename Algebra::Fields>;

HWY_INLINE void advance(Lookahead& ahead) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a hint reads nothing, so any address will do.
  __builtin_prefetch(reinterpret_cast<const void*>(ahead.at), 0, 2);
  ahead.at += ahead.step;
  if (HWY_UNLIKELY(ahead.at >= ahead.run_end)) {
    ahead.run_end += ahead.pitch;
    ahead.at = ahead.run_end - ahead.run_bytes;
  }
}

/// One vector of lanes, from some row on.
template <class A, class D = Doubles>
struct Column {
  using V = hn::Vec<D>;

  HWY_INLINE Column(const Rows& rows, int64_t lane)
      : top(rows.terms.base + lane * sizeof(ElementOf<A>)),
        pitch(rows.lanes * sizeof(ElementOf<A>)),
        plane_pitch(rows.terms.pitch),
        intake(rows.intake) {}

  [[nodiscard]] HWY_INLINE Pivot<A, V> pivot_at(int64_t row) const {
    return leading<A::kPivots>(planes_at(row));
  }
  [[nodiscard]] HWY_INLINE Term<A, V> planes_at(int64_t row) const {
    return load_planes<A>(top + row * pitch, plane_pitch, [](const std::byte* at) HWY_ATTR {
      return load_as<ElementOf<A>>(D(), at);
    });
  }
  HWY_INLINE void add_to(Pack<V, A::kSums>& sums, int64_t row) const {
    const Term<A, V> planes = planes_at(row);
    const PickSome<D> pick{is_term(planes[0], intake), {}};
    if constexpr (!A::kDecays) {
      A::add(sums, pick, term_of<A>(planes, intake));
    } else {
      A::add(sums, pick, planes, intake);
    }
  }

  /// Replaces each lane of `found` that is no term by the lane's first term, among `count` rows
  /// that are `step` apart. Returns how many rows it took to meet the last such term.
  HWY_INLINE int64_t fill_gaps(Pivot<A, V>& found, int64_t first, int64_t step,
                               int64_t count) const {
    int64_t taken = 0;
    for (int64_t i = 0; i < count && !are_terms(found); ++i) {
      const Pivot<A, V> next = pivot_at(first + i * step);
      const auto fills = hn::AndNot(is_term(found[0], intake), is_term(next[0], intake));
      if (hn::AllFalse(D(), fills)) continue;
      found = chosen(fills, next, found);
      taken = i + 1;
    }
    return taken;
  }
  [[nodiscard]] HWY_INLINE bool are_terms(const Pivot<A, V>& pivot) const {
    return hn::AllTrue(D(), is_term(pivot[0], intake));
  }
  /// A pivot that is still to be found.
  static HWY_INLINE Pivot<A, V> gaps() {
    Pivot<A, V> none = zero_pack<A::kPivots>(D());
    none[0] = with_bits(D(), ~std::uint64_t{0});
    return none;
  }

  const std::byte* top;
  int64_t pitch;
  int64_t plane_pitch;
  Intake intake;
};

template <class A>
HWY_INLINE Sums<A> empty_sums() {
  if constexpr (A::kDecays) {
    return A::empty();
  } else {
    return zero_pack<A::kSums>(Doubles());
  }
}

/// Where the segments of a slide have their tails. A copy, which no store can alias.
struct Tails {
  HWY_INLINE explicit Tails(const Slide& job)
      : rows(job.tail_rows), exist(job.has_tail), suffixes(job.suffixes) {}

  const int64_t rows;
  const bool exist;
  double* const suffixes;
};

/// The two scans of a segment, which both have the pivot of `core`. `emit(i, sums, head)` receives
/// the sums of output i and of its head, and `on_suffix()` is called for each row of the tail.
template <class A, class OnSuffix, class Emit>
HWY_INLINE void scan(const Tails& tails, const Column<A>& column, int64_t outputs,
                     const Sums<A>& core, const OnSuffix& on_suffix, const Emit& emit) {
  constexpr int kKept = kAddedSums<A>;
  const Doubles d;
  double* HWY_RESTRICT const suffixes = tails.suffixes;
  Sums<A> tail;
  Sums<A> head;
#pragma GCC unroll 24
  for (int f = 0; f < A::kSums; ++f) {
    tail[f] = f < kKept ? real(0) : core[f];
    head[f] = core[f];
  }
  int64_t row = tails.rows;
  while (!A::kIsOrdered && row >= outputs) column.add_to(tail, --row);
  while (!A::kIsOrdered) {
#pragma GCC unroll 24
    for (int f = 0; f < kKept; ++f) hn::Store(tail[f], d, suffixes + (row * kKept + f) * kWidth);
    on_suffix();
    if (row == 0) break;
    column.add_to(tail, --row);
  }
  // Without a tail, every output has the one suffix, which is empty.
  const int64_t step = tails.exist ? kKept * kWidth : 0;
  for (int64_t i = 0; i < outputs; ++i) {
    column.add_to(head, tails.rows + i);
    if (A::kIsOrdered || (!FinishesQuickly<A> && !tails.exist)) {
      emit(i, head, head);
      continue;
    }
#pragma GCC unroll 24
    for (int f = 0; f < kKept; ++f) tail[f] = hn::Load(d, suffixes + i * step + f * kWidth);
    if constexpr (!A::kIsOrdered) emit(i, A::combine(tail, head), head);
  }
}

/// The results of one vector of lanes, for an accumulator with a quick finish.
template <class A>
struct QuickResults {
  HWY_INLINE QuickResults(const Slide& job, int64_t lane)
      : arguments(*job.arguments),
        statistic(job.statistic),
        are_float32(std::is_same_v<ElementOf<A>, float> && job.has_float32_results),
        top(job.results + lane * (are_float32 ? sizeof(float) : sizeof(double))),
        pitch(job.rows.lanes * (are_float32 ? sizeof(float) : sizeof(double))),
        own(job.own),
        lane(lane),
        lanes(job.rows.lanes) {}

  [[nodiscard]] HWY_INLINE Real finish(const Sums<A>& sums, [[maybe_unused]] int64_t row) const {
    Real result;
    if constexpr (A::kScores) {
      const Pack<Real, 2> element = load_pack<2>(Doubles(), own, row * lanes + lane);
      result = A::finish(sums, {element[0], element[1]}, arguments);
    } else {
      result = A::finish(sums, statistic, arguments);
    }
    return hn::IfThenElse(sums[0] < real(arguments.min_count), hn::NaN(Doubles()), result);
  }
  [[nodiscard]] HWY_INLINE Real load(int64_t row) const {
    const std::byte* const at = top + row * pitch;
    return are_float32 ? load_as<float>(Doubles(), at) : load_bytes(Doubles(), at);
  }
  HWY_INLINE void store(Real result, int64_t row) const {
    std::byte* const at = top + row * pitch;
    are_float32 ? store_as<float>(result, Doubles(), at) : store_bytes(result, Doubles(), at);
  }
  HWY_INLINE void put(const Sums<A>& sums, int64_t row) const { store(finish(sums, row), row); }

  const Arguments arguments;
  const Statistic statistic;
  const bool are_float32;
  std::byte* const top;
  const int64_t pitch;
  const Planes own;
  const int64_t lane;
  const int64_t lanes;
};

/// The same for any other accumulator. The rows come in their order.
template <class A>
struct SunkResults {
  using Fields = AlgebraLoops<typename A::Algebra>;
  static_assert(!HasPivot<A>, "`rescan_tails` needs a quick finish");

  HWY_INLINE SunkResults(const Slide& job, int64_t lane)
      : job(job), states(Fields::pointers(job.sink.states)), lane(lane) {}

  HWY_INLINE void put(const Sums<A>& sums, int64_t row) const {
    const int64_t place = row & (Sink::kRows - 1);
    Fields::store(A::close(sums), states, place * kWidth);
    if (place + 1 == Sink::kRows || row + 1 == job.outputs) {
      job.sink.flush(job.sink.owner, lane, row - place, place + 1);
    }
  }

  const Slide& job;
  const typename Fields::Pointers states;
  const int64_t lane;
};

template <class A>
using ResultsOf = std::conditional_t<FinishesQuickly<A>, QuickResults<A>, SunkResults<A>>;

/// Finishes `job.outputs` vectors of sums, as that many rows of the vector of lanes at `lane`.
template <class A>
HWY_NOINLINE void finish_rows(const Slide& job, int64_t lane, Planes sums) {
  const ResultsOf<A> results(job, lane);
  for (int64_t row = 0, rows = job.outputs; row < rows; ++row) {
    results.put(load_pack<A::kSums>(Doubles(), sums, row * kWidth), row);
  }
}

template <class A>
void finish(const Slide& job, Planes sums, int64_t count) {
  Slide as_rows = job;
  as_rows.rows.lanes = kWidth;
  as_rows.outputs = (count + kWidth - 1) / kWidth;
  finish_rows<A>(as_rows, 0, sums);
}

template <class A>
HWY_NOINLINE void open(Planes sums, Planes summaries, int64_t count) {
  for (int64_t i = 0; i < count; i += kWidth) {
    store_pack(A::open(load_pack<kFieldsOf<typename A::Algebra>>(Doubles(), summaries, i)),
               Doubles(), sums, i);
  }
}

template <class A>
HWY_NOINLINE void close(Planes summaries, Planes sums, int64_t count) {
  for (int64_t i = 0; i < count; i += kWidth) {
    store_pack(A::close(load_pack<A::kSums>(Doubles(), sums, i)), Doubles(), summaries, i);
  }
}

/// The sums of the core of one vector of lanes, or of no terms. It shares the code of `open`.
template <class A>
HWY_INLINE Sums<A> core_of(const Slide& job, int64_t lane) {
  if (job.cores.base == nullptr) return empty_sums<A>();
  double opened[A::kSums][kWidth];
  const Planes sums{reinterpret_cast<std::byte*>(opened), sizeof(opened[0])};
  open<A>(sums, {job.cores.base + lane * sizeof(double), job.cores.pitch}, kWidth);
  return load_pack<A::kSums>(Doubles(), sums, 0);
}

/// The outputs whose window has terms only in the tail need a pivot from there: its last term,
/// which is the last to leave. This computes `outputs` rows from `first` on again, and replaces
/// those.
template <class A>
HWY_NOINLINE void rescan_tails(const Slide& job, const Column<A>& column, int64_t lane,
                               int64_t first, int64_t outputs) {
  const QuickResults<A> results(job, lane);
  Sums<A> empty = zero_pack<A::kSums>(Doubles());
  Pivot<A, Real> pivot = column.gaps();
  if (column.fill_gaps(pivot, job.tail_rows - 1, -1, job.tail_rows) == 0) return;
  set_pivot<A>(empty, pivot);
  // A lane with a core keeps its results, as does any whose head has a term.
  const Real in_core =
      job.cores.base != nullptr ? load_plane(Doubles(), job.cores, 0, lane) : real(0);
  scan(
      Tails(job), column, outputs, empty, [] {},
      [&](int64_t i, const Sums<A>& sums, const Sums<A>& head) HWY_ATTR {
        const auto keeps = in_core + head[0] > real(0);
        results.store(
            hn::IfThenElse(keeps, results.load(first + i), results.finish(sums, first + i)),
            first + i);
      });
}

template <class A>
void slide(const Slide& job) {
  const Tails tails(job);
  const bool has_cores = job.cores.base != nullptr;
  Lookahead output = job.output;
  Lookahead next_tails = job.next_tails;
  Lookahead next_heads = job.next_heads;
  for (int64_t lane = 0; lane < job.rows.lanes; lane += kWidth) {
    Column<A> column(job.rows, lane);
    const ResultsOf<A> results(job, lane);
    Sums<A> core = core_of<A>(job, lane);
    for (int64_t done = 0; done < job.outputs; done += job.segment) {
      const int64_t outputs = std::min(job.segment, job.outputs - done);
      [[maybe_unused]] int64_t before_pivot = 0;
      if constexpr (HasPivot<A>) {
        // A pivot must belong to the window. The core's belongs to every window of the segment.
        // Failing that, the head's first term serves its own output and the later ones, and
        // `rescan_tails` redoes those before it.
        auto pivot = chosen(core[0] > real(0), pivot_of<A>(core), column.pivot_at(job.tail_rows));
        if (!column.are_terms(pivot)) {
          before_pivot = column.fill_gaps(pivot, job.tail_rows + 1, 1, outputs - 1);
          column.fill_gaps(pivot, job.tail_rows - 1, -1, job.tail_rows);
        }
        set_pivot<A>(core, pivot);
      }
      scan(
          tails, column, outputs, core,
          [&]() HWY_ATTR {
            if (has_cores) advance(next_tails);
          },
          [&](int64_t i, const Sums<A>& sums, const Sums<A>& /*head*/) HWY_ATTR {
            advance(output);
            advance(next_heads);
            results.put(sums, done + i);
          });
      if constexpr (HasPivot<A>) {
        if (before_pivot > 0) rescan_tails(job, Column<A>(column), lane, done, before_pivot);
      }
      column.top += outputs * column.pitch;
    }
  }
}

template <class A>
void summarize(const Rows& rows, int64_t count, Planes summaries, const Lookahead& next) {
  Lookahead ahead = next;
  for (int64_t lane = 0; lane < rows.lanes; lane += kWidth) {
    const Column<A> column(rows, lane);
    Sums<A> sums = empty_sums<A>();
    if constexpr (HasPivot<A>) {
      Pivot<A, Real> pivot = column.gaps();
      column.fill_gaps(pivot, 0, 1, count);
      set_pivot<A>(sums, pivot);
    }
    for (int64_t row = 0; row < count; ++row) {
      advance(ahead);
      column.add_to(sums, row);
    }
    double added[A::kSums][kWidth];
    const Planes kept{reinterpret_cast<std::byte*>(added), sizeof(added[0])};
    store_pack(sums, Doubles(), kept, 0);
    close<A>({summaries.base + lane * sizeof(double), summaries.pitch}, kept, kWidth);
  }
}

template <class Algebra>
void merge(Planes to, Planes from, int64_t count) {
  constexpr int kFields = kFieldsOf<Algebra>;
  const Doubles d;
  for (int64_t i = (count - 1) & -kWidth; i >= 0; i -= kWidth) {
    const auto old = load_pack<kFields>(d, to, i);
    auto merged = Algebra::merge(old, load_pack<kFields>(d, from, i));
    const auto inside = hn::FirstN(d, std::min(count - i, kWidth));
    for (int f = 0; f < kFields; ++f) merged[f] = hn::IfThenElse(inside, merged[f], old[f]);
    store_pack(merged, d, to, i);
  }
}

}  // namespace moving
AXISFOLD_TARGET_END
