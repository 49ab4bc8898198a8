// After Floyd and Rivest's selection by sampling. A sample can only make the work short, never the
// answer wrong: the pass counts the terms on each side of a bracket, which proves where a rank
// lies.

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstring>
#include <utility>
#include <vector>

#include "cpu/float_environment.hpp"
#include "cpu/order/answers.hpp"
#include "cpu/order/routes.hpp"
#include "cpu/order/team.hpp"

namespace axisfold::cpu::order {
namespace {

/// How many terms of a slice are sampled, and how many *candidates* a bracket may hold.
struct SampleSizes {
  explicit SampleSizes(const Setup& setup) {
    const Tuning& tuning = setup.tuning;
    const auto terms = static_cast<double>(setup.term_count);
    samples = static_cast<int64_t>(std::ceil(tuning.sample_factor * std::cbrt(terms * terms)));
    // The samples within the widest bracket, which is a median's.
    const double spanned = tuning.margin * (std::sqrt(samples) + 2) + 2;
    capacity = static_cast<int64_t>((spanned + tuning.headroom * std::sqrt(spanned)) * terms /
                                    static_cast<double>(samples));
  }

  int64_t samples;
  int64_t capacity;
};

/// Takes one box of slices at a time. A *cell* is one quantile of one slice, numbered as in
/// `Answers`.
class Sieve {
 public:
  Sieve(const Job& job, const Boxes& boxes, const SampleSizes& sizes, bool* failed, Team team,
        core::Arena& arena)
      : job_(job),
        boxes_(boxes),
        pieces_(job.reduced, job.tuning.piece_bytes / job.key_bytes / boxes.largest(),
                kCacheLineBytes),
        samples_(sizes.samples),
        capacity_(sizes.capacity),
        team_(team),
        failed_(failed),
        sample_pitch_(job.padded(samples_)),
        piece_pitch_(job.padded(pieces_.largest())),
        held_bytes_(job.padded(job.tuning.held_candidates + pieces_.largest()) * job.key_bytes),
        cell_bytes_(job.padded(capacity_) * job.key_bytes),
        positions_(arena.take<int64_t>(samples_)),
        sample_(job.make_staged(boxes.largest() * sample_pitch_, arena)),
        cells_(arena.take<Cell>(boxes.largest() * job.levels)),
        candidates_(arena.take_bytes(boxes.largest() * job.levels * cell_bytes_)),
        per_thread_(arena.take<PerThread>(team.size()), team.size()),
        results_(job, boxes.largest() * job.levels, arena),
        answers_(job, boxes.largest() * job.levels, results_, arena) {
    const int64_t cells = boxes.largest() * job.levels;
    for (PerThread& local : per_thread_) {
      local = {
          job.make_staged(boxes.largest() * piece_pitch_, arena),
          reinterpret_cast<TermCounts*>(arena.take_bytes(boxes.largest() * sizeof(TermCounts))),
          reinterpret_cast<Progress*>(arena.take_bytes(cells * sizeof(Progress))),
          arena.take_bytes(cells * held_bytes_),
          arena.take_bytes(std::max(cell_bytes_, sample_pitch_ * job.key_bytes)),
          job.seed};
    }
  }

  void run(int64_t index) {
    box_ = boxes_[index];
    const int64_t cells = box_.size * job_.levels;
    for (const PerThread& local : per_thread_) {
      std::fill_n(local.counts, box_.size, TermCounts());
      std::fill_n(local.progress, cells, Progress());
    }
    const Tuning& tuning = job_.tuning;
    draw_sample();
    for_each(box_.size, samples_ * tuning.select_work, &Sieve::set_brackets);
    for_each(pieces_.count(), pieces_.largest() * cells * tuning.sift_work, &Sieve::sift);
    for_each(cells, capacity_ * tuning.select_work, &Sieve::answer);
    for (int64_t cell = 0; cell < cells; ++cell) {
      failed_[box_.first + cell % box_.size] |= cells_[cell].has_failed;
    }
    answers_.finish(0, cells, 0);
    results_.write(Region().add(boxes_, box_, 1), box_.size);
  }

 private:
  struct Cell {
    Bracket bracket;
    std::atomic<int64_t> candidates;  ///< Counts on past the capacity.
    bool has_failed;
  };
  /// What one thread has seen of a cell.
  struct Progress {
    Sifted sifted;
    int64_t held = 0;  ///< Candidates that it has yet to hand in.
  };
  /// What belongs to one thread.
  struct alignas(kCacheLineBytes) PerThread {
    Staged piece;
    TermCounts* counts;
    Progress* progress;
    std::byte* held;
    std::byte* spare;
    std::uint64_t random;
  };

  void for_each(int64_t items, int64_t work, void (Sieve::*step)(int64_t, PerThread&) const) const {
    team_.for_each(items, work,
                   [&](int64_t i, int thread) { (this->*step)(i, per_thread_[thread]); });
  }

  /// Cuts the slice into `samples_` equal stretches and draws a random term from each, so that no
  /// period in the data can mislead the sample.
  void draw_sample() const {
    const int64_t stretch = job_.term_count / samples_;
    const int64_t longer = job_.term_count % samples_;
    for (int64_t i = 0; i < samples_; ++i) {
      positions_[i] = i * stretch + std::min(i, longer) +
                      random_below(stretch + (i < longer ? 1 : 0), per_thread_[0].random);
    }
    job_.read(Region()
                  .add(boxes_, box_, sample_pitch_)
                  .add(job_.reduced, std::span(positions_, samples_), 1),
              sample_);
  }

  void set_brackets(int64_t slice, PerThread& local) const {
    const int64_t numbers =
        job_.encode(job_.from(sample_, slice * sample_pitch_), samples_).numbers;
    // The ends of each bracket, as ranks in the sample. -1 and `numbers` stand for open ends.
    std::array<int64_t, 2 * Tuning::max_brackets> ends{};
    for (int64_t level = 0; level < job_.levels; ++level) {
      const double q = job_.arguments.q[level];
      const double middle = q * static_cast<double>(numbers);
      const double margin = job_.tuning.margin * (std::sqrt(middle * (1 - q)) + 1);
      ends[2 * level] = std::max<int64_t>(std::floor(middle - margin) - 1, -1);
      ends[2 * level + 1] = std::min<int64_t>(middle + margin, numbers);
    }
    auto ranks = ends;
    auto* last = std::remove_if(ranks.data(), ranks.data() + 2 * job_.levels,
                                [&](int64_t rank) { return rank < 0 || rank == numbers; });
    std::sort(ranks.data(), last);
    last = std::unique(ranks.data(), last);
    decltype(ranks) keys{};
    if (last != ranks.data()) {
      job_.kernel.select(sample_.elements + slice * sample_pitch_ * job_.key_bytes, local.spare,
                         samples_, {ranks.data(), last}, keys.data(), local.random);
    }
    const int64_t greatest = job_.greatest_key();
    const auto key_of = [&](int64_t rank) {
      if (rank < 0) return ~greatest;
      return rank == numbers ? greatest : keys[std::find(ranks.data(), last, rank) - ranks.data()];
    };
    for (int64_t level = 0; level < job_.levels; ++level) {
      new (cells_ + level * box_.size + slice)
          Cell{{key_of(ends[2 * level]), key_of(ends[2 * level + 1])}, 0, false};
    }
  }

  void sift(int64_t piece, PerThread& local) const {
    const Boxes::Box terms = pieces_[piece];
    job_.read(Region().add(boxes_, box_, piece_pitch_).add(pieces_, terms, 1), local.piece);
    for (int64_t slice = 0; slice < box_.size; ++slice) {
      const TermCounts counts =
          job_.encode(job_.from(local.piece, slice * piece_pitch_), terms.size);
      local.counts[slice].numbers += counts.numbers;
      local.counts[slice].nans += counts.nans;
      // Once a NaN has decided the result, the slice needs no more sifting.
      if (!job_.has_answer({1, local.counts[slice].nans})) continue;
      const std::byte* const keys = local.piece.elements + slice * piece_pitch_ * job_.key_bytes;
      for (int64_t cell = slice; cell < box_.size * job_.levels; cell += box_.size) {
        Progress& progress = local.progress[cell];
        progress.held +=
            job_.kernel.sift(keys, terms.size, cells_[cell].bracket, progress.sifted,
                             local.held + cell * held_bytes_ + progress.held * job_.key_bytes);
        if (progress.held > job_.tuning.held_candidates) hand_in(cell, local);
      }
    }
  }

  void hand_in(int64_t cell, const PerThread& local) const {
    const int64_t count = std::exchange(local.progress[cell].held, 0);
    const int64_t first = cells_[cell].candidates.fetch_add(count, std::memory_order_relaxed);
    if (first + count > capacity_) return;
    std::memcpy(candidates_ + cell * cell_bytes_ + first * job_.key_bytes,
                local.held + cell * held_bytes_, count * job_.key_bytes);
  }

  void answer(int64_t cell, PerThread& own) const {
    TermCounts counts;
    Sifted sifted;
    for (const PerThread& local : per_thread_) {
      hand_in(cell, local);
      counts.numbers += local.counts[cell % box_.size].numbers;
      counts.nans += local.counts[cell % box_.size].nans;
      sifted.below += local.progress[cell].sifted.below;
      sifted.through_low += local.progress[cell].sifted.through_low;
      sifted.through_high += local.progress[cell].sifted.through_high;
    }
    if (!job_.has_answer(counts)) return answers_.set_short(cell);
    const auto [rank, fraction] = job_.position_of(cell / box_.size, counts.numbers);
    const int64_t next = fraction > 0 ? rank + 1 : rank;
    const int64_t candidates = cells_[cell].candidates;
    if (rank < sifted.below || next >= sifted.through_high || candidates > capacity_) {
      cells_[cell].has_failed = true;
      return answers_.set(cell, 0, 0, 0);
    }
    // In order, the bracket holds copies of its low end, the candidates, and copies of its high
    // end.
    const std::array<int64_t, 2> ranks{rank - sifted.through_low, next - sifted.through_low};
    const Bracket& bracket = cells_[cell].bracket;
    std::array<int64_t, 2> keys{ranks[0] < 0 ? bracket.low : bracket.high,
                                ranks[1] < 0 ? bracket.low : bracket.high};
    const auto is_candidate = [&](int64_t at) { return at >= 0 && at < candidates; };
    const int first = is_candidate(ranks[0]) ? 0 : 1;
    const int end = next > rank && is_candidate(ranks[1]) ? 2 : 1;
    if (first < end) {
      job_.kernel.select(candidates_ + cell * cell_bytes_, own.spare, candidates,
                         {ranks.data() + first, ranks.data() + end}, keys.data() + first,
                         own.random);
    }
    answers_.set(cell, keys[0], keys[next - rank], fraction);
  }

  const Job& job_;
  const Boxes& boxes_;
  const Boxes pieces_;  ///< Of the terms.
  const int64_t samples_;
  const int64_t capacity_;
  const Team team_;
  bool* const failed_;
  const int64_t sample_pitch_;
  const int64_t piece_pitch_;
  const int64_t held_bytes_;
  const int64_t cell_bytes_;
  int64_t* const positions_;
  const Staged sample_;
  Cell* const cells_;
  std::byte* const candidates_;
  const std::span<PerThread> per_thread_;
  const Results results_;
  const Answers answers_;
  Boxes::Box box_{};
};

}  // namespace

bool suits_sieve(const Setup& setup) {
  if (setup.term_count < setup.tuning.min_sieved_terms || setup.levels > Tuning::max_brackets) {
    return false;
  }
  const DefaultFloatEnvironment environment;
  return setup.levels * SampleSizes(setup).capacity <= setup.term_count;
}

std::vector<int64_t> sieve(const Job& job) {
  const DefaultFloatEnvironment environment;
  const Tuning& tuning = job.tuning;
  const SampleSizes sizes(job);
  const int64_t room = 2 * tuning.few_slices * job.term_count / (job.levels * sizes.capacity);
  const Boxes boxes(job.kept, std::min({job.interleaved_lines(), tuning.max_sieved_slices, room}),
                    kCacheLineBytes / job.key_bytes);
  const int64_t work = boxes.largest() * job.term_count * job.levels * tuning.sift_work;

  // An arena of its own, so that this memory is freed before any failed slice is gathered.
  core::Arena arena(core::Arena::Lifetime::any);
  bool* const failed = arena.take<bool>(job.line_count);
  std::fill_n(failed, job.line_count, false);
  const bool shares =
      boxes.count() < kTuning.min_tasks * thread_count() || work >= kTuning.round_bytes;
  run_workers<Sieve>(boxes.count(), work, shares, arena, job, boxes, sizes, failed);
  std::vector<int64_t> slices;
  for (int64_t i = 0; i < job.line_count; ++i) {
    if (failed[i]) slices.push_back(i);
  }
  return slices;
}

}  // namespace axisfold::cpu::order
