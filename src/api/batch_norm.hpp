#pragma once

#include "axisfold/view.hpp"

namespace axisfold::api {

/// For each channel (axis 1), the sums of `gradient` and of `gradient * (input - mean)`, in one
/// pass. `mean` and the outputs have one axis.
void batch_norm_gradient_sums(const View& gradient, const View& input, const View& mean,
                              const MutableView& gradient_sum, const MutableView& centered_dot);

/// For each channel, `out = (input - pivot) * slope + shift`, or with a gradient,
/// `out = ((input - pivot) * slope + shift + gradient) * scale`, in one pass. The tensors are
/// row-major [outer, C, inner], of one dtype. `coefficients` is row-major [4, C], with the rows
/// pivot, slope, shift and scale: float64 for float64 tensors, and otherwise float32.
void batch_norm_affine(const View& input, const View* gradient, const View& coefficients,
                       const MutableView& out);

}  // namespace axisfold::api
