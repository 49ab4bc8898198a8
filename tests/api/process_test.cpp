// Threads, fork and allocation.

#include <gtest/gtest.h>
#if !defined(_WIN32)
#include <sys/wait.h>
#include <unistd.h>
#endif

#include <atomic>
#include <cstdlib>
#include <new>
#include <thread>
#include <vector>

#include "axisfold/axisfold.hpp"
#include "system/system.hpp"

namespace {

std::atomic<long> allocations{0};
std::atomic<long> failing_allocation{-1};

void count_allocation() {
  if (allocations++ == failing_allocation) throw std::bad_alloc();
}

}  // namespace

// The forms that the library uses.
#pragma GCC visibility push(default)
void* operator new[](std::size_t size, std::align_val_t alignment) {
  count_allocation();
  return operator new(size, alignment);
}
void* operator new(std::size_t size) {
  count_allocation();
  if (void* memory = std::malloc(size)) return memory;
  throw std::bad_alloc();
}
void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(size);  // A stable sort's buffer, without which it only takes longer.
}
void operator delete[](void* memory, std::align_val_t alignment) noexcept {
  operator delete(memory, alignment);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
#pragma GCC visibility pop

namespace {

namespace af = axisfold;

class Process : public testing::Test {
 protected:
  Process() : values(1 << 20) {
    af::set_num_threads(3);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = i % 2 == 0 ? 700 : 701;
  }

  [[nodiscard]] bool gets_the_answer() const {
    float variance = 0;
    af::var(values, variance);
    return variance == 0.25F;
  }

  /// Fails each of the call's allocations in turn. Returns how many there were.
  template <class Call, class Check>
  static int fail_each_allocation(Call call, Check check_untouched) {
    for (int failures = 0;; ++failures) {
      failing_allocation = allocations + failures;
      try {
        call();
        failing_allocation = -1;
        return failures;
      } catch (const std::bad_alloc&) {
        check_untouched();
      }
    }
  }

  std::vector<float> values;
};

TEST_F(Process, ManyThreadsMayCallAtOnce) {
  std::atomic<int> right{0};
  {
    std::vector<std::jthread> callers(6);
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        for (int i = 0; i < 3; ++i) right += gets_the_answer() ? 1 : 0;
      });
    }
  }
  EXPECT_EQ(right, 18);
}

TEST_F(Process, AnOpenMpRegionMayCallAndGetsOneThread) {
  std::atomic<int> right{0};
#pragma omp parallel for num_threads(3)
  for (int i = 0; i < 6; ++i) right += gets_the_answer() && af::get_num_threads() == 1 ? 1 : 0;
  EXPECT_EQ(right, 6);
}

#if !defined(_WIN32)  // Windows has no fork.
TEST_F(Process, AForkedChildGetsThreadsOfItsOwn) {
  ASSERT_TRUE(gets_the_answer());
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    const bool is_right = gets_the_answer();
    _exit(is_right && af::test::threads_alive() >= 3 ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}
#endif

TEST_F(Process, SmallCallsDoNotAllocate) {
  ASSERT_TRUE(gets_the_answer());
  std::vector<float> out(64);
  std::vector<float> second(64);
  const long before = allocations;
  for (const int axis : {0, 1}) {
    const af::View square(values.data(), {64, 64});
    af::var(square, out, {.axes = axis});
    af::var_mean(square, out, second, {.axes = axis});
    af::minmax(square, out, second, {.axes = axis});
  }
  af::norm({values.data(), {64, 3}}, out, {.axes = 1});
  EXPECT_EQ(allocations, before);
}

TEST_F(Process, AFailedAllocationThrowsAndWritesNothing) {
  ASSERT_TRUE(gets_the_answer());
  const std::vector<float> untouched(1 << 17, 7);
  std::vector<float> out = untouched;
  EXPECT_GT(fail_each_allocation(
                [&] { af::var({values, {512, 2048}}, {out.data(), {2048}}, {.axes = 0}); },
                [&] { EXPECT_TRUE(out == untouched); }),
            0);

  std::vector<std::vector<float>> stats(4, untouched);
  const std::vector<int> counts(8, 1);
  const af::View sums(values, {8, 1 << 17});
  EXPECT_GT(fail_each_allocation(
                [&] {
                  af::sync_batch_norm_gather_stats({sums, sums, counts},
                                                   {stats[0], stats[1], stats[2], stats[3]});
                },
                [&] { EXPECT_TRUE(stats[2] == untouched && stats[3] == untouched); }),
            0);

  af::Moments moments({.axes = 0});
  const std::vector<std::byte> state = moments.update({values, {256, 4096}}).to_bytes();
  EXPECT_GT(fail_each_allocation([&] { moments.update({values, {256, 4096}}); },
                                 [&] { EXPECT_TRUE(moments.to_bytes() == state); }),
            0);
}

}  // namespace
