#include <algorithm>
#include <cstring>

#include "cpu/float_environment.hpp"
#include "cpu/order/batches.hpp"
#include "cpu/order/routes.hpp"
#include "cpu/order/slice.hpp"
#include "cpu/schedule/schedule.hpp"

namespace axisfold::cpu::order {
namespace {

/// Takes one box of lines at a time. A team takes one line, and goes through it in pieces.
class alignas(kCacheLineBytes) Gatherer {
 public:
  /// `chosen` lists the boxes to take, or is empty for all.
  Gatherer(const Job& job, const Boxes& boxes, std::span<const int64_t> chosen,
           const Partition& partition, bool shares, Team team, core::Arena& arena)
      : job_(job),
        boxes_(boxes),
        chosen_(chosen),
        partition_(partition),
        team_(team),
        pieces_(job.reduced, shares ? job.tuning.piece_terms : job.term_count),
        pitch_(job.padded(job.term_count)),
        piece_pitch_(job.padded(pieces_.largest())),
        slices_(job.slices_per_line()),
        lines_(job.make_staged(boxes.largest() * pitch_, arena)),
        results_(job, boxes.largest() * (finds_ranks() ? pitch_ : job.levels * slices_), arena),
        workers_(make_each<SliceWorker>(job.codes ? team.size() : 1, arena, job, partition.longest,
                                        held(), results_, job.codes ? Team::alone() : team)),
        locals_(arena.take<Local>(team.size())) {
    const bool needs_piece = shares || partition.places != nullptr;
    for (Local& local : std::span(locals_, team.size())) {
      const int64_t room = boxes.largest() * piece_pitch_;
      local = {needs_piece ? job.make_staged(room, arena) : lines_,
               job.codes ? job.make_staged(partition.longest, arena) : Staged(),
               finds_ranks() && partition.places != nullptr ? arena.take<double>(room) : nullptr};
    }
  }

  void run(int64_t index) {
    box_ = boxes_[chosen_.empty() ? index : chosen_[index]];
    const Tuning& tuning = job_.tuning;
    const int64_t pieces = job_.term_count > 0 ? pieces_.count() : 0;
    const int64_t piece_work = pieces_.largest() * tuning.pass_work;
    team_.for_each(pieces, piece_work,
                   [&](int64_t i, int thread) { stage(pieces_[i], locals_[thread]); });
    if (workers_.size() == 1) {
      answer(0, box_.size * slices_, 0);
    } else {
      // A batch is the groups that start within so many terms.
      const int64_t batches = job_.term_count / tuning.piece_terms + 1;
      const auto first_of = [&](int64_t batch) {
        const std::span starts = partition_.starts.first(slices_);
        return std::ranges::lower_bound(starts, batch * tuning.piece_terms) - starts.begin();
      };
      team_.for_each(batches, tuning.piece_terms * tuning.select_work,
                     [&](int64_t i, int thread) { answer(first_of(i), first_of(i + 1), thread); });
    }
    if (finds_ranks()) {
      team_.for_each(pieces, piece_work,
                     [&](int64_t i, int thread) { write_ranks(pieces_[i], locals_[thread]); });
    } else {
      results_.write(Region().add(boxes_, box_, slices_).add(job_.groups, 0, slices_, 1),
                     box_.size * slices_);
    }
  }

 private:
  /// One thread's buffers.
  struct Local {
    Staged piece;
    Staged slice;  ///< A group is copied here, since ordering it overwrites what follows it.
    double* ranks;
  };

  [[nodiscard]] bool finds_ranks() const { return job_.finds(Statistic::rank); }
  [[nodiscard]] int64_t held() const {
    return std::min(boxes_.largest() * slices_, ceil_div(Neighbours::kHeld, job_.levels));
  }

  /// Calls `move(to, from, bytes)` for the elements, and any mask and weights.
  template <class Move>
  void for_each_plane(const Staged& to, const Staged& from, const Move& move) const {
    move(to.elements, from.elements, job_.key_bytes);
    if (job_.has_mask()) move(to.mask, from.mask, 1);
    if (job_.weights) {
      move(reinterpret_cast<std::byte*>(to.weights), reinterpret_cast<std::byte*>(from.weights),
           size_of(DType::float64));
    }
  }

  void stage(const Boxes::Box& piece, const Local& local) const {
    if (partition_.places == nullptr) {
      Staged to = job_.from(lines_, piece.first);
      to.spare = local.piece.spare;
      return job_.read(Region().add(boxes_, box_, pitch_).add(pieces_, piece, 1), to);
    }
    job_.read(Region().add(boxes_, box_, piece_pitch_).add(pieces_, piece, 1), local.piece);
    const auto move = [&](std::byte* to, const std::byte* from, int64_t bytes) {
      with_integer_of(bytes, [&]<class T>(T) {
        scatter(reinterpret_cast<T*>(to), reinterpret_cast<const T*>(from),
                partition_.places + piece.first, piece.size);
      });
    };
    for (int64_t line = 0; line < box_.size; ++line) {
      for_each_plane(job_.from(lines_, line * pitch_), job_.from(local.piece, line * piece_pitch_),
                     move);
    }
  }

  /// The slices of the box are numbered line by line.
  void answer(int64_t first, int64_t end, int thread) const {
    if (first == end) return;
    SliceWorker& worker = workers_[thread];
    const int64_t level_pitch = box_.size * slices_;
    int64_t line_start = first / slices_ * pitch_;
    for (int64_t at = first, group = first % slices_; at < end; ++at) {
      const int64_t start = line_start + partition_.starts[group];
      const int64_t count = partition_.starts[group + 1] - partition_.starts[group];
      Staged slice = job_.from(lines_, start);
      if (job_.codes) {
        for_each_plane(locals_[thread].slice, slice,
                       [count](std::byte* to, const std::byte* from, int64_t bytes) {
                         std::memcpy(to, from, count * bytes);
                       });
        slice = locals_[thread].slice;
      }
      finds_ranks() ? worker.rank(slice, count, results_.plane() + start)
                    : worker.answer(slice, count, at, level_pitch);
      if (++group < slices_) continue;
      group = 0;
      line_start += pitch_;
    }
    worker.flush(end, level_pitch);
  }

  void write_ranks(const Boxes::Box& piece, const Local& local) const {
    const std::uint32_t* const places = partition_.places;
    const int64_t grouped = partition_.starts.back();
    double* const ranks = places != nullptr ? local.ranks : results_.plane() + piece.first;
    const int64_t pitch = places != nullptr ? piece_pitch_ : pitch_;
    for (int64_t line = 0; line < box_.size; ++line) {
      double* const to = ranks + line * pitch;
      const double* const from = results_.plane() + line * pitch_;
      if (places == nullptr) {
        std::fill(to + std::clamp<int64_t>(grouped - piece.first, 0, piece.size), to + piece.size,
                  kNan);
        continue;
      }
      for (int64_t i = 0; i < piece.size; ++i) {
        const int64_t place = places[piece.first + i];
        to[i] = place < grouped ? from[place] : kNan;
      }
    }
    job_.write(job_.outputs[0], Region().add(boxes_, box_, pitch).add(pieces_, piece, 1),
               DType::float64, reinterpret_cast<std::byte*>(ranks), nullptr);
  }

  const Job& job_;
  const Boxes& boxes_;
  const std::span<const int64_t> chosen_;
  const Partition& partition_;
  const Team team_;
  const Boxes pieces_;  ///< Of the terms.
  const int64_t pitch_;
  const int64_t piece_pitch_;
  const int64_t slices_;  ///< In a line.
  const Staged lines_;
  const Results results_;
  const std::span<SliceWorker> workers_;
  Local* const locals_;
  Boxes::Box box_{};
};

}  // namespace

void run_gathered(const Job& job, const Partition& partition, std::span<const int64_t> chosen,
                  core::Arena& arena) {
  const auto run = [&](const Boxes& boxes, bool shares) {
    const int64_t outputs = job.levels * job.slices_per_line();
    const int64_t work = boxes.largest() * (job.term_count + outputs + 1) * job.tuning.select_work;
    run_workers<Gatherer>(chosen.empty() ? boxes.count() : std::ssize(chosen), work, shares, arena,
                          job, boxes, chosen, partition, shares);
  };
  if (!chosen.empty()) return run(Boxes(job.kept, 1), false);
  const Tuning& tuning = job.tuning;
  // Selecting the quantiles of one slice is the only step that threads cannot share.
  const bool can_share = job.codes || job.weights || !job.finds(Statistic::quantile);
  if (can_share && job.term_count >= tuning.min_shared_terms &&
      job.line_count < kTuning.min_tasks * thread_count()) {
    const DefaultFloatEnvironment environment;
    return run(Boxes(job.kept, 1), true);
  }
  const int64_t line_bytes =
      (job.padded(job.term_count) + 6 * job.levels * job.slices_per_line()) * job.key_bytes;
  const int64_t grain = kCacheLineBytes / job.key_bytes;
  // Interleaved lines share their cache lines, so they are read as many at a time as there is room
  // for.
  int64_t interleaved = std::min(job.interleaved_lines(),
                                 std::max(tuning.gathered_bytes / line_bytes, tuning.few_slices));
  // Every thread must still get some. Asking for the threads would slow a small call.
  if (interleaved > grain) {
    interleaved =
        std::clamp(job.line_count / (kTuning.min_tasks * thread_count()), grain, interleaved);
  }
  run(Boxes(job.kept, std::max(interleaved, tuning.tile_bytes / line_bytes), grain), false);
}

}  // namespace axisfold::cpu::order
