#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <random>
#include <stdexcept>
#include <vector>

#include "api/expect_error.hpp"
#include "axisfold/axisfold.hpp"

namespace {

namespace af = axisfold;

TEST(Order, TheManualsExample) {
  const std::vector<double> load{3, 90, 4, 5, 6, 4};
  std::vector<double> smooth(6);
  axisfold::nanmedian(load, smooth, {.over = axisfold::Window{.size = 3, .min_count = 1}});
  std::vector<std::int64_t> counts(2);
  axisfold::histogram(load, axisfold::even_edges(2, 0, 10), counts);
  EXPECT_EQ(smooth, (std::vector<double>{3, 46.5, 4, 5, 5, 5}));
  EXPECT_EQ(counts, (std::vector<std::int64_t>{3, 2}));
  af::move_median(load, 3, smooth, {.min_count = 1, .center = true});
  EXPECT_EQ(smooth, (std::vector<double>{46.5, 4, 5, 5, 5, 5}));
}

TEST(Order, GroupsHaveLevelsWeightsAndAFill) {
  const std::array x{5, 1, 9, 7};
  const af::Groups groups = af::Groups::from_codes(std::array{0, 0, 2, 0});
  af::QuantileOptions options{.method = af::QuantileMethod::inverted_cdf, .over = groups};
  const std::array weights{1.0, 1.0, 1.0, 6.0};
  options.weights = weights;
  std::vector<int> found(6);
  const std::array percents{0.0, 50.0};
  expect_error(Kind::value, "pass fill",
               [&] { af::percentile(x, percents, {found, {2, 3}}, options); });
  options.fill = -1;
  af::percentile(x, percents, {found, {2, 3}}, options);
  EXPECT_EQ(found, (std::vector{1, -1, 9, 7, -1, 9}));
}

TEST(Order, RobustStatisticsAndHistogramsTakeAxes) {
  const std::vector<float> x{9, 10, 11, 10, 500, 1, 1, 1, 1, NAN};
  const af::View table(x, {2, 5});
  std::array<std::int64_t, 2> count{};
  std::array<std::array<double, 2>, 5> found{};
  af::clipped_stats(table, {count, found[0], found[1], found[2], found[3], found[4]},
                    {.axes = 1, .clipping = {.spread = af::Spread::mad_std}});
  EXPECT_EQ(count, (std::array<std::int64_t, 2>{4, 4}));
  EXPECT_EQ(found[0], (std::array{10.0, 1.0}));
  EXPECT_EQ(found[2], (std::array{std::sqrt(0.5), 0.0}));
  af::mad(table, found[0], {.axes = 1});
  EXPECT_EQ(found[0], (std::array{1.0, 0.0}));
  std::vector<std::int64_t> counts(6);
  af::histogram(table, std::vector<af::Bound>{0, 5, 10.5, 500}, {counts, {2, 3}}, {.axes = 1});
  EXPECT_EQ(counts, (std::vector<std::int64_t>{0, 3, 2, 4, 0, 0}));
}

TEST(Order, BadArgumentsAreNamedAndWriteNothing) {
  const std::array x{1.0, 2.0};
  std::array<std::int64_t, 2> counts{7, 7};
  std::array<double, 2> out{7, 7};
  const auto bin = [&](const std::vector<af::Bound>& edges) { af::histogram(x, edges, counts); };
  expect_error(Kind::value, "bins falls to 1", [&] { bin({0, 2, 1}); });
  expect_error(Kind::value, "bins falls", [&] { bin({0, INT64_MAX, INT64_MAX - 1}); });
  expect_error(Kind::value, "bins holds NaN", [&] { bin({0, std::nan(""), 1}); });
  expect_error(Kind::value, "at least two edges", [&] { bin({}); });
  expect_error(Kind::value, "out has shape (2,)", [&] { bin({0, 1}); });
  expect_error(Kind::value, "range is from 1 to 0", [&] { (void)af::even_edges(2, 1, 0); });
  expect_error(Kind::value, "from 0 to 100", [&] { af::percentile(x, 101, out[0]); });
  expect_error(Kind::value, "rank with this method cannot run over a prefix",
               [&] { af::rank(x, out, {.method = af::RankMethod::dense, .over = af::Prefix{}}); });
  EXPECT_EQ(counts, (std::array<std::int64_t, 2>{7, 7}));
  EXPECT_EQ(out, (std::array{7.0, 7.0}));
}

/// Each route, at sizes that the threads share, so that the sanitizers and every target meet them.
template <class T>
void check_against_sorting(std::int64_t rows, std::int64_t columns, const af::Over& over,
                           const auto& covers) {
  std::mt19937 random(32);
  std::vector<T> x(rows * columns);
  for (T& each : x) {
    each = static_cast<T>(random() % 2 == 0 ? random() % 100 : random() % 100'000 / 1e3);
  }
  const af::View table(x, {rows, columns});
  std::vector<double> ranks(x.size());
  af::rank(table, {ranks, {rows, columns}},
           {.axes = 0, .method = af::RankMethod::min, .over = over});
  const af::Dims shape =
      af::reduced_shape(table.shape(), {.axes = 0, .keepdims = true, .over = over});
  std::vector<T> medians(shape[0] * columns);
  af::quantile(
      table, 0.5, {medians, shape},
      {.axes = 0, .keepdims = true, .method = af::QuantileMethod::lower, .over = over, .fill = 0});
  for (int trial = 0; trial < 20; ++trial) {
    const auto row = static_cast<std::int64_t>(trial == 0 ? rows - 1 : random() % rows);
    const std::int64_t column = trial % columns;
    std::vector<T> terms;
    for (std::int64_t i = 0; i < rows; ++i) {
      if (covers(row, i)) terms.push_back(x[i * columns + column]);
    }
    std::ranges::sort(terms);
    const auto less = std::ranges::lower_bound(terms, x[row * columns + column]) - terms.begin();
    EXPECT_EQ(ranks[row * columns + column], less + 1);
    EXPECT_EQ(medians[row % shape[0] * columns + column], terms[(terms.size() - 1) / 2]);
  }
}

template <class T>
void check_routes(std::int64_t rows, std::int64_t columns) {
  using std::int64_t;
  check_against_sorting<T>(rows, columns, {}, [](int64_t, int64_t) { return true; });
  std::vector<int> codes(rows);
  for (int64_t i = 0; i < rows; ++i) codes[i] = static_cast<int>(i % 13);
  check_against_sorting<T>(rows, columns, af::Groups(codes),
                           [](int64_t row, int64_t i) { return i % 13 == row % 13; });
  for (const int64_t size : {6, 40, 900, 20'000}) {
    check_against_sorting<T>(rows, columns, af::Window{.size = size, .min_count = 1},
                             [size](int64_t row, int64_t i) { return i <= row && i > row - size; });
  }
  check_against_sorting<T>(rows, columns, af::Prefix{.reverse = true, .by = af::Groups(codes)},
                           [](int64_t row, int64_t i) { return i >= row && i % 13 == row % 13; });
}

TEST(Order, EveryRouteAgreesWithSorting) {
  const af::ContextScope scope({.threads = 3});
  for (const auto& [rows, columns] : {std::array{70'001, 1}, {700, 35}, {57, 9}}) {
    check_routes<float>(rows, columns);
    check_routes<double>(rows, columns);
    check_routes<std::uint8_t>(rows, columns);
  }
}

TEST(Order, CanBeStoppedByTheContext) {
  const std::uint8_t one = 1;
  const af::ContextScope scope({.threads = 1, .poll = [] { throw std::range_error("stop"); }});
  const af::View x(&one, {1'000'000'000}, {0});
  double found = 7;
  EXPECT_THROW(af::mad(x, found), std::range_error);
  EXPECT_EQ(found, 7);
}

}  // namespace
