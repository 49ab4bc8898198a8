#include "cpu/groups/driver.hpp"

#include <algorithm>
#include <atomic>
#include <span>

#include "cpu/groups/reader.hpp"
#include "cpu/groups/tuning.hpp"
#include "cpu/groups/writer.hpp"
#include "cpu/schedule/schedule.hpp"
#include "cpu/threads/threads.hpp"

namespace axisfold::cpu::groups {
namespace {

/// What the workers of a job have in common.
struct Board {
  Board(const Job& job, core::Arena& arena)
      : job(job),
        slab_states(job.destination.groups * job.max_cells * job.lanes),
        groups_per_batch(std::clamp<int64_t>(Tuning::state_block / (job.max_cells * job.lanes), 1,
                                             job.destination.groups)),
        parts(*job.algebra, job.parts > 1 ? job.parts * job.slabs * slab_states : 0, arena) {}

  [[nodiscard]] int64_t batch_states() const {
    return groups_per_batch * job.max_cells * job.lanes;
  }
  /// The place in `parts` of a group's first state.
  [[nodiscard]] int64_t place(int64_t part, const Slab& slab, int64_t group) const {
    return (part * job.slabs + slab.index) * slab_states + group * slab.cells * job.lanes;
  }

  const Job& job;
  const int64_t slab_states;
  /// Tables are closed, and parts merged, this many groups at a time.
  const int64_t groups_per_batch;
  const StatePlanes parts;
  std::atomic<bool> all_ordinary = true;
  alignas(kCacheLineBytes) std::atomic<int64_t> next_task = 0;
};

/// Takes tasks until none is left. It belongs to no thread, and goes on where it stopped, so a task
/// may span many rounds.
class alignas(kCacheLineBytes) TaskRunner {
 public:
  TaskRunner(Board& board, core::Arena& arena)
      : board_(board),
        job_(board.job),
        table_(job_, board.batch_states(), arena),
        reader_(job_, arena),
        writer_(job_, board.batch_states(), arena),
        states_(*job_.algebra, board.batch_states(), arena) {}

  [[nodiscard]] bool is_done() const { return is_done_; }

  void work_for_a_round() {
    for (int64_t work = 0; work < GroupTuning::round_elements && !is_done_;) {
      if (!reader_.all_ordinary()) board_.all_ordinary = false;
      if (!board_.all_ordinary.load(std::memory_order_relaxed)) {
        is_done_ = true;
      } else if (!reader_.is_done()) {
        work += reader_.read_block(table_);
      } else if (closed_groups_ < task_.labels.count) {
        work += close_batch() * GroupTuning::elements_per_state;
      } else {
        start_next_task();
      }
    }
  }

  void merge_parts(int64_t slab_index, int64_t first_group) const {
    const Slab slab = job_.slab(slab_index);
    const LabelRange labels{
        first_group, std::min(board_.groups_per_batch, job_.destination.groups - first_group)};
    const int64_t count = labels.count * slab.cells * job_.lanes;
    states_.copy(0, board_.parts, board_.place(0, slab, first_group), count);
    for (int64_t part = 1; part < job_.parts; ++part) {
      job_.algebra->merge(states_.from(0), board_.parts.from(board_.place(part, slab, first_group)),
                          count);
    }
    writer_.write(slab, labels, states_.from(0));
  }

 private:
  void start_next_task() {
    const int64_t index = board_.next_task.fetch_add(1, std::memory_order_relaxed);
    is_done_ = index >= job_.tasks();
    if (is_done_) return;
    task_ = job_.task(index);
    closed_groups_ = 0;
    table_.open(task_);
    reader_.start(task_);
  }

  /// Returns the number of states.
  int64_t close_batch() {
    const LabelRange labels{task_.labels.first + closed_groups_,
                            std::min(board_.groups_per_batch, task_.labels.count - closed_groups_)};
    const int64_t count = labels.count * task_.slab.cells * job_.lanes;
    table_.close(closed_groups_, labels.count, states_);
    closed_groups_ += labels.count;
    if (job_.parts == 1) {
      writer_.write(task_.slab, labels, states_.from(0));
    } else {
      board_.parts.copy(board_.place(task_.part, task_.slab, labels.first), states_, 0, count);
    }
    return count;
  }

  Board& board_;
  const Job& job_;
  Table table_;
  Reader reader_;
  const Writer writer_;
  const StatePlanes states_;
  Task task_{};
  int64_t closed_groups_ = 0;
  bool is_done_ = false;
};

void run_rounds(const Job& job, std::span<TaskRunner* const> runners) {
  // The pool goes by the number of tasks when it decides whether to wake its threads. So a long
  // job gives each runner a stretch of them, of which all but the first are empty.
  const bool is_long =
      job.grouping.x().size() >= kTuning.min_tasks_to_wake * GroupTuning::min_task_elements;
  const int64_t stretch = is_long ? ceil_div(kTuning.min_tasks_to_wake, job.workers) : 1;
  for (;;) {
    parallel_for(job.workers * stretch, job.workers, [&](int64_t task, int /*thread*/) {
      if (task % stretch == 0) runners[task / stretch]->work_for_a_round();
    });
    if (std::ranges::all_of(runners, &TaskRunner::is_done)) return;
    poll_context();
  }
}

/// Returns false, with the destination partly written, if an element needs a scale and the job has
/// only the ordinary band (`kBandUnits`).
bool run_job(const Job& job) {
  core::Arena arena(core::Arena::Lifetime::call);
  Board board(job, arena);
  const std::span runners(arena.take<TaskRunner*>(job.workers), job.workers);
  for (TaskRunner*& runner : runners) runner = &arena.make<TaskRunner>(board, arena);
  run_rounds(job, runners);
  if (!board.all_ordinary) return false;
  if (job.parts == 1) return true;
  const int64_t batches = ceil_div(job.destination.groups, board.groups_per_batch);
  parallel_for(job.slabs * batches, job.workers, [&](int64_t task, int thread) {
    runners[thread]->merge_parts(task / batches, task % batches * board.groups_per_batch);
  });
  return true;
}

bool is_empty(const core::Grouping& grouping, const Destination& destination) {
  const Dims kept = core::output_shape(grouping.x().shape(), grouping.reduced(), false);
  return destination.groups == 0 || std::ranges::count(kept, 0) > 0;
}

}  // namespace

void run(const core::Grouping& grouping, const Survey& survey, const Destination& destination) {
  if (is_empty(grouping, destination)) return;
  const int threads = thread_count();
  if (run_job(Job(grouping, survey, destination, 1, threads))) return;
  run_job(Job(grouping, survey, destination, kBandUnits.size(), threads));
}

std::string describe(const core::Grouping& grouping, const Survey& survey,
                     const Destination& destination) {
  if (is_empty(grouping, destination)) return "no outputs";
  return Job(grouping, survey, destination, 1, thread_count()).describe();
}

}  // namespace axisfold::cpu::groups
