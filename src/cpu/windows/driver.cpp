#include "cpu/windows/driver.hpp"

#include <algorithm>
#include <atomic>
#include <optional>

#include "core/arena.hpp"
#include "cpu/float_environment.hpp"
#include "cpu/threads/in_rounds.hpp"
#include "cpu/windows/cores.hpp"
#include "cpu/windows/range.hpp"
#include "cpu/windows/staging.hpp"
#include "cpu/windows/tuning.hpp"

namespace axisfold::cpu::windows {
namespace {

using core::Moving;

bool is_spread(Moving statistic) { return statistic == Moving::var || statistic == Moving::std; }
bool adds_elements(Moving statistic) {
  return statistic == Moving::sum || statistic == Moving::mean || is_spread(statistic);
}

/// Only 64-bit integers that are added need a pair of doubles. 16-bit floats are staged as doubles,
/// so that their results are rounded only once.
Staged staged_form(const core::WindowProblem& problem) {
  const DType dtype = problem.x.dtype();
  if (dtype == DType::float32) return Staged::float32;
  const bool is_long = dtype == DType::int64 || dtype == DType::uint64;
  return is_long && adds_elements(problem.statistic) ? Staged::paired : Staged::float64;
}

/// One thread's buffers.
struct Buffers {
  std::byte* elements;
  std::byte* results;
  std::byte* spare;
  double* suffixes;
  Planes summaries;  ///< None without cores.
};

class Job {
 public:
  Job(const core::WindowProblem& problem, const MutableView& output)
      : problem_(problem),
        staged_(staged_form(problem)),
        dtype_(staged_ == Staged::float32 ? DType::float32 : DType::float64),
        kernel_(target_.windows->choose(problem.statistic, staged_)),
        tiling_(problem, output, size_of(dtype_), vector_lanes_),
        input_(target_, tiling_, problem.x, kInput, problem.axis, dtype_,
               staged_ == Staged::paired),
        output_(target_, tiling_, output, kOutput, problem.axis,
                problem.statistic == Moving::count ? DType::int64 : dtype_),
        patch_work_(tiling_.stretch * tiling_.max_lanes() * kOutputWork),
        threads_(useful_threads(tiling_.count(tiling_.length), patch_work_)),
        low_offset_(Planes::pitch_for((tiling_.tail_rows + tiling_.stretch) * tiling_.max_lanes() *
                                      size_of(dtype_))),
        buffers_(arena_.take<Buffers>(threads_)) {
    if (tiling_.core_chunks > 0) cores_.emplace(target_, kernel_, tiling_, problem.after, arena_);
    for (int thread = 0; thread < threads_; ++thread) buffers_[thread] = make_buffers();
  }

  void run() {
    pass(1);
    const int faults = faults_;
    if ((faults & FE_OVERFLOW) != 0) pass(kScaleDown);
    // A sum loses nothing to underflow.
    if ((faults & FE_UNDERFLOW) != 0 && is_spread(problem_.statistic)) pass(kScaleUp);
  }

 private:
  Buffers make_buffers() {
    const int64_t lanes = tiling_.max_lanes();
    const bool is_paired = staged_ == Staged::paired;
    const int64_t result_bytes =
        size_of(problem_.statistic == Moving::count ? DType::int64 : dtype_);
    const int64_t suffixes = std::min(tiling_.segment, tiling_.stretch) * kernel_.state_fields;
    Buffers buffers{
        .elements = arena_.take_bytes(low_offset_ * (is_paired ? 2 : 1)),
        .results = arena_.take_bytes(tiling_.stretch * lanes * result_bytes),
        .spare = arena_.take_bytes(problem_.x.dtype() == dtype_ || is_paired ? 0 : low_offset_),
        .suffixes = reinterpret_cast<double*>(arena_.take_bytes(suffixes * target_.vector_bytes)),
        .summaries = {}};
    if (cores_) {
      const int64_t pitch = Planes::pitch_for(lanes * target_.vector_bytes);
      buffers.summaries = {arena_.take_bytes(pitch * kernel_.summary_fields), pitch};
      std::fill_n(buffers.summaries.base, pitch * kernel_.summary_fields, std::byte{0});
    }
    return buffers;
  }

  void pass(double scale) {
    scale_ = scale;
    if (cores_) {
      for_each_patch(cores_->positions(), &Job::summarize);
      const DefaultFloatEnvironment environment;
      watching_range([&] { cores_->merge_chunks(); });
    }
    for_each_patch(tiling_.length, &Job::slide);
  }

  template <class Work>
  void watching_range(const Work& work) {
    if (problem_.x.dtype() != DType::float64 || !adds_elements(problem_.statistic)) return work();
    if (const int faults = range_faults_of(work); faults != 0) faults_ |= faults;
  }

  /// A step is also shown the patch that its thread is likely to take next.
  void for_each_patch(int64_t positions,
                      void (Job::*step)(const Patch&, const Patch&, const Buffers&) const) {
    const int64_t count = tiling_.count(positions);
    parallel_in_rounds(count, patch_work_, threads_, [&](int64_t begin, int64_t end, int thread) {
      watching_range([&] {
        Patch next = tiling_.patch(begin, positions);
        for (int64_t index = begin + 1; index <= end; ++index) {
          const Patch patch = next;
          if (index < count) next = tiling_.patch(index, positions);
          (this->*step)(patch, next, buffers_[thread]);
        }
      });
    });
  }

  /// Stages a patch into the buffer's rows from `first_row` on.
  Rows stage(const Patch& patch, int64_t first_row, const Buffers& buffers) const {
    const Rows rows{buffers.elements + first_row * patch.lanes * size_of(dtype_), patch.lanes,
                    low_offset_};
    input_.read(patch, rows, buffers.spare);
    if (scale_ != 1) {
      auto* const values = reinterpret_cast<double*>(rows.data);
      for (int64_t i = 0; i < patch.rows * patch.lanes; ++i) values[i] *= scale_;
    }
    return rows;
  }

  // NOLINTBEGIN(bugprone-unchecked-optional-access): only a job with cores summarizes
  void summarize(const Patch& patch, const Patch& next, const Buffers& buffers) const {
    const Patch chunks = patch.shifted(cores_->first_position(), patch.rows);
    if (patch.lines.size == 1) {
      summarize_along_line(chunks, buffers);
      return cores_->put_chunks(patch, buffers.summaries, vector_lanes_);
    }
    kernel_.summarize(stage(chunks, 0, buffers), patch.rows, problem_.statistic, buffers.summaries,
                      input_.lookahead(next.shifted(cores_->first_position(), next.rows)));
    cores_->put_chunks(patch, buffers.summaries, 1);
  }
  // NOLINTEND(bugprone-unchecked-optional-access)

  /// A summary needs no order, so the chunks of a single line need no transposition. Each takes a
  /// whole vector, whose lanes are then merged into the first.
  void summarize_along_line(const Patch& chunks, const Buffers& buffers) const {
    const Patch run{chunks.lines, 1, 0, chunks.start, chunks.stretches * chunks.rows, 1};
    std::byte* data = scale_ == 1 ? input_.in_place(run) : nullptr;
    if (data == nullptr) data = stage(run, 0, buffers).data;
    for (int64_t chunk = 0; chunk < chunks.stretches; ++chunk) {
      const Rows rows{data + chunk * chunks.rows * size_of(dtype_), vector_lanes_, low_offset_};
      const std::uintptr_t ahead =
          reinterpret_cast<std::uintptr_t>(rows.data) + kChunkPrefetchBytes;
      kernel_.summarize(rows, chunks.rows / vector_lanes_, problem_.statistic,
                        from_entry(buffers.summaries, chunk * vector_lanes_),
                        {.at = ahead, .step = vector_lanes_ * size_of(dtype_)});
    }
    for (int64_t half = vector_lanes_ / 2; half > 0; half /= 2) {
      kernel_.merge(buffers.summaries, from_entry(buffers.summaries, half),
                    chunks.stretches * vector_lanes_);
    }
  }

  void slide(const Patch& patch, const Patch& next, const Buffers& buffers) const {
    const int64_t tail_rows = tiling_.tail_rows;
    // Without a core between them, the tail runs straight into the heads.
    const Patch first = patch.shifted(-problem_.before, tail_rows + (cores_ ? 0 : patch.rows));
    const Rows rows = stage(first, 0, buffers);
    if (cores_) {
      stage(patch.shifted(problem_.after, patch.rows), tail_rows, buffers);
      cores_->get_cores(patch, buffers.summaries);
    }
    kernel_.slide({.rows = rows,
                   .tail_rows = tail_rows,
                   .segment = tiling_.segment,
                   .outputs = patch.rows,
                   .cores = buffers.summaries,
                   .suffixes = buffers.suffixes,
                   .results = buffers.results,
                   .statistic = problem_.statistic,
                   .min_count = static_cast<double>(problem_.min_count),
                   .correction = problem_.correction,
                   .output = output_.lookahead(patch),
                   .next_tails = input_.lookahead(next.shifted(-problem_.before, next.rows)),
                   .next_heads = input_.lookahead(next.shifted(problem_.after, next.rows))});
    if (scale_ != 1) keep_better_results(patch, rows, buffers);
    output_.write(patch, buffers.results, buffers.spare);
  }

  void keep_better_results(const Patch& patch, const Rows& free_rows,
                           const Buffers& buffers) const {
    output_.read(patch, free_rows, nullptr);
    const auto* const earlier = reinterpret_cast<const double*>(free_rows.data);
    auto* const results = reinterpret_cast<double*>(buffers.results);
    for (int64_t i = 0; i < patch.rows * patch.lanes; ++i) {
      results[i] = better_result(problem_.statistic, earlier[i], results[i], scale_);
    }
  }

  const Target& target_ = active_target();
  const int64_t vector_lanes_ = target_.vector_bytes / size_of(DType::float64);
  core::Arena arena_{core::Arena::Lifetime::call};
  const core::WindowProblem& problem_;
  const Staged staged_;
  const DType dtype_;  ///< Of the staged elements.
  const Kernel kernel_;
  const Tiling tiling_;
  const Stager input_;
  const Stager output_;
  const int64_t patch_work_;
  const int threads_;
  const int64_t low_offset_;  ///< The bytes of the staged rows, behind which come any low parts.
  Buffers* const buffers_;
  std::optional<Cores> cores_;
  double scale_ = 1;
  std::atomic<int> faults_ = 0;
};

}  // namespace

void run(const core::WindowProblem& problem, const MutableView& output) {
  Job(problem, output).run();
}

}  // namespace axisfold::cpu::windows
