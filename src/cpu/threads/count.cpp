#include "cpu/threads/count.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>

#include "core/system/system.hpp"
#include "cpu/threads/pool.hpp"
#include "cpu/threads/threads.hpp"

namespace axisfold::cpu {
namespace {

// A `static` with an initialiser has a lock, which a `fork` in another thread could leave held. So
// these are plain atomics, where 0 means not yet known, and two threads may both work one out.
std::atomic<int> chosen_count{0};
std::atomic<int> default_override{0};
std::atomic<int> quota{0};
std::atomic<int (*)()> followed_limit{nullptr};
std::atomic<bool> has_forked{false};

/// What the process was like when this library was loaded.
const struct AtLoad {
  AtLoad() {
    core::on_fork(nullptr, nullptr, [] {
      has_forked = true;
      abandon_workers();
    });
    // It may be a list, with a count for each level of nesting. The first is the outermost's.
    if (const char* text = std::getenv("OMP_NUM_THREADS")) {
      environment_count =
          static_cast<int>(std::clamp<long>(std::strtol(text, nullptr, 10), 0, kMaxThreads));
    }
  }

  using Query = int (*)();

  int environment_count = 0;
  // axisfold brings no OpenMP runtime, but respects the program's own, if it has one.
  Query openmp_threads = reinterpret_cast<Query>(core::find_in_program("omp_get_max_threads"));
  Query in_openmp_region = reinterpret_cast<Query>(core::find_in_program("omp_in_parallel"));
} at_load;

/// The affinity can change at any time, but asking is a system call: once a millisecond will do.
int available_cpus() {
  using Clock = std::chrono::steady_clock;
  thread_local Clock::time_point expiry;
  thread_local int count = 0;
  if (const Clock::time_point now = Clock::now(); now >= expiry) {
    if (quota == 0) quota = std::min(core::cpu_quota().value_or(kMaxThreads), kMaxThreads);
    count = std::min(core::allowed_cpus(), quota.load());
    expiry = now + std::chrono::milliseconds(1);
  }
  return count;
}

int count_without_override() {
  return at_load.environment_count > 0 ? at_load.environment_count : available_cpus();
}

}  // namespace

void choose_thread_count(int count) { chosen_count = count; }

int default_thread_count() {
  const int wanted = default_override;
  if (wanted == 0) return count_without_override();
  return at_load.environment_count > 0 ? wanted : std::min(wanted, available_cpus());
}

// threadpoolctl ends a limit by setting the count that it read before. If that was just the number
// of available CPUs, storing it would stop the count from following later changes of affinity.
void set_default_thread_count(int count) {
  default_override = count == count_without_override() ? 0 : std::clamp(count, 1, kMaxThreads);
}

void follow_thread_limit(int (*limit)()) { followed_limit = limit; }

int requested_thread_count() {
  for (const int count : {chosen_count.load(), default_override.load()}) {
    if (count > 0) return count;
  }
  return kMaxThreads;
}

int process_thread_count() {
  if (at_load.in_openmp_region != nullptr && at_load.in_openmp_region() != 0) return 1;
  if (const int chosen = chosen_count; chosen > 0) return chosen;
  int count = default_thread_count();
  for (int (*limit)() : {followed_limit.load(), at_load.openmp_threads}) {
    if (limit != nullptr) count = std::clamp(limit(), 1, count);
  }
  return count;
}

bool is_forked_child() {
  // The fork may have come before this library was loaded.
  static std::atomic<bool> has_looked{false};
  if (!has_looked) {
    if (core::was_forked()) has_forked = true;
    has_looked = true;
  }
  return has_forked;
}

}  // namespace axisfold::cpu
