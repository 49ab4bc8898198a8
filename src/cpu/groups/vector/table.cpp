#include "cpu/simd/target.hpp"
#include "cpu/groups/kernels.hpp"

namespace axisfold::cpu::AXISFOLD_ISA {

constinit const GroupKernels kGroupKernels{};

}  // namespace axisfold::cpu::AXISFOLD_ISA
