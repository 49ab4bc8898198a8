// The loops of the moving statistics. Each follows one vector of lanes down the staged rows.

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "cpu/windows/vector/algebras.hpp"

AXISFOLD_TARGET_BEGIN
namespace moving {
namespace {

using windows::Lookahead;
using windows::Rows;
using windows::Slide;

constexpr int64_t kWidth = kLanes<Doubles>;
template <class AnyPack>
constexpr int kFieldsOf = sizeof(AnyPack) / sizeof(Real);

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
template <class A>
struct Column {
  HWY_INLINE Column(const Rows& rows, int64_t lane)
      : top(rows.data + lane * sizeof(typename A::Element)),
        pitch(rows.lanes * sizeof(typename A::Element)),
        low_offset(rows.low_offset) {}

  HWY_INLINE Pair operator[](int64_t row) const { return A::load(top + row * pitch, low_offset); }

  const std::byte* top;
  int64_t pitch;
  int64_t low_offset;
};

/// Replaces each NaN of `found` by the first number in its lane, among `count` rows that are `step`
/// apart. Returns how many rows it took to meet the last such number.
template <class A>
HWY_INLINE int64_t fill_gaps(Pair& found, const Column<A>& column, int64_t first, int64_t step,
                             int64_t count) {
  int64_t taken = 0;
  for (int64_t i = 0; i < count && !hn::AllTrue(Doubles(), is_number(found.high)); ++i) {
    const Pair x = column[first + i * step];
    const Lanes fills = hn::AndNot(is_number(found.high), is_number(x.high));
    if (hn::AllFalse(Doubles(), fills)) continue;
    found = either(fills, x, found);
    taken = i + 1;
  }
  return taken;
}

HWY_INLINE Pair gaps() { return {hn::NaN(Doubles()), all_lanes(0)}; }
HWY_INLINE Pair or_zero(Pair x) {
  return either(is_number(x.high), x, {all_lanes(0), all_lanes(0)});
}

/// The two scans of a segment. `emit(i, result, head)` receives output i and its head's state, and
/// `on_suffix()` is called once for each output.
template <class A, class OnSuffix, class Emit>
HWY_INLINE void scan(const A& algebra, const Column<A>& column, int64_t tail_rows, int64_t outputs,
                     typename A::State head, double* HWY_RESTRICT suffixes, Real min_count,
                     const OnSuffix& on_suffix, const Emit& emit) {
  using State = typename A::State;
  constexpr int kFields = kFieldsOf<State>;
  const Doubles d;
  State tail = A::empty();
  int64_t row = tail_rows;
  while (row >= outputs) algebra.add(tail, column[--row]);
  while (true) {
    for (int f = 0; f < kFields; ++f) {
      hn::Store(tail[f], d, suffixes + (row * kFields + f) * kWidth);
    }
    on_suffix();
    if (row == 0) break;
    algebra.add(tail, column[--row]);
  }
  for (int64_t i = 0; i < outputs; ++i) {
    algebra.add(head, column[tail_rows + i]);
    for (int f = 0; f < kFields; ++f) tail[f] = hn::Load(d, suffixes + (i * kFields + f) * kWidth);
    const Real count = tail[0] + head[0];
    Real result = algebra.finish(tail, head, count);
    if constexpr (std::is_floating_point_v<typename A::Result>) {
      result = hn::IfThenElse(count < min_count, hn::NaN(d), result);
    }
    emit(i, result, head);
  }
}

/// The outputs whose window has numbers only in the tail need a pivot from there: its last number,
/// which is the last to leave. This computes the first `outputs` again, and replaces those.
template <class A>
HWY_NOINLINE void rescan_tails(const Slide& job, const Column<A>& column, int64_t outputs,
                               const typename A::State& core, std::byte* results) {
  using Result = typename A::Result;
  const Doubles d;
  const int64_t pitch = job.rows.lanes * sizeof(Result);
  A algebra(job.statistic, job.correction);
  algebra.pivot = gaps();
  if (fill_gaps(algebra.pivot, column, job.tail_rows - 1, -1, job.tail_rows) == 0) return;
  scan(
      algebra, column, job.tail_rows, outputs, core, job.suffixes, all_lanes(job.min_count), [] {},
      [&](int64_t i, Real result, const typename A::State& head) HWY_ATTR {
        std::byte* const at = results + i * pitch;
        const Real kept = load_as<Result>(d, at);
        store_as<Result>(hn::IfThenElse(head[0] > all_lanes(0), kept, result), d, at);
      });
}

template <class A>
void slide(const Slide& given) {
  using Result = typename A::Result;
  Slide job = given;  // A copy, which no store can alias.
  const Doubles d;
  const int64_t pitch = job.rows.lanes * sizeof(Result);
  const Real min_count = all_lanes(job.min_count);
  A algebra(job.statistic, job.correction);
  for (int64_t lane = 0; lane < job.rows.lanes; lane += kWidth) {
    Column<A> column(job.rows, lane);
    std::byte* results = job.results + lane * sizeof(Result);
    typename A::State core = A::empty();
    if (job.cores.base != nullptr) {
      core = algebra.resume(load_pack<kFieldsOf<typename A::Summary>>(d, job.cores, lane));
    }
    for (int64_t done = 0; done < job.outputs; done += job.segment) {
      const int64_t outputs = std::min(job.segment, job.outputs - done);
      [[maybe_unused]] int64_t before_pivot = 0;
      if constexpr (A::kHasPivot) {
        // A pivot must lie in the window. The core's lies in every window of the segment. Failing
        // that, the head's first number serves its own output and the later ones, and
        // `rescan_tails` redoes those before it.
        Pair pivot = either(core[0] > all_lanes(0), algebra.pivot, column[job.tail_rows]);
        if (!hn::AllTrue(d, is_number(pivot.high))) {
          before_pivot = fill_gaps(pivot, column, job.tail_rows + 1, 1, outputs - 1);
          fill_gaps(pivot, column, job.tail_rows - 1, -1, job.tail_rows);
        }
        algebra.pivot = pivot;
      }
      scan(
          algebra, column, job.tail_rows, outputs, core, job.suffixes, min_count,
          [&]() HWY_ATTR {
            advance(job.output);
            if (job.cores.base != nullptr) advance(job.next_tails);
          },
          [&](int64_t i, Real result, const typename A::State& /*head*/) HWY_ATTR {
            advance(job.next_heads);
            store_as<Result>(result, d, results + i * pitch);
          });
      if constexpr (A::kHasPivot) {
        if (before_pivot > 0) {
          rescan_tails(given, Column<A>(column), before_pivot, typename A::State(core), results);
        }
      }
      column.top += outputs * column.pitch;
      results += outputs * pitch;
    }
  }
}

template <class A>
void summarize(const Rows& rows, int64_t count, Moving statistic, Planes summaries,
               const Lookahead& next) {
  Lookahead ahead = next;
  A algebra(statistic, 0);
  for (int64_t lane = 0; lane < rows.lanes; lane += kWidth) {
    const Column<A> column(rows, lane);
    if constexpr (A::kHasPivot) {
      Pair pivot = gaps();
      fill_gaps(pivot, column, 0, 1, count);
      algebra.pivot = or_zero(pivot);
    }
    typename A::State state = A::empty();
    for (int64_t row = 0; row < count; ++row) {
      advance(ahead);
      algebra.add(state, column[row]);
    }
    store_pack(algebra.summary_of(state), Doubles(), summaries, lane);
  }
}

template <class Merger, int kFields>
void merge(Planes to, Planes from, int64_t count) {
  const Doubles d;
  for (int64_t i = (count - 1) & -kWidth; i >= 0; i -= kWidth) {
    const auto old = load_pack<kFields>(d, to, i);
    auto merged = Merger::merge(old, load_pack<kFields>(d, from, i));
    const Lanes inside = hn::FirstN(d, std::min(count - i, kWidth));
    for (int f = 0; f < kFields; ++f) merged[f] = hn::IfThenElse(inside, merged[f], old[f]);
    store_pack(merged, d, to, i);
  }
}

template <class A, class Merger = A>
constexpr windows::Kernel kKernel{kFieldsOf<typename A::State>, kFieldsOf<typename A::Summary>,
                                  &slide<A>, &summarize<A>,
                                  &merge<Merger, kFieldsOf<typename A::Summary>>};

template <Staged kStaged>
windows::Kernel choose_for(Moving statistic) {
  if (statistic == Moving::var || statistic == Moving::std) {
    return kKernel<Spreads<kStaged>, Deviations>;
  }
  // The driver pairs no integers for these: rounding to doubles keeps their order.
  if constexpr (kStaged != Staged::paired) {
    if (statistic == Moving::count) return kKernel<Counts<kStaged>>;
    if (statistic == Moving::min || statistic == Moving::max) return kKernel<Extremes<kStaged>>;
  }
  return kKernel<Sums<kStaged>>;
}

windows::Kernel choose(Moving statistic, Staged staged) {
  if (staged == Staged::float32) return choose_for<Staged::float32>(statistic);
  if (staged == Staged::float64) return choose_for<Staged::float64>(statistic);
  return choose_for<Staged::paired>(statistic);
}

void pair(const Rows& rows, int64_t count, bool is_signed) {
  const Doubles d;
  std::byte* const end = rows.data + count * rows.lanes * sizeof(double);
  for (std::byte* at = rows.data; at < end; at += sizeof(Real)) {
    const Real bits = load_bytes(d, at);
    const Pair value =
        is_signed ? integer_value<std::int64_t>(bits) : integer_value<std::uint64_t>(bits);
    store_bytes(value.high, d, at);
    store_bytes(value.low, d, at + rows.low_offset);
  }
}

}  // namespace
}  // namespace moving

constinit const WindowKernels kWindowKernels{&moving::choose, &moving::pair};

AXISFOLD_TARGET_END
