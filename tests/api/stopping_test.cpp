// A poll that throws leaves every output as it was, or else is not asked any more.

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>

#include "axisfold/axisfold.hpp"

namespace stopping_test {
namespace {

namespace af = axisfold;

struct Stop {};

/// Throws from the first poll, then from the second, and so on until `call` gets to its end.
/// Returns how often it was stopped.
int stops_of(std::vector<float>& memory, const std::function<void()>& call) {
  const std::vector<float> before = memory;
  call();
  const std::vector<float> complete = memory;
  EXPECT_FALSE(complete == before);
  memory = before;
  for (int stops = 0;; ++stops) {
    int polls = 0;
    const af::ContextScope scope({.threads = 1, .poll = [&] {
                                    if (polls++ == stops) throw Stop();
                                  }});
    try {
      call();
      EXPECT_TRUE(memory == complete);
      return stops;
    } catch (const Stop&) {
      EXPECT_TRUE(memory == before) << "after poll " << stops;
    }
  }
}

std::vector<float> ramp(std::int64_t size) {
  std::vector<float> values(size);
  for (std::int64_t i = 0; i < size; ++i) values[i] = static_cast<float>(i % 1009);
  return values;
}

/// 160 MB to read, which is three rounds, from far less memory.
class Stopping : public testing::Test {
 protected:
  static constexpr std::int64_t kRows = 10'000, kLength = 4096;
  const std::vector<float> values_ = ramp(std::int64_t{1} << 23);
  const af::View rows_{values_.data(), {kRows, kLength}, {1, 1}};
};

TEST_F(Stopping, SmallOutputsArePutBackAtAnyPoll) {
  std::vector<float> memory(4 * kRows, -1);
  const af::MutableView dense(memory.data(), {kRows});
  const af::MutableView backwards(&memory.back(), {kRows}, {-3});
  const af::MutableView apart(memory.data(), {kRows}, {3});
  EXPECT_GE(stops_of(memory, [&] { af::sum(rows_, dense, {.axes = 1}); }), 2);
  EXPECT_GE(stops_of(memory,
                     [&] { af::var_mean(rows_, {&memory[1], {kRows}, {3}}, apart, {.axes = 1}); }),
            2);
  EXPECT_GE(stops_of(memory, [&] { af::mean(rows_, backwards, {.axes = 1}); }), 2);
  const af::Plan plan("mean", rows_, dense, {.axes = 1});
  EXPECT_GE(stops_of(memory, [&] { plan.run(rows_, dense); }), 2);

  const af::View fewer(values_.data(), {40, 50, kLength}, {50, 1, 1});
  const af::MutableView transposed(memory.data(), {40, 50}, {1, 40});
  EXPECT_GE(stops_of(memory, [&] { af::median(fewer, transposed, {.axes = 2}); }), 2);

  const std::vector<int> labels(kLength);
  EXPECT_GE(
      stops_of(memory, [&] { af::group_nanmean(rows_, labels, {memory.data(), {kRows, 1}}, {1}); }),
      2);

  const af::View numbers(values_.data(), af::DType::complex64, {kRows, kLength / 2}, {1, 1});
  EXPECT_GE(stops_of(memory, [&] { af::var(numbers, dense, {.axes = 1}); }), 1);
}

TEST_F(Stopping, LargeOutputsAreFinishedOnceBegun) {
  constexpr std::int64_t kOutputs = 5'000'000;
  std::vector<float> memory(kOutputs, -1);
  const af::View short_rows(values_.data(), {kOutputs, 8}, {1, 1});
  EXPECT_EQ(stops_of(memory, [&] { af::sum(short_rows, memory, {.axes = 1}); }), 1);
  EXPECT_EQ(stops_of(memory, [&] { af::median(short_rows, memory, {.axes = 1}); }), 1);
  const af::View series(values_.data(), {kOutputs});
  EXPECT_EQ(stops_of(memory, [&] { af::move_sum(series, 3, memory, {.min_count = 1}); }), 1);
}

TEST_F(Stopping, StandardizingInPlaceIsStoppedOnlyBeforeItsFirstWrite) {
  std::vector<float> memory = ramp(std::int64_t{20'000} * 1000);
  const af::MutableView x(memory, {20'000, 1000});
  stops_of(memory, [&] { af::standardize(x, x, {.axes = 1}); });
  memory[0] = 1000;
  // Here all of x is read before any of it is written.
  EXPECT_GE(stops_of(memory, [&] { af::standardize(x, x); }), 1);
}

TEST_F(Stopping, RunningStatisticsAreAllUpdatedOrNone) {
  constexpr std::int64_t kChannels = 4096;
  std::vector<float> memory(4 * kChannels, 1);
  const auto part = [&](int i) { return af::MutableView(&memory[i * kChannels], {kChannels}); };
  const std::vector<int> counts(kRows, 1000);
  stops_of(memory, [&] {
    af::sync_batch_norm_gather_stats({rows_, rows_, counts}, {part(0), part(1), part(2), part(3)});
  });
}

}  // namespace
}  // namespace stopping_test
