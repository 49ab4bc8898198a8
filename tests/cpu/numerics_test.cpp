// Hard values with known answers, in every loop. These run where Python does not: under the
// sanitizers and in a cross build. The Python tests go further, against exact arithmetic.

#include <gtest/gtest.h>

#include <cfenv>
#include <cmath>
#include <complex>
#include <cstdint>
#include <limits>
#include <vector>

#include "axisfold/axisfold.hpp"

namespace axisfold {
namespace {

using std::int64_t;
constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// Reduces `pattern`, repeated, in each loop. Every output must be within `ulps` of `wanted`.
template <class Result, class T, class Call>
void expect_everywhere(Call call, const std::vector<T>& pattern, Result wanted, int ulps,
                       DType dtype) {
  const auto period = static_cast<int64_t>(pattern.size());
  struct Layout {
    int64_t outputs;
    int64_t repeats;
    int axis;
  };
  for (const auto [outputs, repeats, axis] :
       {Layout{1, 1, 1}, {70, 1, 1}, {2, 67, 1}, {1, 20000, 1}, {3, 7000, 0}, {35, 1100, 0}}) {
    const int64_t terms = period * repeats;
    std::vector<T> values(outputs * terms);
    for (int64_t i = 0; i < outputs * terms; ++i) {
      values[i] = pattern[(axis == 1 ? i : i / outputs) % period];
    }
    std::vector<Result> results(outputs);
    call(View(values.data(), dtype, axis == 1 ? Dims{outputs, terms} : Dims{terms, outputs}),
         results, {.axes = axis});
    for (const Result found : results) {
      const Result ulp = std::nextafter(std::abs(wanted), Result(kInf)) - std::abs(wanted);
      const bool same = found == wanted || (std::isnan(found) && std::isnan(wanted));
      ASSERT_TRUE(same || std::abs(found - wanted) <= ulps * ulp)
          << found << ", not " << wanted << ": " << outputs << " outputs, " << terms << " terms";
    }
  }
}

template <class Result, class T, class Call>
void expect_everywhere(Call call, const std::vector<T>& pattern, Result wanted, int ulps = 0) {
  expect_everywhere(call, pattern, wanted, ulps, dtype_of<T>());
}

TEST(Numerics, AConstantHasNoVariance) {
  expect_everywhere(var, std::vector{1e15 / 7}, 0.0);
  expect_everywhere(var, std::vector{1.7e308}, 0.0);
  expect_everywhere(var, std::vector{3.3e37F}, 0.0F);
  expect_everywhere(var, std::vector{std::numeric_limits<int64_t>::max() - 300}, 0.0);
}

TEST(Numerics, AnOffsetCostsNoDigits) {
  expect_everywhere(var, std::vector{0x1p24F - 1, 0x1p24F - 2, 0x1p24F - 2}, 2.0F / 9, 1);
  expect_everywhere(var, std::vector{0x1p52, 0x1p52 + 1, 0x1p52 + 1}, 2.0 / 9, 2);
  expect_everywhere(var, std::vector{~0ULL, ~0ULL - 1, ~0ULL - 1}, 2.0 / 9, 2);
  expect_everywhere(mean, std::vector{1e20, 3.0, -1e20}, 1.0, 1);
}

TEST(Numerics, IntermediatesStayInRange) {
  expect_everywhere(axisfold::std, std::vector{-3e25F, 3e25F}, 3e25F, 1);
  expect_everywhere(axisfold::std, std::vector{-3e200, 3e200}, 3e200, 2);
  expect_everywhere(axisfold::std, std::vector{-3e-200, 3e-200}, 3e-200, 2);
  expect_everywhere(axisfold::std, std::vector{-5e-324, 5e-324}, 5e-324);
  expect_everywhere(mean, std::vector{1.5e308, 1.7e308}, 1.6e308, 1);
  const std::vector<std::complex<double>> tiny{{3e-300, 4e-300}, {0, 12e-300}};
  double length = 0;
  norm(tiny, length);
  EXPECT_DOUBLE_EQ(length, 13e-300);
}

TEST(Numerics, NanAndInfinityPropagateUnlessSkipped) {
  expect_everywhere(mean, std::vector{1.0, kInf}, kInf);
  expect_everywhere(mean, std::vector{-kInf, 1.0, kInf}, kNan);
  expect_everywhere(var, std::vector{1.0F, static_cast<float>(kInf)}, static_cast<float>(kNan));
  expect_everywhere(norm, std::vector{kInf, 2.0, -kInf}, kInf);
  expect_everywhere(norm, std::vector{kInf, kNan}, kNan);
  expect_everywhere(nanvar, std::vector{static_cast<float>(kNan), 1e6F, 1e6F + 2}, 1.0F);
  expect_everywhere(nanstd, std::vector{kNan, -1e300, 1e300}, 1e300, 2);
  expect_everywhere(nanmean, std::vector{kNan}, kNan);
  expect_everywhere(mean, std::vector<std::uint16_t>{0x3C00, 0xFC00}, -kInf, 0, DType::float16);
  expect_everywhere(mean, std::vector<std::uint16_t>{0x3C00, 0x7C01}, kNan, 0, DType::float16);
}

TEST(Numerics, Every16BitValueSurvivesARoundTripAndTiesGoToEven) {
  for (const auto& [dtype, infinity] :
       {std::pair{DType::float16, 0x7C00}, {DType::bfloat16, 0x7F80}}) {
    std::vector<std::uint16_t> bits(infinity + 1);
    for (int i = 0; i <= infinity; ++i) bits[i] = static_cast<std::uint16_t>(i | 0x8000);
    std::vector<double> exact(bits.size());
    sum({bits.data(), dtype, {infinity + 1}}, exact, {.axes = Axes::none()});
    ASSERT_EQ(exact.back(), -kInf);
    exact.back() = 2 * exact[infinity - 1] - exact[infinity - 2];
    std::vector<double> probes;
    std::vector<std::uint16_t> wanted;
    for (int i = 1; i < infinity; ++i) {
      const double tie = (exact[i] + exact[i + 1]) / 2;
      probes.insert(probes.end(),
                    {exact[i], std::nextafter(tie, 0), tie, std::nextafter(tie, -kInf)});
      wanted.insert(wanted.end(), {bits[i], bits[i], bits[i + i % 2], bits[i + 1]});
    }
    std::vector<std::uint16_t> found(probes.size());
    sum(probes, {found.data(), dtype, {std::ssize(found)}}, {.axes = Axes::none()});
    EXPECT_TRUE(found == wanted) << name_of(dtype);
  }
}

TEST(Numerics, TheCallersRoundingModeAndFlagsNeitherMatterNorChange) {
  const std::vector<float> values{1, 0, 0, std::numeric_limits<float>::infinity()};
  float third = 0;
  float invalid = 0;
  std::fesetround(FE_TOWARDZERO);
  std::feclearexcept(FE_ALL_EXCEPT);
  mean({values.data(), {3}}, third);
  var(values, invalid);
  EXPECT_EQ(std::fetestexcept(FE_ALL_EXCEPT), 0);
  EXPECT_EQ(std::fegetround(), FE_TOWARDZERO);
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(third, 0x1.555556p-2F);
}

}  // namespace
}  // namespace axisfold
