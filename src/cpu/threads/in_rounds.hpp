#pragma once

#include <algorithm>
#include <cstdint>

#include "cpu/schedule/tuning.hpp"
#include "cpu/threads/threads.hpp"

namespace axisfold::cpu {

/// Calls `body(begin, end, thread)` on runs that cover `count` items, each of about `item_bytes`
/// of work. It goes through them in rounds, between which the context may stop the call.
template <class Body>
void parallel_in_rounds(std::int64_t count, std::int64_t item_bytes, int threads,
                        const Body& body) {
  using std::int64_t;
  const int64_t per_round = std::max<int64_t>(kTuning.round_bytes / item_bytes, 1) * threads;
  for (int64_t first = 0; first < count; first += per_round) {
    if (first > 0) poll_context();
    const int64_t items = std::min(per_round, count - first);
    const int64_t tasks = std::clamp<int64_t>(items * item_bytes / kTuning.min_task_work, 1,
                                              std::min(items, kTuning.max_tasks));
    parallel_for(tasks, threads, [&](int64_t task, int thread) {
      body(first + items * task / tasks, first + items * (task + 1) / tasks, thread);
    });
  }
}

/// How many of `threads` that may use, and so need scratch.
inline int useful_threads(std::int64_t count, std::int64_t item_bytes, int threads) {
  const std::int64_t tasks = std::min(count, count * item_bytes / kTuning.min_task_work);
  return static_cast<int>(std::clamp<std::int64_t>(std::min(tasks, kTuning.max_tasks), 1, threads));
}

}  // namespace axisfold::cpu
