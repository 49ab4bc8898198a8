#include "cpu/simd/target.hpp"
#include "cpu/windows/kernels.hpp"

namespace axisfold::cpu::AXISFOLD_ISA {

constinit const WindowKernels kWindowKernels{};

}  // namespace axisfold::cpu::AXISFOLD_ISA
