#include <algorithm>
#include <optional>

#include "cpu/float_environment.hpp"
#include "cpu/threads/in_rounds.hpp"
#include "cpu/windows/cores.hpp"
#include "cpu/windows/pass.hpp"
#include "cpu/windows/tuning.hpp"

namespace axisfold::cpu::windows {
namespace {

Tiling tiling_for(const Pass& pass) {
  const bool is_light = pass.terms.planes() <= kMaxLightPlanes &&
                        (pass.accumulator.sums <= kMaxLightSums || pass.loops.is_ordered);
  return {pass.operands, size_of(pass.dtype), is_light ? kMaxSegment : kMaxSegment / 2,
          vector_lanes()};
}

class EvenJob {
 public:
  explicit EvenJob(Pass& pass)
      : pass_(pass),
        tiling_(tiling_for(pass)),
        patch_work_(tiling_.stretch * tiling_.max_lanes() * kOutputWork),
        threads_(useful_threads(tiling_.count(tiling_.length), patch_work_)) {
    const int64_t lanes = tiling_.max_lanes();
    if (tiling_.core_chunks > 0) {
      cores_.emplace(active_target(), pass.loops, pass.accumulation.algebra->fields, tiling_,
                     pass.arena);
    }
    buffers_ = pass.make_buffers(
        threads_, {.terms = (tiling_.tail_rows + tiling_.stretch) * lanes,
                   .outputs = tiling_.stretch * lanes,
                   .suffixes = tiling_.has_tail ? std::min(tiling_.segment, tiling_.stretch) : 1,
                   .summaries = cores_ ? lanes * vector_lanes_ : 0});
  }

  bool run() {
    if (cores_) {
      for_each_patch(cores_->positions(), &EvenJob::summarize);
      const DefaultFloatEnvironment environment;
      cores_->merge_chunks();
    }
    for_each_patch(tiling_.length, &EvenJob::slide);
    return pass_.finish(buffers_);
  }

 private:
  /// A step is also shown the patch that its thread is likely to take next.
  void for_each_patch(int64_t positions,
                      void (EvenJob::*step)(const Patch&, const Patch&, const Buffers&)) {
    const int64_t count = tiling_.count(positions);
    parallel_in_rounds(count, patch_work_, threads_, [&](int64_t begin, int64_t end, int thread) {
      Patch next = tiling_.patch(begin, positions);
      for (int64_t index = begin + 1; index <= end; ++index) {
        const Patch patch = next;
        if (index < count) next = tiling_.patch(index, positions);
        (this->*step)(patch, next, buffers_[thread]);
      }
    });
  }

  [[nodiscard]] Stager stager(const Patch& patch) const {
    return pass_.stager(tiling_.boxes, patch);
  }
  [[nodiscard]] Lookahead lookahead(const Patch& patch, int64_t distance) const {
    return stager(patch.shifted(distance, patch.rows)).lookahead(kX);
  }

  // NOLINTBEGIN(bugprone-unchecked-optional-access): only a job with cores summarizes
  void summarize(const Patch& patch, const Patch& next, const Buffers& buffers) {
    const Patch chunks = patch.shifted(cores_->first_position(), patch.rows);
    if (patch.lines.size == 1 && !pass_.loops.is_ordered) {
      summarize_along_line(chunks, buffers);
      return cores_->put_chunks(patch, buffers.summaries, vector_lanes_);
    }
    if (!pass_.accumulation.forgets || !summarize_ends(chunks, buffers)) {
      pass_.loops.summarize(pass_.stage(stager(chunks), 0, buffers), patch.rows, buffers.summaries,
                            lookahead(next, cores_->first_position()));
    }
    cores_->put_chunks(patch, buffers.summaries, 1);
  }
  // NOLINTEND(bugprone-unchecked-optional-access)

  /// Of the last few rows alone. Returns whether every lane has a term there.
  bool summarize_ends(const Patch& chunks, const Buffers& buffers) {
    const int64_t rows = std::min(chunks.rows, kLatestRows);
    const Stager ends = stager(chunks.shifted(chunks.rows - rows, rows));
    pass_.loops.summarize(pass_.stage(ends, 0, buffers), rows, buffers.summaries, {});
    const std::span counts(buffers.summaries.at<double>(0), chunks.lines.size * chunks.stretches);
    return std::ranges::find(counts, 0) == counts.end();
  }

  /// Where a summary needs no order, the chunks of a single line need no transposition. Each takes
  /// a whole vector, whose lanes are then merged into the first.
  void summarize_along_line(const Patch& chunks, const Buffers& buffers) {
    const Stager run =
        stager({chunks.lines, 1, 0, chunks.start, chunks.stretches * chunks.rows, 1});
    const int64_t stride = pass_.operands.along.stride[kX];
    Planes terms{pass_.terms.are_elements() ? run.in_place(kX, pass_.dtype) : nullptr, 0};
    // Where the run is staged, it has been read already, and the next one is wanted.
    const int64_t distance =
        terms.base != nullptr ? kChunkPrefetchBytes : run.patch().rows * stride;
    if (terms.base == nullptr) terms = pass_.stage(run, 0, buffers).terms;
    for (int64_t chunk = 0; chunk < chunks.stretches; ++chunk) {
      const int64_t first = chunk * chunks.rows;
      const Rows rows{{terms.base + first * size_of(pass_.dtype), terms.pitch},
                      vector_lanes_,
                      pass_.terms.intake()};
      pass_.loops.summarize(
          rows, chunks.rows / vector_lanes_, from_entry(buffers.summaries, chunk * vector_lanes_),
          {.at = run.start(kX) + first * stride + distance, .step = vector_lanes_ * stride});
    }
    pass_.merge_lanes(buffers.summaries, chunks.stretches);
  }

  void slide(const Patch& patch, const Patch& next, const Buffers& buffers) {
    const int64_t tail_rows = tiling_.tail_rows;
    const int64_t to_tail = tiling_.has_tail ? -tiling_.reach.before : 0;
    // Without a core between them, the tail runs straight into the heads.
    const bool is_one_piece = !cores_ || !tiling_.has_tail;
    const Patch first = patch.shifted(to_tail, tail_rows + (is_one_piece ? patch.rows : 0));
    const Stager outputs = stager(patch);
    Slide slide = pass_.slide_into(pass_.stage(stager(first), 0, buffers), outputs, buffers);
    if (!is_one_piece) {
      pass_.stage(stager(patch.shifted(tiling_.reach.after, patch.rows)), tail_rows, buffers);
    }
    if (cores_) cores_->get_cores(patch, buffers.summaries);
    slide.has_tail = tiling_.has_tail;
    slide.tail_rows = tail_rows;
    slide.segment = tiling_.segment;
    slide.outputs = patch.rows;
    slide.cores = buffers.summaries;
    slide.output = outputs.lookahead(kOutput);
    slide.next_tails = lookahead(next, to_tail);
    slide.next_heads = lookahead(next, tiling_.reach.after);
    pass_.loops.slide(slide);
    pass_.shorten_groupless(patch, buffers);
    pass_.write(outputs, buffers);
  }

  Pass& pass_;
  const int64_t vector_lanes_ = vector_lanes();
  const Tiling tiling_;
  const int64_t patch_work_;
  const int threads_;
  std::span<Buffers> buffers_;
  std::optional<Cores> cores_;
};

}  // namespace

bool run_even(Pass& pass) { return EvenJob(pass).run(); }

std::string describe_even(const Pass& pass) { return tiling_for(pass).describe(); }

}  // namespace axisfold::cpu::windows
