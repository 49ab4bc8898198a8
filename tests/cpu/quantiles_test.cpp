// Each route to the quantiles, forced by the tuning table, on tensors that lie against unmapped
// pages.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <vector>

#include "cpu/guarded_tensor.hpp"
#include "cpu/quantiles/driver.hpp"
#include "cpu/quantiles/routes.hpp"

namespace axisfold::test {
namespace {

using cpu::quantiles::Job;
using QuantileTuning = cpu::quantiles::Tuning;

/// Over axes 0 and 2 of a masked tensor. Returns how many slices a sieve with that table fails.
std::size_t check_quantiles(Random& random, const Dims& shape, const QuantileTuning& tuning) {
  constexpr std::array kDTypes{DType::float32, DType::float64, DType::int8, DType::uint64};
  constexpr std::array kLevels{0.6, 0.05};
  const DType dtype = kDTypes[random() % kDTypes.size()];
  GuardedTensor x(random, dtype, shape, random() % 2 == 0);
  GuardedTensor mask(random, DType::boolean, shape, random() % 2 == 0);
  GuardedTensor out(random, dtype, {std::ssize(kLevels), shape[1]}, random() % 2 == 0);
  std::vector<std::vector<int>> slices(shape[1]);
  for (std::size_t i = 0; i < x.size(); ++i) {
    std::vector<int>& slice = slices[i / shape[2] % shape[1]];
    const int value = static_cast<int>(random() % 128);
    const bool counts = slice.empty() || random() % 8 != 0;
    x.set(i, value);
    mask.set(i, counts ? 1 : 0);
    if (counts) slice.push_back(value);
  }
  const View input = x.view();
  const MutableView output = out.view();
  const QuantileOptions options{
      .axes = {0, 2}, .where = mask.view(), .method = QuantileMethod::lower};
  const core::QuantileProblem problem(input, {kLevels, true}, false, options);

  cpu::quantiles::run(problem, output, tuning);

  for (std::size_t i = 0; i < out.size(); ++i) {
    std::vector<int>& slice = slices[i % slices.size()];
    std::ranges::sort(slice);
    const double position = kLevels[i / slices.size()] * static_cast<double>(slice.size() - 1);
    EXPECT_EQ(out.get(i), slice[static_cast<std::size_t>(position)]) << "output " << i;
  }
  const Job job(problem, output, tuning);
  const std::size_t failures = suits_sieve(job) ? sieve(job).size() : 0;
  EXPECT_TRUE(out.gaps_are_intact());
  return failures;
}

TEST(QuantileRoutes, SortInLanesAndGatherTouchOnlyTheirOwnElements) {
  Random random(18);
  for (int trial = 0; trial < 100; ++trial) {
    const Dims shape{1 + trial % 7, 1 + trial * 13 % 90, 1 + trial % 4};
    check_quantiles(random, shape, {.network_terms_per_lane = trial % 3 == 0 ? 0 : 14});
  }
}

TEST(QuantileRoutes, SlicesThatABracketFailsAreGathered) {
  // Narrow brackets miss about half of their quantiles, and small ones overflow as often.
  const std::array<QuantileTuning, 2> tables{
      {{.min_sieved_terms = 1000, .piece_bytes = 2048, .margin = 0.5},
       {.min_sieved_terms = 1000, .headroom = -3}}};
  Random random(18);
  for (const QuantileTuning& tuning : tables) {
    std::size_t failures = 0;
    for (int trial = 0; trial < 8; ++trial) {
      failures += check_quantiles(
          random, {trial % 2 == 0 ? 1 : 3000, 3 + 3 * trial, trial % 2 == 0 ? 3000 : 1}, tuning);
    }
    EXPECT_GT(failures, 0U);
  }
}

TEST(QuantileRoutes, TheUsualBracketsHold) {
  // A slice fails less than once in 5,000 times, so more than 3 of these fail once in 10^10 runs.
  Random random(18);
  EXPECT_LE(check_quantiles(random, {10'000, 30, 1}, {.min_sieved_terms = 1000}), 3U);
}

}  // namespace
}  // namespace axisfold::test
