#pragma once

// Which of the x86 targets this CPU runs. Each list holds what Highway lets the compiler use there,
// less AES and CLMUL, which no kernel calls for. Highway's own check would need its library at run
// time, and the compiler's one that Zig lacks. cmake/Targets.cmake asks here too.

#include <cpuid.h>

namespace axisfold::cpu {

struct CpuidLeaf {
  explicit CpuidLeaf(unsigned leaf) { __get_cpuid_count(leaf, 0, &eax, &ebx, &ecx, &edx); }

  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
};

constexpr bool has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

/// Whether the operating system keeps these sets of registers when it switches threads.
inline bool system_saves(unsigned register_sets) {
  if (!has_all(CpuidLeaf(1).ecx, bit_OSXSAVE)) return false;
  unsigned saved = 0;
  asm volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  return has_all(saved, register_sets);
}

inline bool runs_ssse3() { return has_all(CpuidLeaf(1).ecx, bit_SSSE3); }

inline bool runs_avx2() {
  constexpr unsigned kXmmAndYmm = 0x06;
  return has_all(CpuidLeaf(1).ecx, bit_SSSE3 | bit_SSE4_2 | bit_AVX | bit_F16C | bit_FMA) &&
         has_all(CpuidLeaf(7).ebx, bit_AVX2 | bit_BMI | bit_BMI2) && system_saves(kXmmAndYmm);
}

inline bool runs_avx512() {
  constexpr unsigned kMasksAndZmm = 0xE0;
  constexpr unsigned kSubsets =
      bit_AVX512F | bit_AVX512CD | bit_AVX512VL | bit_AVX512DQ | bit_AVX512BW;
  return runs_avx2() && has_all(CpuidLeaf(7).ebx, kSubsets) && system_saves(kMasksAndZmm);
}

}  // namespace axisfold::cpu
