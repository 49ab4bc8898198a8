#pragma once

// The Euclidean norm at stride 1, and the merge of the cores' partial results.
//
// Squares are summed in three ranges, after Blue: small values scaled up, large ones scaled down,
// and the rest as they are. The scales are powers of two, so they round nothing.

#include "ascend/kernels/fold.hpp"
#include "ascend/kernels/transfer.hpp"

namespace axisfold::ascend::AXISFOLD_ARCH {

// After scaling, the largest square of a range is normal, and 2^31 of them do not overflow.
constexpr float kSmallBelow = 0x1p-46F;
constexpr float kSmallScale = 0x1p88F;
constexpr float kLargeAbove = 0x1p40F;
constexpr float kLargeScale = 0x1p-80F;

constexpr int32_t kSmall = 0;
constexpr int32_t kMedium = 1;
constexpr int32_t kLarge = 2;

__aicore__ inline void write_partial(TPipe& pipe, const float (&sums)[kNrm2Ranges],
                                     GM_ADDR partials) {
  constexpr int32_t kBytes = kNrm2Ranges * kFloatBytes;
  Outlet outlet;
  outlet.init(pipe, kBytes);
  const Bytes partial = outlet.open();
  for (int32_t range = 0; range < kNrm2Ranges; ++range) {
    partial.ReinterpretCast<float>().SetValue(range, sums[range]);
  }
  hand_over<HardEvent::S_MTE3>();
  outlet.send(partial, memory_at(partials)[GetBlockIdx() * kBytes], run_of(kBytes));
}

/// Adds a tile's squares to the range of its largest element. What that scale makes underflow is
/// too small to matter beside it.
__aicore__ inline void add_squares(const Floats& values, int32_t count, const Floats& room,
                                   CompensatedSum (&sums)[kNrm2Ranges]) {
  Abs(values, values, count);
  vector_fence();
  const float largest = extreme<Fold::max>(values, count, room);
  const int32_t range = largest > kLargeAbove ? kLarge : (largest < kSmallBelow ? kSmall : kMedium);
  if (range != kMedium) {
    Muls(values, values, range == kLarge ? float{kLargeScale} : float{kSmallScale}, count);
    vector_fence();
  }
  Mul(values, values, values, count);
  vector_fence();
  sums[range].add(sum_of(values, count, room));
}

static __global__ __vector__ void snrm2_aiv(GM_ADDR x, GM_ADDR partials, Nrm2Tiling tiling) {
  TPipe pipe;
  Inlet inlet;
  Scratch room;
  inlet.init(pipe, tiling.elements * kFloatBytes);
  pipe.InitBuffer(room, 2 * kBlockBytes + tiling.elements / kFloatsPerBlock);
  const Span own = own_share(tiling.count);
  const Memory input = memory_at(x);
  CompensatedSum sums[kNrm2Ranges];
  // Each turn fetches one tile and sums the one before it.
  for (int64_t at = own.begin, waiting = 0; at < own.end || waiting > 0;) {
    const int64_t count = lesser(tiling.elements, own.end - at);
    if (count > 0) inlet.fetch(input[at * kFloatBytes], run_of(count * kFloatBytes));
    if (waiting > 0) {
      const Bytes raw = inlet.take();
      add_squares(raw.ReinterpretCast<float>(), static_cast<int32_t>(waiting), room.Get<float>(),
                  sums);
      inlet.release(raw);
    }
    at += count;
    waiting = count;
  }
  write_partial(pipe, {sums[kSmall].value(), sums[kMedium].value(), sums[kLarge].value()},
                partials);
}

/// One core sums the partials in a fixed tree, so the order in which cores ran changes no bit.
static __global__ __vector__ void snrm2_reduce(GM_ADDR partials, GM_ADDR result,
                                               Nrm2Tiling tiling) {
  constexpr int32_t kBytes = kNrm2Ranges * kFloatBytes;
  const int32_t blocks = tiling.launch.blocks;
  TPipe pipe;
  Inlet inlet;
  Outlet outlet;
  inlet.init(pipe, blocks * kBlockBytes);
  outlet.init(pipe, kFloatBytes);
  inlet.fetch(memory_at(partials), Rows{blocks, kBytes, kBytes, kBlockBytes});
  const Bytes raw = inlet.take();
  const Floats sums = raw.ReinterpretCast<float>();
  fold_layers<Fold::sum>(sums, blocks, kFloatsPerBlock);
  const float small = fetch_scalar(sums, kSmall);
  const float medium = fetch_scalar(sums, kMedium);
  const float large = fetch_scalar(sums, kLarge);

  // The highest range in use sets the scale. A NaN in a lower one must still come through.
  float total = small;
  float unscale = 1.0F / kSmallScale;
  if (large != 0.0F || medium != 0.0F) {
    total = medium + small * unscale * unscale;
    unscale = 1.0F;
  }
  if (large != 0.0F) {
    total = large + total * kLargeScale * kLargeScale;
    unscale = 1.0F / kLargeScale;
  }
  Duplicate(sums, total, 1);
  vector_fence();
  Sqrt(sums, sums, 1);
  vector_fence();
  Muls(sums, sums, unscale, 1);
  vector_fence();
  outlet.write(sums, one_row(0, 1), Element::float32, memory_at(result));
  inlet.release(raw);
}

inline void launch_nrm2_simd(const Nrm2Tiling& tiling, uint8_t* x, uint8_t* partials,
                             void* stream) {
  AXISFOLD_LAUNCH("snrm2_aiv", snrm2_aiv, tiling.launch, stream, x, partials, tiling);
}

inline void launch_nrm2_merge(const Nrm2Tiling& tiling, uint8_t* partials, uint8_t* result,
                              void* stream) {
  AXISFOLD_LAUNCH("snrm2_reduce", snrm2_reduce, tiling.merge, stream, partials, result, tiling);
}

}  // namespace axisfold::ascend::AXISFOLD_ARCH
