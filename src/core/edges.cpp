#include "core/edges.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "core/bounds.hpp"

namespace axisfold::core {
namespace {

using std::int64_t;

/// The greatest whole distance within the span, or within half of it. The span is positive.
std::uint64_t tick_limit(const Bound& span, bool halves, bool is_closed) {
  const Int128 whole =
      is_closed ? integer_toward(Toward::below, span) : integer_toward(Toward::above, span) - 1;
  return static_cast<std::uint64_t>(
      std::min<Int128>(halves ? whole / 2 : whole, std::numeric_limits<std::uint64_t>::max()));
}

double real_limit(const Bound& span, bool halves, bool is_closed) {
  const double limit = nearest_double(span) / (halves ? 2 : 1);
  return is_closed ? limit : std::nextafter(limit, 0.0);
}

}  // namespace

Edges::Edges(const Extent& extent, const Sequence* sequence, int64_t length)
    : extent_(extent), sequence_(sequence), one_run_{0, length} {
  if (!extent.is_timed) {
    reach_ = extent.reach(length);
    if (extent.is_reversed) std::swap(reach_.before, reach_.after);
    return;
  }
  const bool halves = extent.is_centered;
  tick_limits_ = {tick_limit(extent.span, halves, extent.has_left_end()),
                  halves ? tick_limit(extent.span, true, extent.has_right_end()) : 0};
  real_limits_ = {real_limit(extent.span, halves, extent.has_left_end()),
                  halves ? real_limit(extent.span, true, extent.has_right_end()) : 0};
}

void Edges::find(int64_t first, int64_t count, int64_t* begins, int64_t* ends) const {
  const std::span<const int64_t> starts = runs();
  const int64_t last = first + count;
  int64_t place = first;
  for (auto next = std::ranges::upper_bound(starts, first); place < last && next != starts.end();
       ++next) {
    const int64_t stop = std::min(*next, last);
    find_in_run(next[-1], *next, place, stop, begins + (place - first), ends + (place - first));
    place = stop;
  }
  for (; place < last; ++place) begins[place - first] = ends[place - first] = place;
}

void Edges::find_in_run(int64_t run_begin, int64_t run_end, int64_t first, int64_t last,
                        int64_t* begins, int64_t* ends) const {
  if (extent_.is_timed && sequence_->ticks() != nullptr) {
    return find_by_time(sequence_->ticks(), tick_limits_, run_begin, run_end, first, last, begins,
                        ends);
  }
  if (extent_.is_timed) {
    return find_by_time(sequence_->reals(), real_limits_, run_begin, run_end, first, last, begins,
                        ends);
  }
  const Reach reach = reach_;
  for (int64_t place = first; place < last; ++place) {
    *begins++ = std::max(place - reach.before, run_begin);
    *ends++ = std::min(place + 1 + reach.after, run_end);
  }
}

// Each edge is found as two sorted lists are merged, with no branch on the data: a step either
// moves the edge or settles an output.
template <class T, class Distance>
void Edges::find_by_time(const T* times, Limits<Distance> limits, int64_t run_begin,
                         int64_t run_end, int64_t first, int64_t last, int64_t* begins,
                         int64_t* ends) const {
  // `is_passed(edge, place)` holds for the edges before the wanted one, which is at most `limit`.
  const auto trace = [&](int64_t* found, int64_t limit, const auto& is_passed) {
    const auto start_of = [&](int64_t place) {
      int64_t low = run_begin;
      for (int64_t high = limit; low < high;) {
        const int64_t middle = low + (high - low) / 2;
        is_passed(middle, place) ? low = middle + 1 : high = middle;
      }
      return low;
    };
    const auto step = [&](int64_t& edge, int64_t& place) {
      const bool moves = (edge < limit) & is_passed(std::min(edge, limit - 1), place);
      found[place - first] = edge;
      edge += moves;
      place += !moves;
    };
    // A step waits for the one before, so the two halves of the outputs take turns.
    const int64_t half = first + (last - first) / 2;
    int64_t early = first;
    int64_t late = half;
    int64_t early_edge = start_of(first);
    int64_t late_edge = start_of(half);
    while (early < half && late < last) {
      step(early_edge, early);
      step(late_edge, late);
    }
    while (early < half) step(early_edge, early);
    while (late < last) step(late_edge, late);
  };
  trace(begins, last, [&](int64_t edge, int64_t place) {
    return (edge < place) & (elapsed(times[edge], times[place]) > limits.back);
  });
  if (extent_.is_centered) {
    trace(ends, run_end, [&](int64_t edge, int64_t place) {
      return (edge <= place) | (elapsed(times[place], times[edge]) <= limits.ahead);
    });
  } else if (!extent_.has_right_end()) {
    trace(ends, last, [&](int64_t edge, int64_t place) { return times[edge] < times[place]; });
  } else {
    // As in pandas, a window ends at its own element, even if later ones have the same time.
    for (int64_t place = first; place < last; ++place) ends[place - first] = place + 1;
  }
}

template <class T, class Distance>
bool Edges::exceeds_by_time(const T* times, Limits<Distance> limits, int64_t most) const {
  // Half of so long a window lies on one side of its output.
  const int64_t apart = extent_.is_centered ? most / 2 : most;
  const Distance limit = std::max(limits.back, limits.ahead);
  const std::span<const int64_t> starts = runs();
  for (std::size_t run = 0; run + 1 < starts.size(); ++run) {
    // Every 16th place will do, if its partner is that much nearer.
    constexpr int64_t kStep = 16;
    for (int64_t place = starts[run]; place + apart - kStep < starts[run + 1]; place += kStep) {
      if (elapsed(times[place], times[place + apart - kStep]) <= limit) return true;
    }
  }
  return false;
}

Reach Edges::halo() const {
  if (sequence_ == nullptr) return reach_;
  constexpr int64_t kAtOnce = 256;
  std::array<int64_t, kAtOnce> begins{};
  std::array<int64_t, kAtOnce> ends{};
  Reach most{0, 0};
  for (int64_t first = 0; first < sequence_->size(); first += kAtOnce) {
    const int64_t count = std::min(kAtOnce, sequence_->size() - first);
    find(first, count, begins.data(), ends.data());
    for (int64_t i = 0; i < count; ++i) {
      if (begins[i] >= ends[i]) continue;
      const int64_t own = sequence_->element_at(first + i);
      most.before = std::max(most.before, own - sequence_->element_at(begins[i]));
      most.after = std::max(most.after, sequence_->element_at(ends[i] - 1) - own);
    }
  }
  return most;
}

bool Edges::may_exceed(int64_t most) const {
  if (extent_.is_timed) {
    return sequence_->ticks() != nullptr ? exceeds_by_time(sequence_->ticks(), tick_limits_, most)
                                         : exceeds_by_time(sequence_->reals(), real_limits_, most);
  }
  const auto is_long = [most](int64_t begin, int64_t end) { return end - begin > most; };
  return reach_.before + 1 + reach_.after > most &&
         std::ranges::adjacent_find(runs(), is_long) != runs().end();
}

}  // namespace axisfold::core
