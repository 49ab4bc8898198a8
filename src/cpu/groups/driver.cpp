#include "cpu/groups/driver.hpp"

#include <algorithm>
#include <atomic>
#include <span>

#include "cpu/groups/job.hpp"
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
        panel_states(job.groups * job.max_cells * job.lanes),
        groups_per_batch(
            std::clamp<int64_t>(Tuning::state_block / (job.max_cells * job.lanes), 1, job.groups)),
        parts(*job.algebra, job.parts > 1 ? job.parts * job.panels * panel_states : 0, arena) {}

  [[nodiscard]] int64_t batch_states() const {
    return groups_per_batch * job.max_cells * job.lanes;
  }
  /// The place in `parts` of a group's first state.
  [[nodiscard]] int64_t place(int64_t part, const Panel& panel, int64_t group) const {
    return (part * job.panels + panel.index) * panel_states + group * panel.cells * job.lanes;
  }

  const Job& job;
  const int64_t panel_states;
  /// Tables are closed, and parts merged, this many groups at a time.
  const int64_t groups_per_batch;
  const StateBuffer parts;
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
  [[nodiscard]] bool all_fit() const { return writer_.all_fit(); }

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

  void merge_parts(int64_t panel_index, int64_t first_group) {
    const Panel panel = job_.panel(panel_index);
    const LabelRange labels{first_group,
                            std::min(board_.groups_per_batch, job_.groups - first_group)};
    const int64_t count = labels.count * panel.cells * job_.lanes;
    states_.copy(0, board_.parts, board_.place(0, panel, first_group), count);
    for (int64_t part = 1; part < job_.parts; ++part) {
      job_.algebra->merge(states_.from(0),
                          board_.parts.from(board_.place(part, panel, first_group)), count);
    }
    writer_.write(panel, labels, states_.from(0));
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
    const int64_t count = labels.count * task_.panel.cells * job_.lanes;
    table_.close(closed_groups_, labels.count, states_);
    closed_groups_ += labels.count;
    if (job_.parts == 1) {
      writer_.write(task_.panel, labels, states_.from(0));
    } else {
      board_.parts.copy(board_.place(task_.part, task_.panel, labels.first), states_, 0, count);
    }
    return count;
  }

  Board& board_;
  const Job& job_;
  Table table_;
  Reader reader_;
  Writer writer_;
  const StateBuffer states_;
  Task task_{};
  int64_t closed_groups_ = 0;
  bool is_done_ = false;
};

void run_rounds(const Job& job, std::span<TaskRunner* const> runners) {
  // The pool goes by the number of tasks when it decides whether to wake its threads. So a long
  // job gives each runner a stretch of them, of which all but the first are empty.
  const bool is_long = job.rows.count() * job.kept.outputs >=
                       kTuning.min_tasks_to_wake * GroupTuning::min_task_elements;
  const int64_t stretch = is_long ? ceil_div(kTuning.min_tasks_to_wake, job.workers) : 1;
  for (;;) {
    parallel_for(job.workers * stretch, job.workers, [&](int64_t task, int /*thread*/) {
      if (task % stretch == 0) runners[task / stretch]->work_for_a_round();
    });
    if (std::ranges::all_of(runners, &TaskRunner::is_done)) return;
    poll_context();
  }
}

/// Returns false, with the destination partly written, if a term is not ordinary.
bool run_job(const Job& job, core::Arena& arena) {
  Board board(job, arena);
  const std::span runners(arena.take<TaskRunner*>(job.workers), job.workers);
  for (TaskRunner*& runner : runners) runner = &arena.make<TaskRunner>(board, arena);
  run_rounds(job, runners);
  if (!board.all_ordinary) return false;
  if (job.parts > 1) {
    const int64_t batches = ceil_div(job.groups, board.groups_per_batch);
    parallel_for(job.panels * batches, job.workers, [&](int64_t task, int thread) {
      runners[thread]->merge_parts(task / batches, task % batches * board.groups_per_batch);
    });
  }
  if (!std::ranges::all_of(runners, &TaskRunner::all_fit)) {
    core::fail_unfit(job.call.operands.signature);
  }
  return true;
}

class Plan final : public core::Prepared {
 public:
  explicit Plan(const core::Problem& problem)
      : operands_(problem),
        accumulation_(active_target().accumulate(problem.signature())),
        survey_(static_cast<const Survey&>(*problem.request().survey)) {}

  void run(const core::Addresses& addresses, const core::Resources& resources) const override {
    if (is_empty()) return;
    const Call call{operands_, accumulation_, survey_, addresses, resources.states};
    const int threads = thread_count();
    if (run_job(Job(call, first_accumulator(), threads), resources.scratch)) return;
    run_job(Job(call, *accumulation_.scaling, threads), resources.scratch);
  }

  [[nodiscard]] std::string describe() const override {
    if (is_empty()) return "no outputs";
    const core::Addresses none{};
    const Call call{operands_, accumulation_, survey_, none, nullptr};
    return Job(call, first_accumulator(), thread_count()).describe();
  }

 private:
  [[nodiscard]] bool is_empty() const {
    return operands_.along.size == 0 || operands_.kept.outputs == 0;
  }

  /// The uncounted sum serves only scattered labels: in a run, each of its additions would wait
  /// four times as long for the one before.
  [[nodiscard]] const Accumulator& first_accumulator() const {
    const bool needs_no_count = accumulation_.uncounted != nullptr &&
                                operands_.signature.destination != core::Destination::state &&
                                operands_.reduced.terms <= GroupTuning::max_uncounted_rows &&
                                survey_.mean_run() < GroupTuning::min_row_run;
    return needs_no_count ? *accumulation_.uncounted : *accumulation_.usual;
  }

  const Operands operands_;
  const Accumulation accumulation_;
  const Survey& survey_;
};

}  // namespace

std::shared_ptr<const core::Survey> survey(const core::Problem& problem) {
  const auto* given = static_cast<const Survey*>(problem.request().survey);
  if (given != nullptr && given->fits(problem)) return nullptr;
  return std::make_shared<const Survey>(problem);
}

const core::Prepared& prepare(const core::Problem& problem, core::Arena& arena) {
  return arena.make<Plan>(problem);
}

}  // namespace axisfold::cpu::groups
