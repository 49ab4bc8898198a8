#pragma once

#include <cstdint>

namespace axisfold::cpu {

inline constexpr int kMaxThreads = 1024;

void set_thread_count(int count);

/// How many threads a call from this thread may use.
int thread_count();

namespace detail {
using Task = void (*)(const void* body, std::int64_t task, int worker);
void run_tasks(std::int64_t tasks, int threads, Task task, const void* body);
}  // namespace detail

/// Calls `body(task, worker)` for each task, in the default floating-point environment. No two
/// calls with one `worker` overlap, and it is below both `tasks` and `threads`. `body` must not
/// throw.
template <class Body>
void parallel_for(std::int64_t tasks, int threads, const Body& body) {
  const detail::Task call = [](const void* erased, std::int64_t task, int worker) {
    (*static_cast<const Body*>(erased))(task, worker);
  };
  detail::run_tasks(tasks, threads, call, &body);
}

}  // namespace axisfold::cpu
