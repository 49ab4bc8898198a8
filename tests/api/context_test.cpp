#include <gtest/gtest.h>

#include <atomic>
#include <cmath>
#include <thread>
#include <vector>

#include "api/expect_error.hpp"
#include "axisfold/axisfold.hpp"

namespace {

namespace af = axisfold;

/// Starts a thread for each call of `work`, or makes them all itself, last first.
class CountingExecutor final : public af::Executor {
 public:
  explicit CountingExecutor(bool starts_threads) : starts_threads_(starts_threads) {}

  [[nodiscard]] int threads() const override { return 5; }

  void run(int count, void (*work)(void*, int), void* data) override {
    largest_count = std::max(largest_count, count);
    std::vector<std::jthread> started;
    for (int i = count - 1; i >= 0; --i) {
      if (starts_threads_) {
        started.emplace_back(work, data, i);
      } else {
        work(data, i);
      }
    }
  }

  int largest_count = 0;

 private:
  bool starts_threads_;
};

std::vector<double> deviations(int axis) {
  static const std::vector<float> x = [] {
    std::vector<float> values(1 << 20);
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = std::sin(static_cast<float>(i));
    return values;
  }();
  std::vector<double> found(1024);
  af::std({x, {1024, 1024}}, found, {.axes = axis});
  return found;
}

TEST(Context, AnExecutorRunsTheWorkAndChangesNoBit) {
  for (const int axis : {0, 1}) {
    const std::vector<double> wanted = deviations(axis);
    for (const bool starts_threads : {false, true}) {
      CountingExecutor executor(starts_threads);
      const af::ContextScope scope({.executor = &executor});
      EXPECT_EQ(deviations(axis), wanted);
      EXPECT_EQ(executor.largest_count, 5);
    }
  }
}

TEST(Context, ScopesNestAndBelongToOneThread) {
  const int outside = af::get_num_threads();
  CountingExecutor executor(false);
  {
    const af::ContextScope outer({.threads = 3, .executor = &executor});
    {
      const af::ContextScope inner({.threads = 77});
      EXPECT_EQ(af::get_num_threads(), 77);
      std::jthread([&] { EXPECT_EQ(af::get_num_threads(), outside); }).join();
    }
    deviations(0);
    EXPECT_EQ(executor.largest_count, 3);
    expect_error(Kind::value, "is -1", [] { af::ContextScope({.threads = -1}); });
    EXPECT_EQ(af::ContextScope::current().executor, &executor);
  }
  EXPECT_EQ(af::get_num_threads(), outside);
}

// Each of these would take days.
TEST(Context, PollingStopsALongCallOfAnyShape) {
  struct Stop {};
  const std::vector<float> row(3000, 1);
  std::vector<float> out(3000);
  af::Moments moments({.axes = 0});
  const std::vector<std::byte> before = moments.update({row, {1, 3000}}).to_bytes();
  const std::thread::id caller = std::this_thread::get_id();
  const af::ContextScope scope({.threads = 2, .poll = [&] {
                                  EXPECT_EQ(std::this_thread::get_id(), caller);
                                  throw Stop();
                                }});
  const af::View x(row.data(), {1'000'000'000'000, 3000}, {0, 1});
  EXPECT_THROW(af::sum(x, out[0]), Stop);
  EXPECT_THROW(af::max(x, out, {.axes = 0}), Stop);
  EXPECT_THROW(moments.update(x), Stop);
  EXPECT_EQ(moments.to_bytes(), before);
}

TEST(Context, CallersWithEveryKindOfWorkShareTheWorkers) {
  const std::vector<double> wanted = deviations(0);
  const std::vector<float> frame(1 << 16, 2);
  std::atomic<int> right{0};
  {
    std::vector<std::jthread> callers(4);
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        const af::ContextScope scope({.threads = 8});
        af::Moments moments({.axes = af::Axes::none()});
        std::vector<float> means(frame.size());
        for (int i = 0; i < 3; ++i) {
          moments.update(frame).merge(moments).mean(means);
          right += deviations(0) == wanted && means == frame ? 1 : 0;
        }
      });
    }
  }
  EXPECT_EQ(right, 12);
}

}  // namespace
