#pragma once

namespace axisfold::cpu {

struct QuantileKernels {};

}  // namespace axisfold::cpu
