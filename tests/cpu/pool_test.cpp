// The threads alone, with no kernel, so that ThreadSanitizer can check them in seconds.

#include <gtest/gtest.h>

#include <atomic>
#include <chrono>
#include <numeric>
#include <thread>
#include <vector>

#include "cpu/threads/threads.hpp"
#include "system/system.hpp"

namespace axisfold::cpu {
namespace {

/// With plain memory, so that two runs of a task, or two tasks on one `thread`, are a data race.
bool runs_each_task_once(std::int64_t tasks, int threads) {
  std::vector<int> runs(tasks);
  std::vector<std::int64_t> by_thread(std::min<std::int64_t>(tasks, threads));
  parallel_for(tasks, threads, [&](std::int64_t task, int thread) {
    ++runs.at(task);
    ++by_thread.at(thread);
    if (task % 16 == 0) std::this_thread::yield();
  });
  return runs == std::vector<int>(tasks, 1) &&
         std::reduce(by_thread.begin(), by_thread.end()) == tasks;
}

TEST(Pool, WakesEveryWorkerThatAJobMayUse) {
  for (int call = 0; call < 20; ++call) {
    // The workers are asleep by now, and no task ends before each of the threads holds one.
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    std::atomic<int> arrived{0};
    const auto give_up = std::chrono::steady_clock::now() + std::chrono::minutes(1);
    std::atomic<bool> gave_up{false};
    parallel_for(9, 9, [&](std::int64_t /*task*/, int /*thread*/) {
      ++arrived;
      while (arrived < 9 && !gave_up) {
        std::this_thread::yield();
        if (std::chrono::steady_clock::now() > give_up) gave_up = true;
      }
    });
    ASSERT_FALSE(gave_up);
  }
}

TEST(Pool, ConcurrentCallersGetEveryTaskRunOnceWithinOneBudget) {
  ASSERT_TRUE(runs_each_task_once(64, 9));
  const int before = test::threads_alive();
  ASSERT_GE(before, 9);
  std::atomic<int> wrong{0};
  {
    std::vector<std::jthread> callers(5);
    for (std::size_t caller = 0; caller < callers.size(); ++caller) {
      callers[caller] = std::jthread([&, caller] {
        for (int call = 0; call < 400; ++call) {
          wrong += runs_each_task_once(1 + (call * 37 + caller) % 300, 2 + call % 8) ? 0 : 1;
          if (call % 50 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
      });
    }
  }
  EXPECT_EQ(wrong, 0);
  // A thread that has been joined may be listed a moment longer.
  EXPECT_LE(test::threads_alive(), before + 5);
}

}  // namespace
}  // namespace axisfold::cpu
