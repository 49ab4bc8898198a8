// The windows' staging, on tensors that lie against unmapped pages.

#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <vector>

#include "axisfold/windows.hpp"
#include "core/dtype_kinds.hpp"
#include "cpu/guarded_tensor.hpp"

namespace axisfold::test {
namespace {

TEST(WindowLayouts, TouchOnlyTheirOwnElements) {
  constexpr std::array kDTypes{DType::float32, DType::float64, DType::uint8, DType::int64};
  constexpr std::array kLengths{1, 2, 17, 100, 1500, 4200};
  constexpr std::array kWindows{1, 2, 9, 64, 1024, 1025, 2500};
  constexpr std::array kOthers{1, 1, 2, 3, 9};
  Random random(18);
  const auto one_of = [&](const auto& choices) { return choices[random() % choices.size()]; };
  for (int trial = 0; trial < 150; ++trial) {
    const DType dtype = one_of(kDTypes);
    const std::int64_t length = one_of(kLengths);
    const std::int64_t window = one_of(kWindows);
    const std::int64_t inner = one_of(kOthers);
    const Dims shape{one_of(kOthers) / 2 + 1, length, inner};
    const bool center = random() % 2 == 0;
    GuardedTensor x(random, dtype, shape, random() % 2 == 0);
    GuardedTensor out(random, core::is_float(dtype) ? dtype : DType::float64, shape,
                      random() % 2 == 0);
    for (std::size_t i = 0; i < x.size(); ++i) x.set(i, static_cast<int>(random() % 128));

    move_sum(x.view(), window, out.view(), {.min_count = 1, .axis = 1, .center = center});

    const std::int64_t after = center ? (window - 1) / 2 : 0;
    for (std::int64_t line = 0; line < shape[0] * inner; ++line) {
      const auto at = [&](std::int64_t i) {
        return (line / inner * length + i) * inner + line % inner;
      };
      const auto term = [&](std::int64_t i) { return i >= 0 && i < length ? x.get(at(i)) : 0; };
      double sum = 0;
      for (std::int64_t last = 0; last < length + after; ++last) {
        sum += term(last) - term(last - window);
        if (last < after) continue;
        ASSERT_EQ(out.get(at(last - after)), sum) << "trial " << trial;
      }
    }
    ASSERT_TRUE(out.gaps_are_intact()) << "trial " << trial;
  }
}

}  // namespace
}  // namespace axisfold::test
