#pragma once

namespace axisfold::cpu {

struct WindowKernels {};

}  // namespace axisfold::cpu
