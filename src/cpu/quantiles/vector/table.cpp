#include "cpu/simd/target.hpp"
#include "cpu/quantiles/kernels.hpp"

namespace axisfold::cpu::AXISFOLD_ISA {

constinit const QuantileKernels kQuantileKernels{};

}  // namespace axisfold::cpu::AXISFOLD_ISA
