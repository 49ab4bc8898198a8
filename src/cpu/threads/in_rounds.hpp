#pragma once

// Threads for items that are independent, and about equally costly. As in the tuning table, `work`
// is the bytes that could be read in the time that one item takes.

#include <algorithm>
#include <cstdint>

#include "cpu/schedule/tuning.hpp"
#include "cpu/threads/threads.hpp"

namespace axisfold::cpu {

inline std::int64_t tasks_for(std::int64_t items, std::int64_t work) {
  if (items <= 1) return 1;
  const std::int64_t items_per_task = (kTuning.min_task_work + work - 1) / work;
  return std::clamp<std::int64_t>(items / items_per_task, 1, kTuning.max_tasks);
}

/// How many threads `parallel_in_rounds` can keep busy, and so need scratch.
inline int useful_threads(std::int64_t items, std::int64_t work) {
  const std::int64_t tasks = tasks_for(items, work);
  return tasks == 1 ? 1 : static_cast<int>(std::min<std::int64_t>(tasks, thread_count()));
}

/// Calls `body(begin, end, thread)` on runs that cover the items. It goes through them in rounds,
/// between which the context may stop the call.
template <class Body>
void parallel_in_rounds(std::int64_t items, std::int64_t work, int threads, const Body& body) {
  using std::int64_t;
  // The divisions below would be a measurable share of a small call.
  if (items == 1) {
    return parallel_for(1, 1, [&](int64_t /*task*/, int /*thread*/) { body(0, 1, 0); });
  }
  const int64_t per_round =
      std::max(kTuning.round_bytes / work, Tuning::min_steps_per_round) * threads;
  for (int64_t first = 0; first < items; first += per_round) {
    if (first > 0) poll_context();
    const int64_t count = std::min(per_round, items - first);
    const int64_t tasks = tasks_for(count, work);
    parallel_for(tasks, threads, [&](int64_t task, int thread) {
      body(first + count * task / tasks, first + count * (task + 1) / tasks, thread);
    });
  }
}

}  // namespace axisfold::cpu
