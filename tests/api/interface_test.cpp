// The public interface, through the shared library.

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "api/expect_error.hpp"
#include "axisfold/axisfold.hpp"

namespace {

namespace af = axisfold;

TEST(Interface, TakesContainersPointersAndScalars) {
  const std::vector<float> x{1, 2, 3, 5, 6, 11};
  double total = 0;
  af::sum(x, total);
  EXPECT_EQ(total, 28);
  std::array<float, 3> columns{};
  af::var({x, {2, 3}}, columns, {.axes = 0});
  EXPECT_EQ(columns, (std::array<float, 3>{4, 4, 16}));
  af::mean({x.data() + 2, {3, 2}, {-1, 3}}, {columns, {3, 1}}, {.axes = -1, .keepdims = true});
  EXPECT_EQ(columns, (std::array<float, 3>{7, 4, 3}));
  const std::vector<float> centers{0, 0, 3};
  af::var({x, {2, 3}}, columns, {.axes = 0, .correction = 1, .mean = af::View(centers, {1, 3})});
  EXPECT_EQ(columns, (std::array<float, 3>{26, 40, 64}));
  EXPECT_EQ(af::reduced_shape({2, 3, 4}, {.axes = {0, 2}, .keepdims = true}), (af::Dims{1, 3, 1}));
  EXPECT_EQ(af::explain({x, {2, 3}}, {.axes = 0}).rfind("shape: reduce 2, keep 3\n", 0), 0U);
}

TEST(Interface, BoundsAreExactBeyondADouble) {
  const std::vector<std::int64_t> x{(1LL << 62) + 1};
  bool inside = false;
  af::all_between(x, (1LL << 62) + 1, ~0ULL, inside);
  EXPECT_TRUE(inside);
  af::all_between(x, -0.5, 0x1p62, inside);
  EXPECT_FALSE(inside);
}

TEST(Interface, ExtremesKeepTheInputsDType) {
  const std::vector<std::uint64_t> x{~0ULL, 3, 1ULL << 63, 5};
  std::array<std::uint64_t, 2> found{};
  af::max({x, {2, 2}}, found, {.axes = 0});
  EXPECT_EQ(found, (std::array<std::uint64_t, 2>{~0ULL, 5}));
  af::min({x, {2, 2}}, found, {.axes = 0, .initial = ~0ULL});
  EXPECT_EQ(found, (std::array<std::uint64_t, 2>{1ULL << 63, 3}));

  const std::vector<float> zeros{0.0F, -0.0F, 0.0F};
  float least = 1;
  af::min(zeros, least);
  EXPECT_TRUE(least == 0 && std::signbit(least));
  af::min(std::vector<float>(), least, {.initial = 2.5});
  EXPECT_EQ(least, 2.5);
  expect_error(Kind::value, "zero-size", [&] { af::min(std::vector<float>(), least); });
  expect_error(Kind::type, "must be uint64", [&] { af::min(x, least); });
  expect_error(Kind::value, "initial is -1", [&] { af::min(x, found[0], {.initial = -1}); });
  EXPECT_EQ(least, 2.5);
}

TEST(Interface, InterleavedOutputsAreApart) {
  std::vector<double> table{1, 3, 0, 0, 2, 8, 0, 0};
  af::var_mean({table.data(), {2, 2}, {4, 1}}, {&table[2], {2}, {4}}, {&table[3], {2}, {4}},
               {.axes = 1});
  EXPECT_EQ(table, (std::vector<double>{1, 3, 1, 2, 2, 8, 9, 5}));
}

TEST(Interface, BadArgumentsAreNamedAndWriteNothing) {
  std::vector<float> x(6, 1);
  std::vector<float> out(2, 7);
  std::vector<float> other(2);
  std::vector<int> whole(2);
  const af::View input(x, {2, 3});
  constexpr std::int64_t kHuge = std::int64_t{1} << 40;
  expect_error(Kind::axis, "axis 2", [&] { af::sum(input, out, {.axes = 2}); });
  expect_error(Kind::value, "axis -1 is repeated", [&] { af::sum(input, out, {.axes = {1, -1}}); });
  expect_error(Kind::value, "(2,), but must have (3,)", [&] { af::sum(input, out, {.axes = 0}); });
  expect_error(Kind::type, "int32", [&] { af::var(input, whole, {.axes = 1}); });
  expect_error(Kind::type, "float32", [&] { af::all(input, out, {.axes = 1}); });
  expect_error(Kind::value, "overlaps itself",
               [&] { af::sum(input, {out.data(), {2}, {0}}, {.axes = 1}); });
  expect_error(Kind::value, "overlaps x", [&] { af::sum(input, {&x[4], {2}}, {.axes = 1}); });
  expect_error(Kind::value, "overlaps out", [&] { af::var_mean(input, out, out, {.axes = 1}); });
  expect_error(Kind::value, "null",
               [&] { af::sum({nullptr, af::DType::int8, {2, 3}}, out, {.axes = 1}); });
  expect_error(Kind::value, "var_mean takes no mean",
               [&] { af::var_mean(input, out, other, {.axes = 1, .mean = input}); });
  expect_error(Kind::value, "nan",
               [&] { af::var(input, out, {.axes = 1, .correction = std::nan("")}); });
  expect_error(Kind::value, "6 elements", [&] { af::sum({x, {2, 4}}, out, {.axes = 1}); });
  expect_error(Kind::value, "negative", [&] { af::sum({x.data(), {2, -3}}, out, {.axes = 1}); });
  expect_error(Kind::value, "overflow", [&] { af::sum({x.data(), {kHuge, kHuge}, {0, 0}}, out); });
  expect_error(Kind::value, "overflow", [&] { af::sum({x.data(), {kHuge}, {kHuge}}, out); });
  expect_error(Kind::value, "overflow",
               [&] { af::sum({x.data(), {2}, {std::numeric_limits<std::int64_t>::min()}}, out); });
  expect_error(Kind::value, "rank 65", [&] { af::sum({x.data(), std::vector<int>(65, 1)}, out); });
  expect_error(Kind::value, "is 0", [] { af::set_num_threads(0); });
  EXPECT_EQ(out, (std::vector<float>{7, 7}));
  EXPECT_EQ(x, std::vector<float>(6, 1));
}

TEST(Interface, ACallForOneNumberIsCheckedAsAnyOther) {
  std::vector<float> x{1, 2, 3, 6};
  float out = 7;
  expect_error(Kind::value, "overlaps x", [&] { af::sum(x, x[0]); });
  expect_error(Kind::value, "overlaps x", [&] { af::sum(x, x[3]); });
  expect_error(Kind::value, "null", [&] { af::sum({nullptr, af::DType::float32, {4}}, out); });
  expect_error(Kind::type, "float32", [&] { af::all(x, out); });
  expect_error(Kind::type, "float32", [&] { af::argmax(x, out); });
  expect_error(Kind::value, "nan", [&] { af::var(x, out, {.correction = std::nan("")}); });
  expect_error(Kind::value, "ord is 3", [&] { af::norm(x, out, {.ord = 3}); });
  expect_error(Kind::value, "takes no ord", [&] { af::sum(x, out, {.ord = 1}); });
  expect_error(Kind::value, "zero-size", [&] { af::max({x.data(), {0}}, out); });
  expect_error(Kind::value, "(4,)", [&] { af::sum({x, {4, 1}}, out, {.axes = 1}); });
  EXPECT_EQ(out, 7);
  EXPECT_EQ(x, (std::vector<float>{1, 2, 3, 6}));
  af::var({x.data(), {3}}, x[3], {.correction = 1});
  EXPECT_EQ(x[3], 1);
}

TEST(Interface, GatherStatsUpdatesTheRunningStatistics) {
  const std::vector<double> sums{4, 12};
  const std::vector<double> squares{10, 74};
  const std::vector<int> counts{2, 2};
  std::vector<double> mean(1);
  std::vector<double> invstd(1);
  std::vector<double> running_mean{2};
  std::vector<double> running_var{1};
  af::sync_batch_norm_gather_stats({{sums, {2, 1}}, {squares, {2, 1}}, counts},
                                   {mean, invstd, running_mean, running_var},
                                   {.momentum = 0.5, .eps = 11});
  EXPECT_EQ(mean[0], 4);
  EXPECT_EQ(invstd[0], 0.25);
  EXPECT_EQ(running_mean[0], 3);
  EXPECT_DOUBLE_EQ(running_var[0], 0.5 + 10.0 / 3);
}

TEST(Moments, MergesCopiesAndRoundTrips) {
  const std::vector<float> first{1, 10, 2, std::nanf("")};
  const std::vector<int> second{6, 12};
  af::Moments moments({.axes = 0, .skip_nan = true});
  af::Moments other = moments;
  moments.update({first, {2, 2}}).merge(other.update({second, {1, 2}}));
  expect_error(Kind::value, "(1,)", [&] { moments.update({second, {2, 1}}); });
  other = af::Moments::from_bytes(moments.to_bytes());
  std::array<std::int64_t, 2> count{};
  std::array<double, 2> values{};
  other.count(count);
  EXPECT_EQ(count, (std::array<std::int64_t, 2>{3, 2}));
  other.mean(values);
  EXPECT_EQ(values, (std::array<double, 2>{3, 11}));
  other.var(values, 1);
  EXPECT_EQ(values, (std::array<double, 2>{7, 2}));
}

TEST(Moments, EveryTruncationOfTheStoredFormIsRefused) {
  const std::vector<double> x{1, 2, 3, 4};
  const std::vector<std::byte> bytes = af::Moments({.axes = 0}).update({x, {2, 2}}).to_bytes();
  for (std::size_t size = 0; size < bytes.size(); ++size) {
    expect_error(Kind::value, "Moments", [&] { af::Moments::from_bytes({bytes.data(), size}); });
  }
}

TEST(Moments, EveryFlippedBitOfTheStoredFormIsRefused) {
  const std::vector<double> x{1, 2, 3, 4};
  std::vector<std::byte> bytes = af::Moments({.axes = 0}).update({x, {2, 2}}).to_bytes();
  for (std::size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
    bytes[bit / 8] ^= std::byte{1} << bit % 8;
    expect_error(Kind::value, "Moments", [&] { af::Moments::from_bytes(bytes); });
    bytes[bit / 8] ^= std::byte{1} << bit % 8;
  }
}

}  // namespace
