#pragma once

// Keeps float64 data clear of overflow and underflow. Neighbouring windows may need different
// scales, so no scan can choose one. A call first runs unscaled, and the CPU's exception flags tell
// at no cost whether any step left the range. If so, the call runs again on scaled data, and
// replaces the results that can have suffered.

#include <cfenv>
#include <cmath>
#include <cstdint>

#include "core/windows.hpp"

namespace axisfold::cpu::windows {

inline constexpr double kScaleDown = 0x1p-600;
inline constexpr double kScaleUp = 0x1p600;

/// Which of FE_OVERFLOW and FE_UNDERFLOW `work()` raises. It leaves the thread's flags as they were.
template <class Work>
int range_faults_of(const Work& work) {
  constexpr int kFaults = FE_OVERFLOW | FE_UNDERFLOW;
  const int earlier = std::fetestexcept(kFaults);
  std::fexcept_t saved{};
  std::fegetexceptflag(&saved, kFaults);
  if (earlier != 0) std::feclearexcept(kFaults);
  work();
  const int faults = std::fetestexcept(kFaults);
  if (faults != earlier) std::fesetexceptflag(&saved, kFaults);
  return faults;
}

/// The better of a window's two results: the one so far, and the one from data times `scale`.
inline double better_result(core::Moving statistic, double earlier, double scaled, double scale) {
  const bool is_square = statistic == core::Moving::var;
  // An overflow never leaves a finite result, and an underflow matters only to a tiny one.
  const bool replaces = scale == kScaleDown ? !std::isfinite(earlier) && !std::isnan(scaled)
                                            : scaled < (is_square ? 0x1p300 : 0x1p150);
  if (!replaces) return earlier;
  return is_square ? scaled / scale / scale : scaled / scale;
}

}  // namespace axisfold::cpu::windows
