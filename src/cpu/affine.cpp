#include "cpu/affine.hpp"

#include <algorithm>

#include "cpu/schedule/tuning.hpp"
#include "cpu/threads/threads.hpp"

namespace axisfold::cpu {

void run_affine(const Affine& job) {
  const int64_t bytes = job.outer * job.channels * job.inner * size_of(job.dtype);
  if (bytes == 0) return;
  const int64_t lines = job.outer * (job.inner == 1 ? 1 : job.channels);
  const int64_t tasks = std::clamp<int64_t>(2 * bytes / kTuning.min_task_work, 1,
                                            std::min<int64_t>(lines, kTuning.max_tasks));
  const Target& target = active_target();
  parallel_for(tasks, thread_count(), [&](int64_t task, int /*worker*/) {
    target.affine(job, lines * task / tasks, lines * (task + 1) / tasks);
  });
}

}  // namespace axisfold::cpu
