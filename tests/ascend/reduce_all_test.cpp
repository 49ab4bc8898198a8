#include <gtest/gtest.h>

#include <cmath>
#include <cstdio>
#include <cstring>
#include <set>

#include "ascend/support.hpp"
#include "card/published_shapes.hpp"

namespace axisfold::ascend::testing {
namespace {

const std::vector kWide{DType::int16, DType::int32, DType::float16, DType::bfloat16,
                        DType::float32};

/// Compares with the CPU engine, and returns the kernel's report.
model::Report check(const Variation& variation, const Shape& shape, bool is_any, const Array& x,
                    Array y) {
  SCOPED_TRACE(variation.name() + ": " + shape.name() + (is_any ? ", any" : ", all"));
  const Array exact(DType::boolean, shape.reduced());
  (is_any ? any : all)(x.view(), exact.view(), shape.options());
  Reduction reduction{x.tensor, y.tensor, shape.dims, shape.keepdim};
  if (y.tensor.shape.empty()) reduction.y = row_major(y.tensor.data, y.tensor.dtype, {1});
  const Reports reports =
      variation.run((is_any ? reduce_any : reduce_all)(variation.platform, reduction));
  EXPECT_TRUE(y.values() == exact.values());
  EXPECT_TRUE(y.only_elements_were_written());
  return reports.front();
}

/// About half of the outputs meet an element that decides them.
model::Report check_random(Random& random, const Variation& variation, const Shape& shape,
                           bool is_any, Array x, Array y) {
  const double chance =
      0.7 * static_cast<double>(y.tensor.size()) / static_cast<double>(shape.size());
  x.set(random.flags(shape.size(), is_any ? 0 : 1, is_any ? 1 : 0, chance));
  return check(variation, shape, is_any, x, std::move(y));
}

void check_random_masks(int trials, std::int64_t elements) {
  Random random;
  const std::vector<Variation> all = vector_variations();
  for (int trial = 0; trial < trials; ++trial) {
    const Shape shape = random.shape(1 + trial % 8, elements);
    const DType flag = random.below(2) == 0 ? DType::boolean : DType::int8;
    Array x = random.array(random.below(2) == 0 ? flag : kWide[trial % kWide.size()], shape.sizes);
    Array y = random.array(flag, shape.reduced());
    const Variation& variation = all[random.below(std::ssize(all))];
    check_random(random, variation, shape, trial % 3 == 0, std::move(x), std::move(y));
  }
}

Array all_true(const Shape& shape) {
  Array x(DType::boolean, shape.sizes);
  std::memset(x.tensor.data, 1, shape.size());
  return x;
}

TEST(ReduceAll, ReachesEveryModeAloneAndMergedUnderEveryVariation) {
  const std::vector<std::pair<LogicMode, Shape>> cases{
      {LogicMode::full, {{3, 50}, {}}},
      {LogicMode::full, {{3, 60'001}, {}}},
      {LogicMode::kr, {{130, 37}, {1}}},
      {LogicMode::kr, {{2, 90'001}, {1}}},
      {LogicMode::rk, {{5, 1001}, {0}}},
      {LogicMode::rk, {{9000, 19}, {0}}},
      {LogicMode::rkr, {{3, 40, 9}, {0, 2}}},
      {LogicMode::rkr, {{1500, 2, 33}, {0, 2}}},
      {LogicMode::krk, {{9, 4, 70}, {1}}},
      {LogicMode::krk, {{2, 18'000, 5}, {1}}},
      {LogicMode::general, {{2, 3, 4, 5, 6}, {1, 3}}},
      {LogicMode::general, {{400, 2, 25, 7}, {0, 2}}}};
  Random random;
  std::set<std::tuple<Arch, LogicMode, bool>> reached;
  for (const Variation& variation : vector_variations()) {
    for (const auto& [mode, shape] : cases) {
      const model::Report report =
          check_random(random, variation, shape, random.below(2) == 0,
                       Array(DType::int8, shape.sizes), Array(DType::int8, shape.reduced()));
      EXPECT_EQ(report.key, static_cast<int>(mode));
      // Only a merge writes an output twice.
      const bool merged = report.gm_written > Tensor{.shape = shape.reduced()}.size();
      reached.emplace(variation.platform.arch, mode, merged);
    }
  }
  EXPECT_EQ(reached.size(), 2 * 6 * 2);
}

TEST(ReduceAll, AgreesWithTheEngineOnRandomShapes) { check_random_masks(160, 12'000); }

TEST(ReduceAll, TakesEveryFloatButTheTwoZerosAsTrue) {
  for (const Platform& platform : {kAscend910B, kAscend950}) {
    for (const auto& [dtype, least] : {std::pair{DType::float32, 0x1p-149},
                                       {DType::float16, 0x1p-24},
                                       {DType::bfloat16, 0x1p-133}}) {
      Array x(dtype, {6, 2});
      x.set({NAN, 1, NAN, 0, -0.0, -0.0, least, -least, INFINITY, -INFINITY, 2, -2});
      const Array y(DType::boolean, {6});
      Variation{platform}.run(reduce_all(platform, {x.tensor, y.tensor, {1}}));
      EXPECT_EQ(y.values(), (Values{1, 0, 0, 1, 1, 1}));
      Variation{platform}.run(reduce_any(platform, {x.tensor, y.tensor, {1}}));
      EXPECT_EQ(y.values(), (Values{1, 1, 0, 1, 1, 1}));
    }
    for (const auto& [dtype, lowest] :
         {std::pair{DType::int16, -0x1p15}, {DType::int32, -0x1p31}}) {
      Array x(dtype, {2});
      x.set({lowest, -lowest / 2});
      check({platform}, {{2}, {0}}, false, x, Array(DType::boolean, {1}));
    }
  }
}

TEST(ReduceAll, PacksShortRowsOfEveryKind) {
  const std::vector<Variation> all = vector_variations();
  Random random;
  int trial = 0;
  for (const Shape& shape : {Shape{{4001, 2}, {1}}, Shape{{4001, 3}, {0}}, Shape{{3, 900, 5}, {1}},
                             Shape{{3, 900, 5}, {0, 2}}, Shape{{2, 3, 700, 2}, {1, 3}}}) {
    for (const DType dtype : {DType::int8, DType::bfloat16, DType::float32}) {
      for (const bool is_any : {false, true}) {
        const model::Report report =
            check_random(random, all[7 * trial++ % all.size()], shape, is_any,
                         Array(dtype, shape.sizes), Array(DType::boolean, shape.reduced()));
        EXPECT_LT(report.vector_elements, 12 * shape.size()) << shape.name();
      }
    }
  }
}

void check_short_rows(std::int64_t rows) {
  Random random;
  for (const std::int64_t axis : {0, 1}) {
    const auto work = [&](const Shape& shape) {
      Array x(DType::boolean, shape.sizes);
      x.set(random.flags(shape.size(), 1, 0, 0.3));
      const model::Report report =
          check({kAscend910B}, shape, false, x, Array(DType::boolean, shape.reduced()));
      return static_cast<double>(report.vector_elements) / static_cast<double>(shape.size());
    };
    const double narrow = work({{rows, 2}, {axis}});
    const double wide = work({{rows / 32, 64}, {axis}});
    std::printf("axis %d: %.2f lanes an element in rows of 2, %.2f in rows of 64\n",
                static_cast<int>(axis), narrow, wide);
    EXPECT_LT(narrow, 2 * wide);
  }
}

TEST(ReduceAll, DoesLittleMoreWorkOnShortRowsThanOnLongOnes) { check_short_rows(64'000); }
TEST(SlowReduceAll, DoesLittleMoreWorkOnShortRowsThanOnLongOnes) { check_short_rows(500'000); }

TEST(ReduceAll, FillsAnEmptyReductionAndWritesNoEmptyOutput) {
  for (const Variation& variation : {variations(kAscend910B)[1], variations(kAscend950)[2]}) {
    for (const Shape& shape : {Shape{{9001, 0}, {1}}, Shape{{0, 5}, {1}}, Shape{{0}, {}}}) {
      for (const bool is_any : {false, true}) {
        const model::Report report =
            check(variation, shape, is_any, Array(DType::int8, shape.sizes),
                  Array(DType::int8, shape.reduced()));
        EXPECT_EQ(report.key, static_cast<int>(LogicMode::empty));
      }
    }
  }
}

TEST(ReduceAll, ReadsBroadcastAndOverlappingAxesInPlace) {
  Array storage(DType::int8, {64});
  storage.set(Random().flags(64, 1, 0, 0.1));
  for (const Dims& strides : {Dims{0, 1}, Dims{1, 0}, Dims{2, 1}, Dims{0, 0}}) {
    for (const std::int64_t axis : {0, 1}) {
      const Shape shape{{7, 9}, {axis}};
      Array x(DType::int8, shape.sizes, strides);
      std::memcpy(x.tensor.data, storage.tensor.data, x.tensor.reach());
      check({kAscend910B}, shape, false, x, Array(DType::int8, shape.reduced()));
    }
  }
}

void check_masks_with_gaps(int trials, std::int64_t elements) {
  Random random;
  const std::vector<Variation> all = vector_variations();
  for (int trial = 0; trial < trials; ++trial) {
    const Shape shape = random.shape_with_lines(elements);
    const bool is_any = trial % 3 == 0;
    const DType dtype = trial % 2 == 0 ? DType::int8 : kWide[trial % kWide.size()];
    // The gaps hold what would decide every output.
    Array x = random.spaced_array(dtype, shape.sizes, is_any ? 1 : 0);
    check_random(random, all[random.below(std::ssize(all))], shape, is_any, std::move(x),
                 Array(DType::boolean, shape.reduced()));
  }
}

TEST(ReduceAll, IgnoresTheGapsInItsLines) { check_masks_with_gaps(80, 30'000); }
TEST(SlowReduceAll, IgnoresTheGapsInItsLines) { check_masks_with_gaps(300, 200'000); }

TEST(ReduceAll, FindsOneFalseAnywhereInALongRow) {
  const Platform two_cores{"two cores", Arch::arch22, 2, kAscend910B.ub_bytes};
  Random random;
  for (int trial = 0; trial < 40; ++trial) {
    const Shape shape{{random.up_to(9), 500 + random.up_to(30'000)}, {1}};
    const Array x = all_true(shape);
    static_cast<char*>(x.tensor.data)[random.below(shape.size())] = 0;
    check({two_cores}, shape, false, x, Array(DType::boolean, shape.reduced()));
  }
}

TEST(ReduceAll, SkipsTrueTilesAndStopsAFullReductionOnEveryCore) {
  const Variation small{{"small", Arch::arch22, 8, kLeastUbBytes}};
  const Shape full{{500'000}, {}};
  const Array x = all_true(full);
  EXPECT_GE(check(small, full, false, x, Array(DType::boolean, {1})).gm_read, full.size());
  static_cast<char*>(x.tensor.data)[3] = 0;
  EXPECT_LT(check(small, full, false, x, Array(DType::boolean, {1})).gm_read, full.size() / 20);

  const Shape pairs{{64'000, 2}, {1}};
  const auto cycles = [&](const Array& input) {
    const model::Report report = check(small, pairs, false, input, {DType::boolean, {64'000, 1}});
    return report.estimate.value_or(model::Cycles{}).total;
  };
  const Array falses = all_true(pairs);
  std::memset(falses.tensor.data, 0, pairs.size());
  EXPECT_LT(cycles(all_true(pairs)), 0.75 * cycles(falses));
}

void check_traffic(const Platform& platform, const Shape& shape) {
  const model::Report report =
      check({platform}, shape, false, all_true(shape), Array(DType::boolean, shape.reduced()));
  const auto input = static_cast<double>(shape.size());
  const auto output = static_cast<double>(Tensor{.shape = shape.reduced()}.size());
  const double read = static_cast<double>(report.gm_read) / (input + output);
  const double per_call = input / static_cast<double>(report.vector_calls + report.copies);
  std::printf("%s, %d cores, %s: read %.4f, %.0f bytes a call, busiest %.3f\n", platform.soc,
              platform.cores, shape.name().c_str(), read, per_call, imbalance(report, platform));
  EXPECT_LE(static_cast<double>(report.gm_read), 1.1 * input + output);
  EXPECT_EQ(report.scalar_gm, 0);
  EXPECT_GE(per_call, 256);
  EXPECT_LE(imbalance(report, platform), 1.25);
}

TEST(ReduceAll, ReadsOnceInLongCallsOnEveryCore) {
  check_traffic(kAscend910B, {{2, 40'000, 16}, {1}});
}

TEST(SlowReduceAll, ReadsThePublishedShapesOnceInLongCallsOnEveryCore) {
  for (const Platform& platform :
       {Platform{"ascend910b", Arch::arch22, 40, kAscend910B.ub_bytes}, kAscend910B, kAscend950}) {
    for (const PublishedShape& published : published_shapes()) {
      const Shape shape{published.sizes, published.axes};
      if (shape.size() >= 1 << 20) check_traffic(platform, shape);
    }
  }
}

TEST(SlowReduceAll, AgreesWithTheEngineOnThePublishedShapes) {
  Random random;
  for (const PublishedShape& published : published_shapes()) {
    const Shape shape{published.sizes, published.axes};
    Array y(DType::boolean, shape.reduced());
    const Array x = all_true(shape);
    for (std::int64_t falses = y.tensor.size() / 2 + 1; falses > 0; --falses) {
      static_cast<char*>(x.tensor.data)[random.below(shape.size())] = 0;
    }
    check(variations(kAscend910B)[0], shape, false, x, std::move(y));
  }
}

TEST(SlowReduceAll, AgreesWithTheEngineOnRandomShapes) { check_random_masks(1500, 200'000); }

}  // namespace
}  // namespace axisfold::ascend::testing
