#pragma once

// What every kernel starts from. One translation unit for each architecture includes the kernels,
// after it has named their namespace in AXISFOLD_ARCH.

#include "ascend/kernels/launchers.hpp"
#include "kernel_operator.h"

// The checking model brings its own.
#ifndef AXISFOLD_LAUNCH
// clang-format off
#define AXISFOLD_LAUNCH(name, kernel, setup, stream, ...) \
  kernel<<<(setup).blocks, (setup).ub_bytes, stream>>>(__VA_ARGS__)
// clang-format on
#endif

namespace axisfold::ascend::AXISFOLD_ARCH {

using namespace AscendC;

__aicore__ inline int64_t lesser(int64_t a, int64_t b) { return a < b ? a : b; }
__aicore__ inline int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
__aicore__ inline int64_t round_up(int64_t a, int64_t b) { return ceil_div(a, b) * b; }

struct Span {
  int64_t begin;
  int64_t end;
};

/// One of `parts` even shares of `total`. The remainder goes to the first ones.
__aicore__ inline Span share(int64_t total, int64_t parts, int64_t index) {
  const int64_t each = total / parts;
  const int64_t begin = index * each + lesser(index, total % parts);
  return {begin, begin + each + (index < total % parts ? 1 : 0)};
}

__aicore__ inline Span own_share(int64_t total) {
  return share(total, GetBlockNum(), GetBlockIdx());
}

/// A scalar sum that keeps its rounding errors, so that its accuracy does not fall with its length.
class CompensatedSum {
 public:
  __aicore__ void add(float term) {
    const float total = sum_ + term;
    const float taken = total - sum_;
    error_ += (sum_ - (total - taken)) + (term - taken);
    sum_ = total;
  }
  /// An infinite sum has a NaN for its error.
  __aicore__ float value() const { return error_ == error_ ? sum_ + error_ : sum_; }

 private:
  float sum_ = 0.0F;
  float error_ = 0.0F;
};

}  // namespace axisfold::ascend::AXISFOLD_ARCH
