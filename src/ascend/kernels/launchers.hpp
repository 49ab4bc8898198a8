#pragma once

// The kernels as the host sees them: a tiling, plain device pointers and a stream. A launch is
// asynchronous on a card.

#include <stdint.h>

#include "ascend/kernels/tiling_data.hpp"

namespace axisfold::ascend {

struct GatherStatsPointers {
  uint8_t* sum;
  uint8_t* square_sum;
  uint8_t* count;
  uint8_t* output[4];  ///< From `kRunningMean` to `kBatchInvstd`.
};

/// Null where an architecture has no such kernel. Reductions write dense outputs.
struct Launchers {
  void (*gather_stats)(const GatherStatsTiling&, const GatherStatsPointers&,
                       void* stream) = nullptr;
  void (*reduce_all)(const ReduceAllTiling&, uint8_t* x, uint8_t* y, void* stream) = nullptr;
  void (*moments)(const MomentsTiling&, uint8_t* x, uint8_t* mean, uint8_t* y, uint8_t* partials,
                  void* stream) = nullptr;
  void (*restride)(const RestrideTiling&, uint8_t* from, uint8_t* to, void* stream) = nullptr;
  void (*nrm2_simd)(const Nrm2Tiling&, uint8_t* x, uint8_t* partials, void* stream) = nullptr;
  void (*nrm2_merge)(const Nrm2Tiling&, uint8_t* partials, uint8_t* result, void* stream) = nullptr;
  void (*nrm2_simt)(const Nrm2Tiling&, uint8_t* x, uint8_t* partials, void* stream) = nullptr;
};

namespace arch20 {
const Launchers& launchers();
}
namespace arch22 {
const Launchers& launchers();
}
namespace arch35 {
const Launchers& launchers();
}

}  // namespace axisfold::ascend
