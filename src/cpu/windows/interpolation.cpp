// Linear interpolation. A patch is copied, and only its gaps are then computed.

#include <algorithm>
#include <cmath>
#include <string>

#include "cpu/schedule/schedule.hpp"
#include "cpu/threads/in_rounds.hpp"
#include "cpu/windows/pass.hpp"
#include "cpu/windows/tuning.hpp"

namespace axisfold::cpu::windows {
namespace {

/// A number of a line, at its place (core/sequence.hpp).
struct Point {
  int64_t place = -1;  ///< Negative if there is none.
  double value = 0;
};

/// How the outputs are cut: into boxes of lines, and *legs* of the axis.
struct Legs {
  explicit Legs(const Operands& operands)
      : length(operands.along.size),
        lines(operands.kept.outputs),
        boxes(operands.kept.axes(), kInterpolatedElements / std::min(length, kMinInterpolatedRows)),
        rows(std::min(kInterpolatedElements / boxes.largest(), length)),
        count(ceil_div(length, rows)) {}

  const int64_t length;
  const int64_t lines;
  const Boxes boxes;
  const int64_t rows;
  const int64_t count;
};

class InterpolationJob {
 public:
  explicit InterpolationJob(Pass& pass)
      : pass_(pass),
        legs_(pass.operands),
        sequence_(pass.operands.sequence),
        elements_(legs_.rows * legs_.boxes.largest()),
        threads_(useful_threads(legs_.count * legs_.boxes.count(), elements_ * kOutputWork)),
        buffers_(pass.make_buffers(threads_, {elements_, elements_, 0, 0})),
        firsts_(pass.arena.take<Point>(legs_.count > 1 ? legs_.count * legs_.lines : 0)),
        lasts_(pass.arena.take<Point>(legs_.count > 1 ? legs_.count * legs_.lines : 0)),
        done_(pass.arena.take<int64_t>(threads_ * legs_.boxes.largest())) {}

  void run() {
    if (legs_.count > 1) {
      for_each_patch(&InterpolationJob::find_ends);
      // A leg without a number passes on that of its neighbour.
      const int64_t lines = legs_.lines;
      for (int64_t i = lines; i < legs_.count * lines; ++i) {
        if (lasts_[i].place < 0) lasts_[i] = lasts_[i - lines];
      }
      for (int64_t i = (legs_.count - 1) * lines - 1; i >= 0; --i) {
        if (firsts_[i].place < 0) firsts_[i] = firsts_[i + lines];
      }
    }
    for_each_patch(&InterpolationJob::fill_gaps);
  }

 private:
  void for_each_patch(void (InterpolationJob::*step)(const Patch&, int64_t, int)) {
    const int64_t boxes = legs_.boxes.count();
    parallel_in_rounds(legs_.count * boxes, elements_ * kOutputWork, threads_,
                       [&](int64_t task, int64_t end, int thread) {
                         for (; task < end; ++task) {
                           const Boxes::Box lines = legs_.boxes[task % boxes];
                           const int64_t start = task / boxes * legs_.rows;
                           (this->*step)({lines, 1, 0, start,
                                          std::min(legs_.rows, legs_.length - start), lines.size},
                                         task / boxes * legs_.lines + lines.first, thread);
                         }
                       });
  }

  const double* stage(const Patch& patch, std::byte* to, int thread) {
    const Stager stager = pass_.stager(legs_.boxes, patch);
    TermBuffers buffers = buffers_[thread].staging;
    buffers.terms.base = to;
    return pass_.stage_terms(stager, stager.count(), buffers).at<double>(0);
  }

  /// `entry` is that of the patch's first line in the tables of ends.
  void find_ends(const Patch& patch, int64_t entry, int thread) {
    for (const bool seeks_first : {true, false}) {
      Point* const ends = (seeks_first ? firsts_ : lasts_) + entry;
      std::fill_n(ends, patch.lanes, Point());
      // A few rows are nearly always enough, so only as many are read as it takes.
      int64_t lacking = patch.lanes;
      for (int64_t seen = 0, rows = 4; lacking > 0 && seen < patch.rows; seen += rows, rows *= 4) {
        rows = std::min(rows, patch.rows - seen);
        const Patch part = patch.shifted(seeks_first ? seen : patch.rows - seen - rows, rows);
        const double* const values = stage(part, buffers_[thread].staging.terms.base, thread);
        for (int64_t lane = 0; lane < patch.lanes; ++lane) {
          for (int64_t i = 0; i < rows && ends[lane].place < 0; ++i) {
            const int64_t row = seeks_first ? i : rows - 1 - i;
            if (std::isnan(values[row * patch.lanes + lane])) continue;
            ends[lane] = {part.start + row, values[row * patch.lanes + lane]};
            --lacking;
          }
        }
      }
    }
  }

  void fill_gaps(const Patch& patch, int64_t entry, int thread) {
    const Buffers& buffers = buffers_[thread];
    stage(patch, buffers.results, thread);
    auto* const values = reinterpret_cast<double*>(buffers.results);
    const int64_t lanes = patch.lanes;
    const int64_t count = patch.rows * lanes;
    // For each lane, the element at which its latest gap ends.
    int64_t* const done = done_ + thread * legs_.boxes.largest();
    std::fill_n(done, lanes, 0);
    for (int64_t at = 0, lane = 0; at < count; ++at, lane = lane + 1 < lanes ? lane + 1 : 0) {
      if (!std::isnan(values[at]) || at < done[lane]) continue;
      const int64_t first = patch.start + at / lanes;
      int64_t end = first;
      int64_t next = at;
      for (; next < count && std::isnan(values[next]); next += lanes) ++end;
      done[lane] = next;
      Point left = patch.start > 0 ? lasts_[entry - legs_.lines + lane] : Point();
      if (at >= lanes) left = {first - 1, values[at - lanes]};
      Point right =
          end < legs_.length && next >= count ? firsts_[entry + legs_.lines + lane] : Point();
      if (next < count) right = {end, values[next]};
      if (!are_neighbours(left, right)) continue;
      const int64_t limit = pass_.operands.signature.extent.size;
      for (int64_t place = first; place < end && place - left.place <= limit; ++place) {
        values[at + (place - first) * lanes] = between(left, right, place);
      }
    }
    pass_.shorten_groupless(patch, buffers);
    pass_.write(pass_.stager(legs_.boxes, patch), buffers);
  }

  [[nodiscard]] bool are_neighbours(const Point& left, const Point& right) const {
    if (left.place < 0 || right.place < 0) return false;
    return sequence_ == nullptr || sequence_->group_of(sequence_->element_at(left.place)) ==
                                       sequence_->group_of(sequence_->element_at(right.place));
  }

  [[nodiscard]] double between(const Point& left, const Point& right, int64_t place) const {
    auto gone = static_cast<double>(place - left.place);
    auto whole = static_cast<double>(right.place - left.place);
    if (const int64_t* const ticks = sequence_ != nullptr ? sequence_->ticks() : nullptr) {
      gone = static_cast<double>(core::elapsed(ticks[left.place], ticks[place]));
      whole = static_cast<double>(core::elapsed(ticks[left.place], ticks[right.place]));
    } else if (const double* const reals = sequence_ != nullptr ? sequence_->reals() : nullptr) {
      const double scale = std::isinf(reals[right.place] - reals[left.place]) ? 0.5 : 1;
      gone = reals[place] * scale - reals[left.place] * scale;
      whole = reals[right.place] * scale - reals[left.place] * scale;
    }
    if (gone == whole) return right.value;
    if (gone == 0) return left.value;
    if (std::isinf(left.value) || std::isinf(right.value)) return left.value + right.value;
    return std::lerp(left.value, right.value, gone / whole);
  }

  Pass& pass_;
  const Legs legs_;
  const core::Sequence* const sequence_;
  const int64_t elements_;  ///< Of a patch.
  const int threads_;
  const std::span<Buffers> buffers_;
  // As [leg, line]: the first number from the start of a leg on, and the last up to its end.
  Point* const firsts_;
  Point* const lasts_;
  int64_t* const done_;
};

}  // namespace

bool run_interpolation(Pass& pass) {
  InterpolationJob(pass).run();
  return true;
}

std::string describe_interpolation(const Pass& pass) {
  const Legs legs(pass.operands);
  return "lines: " + std::to_string(legs.lines) + " of " + std::to_string(legs.length) +
         "\nloop: a copy, and then its gaps\ntasks: " +
         std::to_string(legs.count * legs.boxes.count()) + "\n";
}

}  // namespace axisfold::cpu::windows
