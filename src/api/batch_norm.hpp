#pragma once

#include "axisfold/view.hpp"

namespace axisfold::api {

/// For each channel (axis 1), the sums of `gradient` and of `gradient * (input - mean)`, in one
/// pass. `mean` and the outputs have one axis.
void batch_norm_gradient_sums(const View& gradient, const View& input, const View& mean,
                              const MutableView& gradient_sum, const MutableView& centered_dot);

}  // namespace axisfold::api
