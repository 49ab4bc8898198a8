// Every operator, dtype and loop, on tensors that touch unmapped pages, against integer arithmetic.

#include <gtest/gtest.h>

#include <set>

#include "core/checks.hpp"
#include "api/reduction.hpp"
#include "cpu/guarded_tensor.hpp"

namespace axisfold::test {
namespace {

using api::Reduction;
using std::int64_t;

/// Shrinks tiles and tasks, so that a small tensor has ragged edges, merges and threads.
constexpr plan::Tuning tiny_tuning() {
  plan::Tuning tuning = cpu::kTuning;
  tuning.short_plane_bytes = tuning.long_plane_bytes = tuning.min_run_bytes = 256;
  tuning.level1_tile_bytes = tuning.min_task_work = 512;
  tuning.level2_tile_bytes = tuning.level3_tile_bytes = tuning.max_tile_work = 4096;
  tuning.min_rows_per_fold = 2;
  return tuning;
}

struct Sums {
  int64_t count = 0;
  int64_t sum = 0;
  int64_t squares = 0;
  int64_t squares_about_mean = 0;
  int64_t zeros = 0;
  int64_t largest = 0;
};

double expected(Reduction reduction, bool given_mean, const Sums& s) {
  const auto count = static_cast<double>(s.count);
  const double variance =
      given_mean ? static_cast<double>(s.squares_about_mean) / count
                 : static_cast<double>(s.count * s.squares - s.sum * s.sum) / (count * count);
  switch (reduction) {
    case Reduction::all:
      return s.zeros == 0 ? 1 : 0;
    case Reduction::any:
      return s.zeros < s.count ? 1 : 0;
    case Reduction::all_finite:
      return 1;
    case Reduction::all_between:
      return s.zeros == 0 && s.largest <= 126 ? 1 : 0;
    case Reduction::sum:
      return static_cast<double>(s.sum);
    case Reduction::mean:
    case Reduction::nanmean:
      return static_cast<double>(s.sum) / count;
    case Reduction::norm:
      return std::sqrt(static_cast<double>(s.squares));
    case Reduction::var:
    case Reduction::nanvar:
    case Reduction::var_mean:
      return variance;
    default:
      return std::sqrt(variance);
  }
}

bool is_close(double found, double wanted, DType dtype) {
  if (dtype == DType::float16 && wanted > 65504) return found >= 65504;
  double epsilon = dtype == DType::float64 ? 0x1p-50 : 0;
  if (dtype == DType::float32) epsilon = 0x1p-23;
  if (dtype == DType::float16) epsilon = 0x1p-10;
  if (dtype == DType::bfloat16) epsilon = 0x1p-7;
  return std::abs(found - wanted) <= epsilon * wanted;
}

Dims random_shape(Random& random) {
  constexpr std::array<int64_t, 18> kSizes{1,  2,  2,  3,  3,  4,  5,   7,   9,
                                           15, 16, 17, 33, 64, 67, 130, 259, 700};
  for (;;) {
    Dims shape;
    for (auto rank = random() % 5; rank > 0; --rank) {
      shape.push_back(kSizes[random() % kSizes.size()]);
    }
    if (View(nullptr, DType::uint8, shape).size() <= 6000) return shape;
  }
}

std::size_t output_of(std::size_t index, const Dims& shape, core::AxisMask reduced) {
  std::size_t output = 0;
  std::size_t step = 1;
  for (int axis = shape.size() - 1; axis >= 0; index /= shape[axis--]) {
    if (core::is_reduced(reduced, axis)) continue;
    output += index % shape[axis] * step;
    step *= shape[axis];
  }
  return output;
}

void check_one(Random& random, Reduction reduction, DType dtype, std::set<plan::Loop>& loops) {
  const Dims shape = random_shape(random);
  const core::AxisMask reduced = random() % (1U << shape.size());
  const Dims kept = core::output_shape(shape, reduced, true);
  const bool given_mean =
      (reduction == Reduction::var || reduction == Reduction::std) && random() % 2 == 0;
  const bool expanded = random() % 2 == 0;
  GuardedTensor input(random, dtype, shape, random() % 2 == 0);
  GuardedTensor mean(random, dtype, given_mean && expanded ? shape : kept, random() % 2 == 0);
  const int ceiling = dtype == DType::boolean ? 1 : 127;
  const auto draw = [&] { return static_cast<int>(random() % 127) + 1; };

  std::vector<Sums> sums(View(nullptr, DType::uint8, kept).size());
  std::vector<int> centers(mean.size());
  for (std::size_t i = 0; i < mean.size(); ++i) mean.set(i, centers[i] = std::min(draw(), ceiling));
  // About one rare element for each output, so that logical results are a mix.
  const std::size_t rarity = 2 * input.size() / sums.size();
  for (std::size_t i = 0; i < input.size(); ++i) {
    const int stored = (random() % rarity == 0) != (reduction == Reduction::any) ? 0 : draw();
    input.set(i, stored);
    const int64_t value = std::min(stored, ceiling);
    const std::size_t output = output_of(i, shape, reduced);
    const int64_t gap = value - centers[given_mean && expanded ? i : output];
    Sums& s = sums[output];
    s = {s.count + 1,
         s.sum + value,
         s.squares + value * value,
         s.squares_about_mean + gap * gap,
         s.zeros + (value == 0 ? 1 : 0),
         std::max(s.largest, value)};
  }

  const DType result = api::default_result(reduction, dtype);
  GuardedTensor first(random, result, kept, random() % 2 == 0);
  GuardedTensor second(random, result, kept, random() % 2 == 0);
  const View x = input.view();
  const View center = mean.view();
  const std::array outputs{first.view(), second.view()};
  const api::CheckedJob checked(
      {reduction, x, reduced, true, 0, given_mean ? &center : nullptr, 1, 126}, result);
  cpu::Job job = checked.job();
  job.outputs = {outputs.data(), api::has_two_results(reduction) ? &outputs[1] : nullptr};
  const plan::Plan plan = cpu::make_plan(job, random() % 2 == 0 ? cpu::kTuning : tiny_tuning());
  loops.insert(plan.loop);
  cpu::run(job, plan);

  SCOPED_TRACE(std::string(api::kReductionNames[static_cast<int>(reduction)]) + "\n" +
               describe(plan));
  for (std::size_t i = 0; i < sums.size(); ++i) {
    const double wanted = expected(reduction, given_mean, sums[i]);
    if (!is_close(first.get(i), wanted, result)) {
      FAIL() << "output " << i << ": " << first.get(i) << ", not " << wanted;
    }
    if (job.outputs[1] != nullptr &&
        !is_close(second.get(i), expected(Reduction::mean, false, sums[i]), result)) {
      FAIL() << "mean " << i << ": " << second.get(i);
    }
  }
  ASSERT_TRUE(first.gaps_are_intact() && second.gaps_are_intact());
}

class Layouts : public testing::TestWithParam<int> {};

TEST_P(Layouts, AgreeWithIntegerArithmeticAndStayInBounds) {
  Random random(GetParam());
  std::set<plan::Loop> loops;
  for (std::size_t op = 0; op < api::kReductionNames.size(); ++op) {
    for (int trial = 0; trial < 60; ++trial) {
      ASSERT_NO_FATAL_FAILURE(
          check_one(random, static_cast<Reduction>(op), static_cast<DType>(GetParam()), loops));
    }
  }
  EXPECT_EQ(loops.size(), 4U);
}

INSTANTIATE_TEST_SUITE_P(EveryRealDType, Layouts,
                         testing::Range(0, static_cast<int>(DType::complex64)),
                         [](const auto& test) {
                           return std::string(name_of(static_cast<DType>(test.param)));
                         });

TEST(Scratch, StaysWithinTheContractForAnyShape) {
  Random random(7);
  const std::byte nowhere{};
  for (int trial = 0; trial < 30000; ++trial) {
    Dims shape;
    Dims strides;
    for (auto rank = 1 + random() % 4; rank > 0; --rank) {
      shape.push_back(1 + static_cast<int64_t>(random() % (2U << random() % 13)));
    }
    const auto dtype = static_cast<DType>(random() % static_cast<int>(DType::complex64));
    const View dense(&nowhere, dtype, shape);
    for (const int64_t stride : dense.byte_strides()) {
      strides.push_back(stride * (trial % 3 == 0 ? 2 : 1));
    }
    const View x = View::from_bytes(&nowhere, dtype, shape, strides,
                                    trial % 5 == 0 ? std::endian::big : std::endian::little);
    const auto reduction = static_cast<Reduction>(random() % api::kReductionNames.size());
    const View mean(&nowhere, DType::float64, shape);
    const api::CheckedJob checked({reduction, x, random() % (1U << shape.size()), false, 0,
                                   reduction == Reduction::std ? &mean : nullptr},
                                  api::default_result(reduction, dtype));
    const plan::Plan plan = cpu::make_plan(checked.job());
    ASSERT_LE(cpu::memory_needed(checked.job(), plan, 1),
              (1 << 20) + x.size() / 50 * size_of(dtype))
        << name_of(dtype) << "\n"
        << describe(plan);
  }
}

}  // namespace
}  // namespace axisfold::test
