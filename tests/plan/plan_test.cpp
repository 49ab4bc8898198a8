#include "cpu/schedule/plan.hpp"

#include <gtest/gtest.h>

#include <array>
#include <random>

#include "axisfold/view.hpp"
#include "cpu/tuning.hpp"

namespace axisfold::plan {
namespace {

constexpr Needs kFloatVariance{.input_bytes = 4,
                               .element_bytes = 4,
                               .staged_bytes = 4,
                               .lane_bytes = 8,
                               .work_bytes = 8,
                               .lanes = 4,
                               .state_bytes = 56,
                               .max_terms = 1 << 14,
                               .max_chain = 1 << 11,
                               .work_planes = 3,
                               .rereads = false,
                               .converts = false,
                               .two_inputs = false};

Dims row_major(const Dims& shape) { return View(nullptr, DType::float32, shape).byte_strides(); }

Fused fused(const Dims& shape, const Axes& axes, const Dims& first, const Dims* second = nullptr) {
  return fuse(shape, resolve_axes(axes, shape.size()), std::array{&first, second});
}

Plan plan_for(const Dims& shape, const Axes& axes, const Dims& strides) {
  return {shape, resolve_axes(axes, shape.size()), std::array{&strides}, kFloatVariance,
          cpu::kTuning};
}

Plan plan_for(const Dims& shape, const Axes& axes) {
  return plan_for(shape, axes, row_major(shape));
}

TEST(Axes, WrapsNegativeOnesAndRefusesBadOnes) {
  EXPECT_EQ(resolve_axes({-1, 0}, 3), 0b101U);
  EXPECT_EQ(resolve_axes(Axes::all(), 64), ~AxisMask{0});
  EXPECT_EQ(resolve_axes(Axes::all(), 0), 0U);
  EXPECT_EQ(resolve_axes(Axes::none(), 3), 0U);
  EXPECT_THROW(resolve_axes(3, 3), Error);
  EXPECT_THROW(resolve_axes(-4, 3), Error);
  EXPECT_THROW(resolve_axes({2, -1}, 3), Error);
}

TEST(Fuse, JoinsNeighboursAcrossUnitAxes) {
  const Dims shape{6, 10, 1, 4, 3};
  EXPECT_EQ(describe(fused(shape, {1, 3}, row_major(shape))), "keep 6, reduce 40, keep 3");
  EXPECT_EQ(describe(fused({1, 1}, 0, {4, 4})), "one element");
}

TEST(Fuse, OrdersByStrideWithBroadcastAxesOutermost) {
  EXPECT_EQ(describe(fused({3, 5}, 1, {4, 12})), "reduce 5, keep 3");
  EXPECT_EQ(describe(fused({3, 5}, 1, {4, 0})), "reduce 5, keep 3");
}

TEST(Fuse, FlipsReversedAxesInEveryOperand) {
  const Dims output{8, 0};
  const Fused result = fused({3, 5}, 1, {-20, -4}, &output);
  EXPECT_EQ(result.offset[0], -56);
  EXPECT_EQ(result.offset[1], 16);
  EXPECT_EQ(result.storage[0].stride[0], 20);
  EXPECT_EQ(result.storage[0].stride[1], -8);
}

TEST(Fuse, JoinsOnlyWhereEveryOperandAllows) {
  const Dims shape{3, 5, 7};
  const Dims dense{20, 4, 0};
  const Dims padded{24, 4, 0};
  EXPECT_EQ(describe(fused(shape, 2, row_major(shape), &dense)), "keep 15, reduce 7");
  EXPECT_EQ(describe(fused(shape, 2, row_major(shape), &padded)), "keep 3, keep 5, reduce 7");
  EXPECT_EQ(describe(fused({3, 5}, Axes::all(), {40, 4})), "reduce 3, reduce 5");
}

TEST(Plan, TransposesNoBlockWithMoreTermsThanOneChainMayTake) {
  const Dims shape{1000, 9, 10};
  const Dims padded{396, 44, 4};
  Needs needs = kFloatVariance;
  for (const std::int64_t max_chain : {89, 90}) {
    needs.max_chain = max_chain;
    const Plan plan(shape, 0b110, std::array{&padded}, needs, cpu::kTuning);
    EXPECT_EQ(plan.loop == Loop::transposed, max_chain == 90);
  }
}

TEST(Plan, ChoosesTheLoopByTheInnerAxes) {
  EXPECT_EQ(plan_for({1000, 1000}, 1).loop, Loop::rows);
  EXPECT_EQ(plan_for({1000, 1000}, 0).loop, Loop::columns);
  EXPECT_EQ(plan_for({100000, 3}, 0).loop, Loop::wide_rows);
  EXPECT_EQ(plan_for({100000, 3}, 1).loop, Loop::transposed);
  EXPECT_EQ(plan_for({100000, 23}, 1).loop, Loop::transposed);
  EXPECT_EQ(plan_for({100000, 24}, 1).loop, Loop::rows);
  EXPECT_EQ(plan_for({1000, 26, 18}, {0, 2}).loop, Loop::wide_rows);
  EXPECT_EQ(plan_for({100000, 3, 5}, 1).loop, Loop::transposed);
}

TEST(Plan, StagesOnlyWhatTheLoopsCannotRead) {
  EXPECT_FALSE(plan_for({1000, 1000}, 1, {-8000, -4}).staged);
  EXPECT_TRUE(plan_for({1000, 1000}, 1, {8000, 8}).staged);
  EXPECT_TRUE(plan_for({100000, 3}, 0, {40, 4}).staged);
}

TEST(Plan, SplitsTheTermsWhenOutputsAreFew) {
  EXPECT_GE(plan_for({1 << 24}, 0).parts, 64);
  EXPECT_GE(plan_for({1 << 22, 3}, 0).parts, 64);
  EXPECT_EQ(plan_for({1 << 20, 100}, 1).parts, 1);
  EXPECT_EQ(plan_for({1000}, 0).tasks, 1);
}

TEST(Plan, HasNoTasksForAnEmptyInput) {
  const Plan plan = plan_for({3, 0}, 1);
  EXPECT_EQ(plan.tasks, 0);
  EXPECT_EQ(plan.fused.outputs, 3);
  EXPECT_EQ(plan.fused.terms, 0);
}

TEST(Plan, TilesCoverAnyShapeWithinTheOperatorsLimits) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 20000; ++trial) {
    Dims shape;
    Dims axes;
    const int rank = 1 + static_cast<int>(random() % 6);
    for (int i = 0; i < rank; ++i) {
      shape.push_back(1 + static_cast<std::int64_t>(random() % (2U << random() % 10)));
      if (random() % 2 == 0) axes.push_back(i);
    }
    const Plan plan = plan_for(shape, Axes(axes));
    std::int64_t tiles = 1;
    for (int i = 0; i < plan.fused.rank; ++i) {
      tiles *= ceil_div(plan.fused.storage[i].size, plan.tile[i]);
    }
    ASSERT_EQ(tiles, plan.output_tiles * plan.term_tiles) << describe(plan);
    const std::int64_t limit =
        plan.loop == Loop::columns ? kFloatVariance.max_chain : kFloatVariance.max_terms;
    ASSERT_LE(plan.tile_terms, limit) << describe(plan);
    ASSERT_LE(plan.parts, plan.term_tiles) << describe(plan);
    ASSERT_LE(plan.tasks, cpu::kTuning.max_tasks) << describe(plan);
    if (plan.fused.outputs * plan.fused.terms >= 1 << 22) {
      ASSERT_GE(plan.tasks, 4) << describe(plan);
    }
  }
}

}  // namespace
}  // namespace axisfold::plan
