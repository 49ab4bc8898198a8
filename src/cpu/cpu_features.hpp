#pragma once

// Which of the x86 targets this CPU runs. Each list holds what Highway lets the compiler use there,
// less AES and CLMUL, which no kernel calls for. Highway's own check would need its library at run
// time. cmake/Targets.cmake asks here too.

#include <cpuid.h>

namespace axisfold::cpu {

inline bool runs_ssse3() {
  __builtin_cpu_init();  // Another library's constructor may call before the compiler's has run.
  return __builtin_cpu_supports("ssse3");
}

inline bool runs_avx2() {
  // Older versions of Clang's built-in do not know F16C.
  unsigned unused = 0;
  unsigned features = 0;
  __get_cpuid(1, &unused, &unused, &features, &unused);
  return runs_ssse3() && (features & bit_F16C) != 0 && __builtin_cpu_supports("sse4.2") &&
         __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
         __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
}

inline bool runs_avx512() {
  return runs_avx2() && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
         __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
         __builtin_cpu_supports("avx512bw");
}

}  // namespace axisfold::cpu
