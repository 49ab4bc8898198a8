#pragma once

// Statistics of the elements that share a label. Every function takes (input, labels, output,
// options), and skips NaN.
//
// `labels` holds integers, and has the sizes of the reduced axes, in the order in which they are
// listed. A negative label is skipped. The output has the kept axes and then one for the groups,
// whose size must exceed every label. It has any strides, and shares no memory with an input. A bad
// argument throws `Error` and writes nothing.

#include <cstdint>

#include "axisfold/dims.hpp"
#include "axisfold/export.hpp"
#include "axisfold/view.hpp"

namespace axisfold {

struct GroupOptions {
  Axes axes = {};
};

struct GroupVarianceOptions {
  Axes axes = {};
  double correction = 0;  ///< The divisor is the group's count minus this.
};

/// The largest label plus one, or 0 if all are negative: the fewest groups that an output may have.
AXISFOLD_API std::int64_t num_labels(const View& labels);

/// The shape of the output for an input of `shape`.
AXISFOLD_API Dims grouped_shape(const Dims& shape, std::int64_t num_labels,
                                const GroupOptions& options = {});

/// The output is int64.
AXISFOLD_API void group_nancount(const View& input, const View& labels, const MutableView& output,
                                 const GroupOptions& options = {});

// Arithmetic. The output is float16, bfloat16, float32 or float64, whatever the input.

/// An empty group gives 0. Integer input may also have an integer output, which must hold the sum.
AXISFOLD_API void group_nansum(const View& input, const View& labels, const MutableView& output,
                               const GroupOptions& options = {});
/// An empty group gives NaN.
AXISFOLD_API void group_nanmean(const View& input, const View& labels, const MutableView& output,
                                const GroupOptions& options = {});
/// A group that is empty, or whose count does not exceed the correction, gives NaN.
AXISFOLD_API void group_nanvar(const View& input, const View& labels, const MutableView& output,
                               const GroupVarianceOptions& options = {});
AXISFOLD_API void group_nanstd(const View& input, const View& labels, const MutableView& output,
                               const GroupVarianceOptions& options = {});

// Extremes. An empty group gives NaN, so the output has the dtype of float input, and is float64
// for any other. -0 is below +0.

AXISFOLD_API void group_nanmin(const View& input, const View& labels, const MutableView& output,
                               const GroupOptions& options = {});
AXISFOLD_API void group_nanmax(const View& input, const View& labels, const MutableView& output,
                               const GroupOptions& options = {});

}  // namespace axisfold
