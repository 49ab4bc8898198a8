#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <map>
#include <set>

#include "ascend/support.hpp"
#include "ascend/tiling/infer.hpp"
#include "ascend/tiling/reductions.hpp"

namespace axisfold::ascend::testing {
namespace {

VarianceOptions options_of(const Shape& shape, const Spread& spread) {
  return {shape.options().axes, shape.keepdim, static_cast<double>(spread.correction)};
}

/// The variance and its mean, against the CPU engine in float64.
Outcome check_compact(const Variation& variation, const Shape& shape, const Spread& spread,
                      const Array& x, Array y, Array mean) {
  SCOPED_TRACE(variation.name() + ": " + shape.name() + ", compact mean");
  const Array exact(DType::float64, shape.reduced());
  const Array exact_mean(DType::float64, shape.reduced());
  (spread.root ? std_mean : var_mean)(x.view(), exact.view(), exact_mean.view(),
                                      options_of(shape, spread));
  const Reports reports = variation.run(reduce_variance(
      variation.platform, {x.tensor, y.tensor, shape.dims, shape.keepdim}, spread, mean.tensor));
  const double error =
      std::max(error_in_tolerances(y, exact), error_in_tolerances(mean, exact_mean));
  EXPECT_LE(error, 1);
  EXPECT_TRUE(y.only_elements_were_written() && mean.only_elements_were_written());
  return {error, reports};
}

Outcome check_expanded(const Variation& variation, const Shape& shape, const Spread& spread,
                       const Array& x, const Array& mean, Array y) {
  SCOPED_TRACE(variation.name() + ": " + shape.name() + ", expanded mean");
  Array exact(DType::float64, shape.reduced());
  VarianceOptions options = options_of(shape, spread);
  options.mean = mean.view();
  (spread.root ? axisfold::std : var)(x.view(), exact.view(), options);
  // With no terms this operator gives 0, as a sum does, where the variance is NaN.
  if (x.tensor.size() == 0) sum(x.view(), exact.view(), shape.options());
  const Reports reports = variation.run(reduce_std_v2_update(
      variation.platform, {x.tensor, y.tensor, shape.dims, shape.keepdim}, mean.tensor, spread));
  const double error = error_in_tolerances(y, exact);
  EXPECT_LE(error, 1);
  EXPECT_TRUE(y.only_elements_were_written());
  return {error, reports};
}

void check_random_variances(int trials, std::int64_t elements) {
  Random random;
  const std::vector<Variation> all = vector_variations();
  std::map<DType, double> worst;
  for (int trial = 0; trial < trials; ++trial) {
    const Shape shape = random.shape(1 + trial % 8, elements);
    const Variation& variation = all[random.below(std::ssize(all))];
    const DType dtype = kFloats[trial % 3];
    const Spread spread{.correction = random.below(2), .root = random.below(2) == 0};
    Array x = random.array(dtype, shape.sizes);
    x.set(random.standard_data(shape.size()));
    Array mean = random.array(dtype, shape.sizes);
    mean.set(random.standard_data(shape.size()));
    Array y = random.array(dtype, shape.reduced());
    Array z = random.array(dtype, shape.reduced());
    const bool defined = shape.size() / y.tensor.size() > spread.correction;
    const double error =
        defined && random.below(2) == 0
            ? check_expanded(variation, shape, spread, x, mean, std::move(y)).error
            : check_compact(variation, shape, spread, x, std::move(y), std::move(z)).error;
    worst[dtype] = std::max(worst[dtype], error);
  }
  print_worst(worst);
}

/// Runs a tiling that `reduce_variance` might pass over for one launch: the mean kernel, and then
/// the compact form. Returns the latter's key.
int check_two_launches(const Variation& variation, const Shape& shape, const Spread& spread,
                       const Array& x) {
  SCOPED_TRACE(variation.name() + ": " + shape.name() + ", two launches");
  const DType dtype = x.tensor.dtype;
  const Array exact(DType::float64, shape.reduced());
  (spread.root ? axisfold::std : var)(x.view(), exact.view(), options_of(shape, spread));
  const Array y(dtype, shape.reduced());
  const Dims strides = x.tensor.byte_strides();
  const core::Fused fused =
      core::fuse(shape.sizes, resolve_dims(shape.dims, shape.sizes.size()), std::array{&strides});
  Program program;
  const int input = program.use("x", x.tensor, Role::input).region;
  const int output = program.use("y", y.tensor, Role::output).region;
  const int mean = program.allocate("mean", DType::float32, shape.reduced()).region;
  const auto add = [&](const MomentsProblem& problem, int center, int result) {
    const MomentsTiling tiling = tile_moments(fused, problem, variation.platform);
    const int partials = program.allocate("partials", DType::float32, {partials_of(tiling)}).region;
    program.add(tiling.launch, [=](const Program::Context& context) {
      context.launch.moments(tiling, context.at(input), context.at(center), context.at(result),
                             context.at(partials), context.stream);
    });
  };
  add({dtype, DType::float32, Center::none}, kNoRegion, mean);
  add({dtype, dtype, Center::compact, spread.correction, spread.root}, mean, output);
  const int key = variation.run(program).back().key;
  EXPECT_LE(error_in_tolerances(y, exact), 1);
  return key;
}

TEST(Moments, ReachesEveryVariantInEachFormUnderEveryVariation) {
  const std::vector<Shape> shapes{{{5, 43}, {0}},     {{2001, 7}, {0}}, {{13, 21}, {1}},
                                  {{1, 40'009}, {1}}, {{70, 0}, {1}},   {{0, 3}, {1}}};
  Random random;
  for (const DType dtype : kFloats) {
    std::vector<Array> inputs;
    for (const Shape& shape : shapes) {
      // Rows that lie this far apart are not read as lines.
      const Dims strides{std::max<std::int64_t>(shape.sizes[1], 64), 1};
      for (int i = 0; i < 2; ++i) {
        inputs.emplace_back(dtype, shape.sizes, strides).set(random.standard_data(shape.size()));
      }
    }
    for (const Variation& variation : vector_variations()) {
      std::set<std::pair<Center, int>> reached;
      for (std::size_t i = 0; i < shapes.size(); ++i) {
        const Shape& shape = shapes[i];
        const Array& x = inputs[2 * i];
        const Spread spread{.root = random.below(2) == 0};
        const auto y = [&] { return Array(dtype, shape.reduced()); };
        reached.emplace(Center::compact, check_two_launches(variation, shape, spread, x));
        reached.emplace(
            Center::expanded,
            check_expanded(variation, shape, spread, x, inputs[2 * i + 1], y()).reports[0].key);
        const model::Report first = check_compact(variation, shape, spread, x, y(), y()).reports[0];
        if (first.kernel == "reduce_var") reached.emplace(Center::own, first.key);
      }
      // A kernel that finds its own mean has no groups, and is never empty.
      EXPECT_EQ(reached.size(), 5 + 5 + 2) << variation.name();
    }
  }
}

TEST(Moments, AgreesWithTheEngineOnRandomShapes) { check_random_variances(144, 6'000); }

/// Random values in `sizes`, with stride 0 on the axes whose bit is set.
Array broadcast_array(Random& random, DType dtype, const Dims& sizes, int constant_axes) {
  Dims stored = sizes;
  for (int axis = 0; axis < sizes.size(); ++axis) {
    if ((constant_axes >> axis & 1) != 0) stored[axis] = 1;
  }
  Array array(dtype, stored);
  array.set(random.standard_data(array.tensor.size()));
  array.tensor.shape = sizes;
  for (int axis = 0; axis < sizes.size(); ++axis) {
    if (stored[axis] == 1) array.tensor.strides[axis] = 0;
  }
  return array;
}

void check_broadcast_means(const Variation& variation, DType dtype, const Shape& shape) {
  Random random;
  Array x(dtype, shape.sizes);
  x.set(random.standard_data(shape.size()));
  std::int64_t dense = 0;
  for (int constant_axes = 0; constant_axes < 1 << shape.sizes.size(); ++constant_axes) {
    SCOPED_TRACE(constant_axes);
    const Array mean = broadcast_array(random, dtype, shape.sizes, constant_axes);
    const std::int64_t copies =
        check_expanded(variation, shape, {}, x, mean, {dtype, shape.reduced()}).reports[0].copies;
    if (constant_axes == 0) dense = copies;
    EXPECT_LE(copies, dense) << variation.name() << ": " << shape.name();
  }
}

TEST(Moments, CopiesABroadcastMeanNoMoreOftenThanADenseOne) {
  const std::vector<Variation> all = vector_variations();
  int trial = 0;
  for (const Shape& shape :
       {Shape{{70, 100}, {1}}, Shape{{70, 100}, {0}}, Shape{{3000, 3}, {1}}, Shape{{3000, 3}, {0}},
        Shape{{5, 6, 121}, {0, 2}}, Shape{{5, 40, 21}, {1}}}) {
    for (const DType dtype : kFloats) {
      check_broadcast_means(all[7 * trial++ % all.size()], dtype, shape);
    }
  }
}

TEST(Moments, CopiesTheRowMeansOfALargeMatrixNoMoreOftenThanADenseMean) {
  const Shape shape{{1024, 768}, {1}};
  const Array x(DType::float32, shape.sizes);
  const Array y(DType::float32, shape.reduced());
  const auto copies = [&](const Dims& strides) {
    const Array mean(DType::float32, shape.sizes, strides);
    return Variation{kAscend950}
        .run(reduce_std_v2_update(kAscend950, {x.tensor, y.tensor, {1}, true}, mean.tensor, {}))[0]
        .copies;
  };
  const std::int64_t broadcast = copies({1, 0});
  const std::int64_t dense = copies({});
  std::printf("%d copies with strides of 0, and %d with a dense mean\n",
              static_cast<int>(broadcast), static_cast<int>(dense));
  EXPECT_LE(broadcast, dense);
}

TEST(Moments, RepeatsTheBroadcastAxesOfItsInput) {
  Random random;
  for (const Variation& variation : {Variation{kAscend910B}, variations(kAscend950)[1]}) {
    for (const Shape& shape :
         {Shape{{5, 600, 3}, {0, 2}}, Shape{{5, 600, 3}, {1}}, Shape{{4, 9, 37}, {0}}}) {
      for (int constant_axes = 1; constant_axes < 8; ++constant_axes) {
        const DType dtype = kFloats[constant_axes % 3];
        const Array x = broadcast_array(random, dtype, shape.sizes, constant_axes);
        check_compact(variation, shape, {}, x, {dtype, shape.reduced()}, {dtype, shape.reduced()});
      }
    }
  }
}

TEST(Moments, PacksShortRows) {
  const std::vector<Variation> all = vector_variations();
  Random random;
  int trial = 0;
  for (const Shape& shape : {Shape{{4001, 2}, {1}}, Shape{{4001, 3}, {0}}, Shape{{3, 2000, 2}, {1}},
                             Shape{{3, 2000, 2}, {0, 2}}}) {
    for (const DType dtype : kFloats) {
      Array x(dtype, shape.sizes);
      x.set(random.standard_data(shape.size()));
      const Variation& variation = all[7 * trial++ % all.size()];
      const auto y = [&] { return Array(dtype, shape.reduced()); };
      check_compact(variation, shape, {}, x, y(), y());
      const Dims strides = x.tensor.byte_strides();
      const core::Fused fused = core::fuse(
          shape.sizes, resolve_dims(shape.dims, shape.sizes.size()), std::array{&strides});
      EXPECT_EQ(
          tile_moments(fused, {dtype, dtype, Center::compact}, variation.platform).tiles.packed,
          shape.sizes[shape.sizes.size() - 1])
          << variation.name() << ": " << shape.name();
    }
  }
}

void check_random_lines(int trials, std::int64_t elements) {
  Random random;
  const std::vector<Variation> all = vector_variations();
  for (int trial = 0; trial < trials; ++trial) {
    const Shape shape = random.shape_with_lines(elements);
    const Variation& variation = all[random.below(std::ssize(all))];
    const DType dtype = kFloats[trial % 3];
    Array x = random.spaced_array(dtype, shape.sizes, NAN);
    x.set(random.standard_data(shape.size()));
    const auto y = [&] { return Array(dtype, shape.reduced()); };
    check_compact(variation, shape, {.correction = 0}, x, y(), y());
    check_two_launches(variation, shape, {.correction = 0}, x);
    // A mean with the same gaps, with none, or with strides of 0.
    Array mean = trial % 2 == 0 ? std::move(Array(dtype, shape.sizes, x.tensor.strides)
                                                .set(random.standard_data(shape.size())))
                                : broadcast_array(random, dtype, shape.sizes,
                                                  static_cast<int>(random.below(16)));
    check_expanded(variation, shape, {.correction = 0}, x, mean, y());
  }
}

TEST(Moments, IgnoresTheGapsInItsLines) { check_random_lines(60, 15'000); }
TEST(SlowMoments, IgnoresTheGapsInItsLines) { check_random_lines(300, 100'000); }

/// The variance of float32 data, and the engine's.
std::pair<Array, Array> variance_of(const Variation& variation, const Shape& shape,
                                    const Values& values, const Spread& spread = {}) {
  Array x(DType::float32, shape.sizes);
  x.set(values);
  std::pair result{Array(DType::float32, shape.reduced()), Array(DType::float32, shape.reduced())};
  variation.run(reduce_variance(variation.platform,
                                {x.tensor, result.first.tensor, shape.dims, true}, spread));
  (spread.root ? axisfold::std : var)(x.view(), result.second.view(), options_of(shape, spread));
  return result;
}

TEST(Moments, LeavesThePaddingOfARowOutOfItsSums) {
  Random random;
  for (const Platform& platform : {kAscend910B, kAscend950}) {
    Array x(DType::float32, {2, 3});
    x.set({1, 2, 3, 4, 5, 6});
    const Array y(DType::float32, {2});
    const Array mean(DType::float32, {2});
    Variation{platform}.run(reduce_variance(platform, {x.tensor, y.tensor, {1}}, {}, mean.tensor));
    EXPECT_EQ(mean.values(), (Values{2, 5}));
    EXPECT_EQ(y.values(), (Values{1, 1}));
    for (const DType dtype : kFloats) {
      const Shape shape{{64, 100}, {1}};
      Array rows(dtype, shape.sizes);
      rows.set(random.normal(shape.size(), 20, 1));
      check_compact({platform}, shape, {}, rows, {dtype, shape.reduced()},
                    {dtype, shape.reduced()});
    }
  }
}

void check_large_mean(const std::vector<Shape>& shapes) {
  Random random;
  double worst = 0;
  for (const Shape& shape : shapes) {
    const Values values = random.normal(shape.size(), 1e4, 1);
    for (const Variation& variation : {variations(kAscend950)[1], Variation{kAscend950}}) {
      const auto [actual, exact] = variance_of(variation, shape, values);
      worst = std::max(worst, relative_error(actual, exact));
    }
  }
  std::printf("mean 1e4, deviation 1: worst relative error %.2e\n", worst);
  // Standard A allows this for the average error, and ten times as much for the worst.
  EXPECT_LT(worst, 0x1p-13);
}

TEST(Moments, MeetsStandardAWhereTheMeanIsLarge) {
  check_large_mean({{{30'011}, {}}, {{300, 50}, {0}}, {{300, 50}, {1}}, {{2000, 3}, {1}}});
}

// The centre of a large input comes from its middle quarter. These are the data that it suits
// least.
TEST(Moments, StaysAccurateWhereTheMiddleIsUnlikeTheRest) {
  constexpr std::int64_t kTerms = 1 << 19;
  const Shape shape{{2, kTerms}, {1}};
  Values values = Random().normal(shape.size(), 0, 1);
  for (std::int64_t i = 3 * kTerms / 8; i < 5 * kTerms / 8; ++i) {
    values[i] += 1e4;
    values[kTerms + i] *= 1e-30;
  }
  const auto [actual, exact] = variance_of({kAscend910B}, shape, values);
  std::printf("a middle unlike the rest: relative error %.2e\n", relative_error(actual, exact));
  EXPECT_LT(relative_error(actual, exact), 1e-6);

  values.assign(shape.size(), 1e35);
  values[0] = INFINITY;
  const Values edges = variance_of({kAscend910B}, shape, values).first.values();
  EXPECT_TRUE(std::isnan(edges[0]) && edges[1] == 0);
}

TEST(Moments, ReadsOnceWhatFitsUb) {
  for (const Shape& shape : {Shape{{300, 1000}, {1}}, Shape{{20'000, 3}, {1}},
                             Shape{{12, 9000}, {0}}, Shape{{90, 500, 6}, {1}}}) {
    const Array x(DType::float32, shape.sizes);
    const Array y(DType::float32, shape.reduced());
    const Array mean(DType::float32, shape.reduced());
    const Reports reports = Variation{kAscend910B}.run(
        reduce_variance(kAscend910B, {x.tensor, y.tensor, shape.dims, true}, {}, mean.tensor));
    EXPECT_EQ(reports.size(), 1) << shape.name();
    EXPECT_EQ(reports[0].gm_read, x.tensor.reach()) << shape.name();
  }
}

TEST(Moments, KeepsTheEdgesOfFloat32) {
  const auto of = [](const Values& values, const Spread& spread = {.correction = 0}) {
    return variance_of({kAscend950}, {{std::ssize(values)}, {}}, values, spread).first.values()[0];
  };
  EXPECT_EQ(of(Values(3001, 1e7 / 7)), 0);
  EXPECT_NEAR(of({16777215, 16777214, 16777214}), 2.0 / 9, 1e-6);
  EXPECT_NEAR(of({-1e19, 1e19}, {.correction = 0, .root = true}), 1e19, 1e13);
  EXPECT_EQ(of({-3e30, 1e30, 7e30}), INFINITY);
  EXPECT_TRUE(std::isnan(of({1, NAN, 3})));
  EXPECT_TRUE(std::isnan(of({1, INFINITY, 3})));
  EXPECT_TRUE(std::isnan(of({1}, {.correction = 1})));
}

/// The spread and the mean of float32 values.
Values moments_of(const Variation& variation, const Values& values, bool root) {
  Array x(DType::float32, {std::ssize(values)});
  x.set(values);
  const Array y(DType::float32, {});
  const Array mean(DType::float32, {});
  variation.run(reduce_variance(variation.platform, {x.tensor, y.tensor}, {0, root}, mean.tensor));
  return {y.values()[0], mean.values()[0]};
}

Values alternating(std::int64_t count, double value) {
  Values values(count);
  for (double& each : values) each = value = -value;
  return values;
}

TEST(Moments, SurvivesSumsThatLeaveFloat32) {
  for (const Variation& variation : vector_variations()) {
    SCOPED_TRACE(variation.name());
    const Values constant = moments_of(variation, Values(10'000, 1e35), false);
    EXPECT_EQ(constant[0], 0);
    EXPECT_NEAR(constant[1] / 1e35, 1, 3e-7);
    EXPECT_NEAR(moments_of(variation, alternating(1000, 1e18), false)[0] / 1e36, 1, 3e-7);
    EXPECT_NEAR(moments_of(variation, alternating(2, 1e-25), true)[0] / 1e-25, 1, 3e-7);
    EXPECT_NEAR(moments_of(variation, alternating(1000, 3e38), true)[0] / 3e38, 1, 3e-7);
    // The first value is further from the mean than the largest float.
    EXPECT_NEAR(moments_of(variation, {-3e38, 3e38, 3e38, 3e38, 3e38}, true)[0] / 2.4e38, 1, 3e-7);
  }
}

// Neighbouring outputs need different ranges, and some meet their large values only in a late tile.
TEST(Moments, GivesEachOutputTheRangeThatItNeeds) {
  const Values scales{1, 1e-36, 3e37, 0, 1e-20, 1e19, 1e-3};
  const std::vector<Variation> all = vector_variations();
  Random random;
  int trial = 0;
  for (const Dims& sizes :
       {Dims{7, 3001, 1}, Dims{1, 1500, 21}, Dims{9, 40, 19}, Dims{350, 3, 1}, Dims{2, 9000, 7}}) {
    const Shape shape{sizes, {1}};
    for (const DType dtype : {DType::float32, DType::bfloat16}) {
      for (const bool late : {false, true}) {
        const Variation& variation = all[7 * trial++ % all.size()];
        SCOPED_TRACE(variation.name() + ": " + shape.name());
        Values values = random.normal(shape.size(), 1, 1);
        for (std::int64_t i = 0; i < shape.size(); ++i) {
          const std::int64_t term = i / sizes[2] % sizes[1];
          const double scale = scales[(i / sizes[2] / sizes[1] + i % sizes[2]) % scales.size()];
          values[i] *= late && term < sizes[1] - 2 ? std::min(scale, 1e-36) : scale;
        }
        Array x(dtype, sizes);
        x.set(values);
        Array zeros(dtype, sizes);
        zeros.set(Values(values.size()));
        const Array y(dtype, shape.reduced());
        const Array exact(DType::float64, shape.reduced());
        const Reduction reduction{x.tensor, y.tensor, shape.dims, true};
        const double tolerance = dtype == DType::float32 ? 1e-6 : 0x1p-8;
        VarianceOptions options = options_of(shape, {});
        variation.run(reduce_variance(variation.platform, reduction, {.root = true}));
        axisfold::std(x.view(), exact.view(), options);
        EXPECT_LE(relative_error(y, exact), tolerance);
        variation.run(
            reduce_std_v2_update(variation.platform, reduction, zeros.tensor, {.root = true}));
        options.mean = zeros.view();
        axisfold::std(x.view(), exact.view(), options);
        EXPECT_LE(relative_error(y, exact), tolerance);
      }
    }
  }
}

TEST(Moments, SumsOrdinaryDataInOneRangeAlone) {
  const Shape shape{{9, 40, 19}, {1}};
  const auto work = [&](double deviation) {
    Array x(DType::float32, shape.sizes);
    x.set(Random().normal(shape.size(), 0, deviation));
    const Array y(DType::float32, shape.reduced());
    const Platform one_core{"one core", Arch::arch22, 1, kAscend910B.ub_bytes};
    return total(Variation{one_core}.run(
                     reduce_variance(one_core, {x.tensor, y.tensor, shape.dims, true}, {})),
                 &model::Report::vector_calls);
  };
  EXPECT_LT(work(1), work(1e-25));
  EXPECT_LT(work(1), work(1e25));
}

TEST(Moments, RoundsABfloat16TieToEvenAndOnlyOnce) {
  const auto mean_of = [](DType input, const Values& values) {
    Array x(input, {std::ssize(values)});
    x.set(values);
    const Array y(DType::bfloat16, {});
    Variation{kAscend950}.run(reduce_mean(kAscend950, {x.tensor, y.tensor}, DType::float32));
    return y.values()[0];
  };
  EXPECT_EQ(mean_of(DType::bfloat16, {256, 258}), 256);
  EXPECT_EQ(mean_of(DType::bfloat16, {258, 260}), 260);
  EXPECT_EQ(mean_of(DType::float16, {257, 257, 257, 257.25}), 258);  // 257 in float16, a tie.
}

void check_traffic(const Platform& platform, DType dtype, const Shape& shape, double& most_read,
                   double& fewest_cores) {
  SCOPED_TRACE(shape.name() + " on " + std::to_string(platform.cores) + " cores");
  const Array x(dtype, shape.sizes);
  const Array y(dtype, shape.reduced());
  const Reports reports = Variation{platform}.run(
      reduce_variance(platform, {x.tensor, y.tensor, shape.dims, true}, {}));
  const double read = static_cast<double>(total(reports, &model::Report::gm_read)) /
                      static_cast<double>(x.tensor.reach());
  EXPECT_LE(read, 1.4);
  most_read = std::max(most_read, read);
  for (const model::Report& report : reports) {
    EXPECT_GE(report.blocks, 0.9 * platform.cores);
    EXPECT_LE(imbalance(report, platform), 1.25);
    fewest_cores = std::min(fewest_cores, static_cast<double>(report.blocks) / platform.cores);
  }
}

TEST(Moments, ReadsLittleMoreThanItsInputOnNearlyEveryCore) {
  double most_read = 0;
  double fewest_cores = 1;
  check_traffic(kAscend950, DType::float32, {{1024, 1024}, {0}}, most_read, fewest_cores);
}

TEST(SlowMoments, ReadsLittleMoreThanItsInputOnNearlyEveryCore) {
  double most_read = 0;
  double fewest_cores = 1;
  for (const int cores : {56, 64, 72}) {
    for (const DType dtype : {DType::float32, DType::float16}) {
      const std::int64_t elements = (4 << 20) / size_of(dtype);
      for (const std::int64_t kept : {1, 3, 50, 64, 100, 1024, 4097, 65536}) {
        const std::int64_t terms = elements / kept + 1;
        for (const Shape& shape : {Shape{{kept, terms}, {1}}, Shape{{terms, kept}, {0}}}) {
          check_traffic({"ascend950", Arch::arch35, cores, kAscend950.ub_bytes}, dtype, shape,
                        most_read, fewest_cores);
        }
      }
    }
  }
  std::printf("reads at most %.3f inputs, on at least %.3f of the cores\n", most_read,
              fewest_cores);
}

TEST(SlowMoments, AgreesWithTheEngineOnRandomShapes) { check_random_variances(1500, 200'000); }

TEST(SlowMoments, MeetsStandardAWhereTheMeanIsLarge) {
  check_large_mean(
      {{{1 << 23}, {}}, {{2048, 2048}, {0}}, {{2048, 2048}, {1}}, {{1 << 20, 3}, {0}}});
}

}  // namespace
}  // namespace axisfold::ascend::testing
