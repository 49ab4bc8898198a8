// Inference and tiling alone: no kernel runs here.

#include <gtest/gtest.h>

#include <array>
#include <cmath>

#include "ascend/support.hpp"
#include "ascend/tiling/infer.hpp"
#include "ascend/tiling/nrm2.hpp"
#include "ascend/tiling/reductions.hpp"

namespace axisfold::ascend::testing {
namespace {

constexpr DType kF32 = DType::float32;
constexpr DType kF16 = DType::float16;

void expect_refusal(const char* words, const std::function<void()>& call) {
  try {
    call();
    ADD_FAILURE() << "not refused: " << words;
  } catch (const std::exception& error) {
    EXPECT_PRED_FORMAT2(::testing::IsSubstring, words, error.what());
  }
}

core::Fused fused(const Shape& shape, DType dtype) {
  const Dims strides = row_major(nullptr, dtype, shape.sizes).byte_strides();
  return core::fuse(shape.sizes, resolve_dims(shape.dims, shape.sizes.size()),
                    std::array{&strides, &strides});
}

MomentsTiling variance_tiling(const Shape& shape, std::int64_t correction = 1) {
  return tile_moments(fused(shape, kF32), {kF32, kF32, Center::compact, correction}, kAscend950);
}

TEST(Inference, ReduceAll) {
  const TensorType x{DType::int8, {2, 3, 4}};
  EXPECT_TRUE(infer_reduce_all(x, {-1, 0, 2}, false) == TensorType(DType::int8, {3}));
  EXPECT_TRUE(infer_reduce_all(x, {1}, true) == TensorType(DType::int8, {2, 1, 4}));
  EXPECT_TRUE(infer_reduce_all(x, {}, false) == TensorType(DType::int8, {1}));
  EXPECT_TRUE(infer_reduce_all({DType::boolean, {3, 0}}, {1}, false) ==
              TensorType(DType::boolean, {3}));
  expect_refusal("axis 3 is out of bounds", [&] { infer_reduce_all(x, {3}, false); });
  expect_refusal("x is float32 [2]", [] { infer_reduce_all({kF32, {2}}, {}, false); });
}

TEST(Inference, ReduceStdV2Update) {
  const TensorType x{DType::bfloat16, {2, 3, 4}};
  EXPECT_TRUE(infer_reduce_std(x, x, {0, -1}, true) == TensorType(DType::bfloat16, {1, 3, 1}));
  EXPECT_TRUE(infer_reduce_std(x, x, {}, false) == TensorType(DType::bfloat16, {}));
  EXPECT_TRUE(infer_reduce_std({kF16, {}}, {kF16, {}}, {-1}, true) == TensorType(kF16, {}));
  expect_refusal("axis -4", [&] { infer_reduce_std(x, x, {-4}, false); });
  expect_refusal("mean is float16 [2, 3, 4]",
                 [&] { infer_reduce_std(x, {kF16, x.shape}, {}, false); });
  expect_refusal("must be bfloat16 [2, 3, 4]",
                 [&] { infer_reduce_std(x, {x.dtype, {2, 3, 1}}, {}, false); });
  expect_refusal("x is float64",
                 [] { infer_reduce_std({DType::float64, {2}}, {DType::float64, {2}}, {}, false); });
}

TEST(Inference, SyncBatchNormGatherStats) {
  const TensorType sum{kF16, {4, 7}};
  const TensorType count{DType::int32, {4}};
  EXPECT_TRUE(infer_gather_stats(sum, sum, count) == TensorType(kF16, {7}));
  expect_refusal("[N, C]", [&] { infer_gather_stats({kF16, {4}}, sum, count); });
  expect_refusal("N above 0", [&] { infer_gather_stats({kF16, {0, 7}}, sum, count); });
  expect_refusal("total_square_sum is float32",
                 [&] { infer_gather_stats(sum, {kF32, {4, 7}}, count); });
  expect_refusal("sample_count is int64",
                 [&] { infer_gather_stats(sum, sum, {DType::int64, {4}}); });
  expect_refusal("must be int32 [4]", [&] { infer_gather_stats(sum, sum, {DType::int32, {5}}); });
}

TEST(Platforms, AreFoundByTheVendorsNames) {
  for (const auto& [soc, cores] : {std::pair{"ascend310p", 8}, {"Ascend310P1", 10},
                                   {"Ascend310P3", 8},         {"ascend910b", 48},
                                   {"Ascend910B2C", 48},       {"Ascend910B3", 40},
                                   {"Ascend910B4-1", 40},      {"ascend910_93", 48},
                                   {"Ascend910_9372", 40},     {"Ascend910_9391", 48},
                                   {"ascend950", 64},          {"Ascend950PR_950z", 8},
                                   {"Ascend950DT_950x", 16},   {"Ascend950PR_957bx", 56},
                                   {"Ascend950DT_9581", 64},   {"Ascend950DT_95A1", 72},
                                   {"Ascend910B9", 0},         {"ascend910", 0},
                                   {"Ascend310B1", 0},         {"", 0}}) {
    EXPECT_EQ(find_platform(soc).value_or(Platform{}).cores, cores) << soc;
  }
  EXPECT_EQ(find_platform("Ascend910_9362").value_or(Platform{}).arch, Arch::arch22);
}

TEST(Platforms, LeaveTheVendorItsPartOfTheDevicesUb) {
  EXPECT_EQ(platform_of(Arch::arch22, 40, 196'352).ub_bytes, 184 * 1024);
  EXPECT_EQ(platform_of(Arch::arch35, 8, 100'000).ub_bytes, 100'000);
  expect_refusal("cores, not 0", [] { platform_of(Arch::arch22, 0, 196'352); });
}

TEST(Tiling, NamesTheModeAfterFusion) {
  const auto mode = [](const Shape& shape) {
    return LogicMode{
        tile_reduce_all(fused(shape, DType::int8), DType::int8, false, kAscend910B).launch.key};
  };
  EXPECT_EQ(mode({{4, 1, 300}, {0, 2}}), LogicMode::full);
  EXPECT_EQ(mode({{2, 4, 500, 200}, {2, 3}}), LogicMode::kr);
  EXPECT_EQ(mode({{2, 4, 500, 200}, {0}}), LogicMode::rk);
  EXPECT_EQ(mode({{2, 4, 500, 200}, {0, 3}}), LogicMode::rkr);
  EXPECT_EQ(mode({{2, 4, 500, 200}, {1, 2}}), LogicMode::krk);
  EXPECT_EQ(mode({{2, 4, 500, 200}, {0, 2}}), LogicMode::general);
  EXPECT_EQ(mode({{2, 2, 2, 2, 2, 2, 2, 2, 2, 2}, {9}}), LogicMode::kr);
  expect_refusal("9 axes remain", [&] { mode({{2, 2, 2, 2, 2, 2, 2, 2, 2}, {0, 2, 4, 6, 8}}); });
}

TEST(Tiling, GroupsFewOutputsAndWidensShortReductions) {
  const MomentsTiling few = variance_tiling({{4, 1 << 22}, {1}});
  EXPECT_EQ(few.launch.key, kKeyGroup | kKeyLastReduced);
  EXPECT_EQ(few.launch.blocks, 64);
  EXPECT_EQ(variance_tiling({{1 << 22, 32}, {0}}).launch.key, kKeyGroup);
  // Packed, its four columns are four rows.
  EXPECT_EQ(variance_tiling({{1 << 22, 4}, {0}}).launch.key, kKeyGroup | kKeyLastReduced);
  const MomentsTiling wide = variance_tiling({{4, 1 << 22}, {0}});
  EXPECT_EQ(wide.launch.key, 0);
  EXPECT_EQ(wide.tiles.reduced.tiles, 1);
  EXPECT_GT(wide.launch.ub_bytes, kAscend950.ub_bytes / 2);
  EXPECT_GT(variance_tiling({{1 << 20, 16}, {1}}).tiles.lanes, 256);
  EXPECT_EQ(variance_tiling({{3, 0}, {1}}).launch.key, kKeyEmpty);
}

TEST(Tiling, TakesTheCenterOfALargeInputFromItsMiddleQuarter) {
  const auto mean_tiling = [](const Shape& shape) {
    return tile_moments(sample_for_center(fused(shape, kF32), kF32), {kF32, kF32, Center::none},
                        kAscend950);
  };
  EXPECT_EQ(mean_tiling({{4096, 1000}, {0}}).terms, 1024);
  EXPECT_EQ(mean_tiling({{4096, 1000}, {0}}).start, 1536 * 1000 * 4);
  EXPECT_EQ(mean_tiling({{3, 500, 1001}, {0, 2}}).terms, 3 * 251);
  EXPECT_EQ(mean_tiling({{1024, 1000}, {0}}).terms, 1024);
}

TEST(Tiling, ComputesTheFactorInDoubleAndGuardsIt) {
  EXPECT_EQ(variance_tiling({{(1 << 24) + 3}, {}}).factor,
            static_cast<float>(1.0 / ((1 << 24) + 2)));
  EXPECT_EQ(variance_tiling({{2}, {}}, INT64_MIN).factor, 0x1p-63F);
  EXPECT_TRUE(std::isnan(variance_tiling({{5, 1}, {1}}).factor));
}

TEST(Tiling, FitsUbAndSpreadsLargeInputsOverTheCores) {
  Random random;
  for (int trial = 0; trial < 400; ++trial) {
    const Shape shape = random.shape(1 + trial % 8, std::int64_t{1} << (22 + trial % 15));
    const DType dtype = kFloats[trial % 3];
    const Platform platform = vector_variations()[random.below(24)].platform;
    const MomentsTiling tiling =
        tile_moments(fused(shape, dtype), {dtype, dtype, Center::compact}, platform);
    ASSERT_LE(tiling.launch.ub_bytes, platform.ub_bytes) << shape.name();
    ASSERT_LE(tiling.launch.blocks, platform.cores) << shape.name();
    ASSERT_LE(tiling.tiles.groups, tiling.tiles.reduced.tiles) << shape.name();
    if (shape.size() * size_of(dtype) < 4 << 20) continue;
    ASSERT_GE(tiling.launch.blocks, 0.9 * platform.cores) << shape.name();
  }
}

TEST(Tiling, ChoosesTheNormsPathAndThreads) {
  EXPECT_EQ(tile_nrm2(1000, 1, 2, kAscend910B).count, 2000);
  EXPECT_EQ(tile_nrm2(1, 7, 1, kAscend910B).launch.key, kNrm2Simd);
  EXPECT_EQ(tile_nrm2(100, 2, 1, kAscend950).threads, 128);
  EXPECT_EQ(tile_nrm2(1 << 30, 2, 1, kAscend950).threads, 2048);
  EXPECT_EQ(tile_nrm2(1 << 30, 2, 1, kAscend950).launch.blocks, 64);
  expect_refusal("ascend910b has no kernel for a norm with incx = 2",
                 [] { tile_nrm2(9, 2, 1, kAscend910B); });
}

GatherStatsProblem gather_problem(DType dtype, std::int64_t rows, std::int64_t channels) {
  alignas(64) static std::array<char, 1 << 16> memory;
  const Tensor sums = row_major(nullptr, dtype, {rows, channels});
  GatherStatsProblem problem{sums, sums, row_major(nullptr, DType::int32, {rows}), {}};
  for (int i = 0; i < 4; ++i) problem.outputs[i] = row_major(&memory[i << 14], dtype, {channels});
  return problem;
}

TEST(Tiling, DealsChannelsByLinesWithRemaindersFirst) {
  const GatherStatsTiling tiling = tile_gather_stats(gather_problem(kF32, 2, 170), kAscend310P);
  EXPECT_EQ(std::vector(tiling.first_channel, tiling.first_channel + 9),
            (std::vector<std::int64_t>{0, 32, 64, 96, 112, 128, 144, 160, 170}));
  // The finer split would put two cores on one line, which only the scalar kernel minds.
  const GatherStatsProblem few = gather_problem(kF16, 2, 64);
  const GatherStatsTiling fine = tile_gather_stats(few, kAscend910B);
  EXPECT_EQ(fine.launch.blocks, 4);
  EXPECT_TRUE(cores_share_a_line(fine, few.outputs));
  EXPECT_EQ(tile_gather_stats(few, kAscend310P).launch.blocks, 2);
}

TEST(Tiling, StreamsRowsThatDoNotFit) {
  EXPECT_EQ(tile_gather_stats(gather_problem(kF32, 8, 4096), kAscend910B).launch.key, 10001);
  EXPECT_EQ(tile_gather_stats(gather_problem(kF32, 1024, 4096), kAscend910B).launch.key, 20001);
}

TEST(Tiling, RefusesByName) {
  const Tensor bytes = row_major(nullptr, DType::int8, {4});
  const Tensor floats = row_major(nullptr, kF32, {4});
  expect_refusal("ascend310p has no kernel for ReduceAll",
                 [&] { reduce_all(kAscend310P, {bytes, bytes}); });
  expect_refusal("no kernel for Any of float64",
                 [&] { reduce_any(kAscend950, {row_major(nullptr, DType::float64, {4}), bytes}); });
  expect_refusal("no kernel for Mean of int8",
                 [&] { reduce_mean(kAscend950, {bytes, floats}, kF32); });
  expect_refusal("y is int8 [4], but must be int8 [1]",
                 [&] { reduce_all(kAscend950, {bytes, bytes}); });
  expect_refusal("total_sum of bfloat16",
                 [] { gather_stats(kAscend310P, gather_problem(DType::bfloat16, 1, 1)); });
  expect_refusal("cores, not 0", [] { tile_nrm2(1, 1, 1, {"none", Arch::arch22, 0, 1 << 16}); });
  expect_refusal("UB of 100 bytes", [] { tile_nrm2(1, 1, 1, {"tiny", Arch::arch22, 1, 100}); });
}

}  // namespace
}  // namespace axisfold::ascend::testing
