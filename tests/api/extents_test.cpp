// `over` in the public functions. The values are tested through Python, against exact references.

#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "axisfold/axisfold.hpp"

namespace axisfold {
namespace {

using Doubles = std::vector<double>;
using Integers = std::vector<std::int64_t>;
using Flags = std::vector<std::uint8_t>;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr std::int64_t kLarge = (std::int64_t{1} << 62) + 1;

template <class Call>
void expect_refusal(const std::string& cause, const Call& call) {
  try {
    call();
    ADD_FAILURE() << "no error that says: " << cause;
  } catch (const Error& error) {
    EXPECT_NE(std::string(error.what()).find(cause), std::string::npos) << error.what();
  }
}

TEST(Extents, GroupsStandWhereTheFirstReducedAxisStood) {
  const Doubles x{1, 10, 2, 20, 4, 40};
  const Doubles days{1, 5, 3};
  const Groups groups = Groups::from_codes(std::vector<int>{0, 2, 0});
  const Options options{.axes = 0, .weights = days, .over = groups};
  ASSERT_EQ(reduced_shape({3, 2}, options), (Dims{3, 2}));
  Doubles sums(6);
  sum({x, {3, 2}}, {sums, {3, 2}}, options);
  EXPECT_EQ(sums, (Doubles{13, 130, 0, 0, 10, 100}));
  EXPECT_EQ(reduced_shape({4, 5, 6, 7}, {.axes = {3, 1}, .keepdims = true, .over = groups}),
            (Dims{4, 3, 6, 1}));
}

TEST(Extents, GroupsOwnTheirCodes) {
  std::vector<std::uint8_t> codes{1, 0, 1};
  const Groups groups = Groups::from_codes(codes, 3);
  codes.assign(3, 0);
  EXPECT_EQ(groups.size(), 3);
  Integers counts(3);
  nancount(Doubles{1, kNan, 3}, counts, {.over = groups});
  EXPECT_EQ(counts, (Integers{0, 2, 0}));
  expect_refusal("labels holds 7", [] { Groups::from_codes(std::vector<int>{7}, 7); });
  expect_refusal("an integer", [] { Groups::from_codes(Doubles{0}); });
}

TEST(Extents, OnlyTheNanFormsSkipNan) {
  const Doubles x{1, 3, kNan, 5, 9};
  const Options options{.over = Window{.size = 2, .min_count = 1}};
  Doubles found(5);
  nanmean(x, found, options);
  EXPECT_EQ(found, (Doubles{1, 2, 3, 5, 7}));
  mean(x, found, options);
  EXPECT_TRUE(found[1] == 2 && std::isnan(found[2]) && std::isnan(found[3]) && found[4] == 7);
}

TEST(Extents, IntegersStayExactAndAreFilledWhereShort) {
  const Integers x{kLarge + 2, kLarge, kLarge + 1};
  Integers found(3);
  min(x, found, {.over = Window{2}, .fill = -1});
  EXPECT_EQ(found, (Integers{-1, kLarge, kLarge}));
  argmax(x, found, {.over = Prefix{.reverse = true}});
  EXPECT_EQ(found, (Integers{0, 2, 2}));
  sum(Integers{kLarge, -1, -kLarge}, found, {.over = Prefix{}});
  EXPECT_EQ(found, (Integers{kLarge, kLarge - 1, -1}));
}

TEST(Extents, DescribeAndTheLogicalReductionsTakeAMask) {
  const Doubles x{0, 4, 100, 8};
  const Flags flags{1, 1, 0, 1};
  const View where(flags.data(), DType::boolean, {4});
  Integers count(4);
  Doubles means(4);
  Doubles deviation(4);
  Doubles least(4);
  Doubles greatest(4);
  describe(x, {count, means, deviation, least, greatest}, {.where = where, .over = Window{2, 1}});
  EXPECT_EQ(count, (Integers{1, 2, 1, 1}));
  EXPECT_EQ(means, (Doubles{0, 2, 4, 8}));
  EXPECT_EQ(deviation, (Doubles{0, 2, 0, 0}));
  EXPECT_EQ(least, (Doubles{0, 0, 4, 8}));
  EXPECT_EQ(greatest, (Doubles{0, 4, 4, 8}));
  Flags holds(4);
  all_between(x, 1, 8, holds, {.where = where, .over = Window{2}});
  EXPECT_EQ(holds, (Flags{0, 0, 1, 1}));
}

TEST(Extents, ARefusalNamesItsCauseAndWritesNothing) {
  const Doubles x{1, 2, 3, 4};
  const Integers large(4, kLarge);
  Doubles reals(4, 7);
  Integers integers(4, 7);
  const Groups three = Groups::from_codes(std::vector<int>{0, 1, 3});
  expect_refusal("one axis", [&] { sum({x, {2, 2}}, {reals, {2, 2}}, {.over = Window{2}}); });
  expect_refusal("at least 1", [&] { sum(x, reals, {.over = Window{0}}); });
  expect_refusal("exceed the window", [&] { sum(x, reals, {.over = Window{2, 3}}); });
  expect_refusal("negative", [&] { sum(x, reals, {.over = Prefix{-1}}); });
  expect_refusal("has shape (3,)", [&] { sum(x, reals, {.over = three}); });
  expect_refusal("no mean", [&] { var(x, reals, {.mean = 0.0, .over = Prefix{}}); });
  expect_refusal("no min_count", [&] { nansum(x, reals, {.min_count = 1, .over = Prefix{}}); });
  expect_refusal("pass fill", [&] { argmin(x, integers, {.over = Window{2}}); });
  expect_refusal("fill is 0.5", [&] { argmin(x, integers, {.over = Window{2}, .fill = 0.5}); });
  expect_refusal("over is not given", [&] { argmin(x, integers[0], {.fill = 0}); });
  expect_refusal("does not fit int64", [&] { sum(large, integers, {.over = Prefix{}}); });
  expect_refusal("over=", [&] { move_max(large, 2, reals); });
  EXPECT_EQ(reals, Doubles(4, 7));
  EXPECT_EQ(integers, Integers(4, 7));
}

TEST(Extents, ExplainNamesEachPass) {
  const std::string text = explain(Doubles(5000), {.over = Window{3000}}, "nanvar_mean");
  for (const char* part : {"pass: nanvar\n", "pass: nanmean\n", "two scans, with cores"}) {
    EXPECT_NE(text.find(part), std::string::npos) << text;
  }
}

TEST(Extents, KeysGiveTheCombinationsThatOccur) {
  const Integers ids{kLarge, -3, kLarge, kLarge, -3};
  const Doubles prices{0.5, 2, 0.25, 0.5, kNan};
  const Groups groups = Groups::from_keys({ids, prices});
  ASSERT_EQ(groups.size(), 3);
  const Doubles x{1, 2, 4, 8, 16};
  Doubles sums(3);
  sum(x, sums, {.over = groups});
  EXPECT_EQ(sums, (Doubles{2, 4, 9}));
  const auto* const first_keys = static_cast<const std::int64_t*>(groups.keys()[0].data());
  EXPECT_EQ(Integers(first_keys, first_keys + 3), (Integers{-3, kLarge, kLarge}));
  expect_refusal("a later key", [&] { Groups::from_keys({ids, sums}); });
}

TEST(Extents, AWindowByTimeStaysWithinItsGroup) {
  const Doubles x{1, 2, 4, 8, 16};
  const std::vector<int> times{0, 7, 2, 8, 3};
  const Groups meters(Flags{0, 1, 0, 1, 0});
  Doubles sums(5);
  sum(x, sums, {.over = Window{.size = 3, .on = times, .by = meters}});
  EXPECT_EQ(sums, (Doubles{1, 2, 5, 10, 20}));
  sum(x, sums, {.over = Window{.size = 3, .closed = Closed::both, .on = times, .by = meters}});
  EXPECT_EQ(sums.back(), 21);
  expect_refusal("on falls from 7 at position 1 to 2 at position 2",
                 [&] { sum(x, sums, {.over = Window{.size = 3, .on = times}}); });
  EXPECT_EQ(sums.back(), 21);
}

TEST(Extents, ADecayWeighsByAge) {
  const Doubles x{4, 1, 9};
  Doubles found(3);
  sum(x, found, {.over = Decay{.alpha = 0.5}});
  EXPECT_EQ(found, (Doubles{4, 3, 10.5}));
  mean(x, found, {.over = Decay{.alpha = 0.5, .adjust = false}});
  EXPECT_DOUBLE_EQ(found[2], 5.75);
  expect_refusal("max takes no decay", [&] { max(x, found, {.over = Decay{.span = 3}}); });
  expect_refusal("alpha is 2", [&] { sum(x, found, {.over = Decay{.alpha = 2}}); });
}

TEST(Extents, TheSizesOfAWindowFollowTheListedAxes) {
  const Doubles x{1, 2, 4, 8, 16, 32};
  Doubles sums(6);
  const Window window{.min_count = 1, .sizes = {2, 1}};
  sum({x, {2, 3}}, {sums, {2, 3}}, {.axes = {-1, 0}, .over = window});
  EXPECT_EQ(sums, (Doubles{1, 3, 6, 8, 24, 48}));
  sum({x, {2, 3}}, {sums, {2, 3}}, {.over = window});
  EXPECT_EQ(sums, (Doubles{1, 2, 4, 9, 18, 36}));
  const auto refuses = [&](const std::string& cause, const Options& options) {
    expect_refusal(cause, [&] { sum({x, {2, 3}}, {sums, {2, 3}}, options); });
  };
  refuses("has 2 sizes, but this call has 1 axes", {.axes = 0, .over = window});
  refuses("size or sizes", {.over = Window{.size = 2, .sizes = {2, 2}}});
  refuses("window is 0", {.over = Window{.sizes = {2, 0}}});
  refuses("past the limit of 4", {.over = Window{.sizes = {1, 1, 1, 1, 1}}});
}

TEST(Extents, AnElementIsSetAgainstItsOwnExtent) {
  Doubles x{1, 10, 3, 30};
  Doubles found(4);
  demean(x, found, {.over = Window{2, 1}});
  EXPECT_EQ(found, (Doubles{0, 4.5, -3.5, 13.5}));
  expect_refusal("overlaps", [&] { standardize(x, x, {.over = Prefix()}); });
  standardize(x, x, {.over = Groups(Integers{7, 2, 7, 2})});
  EXPECT_EQ(x, (Doubles{-1, -1, 1, 1}));
}

TEST(Extents, AProductIsExactOrRefused) {
  Integers products(3);
  prod(Integers{kLarge, -1, 0}, products, {.over = Prefix()});
  EXPECT_EQ(products, (Integers{kLarge, -kLarge, 0}));
  expect_refusal("a product of x does not fit",
                 [&] { prod(Integers{1, kLarge, 2}, products, {.over = Prefix()}); });
  EXPECT_EQ(products, (Integers{kLarge, -kLarge, 0}));
}

TEST(Extents, InterpolationFollowsTheCoordinateWithinEachGroup) {
  const Doubles x{0, 5, kNan, kNan, 8, 7};
  const Integers times{0, 0, 1, 1, 4, 2};
  Doubles found(6);
  interpolate(x, found, {.on = times, .by = Groups(Integers{0, 1, 0, 1, 0, 1})});
  EXPECT_EQ(found, (Doubles{0, 5, 2, 6, 8, 7}));
  interpolate(x, found, {.limit = 1});
  EXPECT_EQ(found[2], 6);
  EXPECT_TRUE(std::isnan(found[3]));
}

TEST(Extents, FillsCarryANumberAsFarAsTheLimit) {
  const Integers x{kLarge, 0, 0, 5};
  const Flags known{1, 0, 0, 1};
  const View where(known.data(), DType::boolean, {4});
  Integers filled(4);
  ffill(x, filled, {.limit = 1, .where = where, .fill = -1});
  EXPECT_EQ(filled, (Integers{kLarge, kLarge, -1, 5}));
  bfill(x, filled, {.where = where, .fill = -1});
  EXPECT_EQ(filled, (Integers{kLarge, 5, 5, 5}));
}

}  // namespace
}  // namespace axisfold
