// Each refusal that says what to do, and then that.

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "api/expect_error.hpp"
#include "axisfold/axisfold.hpp"

namespace advice_test {
namespace {

namespace af = axisfold;

TEST(Advice, InitialGivesAnExtremeOfNothing) {
  const std::vector<int> none;
  const std::array values{1, 2};
  const std::array never{false};
  int greatest = 0;
  expect_error(Kind::value, "pass initial", [&] { af::max(none, greatest); });
  af::max(none, greatest, {.initial = -7});
  EXPECT_EQ(greatest, -7);
  expect_error(Kind::value, "pass initial", [&] { af::max(values, greatest, {.where = never}); });
  af::max(values, greatest, {.initial = -9, .where = never});
  EXPECT_EQ(greatest, -9);
}

TEST(Advice, EveryFunctionThatIsSaidToTakeAnOptionDoes) {
  const std::array values{1.0, 3.0};
  const std::vector<af::PlanOptions> each{{.correction = 1},   {.mean = 2.0},    {.initial = 2.0},
                                          {.weights = values}, {.min_count = 1}, {.ord = 1}};
  for (const af::PlanOptions& options : each) {
    std::string message;
    try {
      bool truth = false;
      const af::Plan refused("any", values, truth, options);
    } catch (const af::Error& error) {
      message = error.what();
    }
    const std::size_t start = message.find("These do: ");
    ASSERT_NE(start, std::string::npos) << message;
    std::istringstream names(message.substr(start + 10));
    for (std::string name; names >> name;) {
      std::array<double, 4> out{};
      std::int64_t count = 0;
      if (name == "describe") {
        EXPECT_NO_THROW(
            af::Plan::with_outputs(name, values, {count, out[0], out[1], out[2], out[3]}, options));
      } else if (name.ends_with("_mean") || name.ends_with("minmax")) {
        EXPECT_NO_THROW(af::Plan::with_outputs(name, values, {out[0], out[1]}, options)) << name;
      } else {
        EXPECT_NO_THROW(af::Plan(name, values, out[0], options)) << name;
      }
    }
  }
}

TEST(Advice, BoundsAreTwoNumbersOrTwoTensors) {
  const std::array values{1.0, 3.0};
  const double low = 0;
  const double high = 3;
  bool holds = false;
  expect_error(Kind::value, "as two numbers or as two tensors",
               [&] { af::Plan("all_between", values, holds, {.low = 0, .highs = high}); });
  af::Plan("all_between", values, holds, {.low = 0, .high = 3}).run(values, holds);
  EXPECT_TRUE(std::exchange(holds, false));
  af::Plan("all_between", values, holds, {.lows = low, .highs = high})
      .run(values, holds, {.lows = low, .highs = high});
  EXPECT_TRUE(holds);
}

TEST(Advice, AQuantileOfNothingIsNanForFloatsOrAMethodThatInterpolates) {
  const std::array never{false};
  const af::QuantileOptions lower{.where = never, .method = af::QuantileMethod::lower};
  int element = 0;
  expect_error(Kind::value, "pass floats, or a method that interpolates",
               [&] { af::quantile(std::array{1, 2}, 0.5, element, lower); });
  std::array<double, 2> found{};
  af::quantile(std::array{1.0, 2.0}, 0.5, found[0], lower);
  af::quantile(std::array{1, 2}, 0.5, found[1], {.where = never});
  EXPECT_TRUE(std::isnan(found[0]) && std::isnan(found[1]));
}

TEST(Advice, AHugeMeanIsSubtractedFirst) {
  const std::int64_t mean = (std::int64_t{1} << 60) + 1;
  std::array values{mean - 1, mean + 3};
  double variance = 0;
  expect_error(Kind::value, "subtract it from x first",
               [&] { af::var(values, variance, {.mean = mean}); });
  for (std::int64_t& value : values) value -= mean;
  af::var(values, variance, {.mean = 0});
  EXPECT_EQ(variance, 5);
}

TEST(Advice, WeightsThatFitInTwoWaysTakeTheRankOfX) {
  const std::array<double, 8> values{0, 1, 2, 3, 4, 5, 6, 7};
  const std::array<double, 4> weights{1, 0, 0, 3};
  const auto mean_with = [&](const af::Dims& shape) {
    std::vector<double> means(2);
    af::mean({values, {2, 2, 2}}, means, {.axes = {0, 1}, .weights = {{weights, shape}}});
    return means;
  };
  expect_error(Kind::value, "Give it x's rank", [&] { mean_with({2, 2}); });
  EXPECT_EQ(mean_with({2, 2, 1}), (std::vector{4.5, 5.5}));
  EXPECT_EQ(mean_with({1, 2, 2}), (std::vector{2.0, 5.0}));
}

TEST(Advice, AnEmptyBatchIsSkipped) {
  const std::array sums{4.0, 12.0};
  const std::array squares{10.0, 74.0};
  std::array<double, 4> out{-1, -1, 2, 1};
  const auto part = [&](int i) { return af::MutableView(&out.at(i), {1}); };
  const auto gather = [&](std::array<int, 2> counts) {
    af::sync_batch_norm_gather_stats({{sums, {2, 1}}, {squares, {2, 1}}, counts},
                                     {part(0), part(1), part(2), part(3)},
                                     {.momentum = 0.5, .eps = 11});
  };
  expect_error(Kind::value, "skip the call", [&] { gather({0, 0}); });
  expect_error(Kind::value, "negative for device 0", [&] { gather({-2, 6}); });
  EXPECT_EQ(out, (std::array<double, 4>{-1, -1, 2, 1}));
  gather({2, 2});
  EXPECT_EQ(out[2], 3);
}

}  // namespace
}  // namespace advice_test
