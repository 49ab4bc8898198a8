#include "cpu/threads/threads.hpp"

#include <omp.h>
#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>

#include "cpu/float_environment.hpp"
#include "cpu/threads/process.hpp"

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

/// The affinity can change at any time, but asking is a system call: once a millisecond will do.
int allowed_cpus() {
  using Clock = std::chrono::steady_clock;
  thread_local Clock::time_point expiry;
  thread_local int count = 0;
  if (const Clock::time_point now = Clock::now(); now >= expiry) {
    count = omp_get_num_procs();
    expiry = now + std::chrono::milliseconds(1);
  }
  return count;
}

/// A scheduler may leave a worker on the caller's CPU while others are idle. The two then spin for
/// each other in turn, and every call takes two time slices (8 ms). This moves the worker once, and
/// leaves its affinity as it was.
void leave_cpu(int cpu, int threads) {
  cpu_set_t allowed;
  if (cpu < 0 || sched_getcpu() != cpu || sched_getaffinity(0, sizeof(allowed), &allowed) != 0) {
    return;
  }
  if (CPU_COUNT(&allowed) < threads) return;
  cpu_set_t others = allowed;
  CPU_CLR(cpu, &others);
  if (sched_setaffinity(0, sizeof(others), &others) == 0) {
    sched_setaffinity(0, sizeof(allowed), &allowed);
  }
}

}  // namespace

void set_thread_count(int count) { chosen_count = count; }

int thread_count() {
  if (is_forked_child() || omp_in_parallel() != 0) return 1;
  if (const int chosen = chosen_count; chosen > 0) return chosen;
  static const bool explicit_count = std::getenv("OMP_NUM_THREADS") != nullptr;
  static const int quota = cpu_quota("/").value_or(kMaxThreads);
  const int count = std::min(omp_get_max_threads(), kMaxThreads);
  return explicit_count || count == 1 ? count : std::min({count, quota, allowed_cpus()});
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
  const int callers_cpu = sched_getcpu();
#pragma omp parallel num_threads(threads)
  {
    const std::int64_t workers = std::min<std::int64_t>(omp_get_num_threads(), tasks);
    const int worker = omp_get_thread_num();
    if (worker > 0) leave_cpu(callers_cpu, threads);
    if (worker < workers) {
      const DefaultFloatEnvironment environment;
      const std::int64_t own = tasks / workers - tasks / workers / 4;
      for (std::int64_t i = worker * own; i < (worker + 1) * own; ++i) {
        task(body, i, worker);
      }
      for (std::int64_t i = workers * own; i < tasks;) {
        i = workers * own + shared.fetch_add(1, std::memory_order_relaxed);
        if (i < tasks) task(body, i, worker);
      }
    }
  }
}

}  // namespace axisfold::cpu
