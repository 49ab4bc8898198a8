// From the sums over all devices to batch norm's statistics, for gather-stats.

#include <cmath>

#include "cpu/simd/target.hpp"

AXISFOLD_TARGET_BEGIN

void finish_gathered(const GatheredSums& gathered) {
  const auto [channels, samples, momentum, eps, sums, squares, running_mean, running_var] =
      gathered;
  const Doubles d;
  // The sums are divided, and not multiplied by 1 / samples, so that those of a constant leave no
  // variance. With no samples, dividing by infinity makes the mean and the variance 0.
  const Real divisor = hn::Set(d, samples == 0 ? HUGE_VAL : samples);
  const Real unbiased = hn::Set(d, samples <= 1 ? 1 : samples / (samples - 1));
  const Real old_share = hn::Set(d, 1 - momentum);
  const Real new_share = hn::Set(d, momentum);
  for (int64_t c = 0; c < channels; c += kLanes<Doubles>) {
    const Real mean = hn::LoadU(d, sums + c) / divisor;
    const Real difference = hn::LoadU(d, squares + c) / divisor - mean * mean;
    const Real variance = hn::IfThenZeroElse(difference < hn::Zero(d), difference);  // NaN passes.
    hn::StoreU(old_share * hn::LoadU(d, running_mean + c) + new_share * mean, d, running_mean + c);
    hn::StoreU(old_share * hn::LoadU(d, running_var + c) + new_share * (variance * unbiased), d,
               running_var + c);
    hn::StoreU(mean, d, sums + c);
    hn::StoreU(hn::Set(d, 1) / hn::Sqrt(variance + hn::Set(d, eps)), d, squares + c);
  }
}

AXISFOLD_TARGET_END
