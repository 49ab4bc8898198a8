#include "cpu/threads/threads.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "cpu/float_environment.hpp"
#include "cpu/schedule/tuning.hpp"
#include "cpu/threads/count.hpp"
#include "cpu/threads/pool.hpp"

namespace axisfold::cpu {
namespace {

using std::int64_t;

/// The tasks of one call, which threads claim by setting a bit. If there are more tasks than bits,
/// each bit stands for a run of tasks.
class TaskBoard {
 public:
  TaskBoard(int64_t tasks, int threads, detail::Task task, const void* body)
      : tasks_(tasks),
        claims_(std::min(tasks, kTuning.max_tasks)),
        threads_(static_cast<int>(std::min<int64_t>(threads, claims_))),
        task_(task),
        body_(body) {}

  [[nodiscard]] int threads() const { return threads_; }

  static void work_on(void* board, int thread) { static_cast<TaskBoard*>(board)->work(thread); }

 private:
  /// Each thread starts on a stretch of its own, so that it reads one run of memory, and a repeated
  /// call finds that in the same core's cache. It then helps with the others' stretches from their
  /// far ends, where their owners get last.
  void work(int thread) {
    const DefaultFloatEnvironment environment;
    const int64_t begin = claims_ * thread / threads_;
    const int64_t own = claims_ * (thread + 1) / threads_ - begin;
    for (int64_t i = 0; i < claims_; ++i) {
      const int64_t claim = i < own ? begin + i : (begin + claims_ - 1 - (i - own)) % claims_;
      if (!try_claim(claim)) continue;
      for (int64_t task = tasks_ * claim / claims_; task < tasks_ * (claim + 1) / claims_; ++task) {
        task_(body_, task, thread);
      }
    }
  }

  bool try_claim(int64_t claim) {
    std::atomic<std::uint64_t>& word = claimed_[claim / 64];
    const std::uint64_t bit = std::uint64_t{1} << claim % 64;
    return (word.load(std::memory_order_relaxed) & bit) == 0 &&
           (word.fetch_or(bit, std::memory_order_relaxed) & bit) == 0;
  }

  const int64_t tasks_;
  const int64_t claims_;
  const int threads_;
  const detail::Task task_;
  const void* const body_;
  alignas(64) std::array<std::atomic<std::uint64_t>, (kTuning.max_tasks + 63) / 64> claimed_{};
};

}  // namespace

const Context*& current_context() {
  thread_local const Context* context = nullptr;
  return context;
}

int thread_count() {
  const Context* context = current_context();
  if (context == nullptr) return process_thread_count();
  if (context->executor == nullptr) {
    return context->threads > 0 ? context->threads : process_thread_count();
  }
  return std::clamp(context->executor->threads(), 1,
                    context->threads > 0 ? context->threads : kMaxThreads);
}

bool has_poll() {
  const Context* context = current_context();
  return context != nullptr && context->poll;
}

void poll_context() {
  if (has_poll()) current_context()->poll();
}

void detail::run_tasks(int64_t tasks, int threads, Task task, const void* body) {
  if (tasks <= 1 || threads == 1) {
    const DefaultFloatEnvironment environment;
    for (int64_t i = 0; i < tasks; ++i) task(body, i, 0);
    return;
  }
  TaskBoard board(tasks, threads, task, body);
  const Context* context = current_context();
  if (context != nullptr && context->executor != nullptr) {
    return context->executor->run(board.threads(), TaskBoard::work_on, &board);
  }
  share_with_workers({.run = TaskBoard::work_on,
                      .data = &board,
                      .threads = board.threads(),
                      .budget = threads,
                      .is_worth_waking_for = tasks >= kTuning.min_tasks_to_wake});
}

}  // namespace axisfold::cpu
