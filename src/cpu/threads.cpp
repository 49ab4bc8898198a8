#include "cpu/threads.hpp"

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>

#include "cpu/float_environment.hpp"
#include "cpu/process.hpp"

namespace axisfold::cpu {
namespace {

std::atomic<int> chosen_count{0};
std::atomic<bool> forked{false};

// libgomp's workers do not survive a fork, and a child that waits for them hangs. They may be
// another library's, so the fork may have come before this library was loaded.
bool is_forked_child() {
  static const bool forked_earlier = [] {
    pthread_atfork(nullptr, nullptr, [] { forked = true; });
    return forked_without_exec("/");
  }();
  return forked_earlier || forked;
}

}  // namespace

void set_thread_count(int count) { chosen_count = count; }

int thread_count() {
  if (is_forked_child() || omp_in_parallel() != 0) return 1;
  if (const int chosen = chosen_count; chosen > 0) return chosen;
  static const bool explicit_count = std::getenv("OMP_NUM_THREADS") != nullptr;
  static const int quota = cpu_quota("/").value_or(kMaxThreads);
  const int count = std::min(omp_get_max_threads(), kMaxThreads);
  return explicit_count || count == 1 ? count : std::min({count, quota, omp_get_num_procs()});
}

void detail::run_tasks(std::int64_t tasks, int threads, Task task, const void* body) {
  if (tasks == 1 || threads == 1) {
    const DefaultFloatEnvironment environment;
    for (std::int64_t i = 0; i < tasks; ++i) task(body, i, 0);
    return;
  }
  // Each worker starts with a fixed run of tasks, so that a repeated call finds its data in the
  // same core's cache. The last quarter goes to whoever is free. The team always has all the
  // threads, because libgomp ends those that a smaller team leaves out.
  std::atomic<std::int64_t> shared{0};
#pragma omp parallel num_threads(threads)
  {
    const std::int64_t workers = std::min<std::int64_t>(omp_get_num_threads(), tasks);
    const int worker = omp_get_thread_num();
    if (worker < workers) {
      const DefaultFloatEnvironment environment;
      const std::int64_t own = tasks / workers - tasks / workers / 4;
      for (std::int64_t i = worker * own; i < (worker + 1) * own; ++i) task(body, i, worker);
      for (std::int64_t i = workers * own; i < tasks;) {
        i = workers * own + shared.fetch_add(1, std::memory_order_relaxed);
        if (i < tasks) task(body, i, worker);
      }
    }
  }
}

}  // namespace axisfold::cpu
