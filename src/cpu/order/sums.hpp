#pragma once

#include <cmath>

namespace axisfold::cpu::order {

/// A sum of weights in two doubles, so that the order of its terms hardly matters.
struct WeightSum {
  double high = 0;
  double low = 0;

  WeightSum& operator+=(double term) {
    const double sum = high + term;
    const double taken = sum - high;
    low += (high - (sum - taken)) + (term - taken);
    high = sum;
    return *this;
  }
  WeightSum& operator+=(const WeightSum& other) {
    low += other.low;
    return *this += other.high;
  }
  [[nodiscard]] double rounded() const { return std::isfinite(high) ? high + low : high; }
  [[nodiscard]] double over(const WeightSum& divisor) const {
    const double rough = high / divisor.high;
    return rough +
           (std::fma(-rough, divisor.high, high) + low - rough * divisor.low) / divisor.high;
  }
};

}  // namespace axisfold::cpu::order
