#include <gtest/gtest.h>

#include <atomic>
#include <cmath>
#include <thread>
#include <vector>

#include "api/expect_error.hpp"
#include "axisfold/axisfold.hpp"

namespace {

namespace af = axisfold;

std::vector<double> waves(std::int64_t count, double phase) {
  std::vector<double> values(count);
  for (std::int64_t i = 0; i < count; ++i) {
    values[i] = 1e6 + std::sin(phase + static_cast<double>(i));
  }
  return values;
}

TEST(Plan, GivesTheFunctionsBitsOnOtherData) {
  for (const af::Dims& shape : {af::Dims{5, 3}, af::Dims{70001, 3}, af::Dims{301, 700}}) {
    for (const int axis : {0, 1}) {
      std::vector<double> found(shape[1 - axis]);
      std::vector<double> wanted(found.size());
      // No data is needed to plan.
      const af::Plan plan("std", {nullptr, af::DType::float64, shape},
                          {nullptr, af::DType::float64, {shape[1 - axis]}},
                          {.axes = axis, .correction = 1});
      for (const double phase : {0.0, 0.5}) {
        const std::vector<double> x = waves(shape[0] * shape[1], phase);
        plan.run({x, shape}, found);
        af::std({x, shape}, wanted, {.axes = axis, .correction = 1});
        EXPECT_EQ(found, wanted);
      }
      EXPECT_EQ(plan.explain(),
                af::explain({nullptr, af::DType::float64, shape}, {.axes = axis}, "std"));
    }
  }
}

TEST(Plan, TakesEveryKindOfArgument) {
  const std::vector<int> x{1, 3, 8};
  double variance = 0;
  double mean = 0;
  af::Plan::with_outputs("var_mean", x, {variance, mean}, {.correction = 1})
      .run_with_outputs(x, {variance, mean});
  EXPECT_EQ(variance, 13);
  EXPECT_EQ(mean, 4);

  const std::vector<float> center{2};
  af::Plan("var", x, variance, {.correction = 1, .mean = center})
      .run(x, variance, {.mean = center});
  EXPECT_EQ(variance, 19);

  bool inside = false;
  af::Plan("all_between", x, inside, {.low = 1, .high = 8}).run(x, inside);
  EXPECT_TRUE(inside);

  int greatest = 0;
  af::Plan("max", x, greatest, {.initial = 9}).run(x, greatest);
  EXPECT_EQ(greatest, 9);
}

TEST(Plan, RefusesOtherLayoutsAndWritesNothing) {
  std::vector<float> x(12, 1);
  std::vector<float> out(3, 7);
  const af::View planned(x, {3, 4});
  const af::Plan plan("var", planned, out, {.axes = 1});
  const std::vector<double> doubles(12);
  expect_error(Kind::value, "float64 of shape (3, 4)", [&] { plan.run({doubles, {3, 4}}, out); });
  expect_error(Kind::value, "shape (3, 2)", [&] { plan.run({x.data(), {3, 2}, {4, 1}}, out); });
  expect_error(Kind::value, "strides (4, 12)", [&] { plan.run({x.data(), {3, 4}, {1, 3}}, out); });
  expect_error(Kind::value, "strides (-4,)", [&] { plan.run(planned, {&out[2], {3}, {-1}}); });
  expect_error(Kind::value, "overlaps x", [&] { plan.run(planned, {x.data(), {3}}); });
  expect_error(Kind::value, "null", [&] { plan.run({nullptr, af::DType::float32, {3, 4}}, out); });
  expect_error(Kind::value, "has a mean", [&] { plan.run(planned, out, {.mean = planned}); });
  expect_error(Kind::value, "2 output", [&] { plan.run_with_outputs(planned, {out, out}); });
  EXPECT_EQ(out, std::vector<float>(3, 7));

  expect_error(Kind::value, "op is 'mode'", [&] { af::Plan("mode", planned, out); });
  expect_error(Kind::value, "must have (4,)", [&] { af::Plan("var", planned, out, {.axes = 0}); });
  expect_error(Kind::value, "sum takes no correction",
               [&] { af::Plan("sum", planned, out, {.axes = 1, .correction = 1}); });
  bool inside = false;
  expect_error(Kind::value, "low and high",
               [&] { af::Plan("all_between", planned, inside, {.low = 0}); });
}

TEST(Plan, MayBeRunByManyThreadsAtOnce) {
  constexpr std::int64_t kCount = 300000;
  const af::Plan plan("max", {nullptr, af::DType::int32, {kCount}},
                      {nullptr, af::DType::int32, af::Dims()});
  std::atomic<int> right{0};
  {
    std::vector<std::jthread> callers;
    callers.reserve(4);
    for (int caller = 1; caller <= 4; ++caller) {
      callers.emplace_back([&, caller] {
        std::vector<int> x(kCount);
        x[caller * 70000L] = caller;
        for (int i = 0, found = 0; i < 5; ++i) {
          plan.run(x, found);
          right += found == caller ? 1 : 0;
        }
      });
    }
  }
  EXPECT_EQ(right, 20);
}

}  // namespace
