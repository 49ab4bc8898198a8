#include "cpu/simd/target.hpp"

#define AXISFOLD_QUOTE(text) #text
#define AXISFOLD_NAME_OF(macro) AXISFOLD_QUOTE(macro)
#define AXISFOLD_KERNEL(op, family, ...) &(family),
#define AXISFOLD_ACCUMULATOR(op, family, ...) &accumulators::family,

namespace axisfold::cpu::AXISFOLD_ISA {

static_assert(HWY_MAX_BYTES <= kMaxVectorBytes);

extern constinit const Target kTarget{AXISFOLD_NAME_OF(AXISFOLD_ISA),
                                      HWY_MAX_BYTES,
                                      &copy,
                                      &swap_bytes,
                                      &converter,
                                      &affine,
                                      &rescale,
                                      &finish_gathered,
                                      &add_screens,
                                      {AXISFOLD_OPERATORS(AXISFOLD_KERNEL)},
                                      {AXISFOLD_OPERATORS(AXISFOLD_ACCUMULATOR)},
                                      &kTermKernels,
                                      &kGroupKernels,
                                      &kOrderKernels};

}  // namespace axisfold::cpu::AXISFOLD_ISA
