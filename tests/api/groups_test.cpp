#include "axisfold/groups.hpp"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include "api/expect_error.hpp"
#include "axisfold/context.hpp"
#include "axisfold/plan.hpp"
#include "axisfold/reductions.hpp"

namespace groups_test {
namespace {

using axisfold::Dims, axisfold::DType, axisfold::MutableView, axisfold::View;

TEST(Groups, TheExampleOfTheManual) {
  const std::vector<float> readings{1, 10, 2, 20, 3, 30};  // Three rows of two columns.
  const std::vector<int> labels{0, 1, 0};
  const axisfold::Dims shape = axisfold::grouped_shape({3, 2}, axisfold::num_labels(labels), {0});
  std::vector<float> means(4);
  axisfold::group_nanmean({readings, {3, 2}}, labels, {means, shape}, {.axes = 0});
  EXPECT_EQ(means, (std::vector<float>{2, 2, 20, 20}));
}

TEST(Groups, EachFunctionGivesItsStatistic) {
  const std::vector<double> x{1, 7, NAN, 5, 100, 7};
  const std::vector<std::int16_t> labels{0, 1, 0, 0, -1, 1};
  std::vector<double> found(2);
  const auto expect = [&](double first, double second) {
    EXPECT_EQ(found, (std::vector{first, second}));
  };
  axisfold::group_nansum(x, labels, found);
  expect(6, 14);
  axisfold::group_nanmean(x, labels, found);
  expect(3, 7);
  axisfold::group_nanvar(x, labels, found, {.correction = 1});
  expect(8, 0);
  axisfold::group_nanstd(x, labels, found);
  expect(2, 0);
  axisfold::group_nanmin(x, labels, found);
  expect(1, 7);
  axisfold::group_nanmax(x, labels, found);
  expect(5, 7);
  std::vector<std::int64_t> counts(3, -1);
  axisfold::group_nancount(x, labels, counts);
  EXPECT_EQ(counts, (std::vector<std::int64_t>{2, 2, 0}));
}

TEST(Groups, TheOutputSetsTheDtype) {
  const std::vector<std::uint8_t> x{200, 100};
  const std::vector<int> labels{0, 0};
  std::vector<std::uint8_t> narrow{7};
  expect_error(axisfold::Error::Kind::overflow, "does not fit uint8",
               [&] { axisfold::group_nansum(x, labels, narrow); });
  expect_error(axisfold::Error::Kind::overflow, "does not fit uint8",
               [&] { axisfold::sum(x, narrow[0]); });
  const axisfold::Plan plan("sum", x, narrow[0]);
  expect_error(axisfold::Error::Kind::overflow, "does not fit uint8",
               [&] { plan.run(x, narrow[0]); });
  EXPECT_EQ(narrow[0], 7);
  std::vector<std::int16_t> wide(1);
  axisfold::group_nansum(x, labels, wide);
  EXPECT_EQ(wide[0], 300);
  std::vector<float> real(1);
  axisfold::group_nansum(x, labels, real);
  EXPECT_EQ(real[0], 300);
  std::uint16_t swapped = 0;
  axisfold::group_nansum(
      x, labels, MutableView::from_bytes(&swapped, DType::uint16, {1}, {2}, std::endian::big));
  EXPECT_EQ(swapped, 0x2C01);
}

TEST(Groups, AStridedOutputKeepsItsGaps) {
  constexpr std::int64_t kColumns = 19;
  std::vector<double> x(3 * kColumns);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = static_cast<double>(i);
  const std::vector<int> labels{1, 0, 1};
  std::vector<double> memory(5 * kColumns, -1);
  axisfold::group_nansum({x, {3, kColumns}}, labels, {&memory[3], {kColumns, 2}, {5, -2}}, {0});
  for (std::int64_t i = 0; i < kColumns; ++i) {
    const std::vector<double> row(memory.begin() + 5 * i, memory.begin() + 5 * i + 5);
    EXPECT_EQ(row, (std::vector<double>{-1, x[i] + x[2 * kColumns + i], -1, x[kColumns + i], -1}));
  }
}

TEST(Groups, ABadArgumentWritesNothing) {
  const std::vector<float> x{1, 2, 3};
  const std::vector<int> labels{0, 2, 1};
  std::vector<float> out(3, 7);
  const auto sum_into = [&](const MutableView& output) {
    return [&x, &labels, output] { axisfold::group_nansum(x, labels, output); };
  };
  expect_error(Kind::value, "labels holds 2", sum_into({out.data(), {2}}));
  expect_error(Kind::value, "needs a last axis", sum_into(out[0]));
  expect_error(Kind::value, "out has shape (1, 3)", sum_into({out, {1, 3}}));
  expect_error(Kind::value, "out overlaps itself", sum_into({out.data(), {3}, {0}}));
  expect_error(Kind::value, "out overlaps x", [&] { axisfold::group_nansum(out, labels, out); });
  expect_error(Kind::value, "out overlaps labels",
               [&] { axisfold::group_nansum(x, View(out.data(), DType::int32, {3}), out); });
  expect_error(Kind::type, "must be float64", [&] { axisfold::group_nanmax(labels, labels, out); });
  expect_error(Kind::type, "must be int64", [&] { axisfold::group_nancount(x, labels, out); });
  expect_error(Kind::type, "labels has dtype float32", [&] { axisfold::num_labels(x); });
  expect_error(Kind::value, "num_labels is -1", [] { axisfold::grouped_shape({3}, -1); });
  EXPECT_EQ(out, std::vector<float>(3, 7));
}

/// It runs the pieces in turn, the last one first.
struct Backwards : axisfold::Executor {
  [[nodiscard]] int threads() const override { return 3; }
  void run(int count, void (*work)(void*, int), void* data) override {
    while (count-- > 0) work(data, count);
  }
};

TEST(Groups, ATaskGoesOnAcrossPolls) {
  // Too many groups for parts, and so a few long tasks. With fewer rows the output would be too
  // large beside x for the call to be polled.
  constexpr std::int64_t kRows = std::int64_t{9} << 17, kColumns = 512, kGroups = 2049;
  const std::vector<float> row(kColumns, 1);
  const int label = 5;
  const View x(row.data(), {kRows, kColumns}, {0, 1});
  const View labels(&label, {kRows}, {0});
  std::vector<float> sums(kColumns * kGroups);
  const MutableView output(sums, {kColumns, kGroups});

  Backwards executor;
  int polls = 0;
  {
    const axisfold::ContextScope counting({.executor = &executor, .poll = [&] { ++polls; }});
    axisfold::group_nansum(x, labels, output, {0});
  }
  EXPECT_GE(polls, 3);
  for (std::int64_t i = 0; i < std::ssize(sums); i += kGroups) EXPECT_EQ(sums[i + label], kRows);

  const axisfold::ContextScope stopping({.poll = [] { throw std::runtime_error("stop"); }});
  EXPECT_THROW(axisfold::group_nansum(x, labels, output, {0}), std::runtime_error);
}

}  // namespace
}  // namespace groups_test
