#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "api/expect_error.hpp"
#include "axisfold/axisfold.hpp"

namespace {

TEST(Quantiles, TheirAxisComesFirst) {
  const std::vector<float> table{1, 10, 2, 30, 3, NAN, 5, 20};
  const std::array q{0.25, 0.5, 0.75};
  std::vector<float> quartiles(6);
  axisfold::nanquantile({table, {4, 2}}, q, {quartiles, {3, 2}}, {.axes = 0});
  EXPECT_EQ(quartiles, (std::vector<float>{1.75, 15, 2.5, 20, 3.5, 25}));
  axisfold::quantile({table, {4, 2}}, q, {quartiles, {3, 1, 2}}, {.axes = 0, .keepdims = true});
  EXPECT_EQ(quartiles[2], 2.5);
  EXPECT_TRUE(std::isnan(quartiles[3]));
}

TEST(Quantiles, MediansTakeAMask) {
  const std::vector<double> x{9, NAN, 1, 4};
  double found = 0;
  axisfold::nanmedian(x, found);
  EXPECT_EQ(found, 4);
  axisfold::median(x, found);
  EXPECT_TRUE(std::isnan(found));
  const std::array mask{true, false, false, true};
  axisfold::median(x, found, {.where = mask});
  EXPECT_EQ(found, 6.5);
}

TEST(Quantiles, AnIntegerThatIsPickedKeepsItsDtype) {
  using axisfold::DType;
  using axisfold::QuantileMethod;
  EXPECT_EQ(axisfold::quantile_dtype(DType::int64), DType::float64);
  EXPECT_EQ(axisfold::quantile_dtype(DType::int64, QuantileMethod::higher), DType::int64);
  const std::vector<std::int64_t> x{INT64_MAX - 1, 0};
  std::int64_t found = 0;
  axisfold::quantile(x, 0.1, found, {.method = QuantileMethod::higher});
  EXPECT_EQ(found, x[0]);
}

TEST(Quantiles, RefuseBadArgumentsAndWriteNothing) {
  const std::vector<double> x{1, 2};
  std::vector<double> out{0.5, 1};
  float narrow = 0;
  expect_error(Kind::value, "q is 1.5", [&] { axisfold::quantile(x, 1.5, out[0]); });
  expect_error(Kind::value, "q holds 2", [&] { axisfold::quantile(x, x, out); });
  expect_error(Kind::value, "out overlaps q", [&] { axisfold::quantile(x, out, out); });
  expect_error(Kind::value, "must have ()", [&] { axisfold::median(x, out); });
  expect_error(Kind::type, "must be float64", [&] { axisfold::median(x, narrow); });
  expect_error(Kind::type, "where has dtype", [&] { axisfold::median(x, out[0], {.where = x}); });
  expect_error(Kind::value, "method is 13", [&] {
    axisfold::quantile(x, 0.5, out[0], {.method = static_cast<axisfold::QuantileMethod>(13)});
  });
  EXPECT_EQ(out, (std::vector{0.5, 1.0}));
}

TEST(Quantiles, AreExplainedByTheirRoute) {
  const axisfold::View table(nullptr, axisfold::DType::float32, {1'000'000, 9});
  for (const char* name : {"median", "nanmedian", "quantile", "nanquantile"}) {
    EXPECT_TRUE(axisfold::explain(table, {.axes = 1}, name)
                    .starts_with("slices: 1000000 of 9 terms\nlevels: 1\nroute: lanes\n"));
    EXPECT_NE(axisfold::explain(table, {.axes = 0}, name).find("route: sieve"), std::string::npos);
    expect_error(Kind::value, "quantile cannot run over a decay", [&] {
      (void)axisfold::explain(table, {.axes = 0, .over = axisfold::Decay{0.5}}, name);
    });
  }
}

TEST(Quantiles, CanBeStoppedByTheContext) {
  const float one = 1;
  const axisfold::ContextScope scope(
      {.threads = 1, .poll = [] { throw std::range_error("stop"); }});
  for (const std::int64_t slices : {1, 2, 400, 100'000, 1'000'000}) {
    std::vector<float> out(slices);
    const axisfold::View x(&one, {slices, 100'000'000 / slices}, {0, 0});
    EXPECT_THROW(axisfold::median(x, out, {.axes = 1}), std::range_error) << slices;
  }
}

}  // namespace
