// Windows by time or by key. docs/internals/windows.md describes the way of a call.

#include <algorithm>
#include <cstring>
#include <string>

#include "core/edges.hpp"
#include "cpu/float_environment.hpp"
#include "cpu/schedule/schedule.hpp"
#include "cpu/threads/in_rounds.hpp"
#include "cpu/windows/pass.hpp"
#include "cpu/windows/tuning.hpp"

namespace axisfold::cpu::windows {
namespace {

/// The summaries of the whole chunks of every line, as a binary tree. Node i merges the nodes 2i
/// and 2i + 1, and the chunks are the second half of the nodes.
class ChunkTree {
 public:
  explicit ChunkTree(const Pass& pass)
      : loops_(pass.loops),
        fields_(pass.accumulation.algebra->fields),
        lines_(pass.operands.kept.outputs),
        chunks_(pass.operands.along.size / kRaggedChunk),
        nodes_(take_zeroed_planes(pass.arena, fields_, 2 * chunks_ * lines_)) {}

  void put(int64_t chunk, const Boxes::Box& lines, Planes summaries) const {
    copy(node(chunks_ + chunk, lines.first), summaries, lines.size);
  }
  /// Call once all chunks are put.
  void build() const {
    const DefaultFloatEnvironment environment;
    for (int64_t i = chunks_ - 1; i > 0; --i) {
      copy(node(i, 0), node(2 * i, 0), lines_);
      loops_.merge(node(i, 0), node(2 * i + 1, 0), lines_);
    }
  }
  /// Of the chunks from `first` up to `end`, which are not none.
  void get(int64_t first, int64_t end, const Boxes::Box& lines, Planes to) const {
    bool is_empty = true;
    const auto take = [&](int64_t index) {
      if (std::exchange(is_empty, false)) return copy(to, node(index, lines.first), lines.size);
      loops_.merge(to, node(index, lines.first), lines.size);
    };
    for (first += chunks_, end += chunks_; first < end; first /= 2, end /= 2) {
      if (first % 2 == 1) take(first++);
      if (end % 2 == 1) take(--end);
    }
  }

 private:
  [[nodiscard]] Planes node(int64_t index, int64_t line) const {
    return from_entry(nodes_, index * lines_ + line);
  }
  void copy(Planes to, Planes from, int64_t count) const { copy_entries(to, from, fields_, count); }

  const Loops& loops_;
  const int fields_;
  const int64_t lines_;
  const int64_t chunks_;
  const Planes nodes_;
};

/// How the outputs are cut. The thread count plays no part.
struct RaggedTiling {
  explicit RaggedTiling(const Pass& pass)
      : length(pass.operands.along.size),
        edges(pass.operands.signature.extent, pass.operands.sequence, length),
        is_series(pass.operands.kept.outputs == 1),
        boxes(pass.operands.kept.axes(),
              std::max(kRaggedRowBytes / size_of(pass.dtype) / pass.terms.planes(), kMinColumns),
              vector_lanes()),
        max_rows(is_series ? 4 * kMaxCoreless : 2 * kMaxCoreless),
        max_outputs(std::min(max_rows - kMaxCoreless, length)),
        legs(ceil_div(length, kRaggedLeg)),
        has_cores(edges.may_exceed(kMaxCoreless)) {}

  [[nodiscard]] int64_t lanes_for(int64_t lines) const {
    return is_series ? 1 : ceil_div(lines, vector_lanes()) * vector_lanes();
  }
  [[nodiscard]] Patch patch(const Boxes::Box& lines, int64_t start, int64_t rows) const {
    return {lines, 1, 0, start, rows, lanes_for(lines.size)};
  }

  const int64_t length;
  const core::Edges edges;
  const bool is_series;
  const Boxes boxes;
  const int64_t max_rows;     ///< Of a patch's terms.
  const int64_t max_outputs;  ///< Of a patch.
  const int64_t legs;         ///< A task takes one *leg* of the axis, for one box of lines.
  const bool has_cores;
};

class RaggedJob {
 public:
  explicit RaggedJob(Pass& pass)
      : pass_(pass),
        tiling_(pass),
        lanes_(tiling_.lanes_for(tiling_.boxes.largest())),
        leg_(std::min(kRaggedLeg, tiling_.length)),
        leg_work_(leg_ * lanes_ * kOutputWork * (tiling_.is_series ? vector_lanes() / 2 : 1)),
        threads_(useful_threads(tiling_.legs * tiling_.boxes.count(), leg_work_)) {
    // A series is finished in whole vectors.
    const int64_t outputs = tiling_.max_outputs + vector_lanes();
    if (tiling_.has_cores) tree_ = &pass.arena.make<ChunkTree>(pass);
    buffers_ = pass.make_buffers(
        threads_,
        {.terms = std::min(tiling_.max_rows, tiling_.length) * lanes_,
         .outputs = outputs * lanes_,
         .suffixes = std::min(kMaxCoreless, tiling_.length) + 1,
         .summaries = tiling_.has_cores ? std::max(lanes_, kSeriesChunks * vector_lanes()) : 0});
    sums_pitch_ =
        Planes::pitch_for(outputs * std::min(lanes_, vector_lanes()) * size_of(DType::float64));
    own_bytes_ =
        Planes::pitch_for(2 * leg_ * size_of(DType::int64)) + sums_pitch_ * pass.accumulator.sums;
    own_ = pass.arena.take_bytes(threads_ * own_bytes_);
  }

  bool run() {
    if (tree_ != nullptr) {
      for_each_leg(&RaggedJob::summarize);
      tree_->build();
    }
    for_each_leg(&RaggedJob::slide);
    return pass_.finish(buffers_);
  }

 private:
  /// A series is summarized this many chunks at a time, each across a vector.
  static constexpr int64_t kSeriesChunks = 8;
  static_assert(kRaggedLeg % kRaggedChunk == 0 && kMaxCoreless >= 4 * kRaggedChunk);

  void for_each_leg(void (RaggedJob::*step)(const Boxes::Box&, int64_t, int64_t, int)) {
    const int64_t boxes = tiling_.boxes.count();
    parallel_in_rounds(tiling_.legs * boxes, leg_work_, threads_,
                       [&](int64_t begin, int64_t end, int thread) {
                         for (int64_t task = begin; task < end; ++task) {
                           const int64_t first = task / boxes * kRaggedLeg;
                           (this->*step)(tiling_.boxes[task % boxes], first,
                                         std::min(kRaggedLeg, tiling_.length - first), thread);
                         }
                       });
  }

  [[nodiscard]] Stager stager(const Boxes::Box& lines, int64_t start, int64_t rows) const {
    return pass_.stager(tiling_.boxes, tiling_.patch(lines, start, rows));
  }

  void summarize(const Boxes::Box& lines, int64_t first, int64_t count, int thread) {
    const Buffers& buffers = buffers_[thread];
    const int64_t width = vector_lanes();
    const int64_t end = (first + count) / kRaggedChunk;
    for (int64_t chunk = first / kRaggedChunk; chunk < end;) {
      const int64_t chunks = tiling_.is_series ? std::min(kSeriesChunks, end - chunk) : 1;
      Rows rows =
          pass_.stage(stager(lines, chunk * kRaggedChunk, chunks * kRaggedChunk), 0, buffers);
      if (!tiling_.is_series) {
        pass_.loops.summarize(rows, kRaggedChunk, buffers.summaries, {});
        tree_->put(chunk++, lines, buffers.summaries);
        continue;
      }
      rows.lanes = width;
      for (int64_t i = 0; i < chunks; ++i, rows.terms.base += kRaggedChunk * size_of(pass_.dtype)) {
        pass_.loops.summarize(rows, kRaggedChunk / width, from_entry(buffers.summaries, i * width),
                              {});
      }
      pass_.merge_lanes(buffers.summaries, chunks);
      for (int64_t i = 0; i < chunks; ++i) {
        tree_->put(chunk++, lines, from_entry(buffers.summaries, i * width));
      }
    }
  }

  void slide(const Boxes::Box& lines, int64_t first, int64_t count, int thread) {
    const Buffers& buffers = buffers_[thread];
    std::byte* const own = own_ + thread * own_bytes_;
    int64_t* begins = reinterpret_cast<int64_t*>(own + sums_pitch_ * pass_.accumulator.sums);
    int64_t* ends = begins + leg_;
    tiling_.edges.find(first, count, begins, ends);
    while (count > 0) {
      const int64_t top = begins[0];
      // A long window leaves out its core, which is whole chunks. Its tail has at least one chunk,
      // so that many outputs share the core.
      const bool has_core = ends[0] - top > kMaxCoreless;
      const int64_t core_begin = (top / kRaggedChunk + 2) * kRaggedChunk;
      const int64_t core_rows = has_core ? ends[0] / kRaggedChunk * kRaggedChunk - core_begin : 0;
      const int64_t last_end = top + core_rows + tiling_.max_rows;
      int64_t outputs = 0;
      for (const int64_t most = std::min(count, tiling_.max_outputs); outputs < most; ++outputs) {
        const bool fits = has_core ? begins[outputs] <= core_begin
                                   : ends[outputs] - begins[outputs] <= kMaxCoreless;
        if (!fits || ends[outputs] > last_end) break;
        begins[outputs] -= top;
        ends[outputs] -= top + core_rows;
      }
      const int64_t rows = ends[outputs - 1];
      const int64_t split = has_core ? core_begin - top : rows;
      const Stager own_rows = stager(lines, first, outputs);
      Ragged job{
          pass_.slide_into(pass_.stage(stager(lines, top, split), 0, buffers), own_rows, buffers),
          begins,
          ends,
          outputs,
          split,
          {own, sums_pitch_}};
      if (has_core) {
        pass_.stage(stager(lines, core_begin + core_rows, rows - split), split, buffers);
        tree_->get(core_begin / kRaggedChunk, (core_begin + core_rows) / kRaggedChunk, lines,
                   buffers.summaries);
        job.slide.cores = buffers.summaries;
      }
      pass_.loops.slide_ragged(job);
      pass_.shorten_groupless(own_rows.patch(), buffers);
      pass_.write(own_rows, buffers);
      first += outputs;
      count -= outputs;
      begins += outputs;
      ends += outputs;
    }
  }

  Pass& pass_;
  const RaggedTiling tiling_;
  const int64_t lanes_;
  const int64_t leg_;
  const int64_t leg_work_;
  const int threads_;
  const ChunkTree* tree_ = nullptr;
  std::span<Buffers> buffers_;
  // For each thread, the planes of its outputs' sums, and then their edges.
  int64_t sums_pitch_;
  int64_t own_bytes_;
  std::byte* own_;
};

}  // namespace

bool run_ragged(Pass& pass) { return RaggedJob(pass).run(); }

std::string describe_ragged(const Pass& pass) {
  const RaggedTiling tiling(pass);
  return "lines: " + std::to_string(pass.operands.kept.outputs) + " of " +
         std::to_string(tiling.length) + "\nloop: two scans between edges" +
         (tiling.has_cores ? ", with cores" : "") +
         "\ntasks: " + std::to_string(tiling.legs * tiling.boxes.count()) + "\n";
}

}  // namespace axisfold::cpu::windows
