#include <algorithm>
#include <numeric>
#include <vector>

#include "cpu/quantiles/answers.hpp"
#include "cpu/quantiles/routes.hpp"
#include "cpu/threads/in_rounds.hpp"

namespace axisfold::cpu::quantiles {
namespace {

/// One thread's share of the route.
class alignas(kCacheLineBytes) Selector {
 public:
  /// `order` lists the levels from the least to the greatest.
  Selector(const Job& job, int64_t max_slices, std::span<const int64_t> order, core::Arena& arena)
      : job_(job),
        order_(order),
        terms_(job.reduced, job.term_count),
        pitch_(job.padded(job.term_count)),
        staged_(job.make_staged(max_slices * pitch_, arena)),
        spare_(arena.take_bytes(pitch_ * job.key_bytes)),
        ranks_(reinterpret_cast<int64_t*>(arena.take_bytes(4 * job.levels * sizeof(int64_t)))),
        found_(ranks_ + 2 * job.levels),
        answers_(job, max_slices, arena),
        random_(job.seed) {}

  void run(const Boxes& boxes, int64_t index) {
    const Placed slices{boxes, boxes[index], pitch_};
    if (job_.term_count > 0) job_.read(slices, {terms_, terms_[0], 1}, staged_);
    for (int64_t slice = 0; slice < slices.box.size; ++slice) answer(slice, slices.box.size);
    answers_.write(slices);
  }

 private:
  void answer(int64_t slice, int64_t slices) {
    std::byte* const keys = staged_.elements + slice * pitch_ * job_.key_bytes;
    const std::byte* const mask = staged_.mask == nullptr ? nullptr : staged_.mask + slice * pitch_;
    const TermCounts counts = job_.kernel.encode(keys, mask, job_.term_count);
    if (!job_.has_answer(counts)) {
      for (const int64_t level : order_) answers_.set_nan(level * slices + slice);
      return;
    }
    const auto position_of = [&](int64_t level) { return job_.position_of(level, counts.numbers); };
    std::size_t wanted = 0;
    const auto want = [&](int64_t rank) {
      if (wanted == 0 || rank > ranks_[wanted - 1]) ranks_[wanted++] = rank;
    };
    for (const int64_t level : order_) {
      const auto [rank, fraction] = position_of(level);
      want(rank);
      if (fraction > 0) want(rank + 1);
    }
    job_.kernel.select(keys, spare_, job_.term_count, {ranks_, wanted}, found_, random_);
    int64_t at = 0;
    for (const int64_t level : order_) {
      const auto [rank, fraction] = position_of(level);
      while (ranks_[at] < rank) ++at;
      answers_.set(level * slices + slice, found_[at], found_[fraction > 0 ? at + 1 : at],
                   fraction);
    }
  }

  const Job& job_;
  std::span<const int64_t> order_;
  Boxes terms_;
  int64_t pitch_;
  Staged staged_;
  std::byte* spare_;
  int64_t* ranks_;
  int64_t* found_;
  Answers answers_;
  std::uint64_t random_;
};

/// Answers the boxes `index_of(i)`, for each i below `count`.
template <class IndexOf>
void select_boxes(const Job& job, const Boxes& boxes, int64_t count, const IndexOf& index_of,
                  core::Arena& arena) {
  const std::span order(arena.take<int64_t>(job.levels), job.levels);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int64_t level) { return job.q[level]; });

  const int64_t work = boxes.largest() * (job.term_count + job.levels) * job.tuning.select_work;
  const int threads = useful_threads(count, work);
  auto* const selectors = arena.take<Selector>(threads);
  for (int i = 0; i < threads; ++i) {
    new (selectors + i) Selector(job, boxes.largest(), order, arena);
  }
  parallel_in_rounds(count, work, threads, [&](int64_t begin, int64_t end, int thread) {
    for (int64_t i = begin; i < end; ++i) selectors[thread].run(boxes, index_of(i));
  });
}

}  // namespace

void select_gathered(const Job& job, core::Arena& arena) {
  const Tuning& tuning = job.tuning;
  const int64_t slice_bytes = (job.padded(job.term_count) + 6 * job.levels) * job.key_bytes;
  const int64_t line = kCacheLineBytes / job.key_bytes;
  // Interleaved slices share their cache lines, so they are read as many at a time as there is room
  // for.
  int64_t interleaved = std::min(job.interleaved_slices(),
                                 std::max(tuning.gathered_bytes / slice_bytes, tuning.few_slices));
  // Every thread must still get some. Asking for the threads would slow a small call.
  if (interleaved > line) {
    interleaved =
        std::clamp(job.slice_count / (kTuning.min_tasks * thread_count()), line, interleaved);
  }
  const Boxes boxes(job.kept, std::max(interleaved, tuning.tile_bytes / slice_bytes), line);
  select_boxes(job, boxes, boxes.count(), [](int64_t i) { return i; }, arena);
}

void select_gathered(const Job& job, std::span<const int64_t> slices, core::Arena& arena) {
  select_boxes(
      job, Boxes(job.kept, 1), std::ssize(slices), [&](int64_t i) { return slices[i]; }, arena);
}

}  // namespace axisfold::cpu::quantiles
