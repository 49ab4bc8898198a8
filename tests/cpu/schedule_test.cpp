#include "cpu/schedule/schedule.hpp"

#include <gtest/gtest.h>

#include <array>
#include <random>

namespace axisfold::cpu {
namespace {

constexpr Demands kFloatVariance{.input_count = 1,
                                 .inputs = {{{0, 4, 4, false}, {1, 4, 4, false}}},
                                 .lane_bytes = 8,
                                 .work_bytes = 8,
                                 .lanes = 4,
                                 .state_bytes = 50,
                                 .state_slack = 960,
                                 .max_terms = 1 << 14,
                                 .max_chain = 1 << 11,
                                 .work_planes = 3,
                                 .planes = 17,
                                 .rereads = false};

View floats(const Dims& shape, const Dims& strides) {
  return View::from_bytes(nullptr, DType::float32, shape, strides);
}

Schedule schedule_of(const View& x, const View* mean, const Axes& axes, const Demands& demands) {
  const core::Problem problem({.op = core::Op::var,
                               .tensors = {core::Inputs(&x).with(core::Role::mean, mean)},
                               .reduced = core::resolve_axes(axes, x.rank()),
                               .destination = core::Destination::nowhere});
  return {problem, demands, kTuning};
}

Schedule schedule_for(const Dims& shape, const Axes& axes, const Dims& strides) {
  return schedule_of(floats(shape, strides), nullptr, axes, kFloatVariance);
}

Schedule schedule_for(const Dims& shape, const Axes& axes) {
  return schedule_of({nullptr, DType::float32, shape}, nullptr, axes, kFloatVariance);
}

Schedule with_mean(const Dims& shape, const Axes& axes, const Dims& mean_strides) {
  Demands demands = kFloatVariance;
  demands.input_count = 2;
  const View mean = floats(shape, mean_strides);
  return schedule_of({nullptr, DType::float32, shape}, &mean, axes, demands);
}

TEST(Schedule, TransposesNoBlockWithMoreTermsThanOneChainMayTake) {
  Demands demands = kFloatVariance;
  for (const std::int64_t max_chain : {89, 90}) {
    demands.max_chain = max_chain;
    const Schedule schedule =
        schedule_of(floats({1000, 9, 10}, {396, 44, 4}), nullptr, {1, 2}, demands);
    EXPECT_EQ(schedule.loop == Loop::transposed, max_chain == 90);
  }
}

TEST(Schedule, ChoosesTheLoopByTheInnerAxes) {
  EXPECT_EQ(schedule_for({1000, 1000}, 1).loop, Loop::rows);
  EXPECT_EQ(schedule_for({1000, 1000}, 0).loop, Loop::columns);
  EXPECT_EQ(schedule_for({100000, 3}, 0).loop, Loop::joined_rows);
  EXPECT_EQ(schedule_for({100000, 3}, 1).loop, Loop::transposed);
  EXPECT_EQ(schedule_for({100000, 23}, 1).loop, Loop::transposed);
  EXPECT_EQ(schedule_for({100000, 24}, 1).loop, Loop::rows);
  EXPECT_EQ(schedule_for({1000, 26, 18}, {0, 2}).loop, Loop::joined_rows);
  EXPECT_EQ(schedule_for({100000, 3, 5}, 1).loop, Loop::transposed);
}

TEST(Schedule, StagesOnlyWhatTheLoopsCannotRead) {
  EXPECT_FALSE(schedule_for({1000, 1000}, 1, {-8000, -4}).stages_any);
  EXPECT_TRUE(schedule_for({1000, 1000}, 1, {8000, 8}).stages_any);
  EXPECT_TRUE(schedule_for({100000, 3}, 0, {40, 4}).stages_any);
}

TEST(Schedule, StagesEachInputOnItsOwn) {
  const Dims shape{1000, 1000};
  const Dims padded{8000, 4};
  const Dims every_second{8000, 8};
  EXPECT_EQ(with_mean(shape, 1, padded).staging[1], Staging::none);
  EXPECT_EQ(with_mean(shape, 1, every_second).staging[0], Staging::none);
  EXPECT_EQ(with_mean(shape, 1, every_second).staging[1], Staging::tile);
}

TEST(Schedule, StagesNoRepeatOfABroadcast) {
  const Dims shape{4000, 4000};
  const Schedule by_row = with_mean(shape, 0, {4, 0});
  EXPECT_EQ(by_row.staging[1], Staging::vectors);
  EXPECT_GE(by_row.tile_terms, 256) << describe(by_row);
  EXPECT_EQ(with_mean(shape, 1, {0, 8}).staging[1], Staging::distinct);
}

TEST(Schedule, ReducesRepeatedOutputsOnce) {
  const View x = floats({50, 30, 70}, {0, 4, 120});
  EXPECT_EQ(schedule_of(x, nullptr, 2, kFloatVariance).fused.outputs, 30);
  EXPECT_EQ(schedule_of(x, nullptr, 0, kFloatVariance).fused.outputs, 30 * 70);
  const View mean = floats({50, 1, 1}, {4, 4, 4});
  EXPECT_EQ(schedule_of(x, &mean, 2, kFloatVariance).fused.outputs, 50 * 30);
}

TEST(Schedule, GivesAnInputThatLiesAcrossXWholeCacheLines) {
  for (const Axes& axes : {Axes(0), Axes(1), Axes::all()}) {
    const Schedule schedule = with_mean({3000, 5000}, axes, {4, 12000});
    EXPECT_GE(schedule.tile[0], 64) << describe(schedule);
    EXPECT_GE(schedule.tile[1], 64) << describe(schedule);
  }
}

TEST(Schedule, SplitsTheTermsWhenOutputsAreFew) {
  EXPECT_GE(schedule_for({1 << 24}, 0).parts, 64);
  EXPECT_GE(schedule_for({1 << 22, 3}, 0).parts, 64);
  EXPECT_EQ(schedule_for({1 << 20, 100}, 1).parts, 1);
  EXPECT_EQ(schedule_for({1000}, 0).tasks, 1);
}

TEST(Schedule, KeepsTheFewTermsOfASmallInputInOneTile) {
  for (const Dims& shape : {Dims{70, 3000}, Dims{200, 900}}) {
    const Schedule schedule = schedule_for(shape, 0);
    EXPECT_EQ(schedule.term_tiles, 1) << describe(schedule);
    EXPECT_GE(schedule.tasks, 2) << describe(schedule);
  }
}

TEST(Schedule, HasNoTasksForAnEmptyInput) {
  const Schedule schedule = schedule_for({3, 0}, 1);
  EXPECT_EQ(schedule.tasks, 0);
  EXPECT_EQ(schedule.fused.outputs, 3);
  EXPECT_EQ(schedule.fused.terms, 0);
}

TEST(Schedule, TilesCoverAnyShapeWithinTheKernelsLimits) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 20000; ++trial) {
    Dims shape;
    Dims axes;
    const int rank = 1 + static_cast<int>(random() % 6);
    for (int i = 0; i < rank; ++i) {
      shape.push_back(1 + static_cast<std::int64_t>(random() % (2U << random() % 10)));
      if (random() % 2 == 0) axes.push_back(i);
    }
    const Schedule schedule = schedule_for(shape, Axes(axes));
    std::int64_t tiles = 1;
    for (int i = 0; i < schedule.fused.rank; ++i) {
      tiles *= ceil_div(schedule.fused.storage[i].size, schedule.tile[i]);
    }
    ASSERT_EQ(tiles, schedule.output_tiles * schedule.term_tiles) << describe(schedule);
    const std::int64_t limit =
        schedule.loop == Loop::columns ? kFloatVariance.max_chain : kFloatVariance.max_terms;
    ASSERT_LE(schedule.tile_terms, limit) << describe(schedule);
    ASSERT_LE(schedule.parts, schedule.term_tiles) << describe(schedule);
    ASSERT_LE(schedule.tasks, kTuning.max_tasks) << describe(schedule);
    if (schedule.fused.outputs * schedule.fused.terms >= 1 << 22) {
      ASSERT_GE(schedule.tasks, 4) << describe(schedule);
    }
  }
}

}  // namespace
}  // namespace axisfold::cpu
