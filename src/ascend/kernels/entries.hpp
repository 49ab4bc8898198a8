#pragma once

// The axis reductions as kernels that the host launches itself. The operator package has
// entries of its own, over the same classes.
//
// Each entry owns the TPipe. As a member, it would keep the device compiler from holding the other
// members in registers.

#include "ascend/kernels/moments.hpp"
#include "ascend/kernels/reduce_all.hpp"

namespace axisfold::ascend::AXISFOLD_ARCH {

// ReduceAll and Any

template <Fold kFold>
__global__ __vector__ void reduce_all_alone(GM_ADDR x, GM_ADDR y, ReduceAllTiling tiling) {
  TPipe pipe;
  Logic<kFold>(pipe, tiling, x, y).reduce_alone();
}

template <Fold kFold>
__schedmode__(1) __global__
    __mix__(0, 1) void reduce_all_together(GM_ADDR x, GM_ADDR y, ReduceAllTiling tiling) {
  TPipe pipe;
  Logic<kFold>(pipe, tiling, x, y).reduce_together();
}

template <Fold kFold>
void launch_logic(const ReduceAllTiling& tiling, uint8_t* x, uint8_t* y, void* stream) {
  [[maybe_unused]] const char* name = kFold == Fold::min ? "reduce_all" : "reduce_any";
  if (tiling.together) {
    AXISFOLD_LAUNCH(name, reduce_all_together<kFold>, tiling.launch, stream, x, y, tiling);
  } else {
    AXISFOLD_LAUNCH(name, reduce_all_alone<kFold>, tiling.launch, stream, x, y, tiling);
  }
}

inline void launch_reduce_all(const ReduceAllTiling& tiling, uint8_t* x, uint8_t* y, void* stream) {
  (tiling.any ? launch_logic<Fold::max> : launch_logic<Fold::min>)(tiling, x, y, stream);
}

// The mean and ReduceStdV2Update

template <Element kInput, bool kLastReduced>
__global__ __vector__ void moments_normal(GM_ADDR x, GM_ADDR mean, GM_ADDR y,
                                          MomentsTiling tiling) {
  TPipe pipe;
  Moments<kInput, false, kLastReduced>(pipe, tiling, x, mean, y, nullptr).run();
}

template <Element kInput, bool kLastReduced>
__schedmode__(1) __global__
    __mix__(0, 1) void moments_group(GM_ADDR x, GM_ADDR mean, GM_ADDR y, GM_ADDR partials,
                                     MomentsTiling tiling) {
  TPipe pipe;
  Moments<kInput, true, kLastReduced>(pipe, tiling, x, mean, y, partials).run();
}

template <Element kOutput>
__global__ __vector__ void moments_empty(GM_ADDR y, MomentsTiling tiling) {
  TPipe pipe;
  fill_outputs<kOutput>(pipe, tiling, y);
}

template <Element kInput>
void launch_moments_of(const MomentsTiling& tiling, uint8_t* x, uint8_t* mean, uint8_t* y,
                       uint8_t* partials, void* stream) {
  [[maybe_unused]] const char* name = "reduce_std_v2_update";
  if (tiling.center == Center::none) name = "reduce_mean";
  if (tiling.center == Center::own) name = "reduce_var";
  const Launch& setup = tiling.launch;
  if (setup.key == kKeyEmpty) {
    AXISFOLD_LAUNCH(name, moments_empty<kInput>, setup, stream, y, tiling);
  } else if (setup.key == (kKeyGroup | kKeyLastReduced)) {
    AXISFOLD_LAUNCH(name, (moments_group<kInput, true>), setup, stream, x, mean, y, partials,
                    tiling);
  } else if (setup.key == kKeyGroup) {
    AXISFOLD_LAUNCH(name, (moments_group<kInput, false>), setup, stream, x, mean, y, partials,
                    tiling);
  } else if (setup.key == kKeyLastReduced) {
    AXISFOLD_LAUNCH(name, (moments_normal<kInput, true>), setup, stream, x, mean, y, tiling);
  } else {
    AXISFOLD_LAUNCH(name, (moments_normal<kInput, false>), setup, stream, x, mean, y, tiling);
  }
}

inline void launch_moments(const MomentsTiling& tiling, uint8_t* x, uint8_t* mean, uint8_t* y,
                           uint8_t* partials, void* stream) {
  const Element element = tiling.launch.key == kKeyEmpty ? tiling.output : tiling.input;
  auto* launch = launch_moments_of<Element::float32>;
  if (element == Element::float16) launch = launch_moments_of<Element::float16>;
  if (element == Element::bfloat16) launch = launch_moments_of<Element::bfloat16>;
  launch(tiling, x, mean, y, partials, stream);
}

}  // namespace axisfold::ascend::AXISFOLD_ARCH
