#include <gtest/gtest.h>

#include <cmath>
#include <cstdio>

#include "ascend/support.hpp"
#include "ascend/tiling/nrm2.hpp"

namespace axisfold::ascend::testing {
namespace {

constexpr double kBound = 0x1p-21;

struct Norm {
  double value;
  double error;
  Reports reports;
};

Norm norm_of(const Variation& variation, const Values& values, std::int64_t stride,
             std::int64_t parts = 1) {
  const std::int64_t count = std::ssize(values) / parts;
  Array x(DType::float32, {count, parts}, {stride * parts, 1});
  x.set(values);
  const Array result(DType::float32, {});
  const Array exact(DType::float32, {});
  norm(x.view(), exact.view());
  const Tensor vector{
      x.tensor.data, parts == 2 ? DType::complex64 : DType::float32, {count}, {stride}};
  const Reports reports = variation.run(nrm2(variation.platform, vector, result.tensor.data));
  return {result.values()[0], relative_error(result, exact), reports};
}

/// A shrunken UB must still hold the SIMT cache.
Variation with_simt_cache(Variation variation) {
  variation.platform.ub_bytes = std::max(variation.platform.ub_bytes, kSimtCacheBytes + 2048);
  return variation;
}

void check_random_lengths(std::int64_t longest, std::int64_t longest_strided) {
  Random random;
  double worst = 0;
  for (const Variation& variation : vector_variations()) {
    SCOPED_TRACE(variation.name());
    const std::int64_t parts = 1 + random.below(2);
    const Norm simd =
        norm_of(variation, random.standard_data(parts * (1 + random.below(longest))), 1, parts);
    EXPECT_EQ(simd.reports[0].kernel, "snrm2_aiv");
    EXPECT_EQ(simd.reports[1].kernel, "snrm2_reduce");
    worst = std::max(worst, simd.error);
    if (variation.platform.arch != Arch::arch35) continue;
    const Values values = random.standard_data(parts * (2 + random.below(longest_strided)));
    const Norm simt = norm_of(with_simt_cache(variation), values, 2 + random.below(5), parts);
    EXPECT_EQ(simt.reports[0].kernel, "snrm2_simt");
    EXPECT_EQ(simt.reports[0].gm_read, 4 * std::ssize(values));
    worst = std::max(worst, simt.error);
  }
  std::printf("worst relative error %.2e\n", worst);
  EXPECT_LE(worst, kBound);
}

TEST(Nrm2, AgreesWithTheEngineOnBothPathsUnderEveryVariation) {
  check_random_lengths(40'000, 3'000);
}

TEST(Nrm2, RunsTheWidestTreeOfThreads) {
  const Platform one_core{"one core", Arch::arch35, 1, kAscend950.ub_bytes};
  ASSERT_EQ(tile_nrm2(33'000, 2, 1, one_core).threads, kMaxThreads);
  EXPECT_LE(norm_of({one_core}, Random().standard_data(33'000), 2).error, kBound);
}

TEST(Nrm2, ScalesAcrossTheRangeOfFloat32) {
  Random random;
  const Variation small{{"small", Arch::arch22, 2, kLeastUbBytes}};
  for (int exponent = -36; exponent <= 36; exponent += 3) {
    SCOPED_TRACE(exponent);
    // The second half is a thousand times smaller, so that some cases straddle two ranges.
    Values values = random.normal(3000, 0, std::pow(10, exponent));
    for (const double value : random.normal(3000, 0, std::pow(10, exponent - 3))) {
      values.push_back(value);
    }
    EXPECT_LE(norm_of(small, values, 1).error, kBound);
    EXPECT_LE(norm_of({kAscend950}, Values(values.begin() + 2900, values.begin() + 3100), 3).error,
              kBound);
  }
}

TEST(Nrm2, KeepsTheEdgesOfFloat32OnBothPaths) {
  for (const std::int64_t stride : {1, 2}) {
    const auto of = [&](const Values& values) {
      return norm_of({kAscend950}, values, stride).value;
    };
    EXPECT_EQ(of({}), 0);
    EXPECT_EQ(of({0, -0.0}), 0);
    EXPECT_EQ(of({3 * 0x1p-149, -4 * 0x1p-149}), 5 * 0x1p-149);
    EXPECT_EQ(of({3 * 0x1p125, 4 * 0x1p125, 1e-30}), 5 * 0x1p125);
    EXPECT_EQ(of({3e38, 3e38}), INFINITY);
    EXPECT_EQ(of({INFINITY, 2, -INFINITY}), INFINITY);
    for (const double other : Values{0, 1e-30, 1, 1e30, INFINITY}) {
      EXPECT_TRUE(std::isnan(of({other, NAN})));
    }
  }
}

TEST(Nrm2, GivesTheSameBitsInEveryBlockOrder) {
  const Values values = Random().standard_data(50'001);
  const double forward = norm_of({kAscend910B}, values, 1).value;
  EXPECT_EQ(norm_of({kAscend910B, model::BlockOrder::reversed}, values, 1).value, forward);
  EXPECT_EQ(norm_of({kAscend910B, model::BlockOrder::shuffled}, values, 1).value, forward);
}

TEST(SlowNrm2, AgreesWithTheEngineOnLongVectors) {
  check_random_lengths(3'000'000, 300'000);
  EXPECT_LE(norm_of({kAscend910B}, Values(1 << 25, 0.3), 1).error, kBound);
}

}  // namespace
}  // namespace axisfold::ascend::testing
