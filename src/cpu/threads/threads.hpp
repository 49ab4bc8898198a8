#pragma once

#include <cstdint>

#include "axisfold/context.hpp"

namespace axisfold::cpu {

inline constexpr int kMaxThreads = 1024;

/// That of this thread's innermost `ContextScope`, or null.
const Context*& current_context();

/// How many threads a call from this thread may use.
int thread_count();

/// Whether this thread's context has a `poll`, and so may stop a call.
bool has_poll();

/// Lets the context stop a long call, by throwing.
void poll_context();

namespace detail {
using Task = void (*)(const void* body, std::int64_t task, int thread);
void run_tasks(std::int64_t tasks, int threads, Task task, const void* body);
}  // namespace detail

/// Calls `body(task, thread)` for each task, in the default floating-point environment. No two
/// calls with one `thread` overlap, and it is below both `tasks` and `threads`. `body` must not
/// throw.
template <class Body>
void parallel_for(std::int64_t tasks, int threads, const Body& body) {
  const detail::Task call = [](const void* erased, std::int64_t task, int thread) {
    (*static_cast<const Body*>(erased))(task, thread);
  };
  detail::run_tasks(tasks, threads, call, &body);
}

}  // namespace axisfold::cpu
