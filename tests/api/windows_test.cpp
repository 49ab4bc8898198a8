#include <gtest/gtest.h>

#include <cfenv>
#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include "api/expect_error.hpp"
#include "axisfold/axisfold.hpp"

namespace {

TEST(Windows, ForgetASpikeThatHasLeft) {
  const std::vector<double> readings{4e9, 1, 2, 3, 4, 5};
  std::vector<double> variances(readings.size());
  axisfold::move_var(readings, 3, variances, {.correction = 1});
  EXPECT_TRUE(std::isnan(variances[1]));
  EXPECT_EQ(std::vector(variances.begin() + 3, variances.end()), std::vector(3, 1.0));
}

TEST(Windows, EachFunctionGivesItsStatistic) {
  const std::vector<std::int16_t> table{1, 10, 3, 10, 9, 2};
  const axisfold::View x(table, {3, 2});
  const auto moved = [&](auto function) {
    std::vector<double> found(table.size());
    function(x, 2, {found, x.shape()}, {.min_count = 1, .axis = 0});
    return found;
  };
  EXPECT_EQ(moved(axisfold::move_sum), (std::vector<double>{1, 10, 4, 20, 12, 12}));
  EXPECT_EQ(moved(axisfold::move_mean), (std::vector<double>{1, 10, 2, 10, 6, 6}));
  EXPECT_EQ(moved(axisfold::move_var), (std::vector<double>{0, 0, 1, 0, 9, 16}));
  EXPECT_EQ(moved(axisfold::move_std), (std::vector<double>{0, 0, 1, 0, 3, 4}));
  EXPECT_EQ(moved(axisfold::move_min), (std::vector<double>{1, 10, 1, 10, 3, 2}));
  EXPECT_EQ(moved(axisfold::move_max), (std::vector<double>{1, 10, 3, 10, 9, 10}));
  std::vector<std::int64_t> counts(table.size());
  axisfold::move_count(table, 4, counts, {.center = true});
  EXPECT_EQ(counts, (std::vector<std::int64_t>{2, 3, 4, 4, 4, 3}));
}

TEST(Windows, RefuseBadArgumentsAndWriteNothing) {
  std::vector<float> x(4, 1);
  std::vector<float> out(4, 7);
  std::vector<std::int64_t> counts(4);
  expect_error(Kind::value, "window is 0", [&] { axisfold::move_sum(x, 0, out); });
  expect_error(Kind::value, "min_count is 3",
               [&] { axisfold::move_sum(x, 2, out, {.min_count = 3}); });
  expect_error(Kind::axis, "axis 1", [&] { axisfold::move_sum(x, 2, out, {.axis = 1}); });
  expect_error(Kind::value, "move_mean takes no correction",
               [&] { axisfold::move_mean(x, 2, out, {.correction = 1}); });
  expect_error(Kind::value, "move_count takes no min_count",
               [&] { axisfold::move_count(x, 2, counts, {.min_count = 1}); });
  expect_error(Kind::type, "must be int64", [&] { axisfold::move_count(x, 2, out); });
  expect_error(Kind::value, "out overlaps x", [&] { axisfold::move_sum(out, 2, out); });
  expect_error(Kind::value, "null data",
               [&] { axisfold::move_sum({nullptr, axisfold::DType::float32, {4}}, 2, out); });
  EXPECT_EQ(out, std::vector<float>(4, 7));
}

TEST(Windows, LeaveTheFloatEnvironmentAsItWas) {
  const std::vector<double> x{-3e200, 3e200, 1e-200, 3e-200};
  std::vector<double> found(x.size());
  for (const int flags : {0, FE_OVERFLOW}) {
    std::feclearexcept(FE_ALL_EXCEPT);
    std::feraiseexcept(flags);
    axisfold::move_std(x, 2, found);
    EXPECT_EQ(std::fetestexcept(FE_OVERFLOW | FE_UNDERFLOW), flags);
    EXPECT_DOUBLE_EQ(found[1], 3e200);
    EXPECT_DOUBLE_EQ(found[3], 1e-200);
  }
  std::feclearexcept(FE_ALL_EXCEPT);
}

TEST(Windows, CanBeStoppedByTheContext) {
  const float one = 1;
  std::vector<float> out(5'000'000);
  const axisfold::ContextScope scope(
      {.threads = 1, .poll = [] { throw std::range_error("stop"); }});
  EXPECT_THROW(axisfold::move_sum({&one, {std::ssize(out)}, {0}}, 2, out), std::range_error);
  EXPECT_EQ(out, std::vector<float>(out.size()));
}

}  // namespace
