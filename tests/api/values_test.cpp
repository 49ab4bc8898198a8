// Reductions that return their value.

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <vector>

#include "api/expect_error.hpp"
#include "axisfold/axisfold.hpp"
#include "axisfold/values.hpp"

namespace {

template <class Found, class Expected>
void expect_value(Found found, Expected expected) {
  static_assert(std::is_same_v<Found, Expected>);
  EXPECT_EQ(found, expected);
}

TEST(Values, HaveTheTypeThatPythonGives) {
  const std::vector<float> floats{100001, 100007};
  expect_value(axisfold::sum(floats), 200008.0F);
  expect_value(axisfold::mean(floats), 100004.0F);
  expect_value(axisfold::var(floats), 9.0F);
  expect_value(axisfold::std(floats), 3.0F);
  expect_value(axisfold::median(floats), 100004.0F);

  const std::array<std::uint8_t, 2> bytes{200, 255};
  expect_value(axisfold::sum(bytes), std::uint64_t{455});
  expect_value(axisfold::mean(bytes), 227.5);
  expect_value(axisfold::min(bytes), std::uint8_t{200});
  expect_value(axisfold::max(bytes), std::uint8_t{255});
  expect_value(axisfold::argmin(bytes), std::int64_t{0});
  expect_value(axisfold::argmax(bytes), std::int64_t{1});
  expect_value(axisfold::quantile(bytes, 0.25), 213.75);

  const bool flags[] = {true, false, true};
  expect_value(axisfold::sum(flags), std::int64_t{2});
  expect_value(axisfold::all(flags), false);
  expect_value(axisfold::any(flags), true);

  const std::vector<std::complex<float>> complex{{3, 4}};
  expect_value(axisfold::mean(complex), complex[0]);
  expect_value(axisfold::norm(complex), 5.0F);
}

TEST(Values, SkipNan) {
  const std::vector<double> gaps{7, std::numeric_limits<double>::quiet_NaN(), 1};
  EXPECT_TRUE(std::isnan(axisfold::median(gaps)));
  EXPECT_TRUE(axisfold::anynan(gaps));
  EXPECT_FALSE(axisfold::allnan(gaps) || axisfold::all_finite(gaps));
  EXPECT_FALSE(axisfold::all_between(gaps, 0, 9));
  EXPECT_TRUE(axisfold::all_between(gaps[0], 0, 9));
  EXPECT_EQ(axisfold::nancount(gaps), 2);
  EXPECT_EQ(axisfold::nansum(gaps), 8);
  EXPECT_EQ(axisfold::nanmean(gaps), 4);
  EXPECT_EQ(axisfold::nanvar(gaps), 9);
  EXPECT_EQ(axisfold::nanstd(gaps), 3);
  EXPECT_EQ(axisfold::nanmin(gaps), 1);
  EXPECT_EQ(axisfold::nanmax(gaps), 7);
  EXPECT_EQ(axisfold::nanargmin(gaps), 2);
  EXPECT_EQ(axisfold::nanargmax(gaps), 0);
  EXPECT_EQ(axisfold::nanmedian(gaps), 4);
  EXPECT_EQ(axisfold::nanquantile(gaps, 0.25), 2.5);
}

TEST(Values, TakeEveryOption) {
  const std::vector<int> values{1, 2, 6};
  const std::array mask{true, false, true};
  const std::array weights{1, 0, 4};
  double correction = 1;  // A variable also converts to an output.
  EXPECT_EQ(axisfold::var(values, {.correction = correction}), 7);
  EXPECT_EQ(axisfold::var(axisfold::View(values), {.correction = correction}), 7);
  EXPECT_EQ(axisfold::var(values, {.mean = 2, .where = mask}), 8.5);
  EXPECT_EQ(axisfold::mean(values, {.weights = weights}), 5);
  EXPECT_EQ(axisfold::max(values, {.initial = 9}), 9);
  EXPECT_EQ(axisfold::norm(values, {.ord = 1}), 9);
  EXPECT_TRUE(std::isnan(axisfold::nansum<double>(values, {.min_count = 4})));
  EXPECT_EQ(axisfold::median(values, {.where = mask}), 3.5);
  EXPECT_EQ(axisfold::quantile<int>(values, 0.75, {.method = axisfold::QuantileMethod::lower}), 2);
  expect_error(Kind::value, "sum takes no correction",
               [&] { static_cast<void>(axisfold::sum(values, {.correction = 1})); });
}

TEST(Values, OfAViewAreDoublesUnlessATypeIsNamed) {
  const std::vector<float> values{1, 50, 4, 50};
  expect_value(axisfold::mean({values.data(), {2}, {2}}), 2.5);
  expect_value(axisfold::max<float>({values, {2, 2}}), 50.0F);
  expect_value(axisfold::sum<double>(values), 105.0);
  expect_error(Kind::type, "float32",
               [&] { static_cast<void>(axisfold::max(axisfold::View(values))); });
}

TEST(Values, AListWithoutDesignatorsIsStillAnOutput) {
  const std::vector<std::int64_t> values{1, 2};
  std::vector<std::int64_t> totals(1);
  axisfold::sum(values, {totals, {}});
  EXPECT_EQ(totals[0], 3);
  double mean = 0;
  axisfold::mean(values, {mean});
  EXPECT_EQ(mean, 1.5);
}

}  // namespace
