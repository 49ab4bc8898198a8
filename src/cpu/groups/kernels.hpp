#pragma once

namespace axisfold::cpu {

struct GroupKernels {};

}  // namespace axisfold::cpu
