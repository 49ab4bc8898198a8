#include <gtest/gtest.h>

#include <cmath>
#include <cstdio>
#include <map>

#include "ascend/support.hpp"
#include "ascend/tiling/arithmetic.hpp"
#include "axisfold/batch_norm.hpp"

namespace axisfold::ascend::testing {
namespace {

struct Batch {
  Array sum;
  Array square_sum;
  Array count;
  std::vector<Array> outputs;

  [[nodiscard]] GatherStatsProblem problem() const {
    return {sum.tensor,
            square_sum.tensor,
            count.tensor,
            {outputs[0].tensor, outputs[1].tensor, outputs[2].tensor, outputs[3].tensor}};
  }
};

/// The sums of devices that each saw 2 to 17 samples. Each channel has its own mean in [-5, 5], and
/// its own deviation from `least_deviation` to 2.
Batch random_batch(Random& random, DType dtype, std::int64_t rows, std::int64_t channels,
                   bool strided, double least_deviation = 0.5) {
  const auto array = [&](DType type, const Dims& shape) {
    return strided ? random.array(type, shape, true) : Array(type, shape);
  };
  Batch batch{array(dtype, {rows, channels}),
              array(dtype, {rows, channels}),
              array(random.below(2) == 0 ? DType::int32 : dtype, {rows}),
              {}};
  Values counts(rows);
  for (double& count : counts) count = static_cast<double>(2 + random.below(16));
  Values sums = random.normal(rows * channels, 0, 1);
  Values squares(sums.size());
  for (std::int64_t channel = 0; channel < channels; ++channel) {
    const double mean = random.between(-5, 5);
    const double deviation = random.between(least_deviation, 2);
    for (std::int64_t row = 0, at = channel; row < rows; ++row, at += channels) {
      const double seen = mean + sums[at] * deviation / std::sqrt(counts[row]);
      sums[at] = counts[row] * seen;
      squares[at] = counts[row] * (seen * seen + deviation * deviation);
    }
  }
  batch.sum.set(sums);
  batch.square_sum.set(squares);
  batch.count.set(counts);
  for (int i = 0; i < 4; ++i) {
    batch.outputs.push_back(array(dtype, {channels}));
    if (i < 2) batch.outputs[i].set(random.normal(channels, 2, 0.3));
  }
  return batch;
}

/// The engine's four outputs, from float64 copies.
std::vector<Array> exact_outputs(const Batch& batch) {
  const auto widened = [](const Array& array) {
    Array wide(DType::float64, array.tensor.shape);
    sum(array.view(), wide.view(), {.axes = Axes::none()});
    return wide;
  };
  std::vector<Array> exact;
  exact.reserve(4);
  for (const Array& output : batch.outputs) exact.push_back(widened(output));
  sync_batch_norm_gather_stats(
      {widened(batch.sum).view(), widened(batch.square_sum).view(), batch.count.view()},
      {exact[2].view(), exact[3].view(), exact[0].view(), exact[1].view()},
      {.momentum = batch.problem().momentum, .eps = batch.problem().eps});
  return exact;
}

Outcome check(const Variation& variation, Batch batch) {
  SCOPED_TRACE(variation.name() + ": " + std::string(name_of(batch.sum.tensor.dtype)) + " " +
               (Shape{batch.sum.tensor.shape, {0}}.name()));
  const std::vector<Array> exact = exact_outputs(batch);
  Outcome outcome{0, variation.run(gather_stats(variation.platform, batch.problem()))};
  for (int i = 0; i < 4; ++i) {
    outcome.error = std::max(outcome.error, error_in_tolerances(batch.outputs[i], exact[i]));
    EXPECT_TRUE(batch.outputs[i].only_elements_were_written());
  }
  EXPECT_LE(outcome.error, 1);
  return outcome;
}

std::vector<Variation> all_variations() {
  std::vector<Variation> all = vector_variations();
  for (const Variation& variation : variations(kAscend310P)) all.push_back(variation);
  return all;
}

void check_random_batches(int trials, std::int64_t elements) {
  Random random;
  const std::vector<Variation> all = all_variations();
  std::map<DType, double> worst;
  for (int trial = 0; trial < trials; ++trial) {
    const Variation& variation = all[trial % all.size()];
    const DType dtype = kFloats[random.below(2)];
    const std::int64_t rows = random.up_to(1024);
    const std::int64_t channels = random.up_to(std::min<std::int64_t>(100'000, elements / rows));
    const double error = check(variation, random_batch(random, dtype, rows, channels, true)).error;
    worst[dtype] = std::max(worst[dtype], error);
  }
  print_worst(worst);
}

TEST(GatherStats, ReachesBothKeysUnderEveryVariation) {
  Random random;
  for (const Variation& variation : vector_variations()) {
    for (const DType dtype : {DType::float32, DType::float16}) {
      EXPECT_EQ(check(variation, random_batch(random, dtype, 3, 333, false)).reports[0].key, 10001);
      const std::int64_t rows = variation.platform.ub_bytes / 120;
      EXPECT_EQ(check(variation, random_batch(random, dtype, rows, 3, false)).reports[0].key,
                20001);
    }
  }
}

TEST(GatherStats, AddsWideFloat32RowsToEachOther) {
  Random random;
  for (const Arch arch : {Arch::arch22, Arch::arch35}) {
    const Platform platform{"two cores", arch, 2, 48 * 1024};
    Batch batch = random_batch(random, DType::float32, 90, 701, false);
    ASSERT_TRUE(tile_gather_stats(batch.problem(), platform).row_adds);
    check({platform}, std::move(batch));
  }
}

TEST(GatherStats, AgreesWithTheEngineOnRandomShapes) { check_random_batches(108, 10'000); }

TEST(GatherStats, ScalarKernelKeepsCoresOffEachOthersLines) {
  Random random;
  for (const Variation& variation : variations(kAscend310P)) {
    // 16 channels of float16 for each core would be half a line.
    EXPECT_EQ(
        check(variation, random_batch(random, DType::float16, 2, 48, false)).reports[0].blocks, 2);
    for (const std::int64_t other_lead : {6, 8}) {
      Batch batch = random_batch(random, DType::float16, 2, 400, false);
      batch.outputs.clear();
      for (int i = 0; i < 4; ++i) {
        batch.outputs.emplace_back(DType::float16, Dims{400}, Dims{}, i == 3 ? other_lead : 6);
      }
      EXPECT_EQ(check(variation, std::move(batch)).reports[0].blocks,
                other_lead == 6 ? variation.platform.cores : 1);
    }
  }
}

TEST(GatherStats, GuardsSmallCountsClampsAndLetsNaNThrough) {
  struct Row {
    double count, sum, square_sum, mean, invstd, running_variance;
  };
  const double flat = 1 / std::sqrt(1e-5);
  for (const Platform& platform : kPlatforms) {
    for (const Row& row :
         {Row{0, 3, 20, 0, flat, 0.9}, Row{1, 3, 13, 3, 0.5, 1.3}, Row{2, 6, 26, 3, 0.5, 1.7},
          Row{2, 6, 17, 3, flat, 0.9}, Row{2, 6, NAN, 3, NAN, NAN}}) {
      Random random;
      Batch batch = random_batch(random, DType::float32, 1, 1, false);
      batch.count.set({row.count});
      batch.sum.set({row.sum});
      batch.square_sum.set({row.square_sum});
      batch.outputs[1].set({1});
      Variation{platform}.run(gather_stats(platform, batch.problem()));
      const Values expected{0, row.running_variance, row.mean, row.invstd};
      for (int i = 1; i < 4; ++i) {
        EXPECT_LE(
            error_in_tolerances(batch.outputs[i], Array(DType::float32, {1}).set({expected[i]})),
            0.01)
            << platform.soc << ", count " << row.count << ", output " << i;
      }
    }
  }
}

TEST(GatherStats, LeavesTheRunningStatisticsAloneAfterABadCount) {
  for (const Platform& platform : kPlatforms) {
    for (const double count : Values{-2, NAN, INFINITY}) {
      Random random;
      Batch batch = random_batch(random, DType::float32, 2, 70, false);
      const Array counts = std::move(Array(DType::float32, {2}).set({0, count}));
      GatherStatsProblem problem = batch.problem();
      problem.count = counts.tensor;
      const std::vector before{batch.outputs[0].values(), batch.outputs[1].values()};
      Variation{platform}.run(gather_stats(platform, problem));
      for (int i = 0; i < 2; ++i) {
        EXPECT_EQ(batch.outputs[i].values(), before[i]) << platform.soc << ", " << count;
        for (const double value : batch.outputs[2 + i].values()) ASSERT_TRUE(std::isnan(value));
      }
    }
  }
}

TEST(GatherStats, IssuesEachCopyBeforeTheArithmeticOnTheOneAhead) {
  Random random;
  for (const Arch arch : {Arch::arch22, Arch::arch35}) {
    const Platform platform{"two cores", arch, 2, kLeastUbBytes};
    Batch batch = random_batch(random, DType::float32, 300, 200, false);
    const GatherStatsTiling tiling = tile_gather_stats(batch.problem(), platform);
    std::int64_t tiles = 0;
    for (int core = 0; core < 2; ++core) {
      tiles += ceil_div(tiling.first_channel[core + 1] - tiling.first_channel[core],
                        tiling.tile_channels);
    }
    ASSERT_GT(tiles, 2);
    const model::Report report = check({platform}, std::move(batch)).reports[0];
    // All but each core's first copy, and the four that leave with each tile.
    EXPECT_EQ(report.copies_ahead, report.copies - 2 - 4 * tiles);
  }
}

TEST(SlowGatherStats, AgreesWithTheEngineOnRandomShapes) { check_random_batches(720, 1'000'000); }

TEST(SlowGatherStats, AgreesWithTheEngineAtTheCornersOfItsRange) {
  Random random;
  for (const Platform& platform : kPlatforms) {
    for (const DType dtype : {DType::float32, DType::float16}) {
      for (const Dims& shape :
           {Dims{1, 1}, Dims{1, 100'000}, Dims{1024, 1}, Dims{64, 100'000}, Dims{1024, 10'001}}) {
        check({platform}, random_batch(random, dtype, shape[0], shape[1], false));
      }
    }
  }
}

// Float32 cannot hold a variance far below the squared mean, so with deviations down to 0.1 a few
// channels miss the tolerance. Standard B allows that to 1 in 100, within an error of 0.01.
TEST(SlowGatherStats, MeetsStandardBWhereTheVarianceCancels) {
  Random random;
  for (const Platform& platform : kPlatforms) {
    for (const std::int64_t rows : {1, 8, 1024}) {
      const Batch batch = random_batch(random, DType::float32, rows, 5000, false, 0.1);
      const Values exact = exact_outputs(batch)[3].values();
      Variation{platform}.run(gather_stats(platform, batch.problem()));
      const Values actual = batch.outputs[3].values();
      int misses = 0;
      double worst = 0;
      for (std::size_t i = 0; i < exact.size(); ++i) {
        worst = std::max(worst, std::abs(actual[i] - exact[i]));
        misses += std::abs(actual[i] - exact[i]) <= 0x1p-13 * (1 + exact[i]) ? 0 : 1;
      }
      std::printf("%s, N = %d: %d of 5000 miss, worst %.2e\n", platform.soc, static_cast<int>(rows),
                  misses, worst);
      EXPECT_LE(misses, 50);
      EXPECT_LE(worst, 0.01);
    }
  }
}

}  // namespace
}  // namespace axisfold::ascend::testing
