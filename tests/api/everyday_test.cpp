// The C++ face of the extremes, counts, summaries and selections. tests/python/kernels holds their
// arithmetic to the exact reference.

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "api/expect_error.hpp"
#include "axisfold/axisfold.hpp"

namespace {

namespace af = axisfold;

using Floats = std::vector<float>;
using Counts = std::vector<std::int64_t>;
constexpr float kGap = std::numeric_limits<float>::quiet_NaN();
constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr std::array<float, 6> kTable{1, 9, kGap, 5, 3, 7};  // Three rows of two columns.

TEST(Everyday, DescribesEachColumnAsTheSingleFunctionsDo) {
  const af::View table(kTable, {3, 2});
  Counts count(2);
  Floats mean(2);
  Floats deviation(2);
  Floats least(2);
  Floats greatest(2);
  const auto expect_and_clear = [&] {
    EXPECT_EQ(std::exchange(count, Counts(2)), (Counts{2, 3}));
    EXPECT_EQ(std::exchange(mean, Floats(2)), (Floats{2, 7}));
    EXPECT_EQ(std::exchange(deviation, Floats(2)), (Floats{std::sqrt(2.0F), 2}));
    EXPECT_EQ(std::exchange(least, Floats(2)), (Floats{1, 5}));
    EXPECT_EQ(std::exchange(greatest, Floats(2)), (Floats{3, 9}));
  };
  af::describe(table, {count, mean, deviation, least, greatest}, {.axes = 0, .correction = 1});
  expect_and_clear();
  af::nancount(table, count, {.axes = 0});
  af::nanstd_mean(table, deviation, mean, {.axes = 0, .correction = 1});
  af::nanminmax(table, least, greatest, {.axes = 0});
  expect_and_clear();
}

TEST(Everyday, FindsIndicesGapsAndSums) {
  const af::View table(kTable, {3, 2});
  Counts index(2);
  af::argmax(table, index, {.axes = 0});
  EXPECT_EQ(index, (Counts{1, 0}));
  af::nanargmax(table, index, {.axes = 0});
  EXPECT_EQ(index, (Counts{2, 0}));
  af::nanargmin(table, index, {.axes = 0});
  EXPECT_EQ(index, (Counts{0, 1}));

  std::array<bool, 2> flags{};
  af::anynan(table, flags, {.axes = 0});
  EXPECT_EQ(flags, (std::array{true, false}));
  af::allnan(table, flags, {.axes = 0});
  EXPECT_EQ(flags, (std::array{false, false}));
  const Floats lows{0, 5};
  const Floats highs{4, 9};
  af::all_between(table, lows, highs, flags, {.axes = 0});
  EXPECT_EQ(flags, (std::array{false, true}));

  Floats sums(2);
  af::nansum(table, sums, {.axes = 0, .min_count = 3});
  EXPECT_TRUE(std::isnan(sums[0]));
  EXPECT_EQ(sums[1], 21);
}

TEST(Everyday, TakesOtherNormsAndComplexInput) {
  const std::vector<std::complex<float>> z{{3, 4}, {-5, 12}};
  float real = 0;
  af::norm(z, real, {.ord = 1});
  EXPECT_EQ(real, 18);
  af::norm(z, real, {.ord = kInfinity});
  EXPECT_EQ(real, 13);
  af::var(z, real);
  EXPECT_EQ(real, 32);
  std::complex<float> mean;
  af::mean(z, mean);
  EXPECT_EQ(mean, std::complex<float>(-1, 8));
}

TEST(Everyday, StandardizesInPlace) {
  Floats x{0x1p24F - 1, 4, 0x1p24F - 2, 4};
  af::standardize({x, {2, 2}}, {x, {2, 2}}, {.axes = 0});
  EXPECT_EQ(x, (Floats{1, 0, -1, 0}));
}

TEST(Selection, ServesFunctionsPlansAndMoments) {
  const Floats x{2, kInfinity, 6, kGap};
  const std::vector<int> weights{1, 0, 3, 5};
  const std::array mask{true, true, true, false};
  double variance = 0;
  double mean = 0;
  const auto expect_and_clear = [&] {
    EXPECT_EQ(std::exchange(variance, 0), 3);
    EXPECT_EQ(std::exchange(mean, 0), 5);
  };
  af::var_mean(x, variance, mean, {.where = mask, .weights = weights});
  expect_and_clear();
  af::Plan::with_outputs("var_mean", x, {variance, mean}, {.where = mask, .weights = weights})
      .run_with_outputs(x, {variance, mean}, {.where = mask, .weights = weights});
  expect_and_clear();

  af::Moments moments;
  moments.update(x, {.where = mask, .weights = weights});
  moments = af::Moments::from_bytes(moments.to_bytes());
  moments.var(variance);
  moments.mean(mean);
  expect_and_clear();
  double weight = 0;
  moments.weight(weight);
  EXPECT_EQ(weight, 4);
}

TEST(Selection, BadOperandsAreNamedAndWriteNothing) {
  const Floats x{1, 2, 3};
  const Floats negative{1, -2, 1};
  const std::array too_short{true, false};
  const std::array none{false, false, false};
  float out = 7;
  std::int64_t index = 7;
  const af::Plan plan("mean", x, out, {.weights = x});
  expect_error(Kind::value, "weights holds -2", [&] { af::mean(x, out, {.weights = negative}); });
  expect_error(Kind::value, "weights holds -2", [&] { plan.run(x, out, {.weights = negative}); });
  expect_error(Kind::value, "weights", [&] { plan.run(x, out); });
  expect_error(Kind::value, "shape (2,)", [&] { af::sum(x, out, {.where = too_short}); });
  expect_error(Kind::type, "float32", [&] { af::sum(x, out, {.where = x}); });
  expect_error(Kind::value, "norm takes no weights", [&] { af::norm(x, out, {.weights = x}); });
  expect_error(Kind::value, "has no value", [&] { af::argmin(x, index, {.where = none}); });
  EXPECT_EQ(out, 7);
  EXPECT_EQ(index, 7);
}

}  // namespace
