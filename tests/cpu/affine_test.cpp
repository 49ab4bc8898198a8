#include "cpu/affine.hpp"

#include <gtest/gtest.h>

#include <vector>

#include "cpu/guarded_tensor.hpp"

namespace axisfold::test {
namespace {

using std::int64_t;

/// Every value is a whole number below 128, and so exact in each dtype.
template <class Coefficient>
void check(DType dtype, int64_t channels, int64_t inner, bool with_gradient) {
  Random random(channels * inner);
  const Dims shape{3, channels, inner};
  GuardedTensor x(random, dtype, shape, true);
  GuardedTensor gradient(random, dtype, shape, true);
  GuardedTensor output(random, dtype, shape, true);
  std::vector<Coefficient> table(4 * channels);
  for (Coefficient& value : table) value = static_cast<Coefficient>(random() % 4);
  for (std::size_t i = 0; i < x.size(); ++i) {
    x.set(i, 3 + static_cast<int>(random() % 7));
    gradient.set(i, static_cast<int>(random() % 8));
  }
  const auto bytes = [](const GuardedTensor& tensor) {
    return static_cast<std::byte*>(tensor.view().data());
  };
  cpu::run_affine({dtype, 3, channels, inner, bytes(x), with_gradient ? bytes(gradient) : nullptr,
                   reinterpret_cast<const std::byte*>(table.data()), bytes(output)});
  for (std::size_t i = 0; i < x.size(); ++i) {
    const auto at = [&](int row) { return table[row * channels + i / inner % channels]; };
    const double affine = (x.get(i) - at(0)) * at(1) + at(2);
    ASSERT_EQ(output.get(i), with_gradient ? (affine + gradient.get(i)) * at(3) : affine)
        << name_of(dtype) << ", " << channels << " channels of " << inner << ", element " << i;
  }
  ASSERT_TRUE(output.gaps_are_intact());
}

TEST(Affine, IsExactOnSmallIntegersAndStaysInBounds) {
  for (const int64_t channels : {1, 3, 8, 17, 35}) {
    for (const int64_t inner : {1, 2, 7, 16, 17, 50}) {
      for (const bool with_gradient : {false, true}) {
        for (const DType dtype : {DType::float16, DType::bfloat16, DType::float32}) {
          check<float>(dtype, channels, inner, with_gradient);
        }
        check<double>(DType::float64, channels, inner, with_gradient);
      }
    }
  }
}

}  // namespace
}  // namespace axisfold::test
