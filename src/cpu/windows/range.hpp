#pragma once

// Keeps float64 data clear of overflow and underflow. Neighbouring windows may need different
// scales, so no scan can choose one. A call first runs unscaled, and the CPU's exception flags tell
// at no cost whether any step left the range. If so, the call runs again on scaled data, and
// replaces the results that can have suffered.

#include <cfenv>
#include <cmath>
#include <cstdint>

#include "core/windows.hpp"
#include "cpu/float_environment.hpp"

namespace axisfold::cpu::windows {

inline constexpr double kScaleDown = 0x1p-600;
inline constexpr double kScaleUp = 0x1p600;

// <cfenv> would also change the x87 unit's flags, which `DefaultFloatEnvironment` does not restore.
#if defined(__x86_64__)
inline std::uint64_t float_status() { return _mm_getcsr(); }
inline void set_float_status(std::uint64_t status) { _mm_setcsr(static_cast<unsigned>(status)); }
#else
inline std::uint64_t float_status() {
  std::uint64_t status = 0;
  asm volatile("mrs %0, fpsr" : "=r"(status) : : "memory");
  return status;
}
inline void set_float_status(std::uint64_t status) {
  asm volatile("msr fpsr, %0" : : "r"(status) : "memory");
}
#endif

/// Which of FE_OVERFLOW and FE_UNDERFLOW `work()` raises. Both have the values of the CPU's own
/// bits. Call it within a `DefaultFloatEnvironment`.
template <class Work>
int range_faults_of(const Work& work) {
  constexpr std::uint64_t kFaults = FE_OVERFLOW | FE_UNDERFLOW;
  set_float_status(float_status() & ~kFaults);
  work();
  return static_cast<int>(float_status() & kFaults);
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
