#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace axisfold::cpu {

/// While it lives, this thread rounds to nearest, keeps subnormals and traps nothing, whatever the
/// program has set. It then restores the settings and the exception flags as it found them.
class DefaultFloatEnvironment {
 public:
#if defined(__x86_64__)
  DefaultFloatEnvironment() : saved_(_mm_getcsr()) {
    if ((saved_ & ~kFlags) != kDefault) _mm_setcsr(kDefault);
  }
  ~DefaultFloatEnvironment() { _mm_setcsr(saved_); }
#else
  DefaultFloatEnvironment() {
    asm volatile("mrs %0, fpcr; mrs %1, fpsr; msr fpcr, xzr"
                 : "=r"(control_), "=r"(status_)
                 :
                 : "memory");
  }
  ~DefaultFloatEnvironment() {
    asm volatile("msr fpcr, %0; msr fpsr, %1" : : "r"(control_), "r"(status_) : "memory");
  }
#endif
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;

 private:
#if defined(__x86_64__)
  static constexpr unsigned kDefault = 0x1F80;
  static constexpr unsigned kFlags = 0x3F;
  unsigned saved_;
#else
  std::uint64_t control_;
  std::uint64_t status_;
#endif
};

/// While it lives, a result that would be subnormal is 0, which x86 takes far less time for.
/// Subnormal operands still count. It stands inside a `DefaultFloatEnvironment`.
class FlushTinyResults {
 public:
#if defined(__x86_64__)
  FlushTinyResults() { _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON); }
  ~FlushTinyResults() { _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_OFF); }
#else
  FlushTinyResults() = default;
#endif
  FlushTinyResults(const FlushTinyResults&) = delete;
  FlushTinyResults& operator=(const FlushTinyResults&) = delete;
};

}  // namespace axisfold::cpu
