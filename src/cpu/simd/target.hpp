#pragma once

// Code under simd/, loops/, kernels/ and each vector/ folder is compiled once for each instruction
// set, into the namespace that AXISFOLD_ISA names. Only what lies between these two macros may use
// that instruction set, so no inline function of the standard library is ever built with it.

#include <hwy/highway.h>

#include "cpu/target.hpp"

// Highway's pragmas come last in each, because GCC 14 drops what follows them in a macro.
#define AXISFOLD_TARGET_BEGIN             \
  namespace axisfold::cpu::AXISFOLD_ISA { \
  HWY_BEFORE_NAMESPACE();
#define AXISFOLD_TARGET_END \
  }                         \
  HWY_AFTER_NAMESPACE();

AXISFOLD_TARGET_BEGIN

namespace hn = hwy::HWY_NAMESPACE;

template <class Lane>
using Full = hn::ScalableTag<Lane>;
template <class Lane>
using Single = hn::CappedTag<Lane, 1>;
template <class D>
inline constexpr int64_t kLanes = static_cast<int64_t>(hn::MaxLanes(D()));

/// Whether an instruction can leave some lanes as they are, at no cost.
inline constexpr bool kHasMaskRegisters = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3;

using Doubles = Full<double>;
using Real = hn::Vec<Doubles>;

void copy(int64_t element_bytes, std::byte* to, const std::byte* from, CopyAxis outer,
          CopyAxis inner, int64_t ahead);
void swap_bytes(int64_t element_bytes, std::byte* data, int64_t count);
Convert converter(DType to, DType from);
void affine(const Affine& job, int64_t first, int64_t last);
void rescale(const Rescaling& run);
void finish_gathered(const GatheredSums& gathered);
void add_screens(const Signature& signature, Choice& choice);

extern const TermKernels kTermKernels;
extern const GroupKernels kGroupKernels;
extern const OrderKernels kOrderKernels;

// A row's family names two functions: one in kernels/, and one in accumulators/.
#define AXISFOLD_DECLARE(op, family, ...)          \
  Choice family(const Signature& signature);       \
  namespace accumulators {                         \
  Accumulation family(const Signature& signature); \
  }
AXISFOLD_OPERATORS(AXISFOLD_DECLARE)
#undef AXISFOLD_DECLARE

AXISFOLD_TARGET_END
