#include "core/fuse.hpp"

#include <gtest/gtest.h>

#include <array>

#include "axisfold/view.hpp"

namespace axisfold::core {
namespace {

Dims row_major(const Dims& shape) { return View(nullptr, DType::float32, shape).byte_strides(); }

Fused fused(const Dims& shape, const Axes& axes, const Dims& first, const Dims* second = nullptr) {
  return fuse(shape, resolve_axes(axes, shape.size()), std::array{&first, second});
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

}  // namespace
}  // namespace axisfold::core
