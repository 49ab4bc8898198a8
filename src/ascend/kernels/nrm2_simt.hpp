#pragma once

// The Euclidean norm at any stride, on the SIMT threads of arch35.

#include "ascend/kernels/nrm2.hpp"
#include "simt_api/asc_simt.h"

namespace axisfold::ascend::AXISFOLD_ARCH {

/// Leaves the sum of range r in `sums[r * threads]`.
__simt_vf__ __launch_bounds__(kMaxThreads) inline void sum_strided_squares(
    __gm__ float* x, int64_t count, int64_t stride, int32_t parts, __ubuf__ float* sums) {
  const uint32_t thread = threadIdx.x;
  const uint32_t threads = blockDim.x;
  float small = 0.0F;
  float medium = 0.0F;
  float large = 0.0F;
  for (int64_t i = thread; i < count; i += threads) {
    for (int32_t part = 0; part < parts; ++part) {
      // Each value is read once, so it goes past the core's cache.
      const float value = asc_ldcg(x + i * stride + part);
      const float magnitude = value < 0.0F ? -value : value;
      if (magnitude > kLargeAbove) {
        large += (value * kLargeScale) * (value * kLargeScale);
      } else if (magnitude < kSmallBelow) {
        small += (value * kSmallScale) * (value * kSmallScale);
      } else {
        medium += value * value;
      }
    }
  }
  sums[kSmall * threads + thread] = small;
  sums[kMedium * threads + thread] = medium;
  sums[kLarge * threads + thread] = large;
  for (uint32_t active = threads / 2; active > 0; active /= 2) {
    asc_syncthreads();
    if (thread >= active) continue;
    for (uint32_t at = thread; at < kNrm2Ranges * threads; at += threads) {
      sums[at] += sums[at + active];
    }
  }
}

static __global__ __vector__ void snrm2_simt(GM_ADDR x, GM_ADDR partials, Nrm2Tiling tiling) {
  TPipe pipe;
  Scratch room;
  pipe.InitBuffer(room, kNrm2Ranges * tiling.threads * kFloatBytes);
  const Floats sums = room.Get<float>();
  const Span own = own_share(tiling.count);
  // NOLINTNEXTLINE(performance-no-int-to-ptr): a UB address is an integer
  auto* shared = reinterpret_cast<__ubuf__ float*>(sums.GetPhyAddr());
  asc_vf_call<sum_strided_squares>(dim3{static_cast<uint32_t>(tiling.threads)},
                                   reinterpret_cast<__gm__ float*>(x) + own.begin * tiling.stride,
                                   own.end - own.begin, tiling.stride, tiling.parts, shared);
  write_partial(
      pipe,
      {fetch_scalar(sums, kSmall * tiling.threads), fetch_scalar(sums, kMedium * tiling.threads),
       fetch_scalar(sums, kLarge * tiling.threads)},
      partials);
}

inline void launch_nrm2_simt(const Nrm2Tiling& tiling, uint8_t* x, uint8_t* partials,
                             void* stream) {
  AXISFOLD_LAUNCH("snrm2_simt", snrm2_simt, tiling.launch, stream, x, partials, tiling);
}

}  // namespace axisfold::ascend::AXISFOLD_ARCH
