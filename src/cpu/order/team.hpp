#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "core/arena.hpp"
#include "cpu/threads/in_rounds.hpp"

namespace axisfold::cpu::order {

/// Who does the steps of one piece of work. With many pieces, each thread takes its own, *alone*.
/// With few long ones, they go in turn, and all threads share each step.
class Team {
 public:
  /// It runs within a task, where it may neither start others nor be stopped.
  static Team alone() { return Team(0); }
  static Team of(int threads) { return Team(threads); }

  /// How many sets of scratch it needs.
  [[nodiscard]] int size() const { return std::max(threads_, 1); }

  /// Calls `step(item, thread)` for each item. `work` is that of one, as in `parallel_in_rounds`.
  template <class Step>
  void for_each(std::int64_t items, std::int64_t work, const Step& step) const {
    const auto body = [&](std::int64_t begin, std::int64_t end, int thread) {
      for (std::int64_t i = begin; i < end; ++i) step(i, thread);
    };
    if (threads_ == 0) return body(0, items, 0);
    if (items * work > kTuning.round_bytes) poll_context();
    parallel_in_rounds(items, std::max<std::int64_t>(work, 1), threads_, body);
  }

 private:
  explicit Team(int threads) : threads_(threads) {}

  int threads_;
};

/// One object for each thread, all made of the same arguments. None needs a destructor.
template <class T, class... Arguments>
std::span<T> make_each(int threads, core::Arena& arena, Arguments&&... arguments) {
  const std::span all(arena.take<T>(threads), threads);
  for (T& each : all) new (&each) T(arguments..., arena);
  return all;
}

/// Calls `run(index)` on workers, for each index below `count`. With `shares`, a single one is made
/// for a team of all threads, and otherwise one for each thread.
template <class Worker, class... Arguments>
void run_workers(std::int64_t count, std::int64_t work, bool shares, core::Arena& arena,
                 const Arguments&... arguments) {
  if (shares) {
    Worker worker(arguments..., Team::of(useful_threads(work, 1)), arena);
    for (std::int64_t i = 0; i < count; ++i) {
      if (i > 0) poll_context();
      worker.run(i);
    }
    return;
  }
  const int threads = useful_threads(count, work);
  const std::span workers = make_each<Worker>(threads, arena, arguments..., Team::alone());
  parallel_in_rounds(count, work, threads, [&](std::int64_t begin, std::int64_t end, int thread) {
    for (std::int64_t i = begin; i < end; ++i) workers[thread].run(i);
  });
}

}  // namespace axisfold::cpu::order
