// Each route to the quantiles, forced by the tuning table, on tensors that lie against unmapped
// pages.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "api/reduce.hpp"
#include "cpu/guarded_tensor.hpp"
#include "cpu/order/driver.hpp"
#include "cpu/order/routes.hpp"

namespace axisfold::test {
namespace {

using cpu::order::Job;
using QuantileTuning = cpu::order::Tuning;

/// Over axes 0 and 2 of a masked tensor. Returns how many slices a sieve with that table fails.
std::size_t check_quantiles(Random& random, const Dims& shape, const QuantileTuning& tuning) {
  constexpr std::array kDTypes{DType::float32, DType::float64, DType::int16, DType::uint64};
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
  const View where = mask.view();
  const core::Order levels{kLevels, true, QuantileMethod::lower};
  const core::Problem problem(
      {.op = core::Op::quantile,
       .tensors = {core::Inputs(&input).with(core::Role::where, &where), {&output}},
       .reduced = 0b101,
       .order = &levels});
  const core::Addresses addresses = core::addresses_of(problem.tensors());
  core::Arena arena(core::Arena::Lifetime::call);

  cpu::order::prepare(problem, arena, tuning).run(addresses, {arena});

  for (std::size_t i = 0; i < out.size(); ++i) {
    std::vector<int>& slice = slices[i % slices.size()];
    std::ranges::sort(slice);
    const double position = kLevels[i / slices.size()] * static_cast<double>(slice.size() - 1);
    EXPECT_EQ(out.get(i), slice[static_cast<std::size_t>(position)]) << "output " << i;
  }
  const Job job({problem, arena, tuning}, addresses);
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

TEST(QuantilePlan, KeepsItsLevelsAndServesOtherAddresses) {
  core::Arena kept(core::Arena::Lifetime::any);
  const core::Prepared* plan = nullptr;
  {
    std::vector<double> q{0, 0.75};
    const View x(nullptr, DType::float64, {5});
    const MutableView out(nullptr, DType::float64, {2});
    const core::Order levels{q, true};
    const core::Problem problem(
        {.op = core::Op::quantile, .tensors = {&x, {&out}}, .reduced = 1, .order = &levels});
    EXPECT_EQ(problem.cut(), core::Cut::slices);
    plan = &api::host_backend().prepare(problem, kept);
    std::ranges::fill(q, 1);
  }
  for (const double shift : {0, 10}) {
    const std::vector<double> values{shift + 4, shift, shift + 3, shift + 1, shift + 2};
    std::vector<double> found(2);
    const View x(values);
    const MutableView out(found);
    core::Arena scratch(core::Arena::Lifetime::call);
    plan->run(core::addresses_of({&x, {&out}}), {scratch});
    EXPECT_EQ(found, (std::vector{shift, shift + 3}));
  }
}

TEST(QuantilePlan, IsRefusedWhatItCannotServe) {
  const View x(nullptr, DType::float64, {5});
  const double half = 0.5;
  const core::Order levels{{&half, 1}};
  const auto refusal_after = [&](void (*change)(core::Request&)) -> std::string {
    core::Request request{.op = core::Op::nanquantile,
                          .tensors = {&x},
                          .reduced = 1,
                          .destination = core::Destination::nowhere,
                          .order = &levels};
    change(request);
    try {
      const core::Problem problem(request);
    } catch (const Error& error) {
      return error.what();
    }
    return "no refusal";
  };
  EXPECT_EQ(refusal_after([](core::Request& it) { it.order = nullptr; }), "nanquantile needs q");
  EXPECT_EQ(refusal_after([](core::Request& it) { it.destination = core::Destination::state; }),
            "nanquantile has no state: it needs each slice whole");
  EXPECT_EQ(
      refusal_after([](core::Request& it) { it.extent = core::Extent::of(Decay{.alpha = 0.5}); }),
      "nanquantile cannot run over a decay: use a window, a prefix or groups");
}

}  // namespace
}  // namespace axisfold::test
