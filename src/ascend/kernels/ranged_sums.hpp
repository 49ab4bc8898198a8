#pragma once

// The running sums of the mean and the variance, for one tile's outputs.
//
// Float32 cannot hold the sum of 10,000 values of 1e35, nor the square of 1e-25. So each sum is
// kept in up to three ranges: plain, from terms that were shrunk, and from terms that were grown.
// The scales are powers of two, which round nothing. A tile is summed in the two other ranges only
// while some output may need them, and in the end each output takes the range that suits it.

#include "ascend/kernels/expand.hpp"
#include "ascend/kernels/fold.hpp"

namespace axisfold::ascend::AXISFOLD_ARCH {

enum class Range : int32_t { plain, shrunk, grown };
/// The sum of the terms, and that of their squares.
enum class Power : int32_t { first, second };

__aicore__ inline float scale_of(Range range) {
  // Once shrunk, 2^45 squares of the largest difference of two floats add up without overflow.
  // Once grown, the square of the least normal float is still normal.
  if (range == Range::shrunk) return 0x1p-88F;
  return range == Range::grown ? 0x1p80F : 1.0F;
}

class RangedSums {
 public:
  /// `room` holds a tile, and is free for other uses between this class's calls.
  __aicore__ void init(TPipe& pipe, const MomentsTiling& tiling, const Floats& room) {
    most_ranges_ = tiling.ranges;
    least_plain_ = tiling.least_plain;
    room_ = room;
    pipe.InitBuffer(
        sums_, 2 * most_ranges_ * round_up(tiling.tiles.lanes, kFloatsPerRepeat) * kFloatBytes);
  }

  /// The outputs' lanes in whole repeats, which `Compares` needs. All of them are defined.
  __aicore__ int32_t count() const { return count_; }
  __aicore__ Floats of(Range range, Power power) {
    return sums_
        .Get<float>()[(2 * static_cast<int32_t>(range) + static_cast<int32_t>(power)) * count_];
  }

  /// Starts the sums of `outputs`, up to `highest_power`. Only squares can need to be grown.
  __aicore__ void reset(const Patch& outputs, Power highest_power) {
    highest_power_ = highest_power;
    ranges_ = highest_power == Power::first && most_ranges_ > 2 ? 2 : most_ranges_;
    lanes_ = outputs.lanes();
    count_ = static_cast<int32_t>(round_up(lanes_, kFloatsPerRepeat));
    uses_shrunk_ = false;
    uses_grown_ = ranges_ > static_cast<int32_t>(Range::grown);
    Duplicate(sums_.Get<float>(), 0.0F, 2 * ranges_ * count_);
    vector_fence();
    if (uses_grown_ && outputs.rows > 1 && outputs.width < outputs.pitch) hide_gaps(outputs);
  }

  /// Brings the shrunk sums up to date, while the plain ones are still sure to be finite.
  __aicore__ void checkpoint() {
    if (ranges_ == 1 || uses_shrunk_) return;
    const float scale = scale_of(Range::shrunk);
    Muls(of(Range::shrunk, Power::first), of(Range::plain, Power::first), scale, 2 * count_);
    vector_fence();
    Muls(of(Range::shrunk, Power::second), of(Range::shrunk, Power::second), scale, count_);
    vector_fence();
  }

  /// Whether the tile just added to the plain sums must go into the shrunk ones too.
  __aicore__ bool wants_shrunk() {
    if (ranges_ == 1 || uses_shrunk_) return uses_shrunk_;
    // A sum, unlike an extreme, is sure to pass on a NaN.
    ReduceSum(room_, of(Range::plain, highest_power_), room_[kFloatsPerBlock], lanes_);
    const float total = fetch_scalar(room_);
    uses_shrunk_ = !(total < kMostPlain && total > -kMostPlain);
    return uses_shrunk_;
  }

  /// The same for the grown sums. Squares only add up, so an output that needs them in the end has
  /// needed them from its first tile on.
  __aicore__ bool wants_grown() {
    if (!uses_grown_) return false;
    const float least = extreme<Fold::min>(of(Range::plain, highest_power_), lanes_, room_);
    uses_grown_ = !(least >= least_plain_);
    return uses_grown_;
  }

  /// Leaves each output's chosen sums in the plain range, and in `unscale` the inverse of their
  /// scale. Returns false, and leaves `unscale` alone, if all of them were plain already.
  __aicore__ bool choose(const Floats& unscale, const Floats& spare) {
    if (!uses_shrunk_ && !uses_grown_) return false;
    Abs(spare, of(Range::plain, highest_power_), count_);
    Duplicate(unscale, 1.0F, count_);
    vector_fence();
    if (uses_grown_) keep_or_take(Range::grown, spare, CMPMODE::GE, least_plain_, unscale);
    if (uses_shrunk_) keep_or_take(Range::shrunk, spare, CMPMODE::LT, kMostPlain, unscale);
    return true;
  }

 private:
  static constexpr float kMostPlain = 0x1p120F;

  /// The lanes between two rows belong to no output, and must not look like sums that vanished.
  __aicore__ void hide_gaps(const Patch& outputs) {
    const Floats squares = of(Range::plain, Power::second);
    Duplicate(squares, 1.0F, outputs.pitch);
    vector_fence();
    Duplicate(squares, 0.0F, outputs.width);
    vector_fence();
    repeat(squares, outputs.pitch, (outputs.rows - 1) * outputs.pitch);
  }

  /// Outputs whose `sizes` fail the comparison take their sums from `range`.
  __aicore__ void keep_or_take(Range range, const Floats& sizes, CMPMODE comparison, float bound,
                               const Floats& unscale) {
    const Bits keeps = room_.ReinterpretCast<uint8_t>();
    Compares(keeps, sizes, bound, comparison, count_);
    vector_fence();
    const Floats first = of(Range::plain, Power::first);
    const Floats second = of(Range::plain, Power::second);
    Select(first, keeps, first, of(range, Power::first), SELMODE::VSEL_TENSOR_TENSOR_MODE, count_);
    Select(second, keeps, second, of(range, Power::second), SELMODE::VSEL_TENSOR_TENSOR_MODE,
           count_);
    Select(unscale, keeps, unscale, 1.0F / scale_of(range), SELMODE::VSEL_TENSOR_SCALAR_MODE,
           count_);
    vector_fence();
  }

  Scratch sums_;  // [ranges][2][count]
  Floats room_;
  int32_t most_ranges_ = 1;
  int32_t ranges_ = 1;
  Power highest_power_ = Power::first;  // The sum whose size decides the range.
  float least_plain_ = 0.0F;
  int32_t lanes_ = 0;
  int32_t count_ = 0;
  bool uses_shrunk_ = false;
  bool uses_grown_ = false;
};

}  // namespace axisfold::ascend::AXISFOLD_ARCH
