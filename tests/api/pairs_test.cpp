// Two variables in the public functions. The values are tested through Python.

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "axisfold/axisfold.hpp"

namespace axisfold {
namespace {

TEST(Pairs, EitherVariableMayBeASeries) {
  const std::vector<std::int64_t> time{0, 1, 2};
  const std::vector<float> table{1, 5, 3, 5, 5, 5};
  std::vector<double> slope(2), intercept(2), r(2), error(2);  // NOLINT(*-isolate-declaration)
  std::vector<std::int64_t> count(2);
  linregress(time, {table, {3, 2}}, {slope, intercept, r, error, count}, {.axes = 0});
  EXPECT_EQ(slope, (std::vector<double>{2, 0}));
  EXPECT_EQ(intercept, (std::vector<double>{1, 5}));
  EXPECT_EQ(count, (std::vector<std::int64_t>{3, 3}));
  linregress({table, {3, 2}}, time, {slope, intercept, r, error, count}, {.axes = 0});
  EXPECT_EQ(slope[0], 0.5);
  EXPECT_TRUE(std::isnan(slope[1]));
}

TEST(Pairs, BothMayBeBroadcastOverAnyExtent) {
  const std::vector<double> x{1, 2, 3, 4};
  const std::vector<double> y{1, 0, 3, 0};
  std::vector<double> found(4);
  cov({x, {2, 2, 1}}, {y, {2, 1, 2}}, {found, {2, 2}}, {.axes = 0});
  EXPECT_EQ(found, (std::vector<double>{2, 0, 2, 0}));
  corr(x, y, found, {.over = Window{2}});
  EXPECT_EQ(found[1], -1);
  EXPECT_EQ(found[2], 1);
}

TEST(Pairs, TheDTypesMayDiffer) {
  const std::vector<float> price{1000.1F, 1000.3F, 1000.2F};
  const std::vector<int> volume{5, 9, 6};
  double r = 0;
  axisfold::corr(price, volume, r);
  EXPECT_NEAR(r, 0.96, 0.01);
}

TEST(Pairs, LargeIntegersAreNotRounded) {
  constexpr std::int64_t kOffset = std::int64_t{1} << 62;
  double found = 0;
  cov(std::vector<std::int64_t>{kOffset, kOffset + 2}, std::vector<float>{0, 3}, found);
  EXPECT_EQ(found, 3);
}

TEST(Pairs, ShapesThatDoNotFitAreBothNamed) {
  double found = 7;
  try {
    corr(std::vector<double>(3), std::vector<double>(4), found);
    ADD_FAILURE();
  } catch (const Error& error) {
    EXPECT_NE(std::string(error.what()).find("x has shape (3,) and y has (4,)"), std::string::npos);
  }
  EXPECT_EQ(found, 7);
}

}  // namespace
}  // namespace axisfold
