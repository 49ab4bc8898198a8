#pragma once

// Reductions within UB. Each destroys its input.

#include "ascend/kernels/elements.hpp"

namespace axisfold::ascend::AXISFOLD_ARCH {

enum class Fold { sum, min, max };

/// result = a (op) b, with no fence after it.
template <Fold kFold, class T>
__aicore__ inline void pair_up(const LocalTensor<T>& result, const LocalTensor<T>& a,
                               const LocalTensor<T>& b, int32_t count) {
  if constexpr (kFold == Fold::sum) Add(result, a, b, count);
  if constexpr (kFold == Fold::min) Min(result, a, b, count);
  if constexpr (kFold == Fold::max) Max(result, a, b, count);
}

/// total = total (op) values
template <Fold kFold, class T>
__aicore__ inline void combine(const LocalTensor<T>& total, const LocalTensor<T>& values,
                               int32_t count) {
  pair_up<kFold>(total, total, values, count);
  vector_fence();
}

/// Leaves the result in the first layer. Halving takes few, long calls, and sums in a tree.
template <Fold kFold, class T>
__aicore__ inline void fold_layers(const LocalTensor<T>& values, int32_t layers, int32_t layer) {
  while (layers > 1) {
    const int32_t upper = layers / 2;
    layers -= upper;
    combine<kFold>(values, values[layers * layer], upper * layer);
  }
}

/// Folds rows of `width`, `pitch` apart, into a running `total`.
template <Fold kFold, class T>
__aicore__ inline void fold_rows_into(const LocalTensor<T>& total, const LocalTensor<T>& values,
                                      int32_t rows, int32_t width, int32_t pitch) {
  fold_layers<kFold>(values, rows, pitch);
  combine<kFold>(total, values, width);
}

/// The reductions that need room of their own.
template <Fold kFold, class T>
class Folder {
 public:
  /// For up to `lanes` results at a time.
  __aicore__ void init(TPipe& pipe, int32_t lanes) {
    pipe.InitBuffer(results_, lanes * sizeof(T));
    pipe.InitBuffer(unused_, kBlockBytes);
  }

  /// Free for other uses between calls.
  __aicore__ LocalTensor<T> room() { return results_.Get<T>(); }

  /// Folds a matrix: its rows if `Pattern` is AR, and its columns if it is RA. A row must be whole
  /// blocks: arch22 would take any other as padded, and arch35 as packed.
  template <class Pattern>
  __aicore__ void reduce(const LocalTensor<T>& results, const LocalTensor<T>& values, int32_t rows,
                         int32_t columns) {
    const uint32_t shape[2] = {static_cast<uint32_t>(rows), static_cast<uint32_t>(columns)};
    const LocalTensor<uint8_t> unused = unused_.Get<uint8_t>();
    if constexpr (kFold == Fold::sum) {
      ReduceSum<T, Pattern, true>(results, values, unused, shape, true);
    } else if constexpr (kFold == Fold::min) {
      ReduceMin<T, Pattern, true>(results, values, unused, shape, true);
    } else {
      ReduceMax<T, Pattern, true>(results, values, unused, shape, true);
    }
    vector_fence();
  }

  /// The same, into the first `results` lanes of a running `total`.
  template <class Pattern>
  __aicore__ void fold_matrix(const LocalTensor<T>& total, const LocalTensor<T>& values,
                              int32_t rows, int32_t columns, int32_t results) {
    reduce<Pattern>(room(), values, rows, columns);
    combine<kFold>(total, room(), results);
  }

 private:
  Scratch results_;
  Scratch unused_;  // The pattern forms take scratch, but need none when they may reuse the source.
};

/// The least or greatest of `count` values, which it leaves as they are. `room` holds one block,
/// and then two values for each 256 bytes of them.
template <Fold kFold, class T>
__aicore__ inline float extreme(const LocalTensor<T>& values, int32_t count,
                                const LocalTensor<T>& room) {
  const LocalTensor<T> scratch = room[kPerBlock<T>];
  if constexpr (kFold == Fold::min) ReduceMin(room, values, scratch, count);
  if constexpr (kFold == Fold::max) ReduceMax(room, values, scratch, count);
  return static_cast<float>(fetch_scalar(room));
}

/// The sum of `count` floats, which zeros follow to the end of their last block. `room` holds two
/// blocks.
__aicore__ inline float sum_of(const Floats& values, int32_t count, const Floats& room) {
  fold_layers<Fold::sum>(values, static_cast<int32_t>(ceil_div(count, kFloatsPerBlock)),
                         kFloatsPerBlock);
  ReduceSum(room, values, room[kFloatsPerBlock], kFloatsPerBlock);
  return fetch_scalar(room);
}

}  // namespace axisfold::ascend::AXISFOLD_ARCH
