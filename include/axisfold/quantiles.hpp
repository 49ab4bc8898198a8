#pragma once

// Exact quantiles over any axes. The input is not changed. The output has any strides, and shares
// no memory with an input. A bad argument throws `Error` and writes nothing.

#include <optional>
#include <span>

#include "axisfold/dims.hpp"
#include "axisfold/export.hpp"
#include "axisfold/view.hpp"

namespace axisfold {

/// What the quantile q of n sorted values is, where its position q * (n - 1) lies between two.
enum class QuantileMethod {
  linear,
  lower,
  higher,
  midpoint,
  nearest,  ///< A tie goes to the even position.
};

struct MedianOptions {
  Axes axes = {};
  bool keepdims = false;
  /// A bool mask of the elements that count, which broadcasts to the input.
  std::optional<View> where = std::nullopt;
};

struct QuantileOptions {
  Axes axes = {};
  bool keepdims = false;
  std::optional<View> where = std::nullopt;  ///< As in `MedianOptions`.
  QuantileMethod method = QuantileMethod::linear;
};

/// The dtype that the output must have: the input's, except that integers give float64 with
/// `linear` and `midpoint`, and so for a median.
AXISFOLD_API DType quantile_dtype(DType input, QuantileMethod method = QuantileMethod::linear);

// The output has the shape that `reduced_shape` gives. NaN propagates, and the `nan` forms skip it.
// With no value left, a float result is NaN, and an integer result is an error.

AXISFOLD_API void median(const View& input, const MutableView& output,
                         const MedianOptions& options = {});
AXISFOLD_API void nanmedian(const View& input, const MutableView& output,
                            const MedianOptions& options = {});
/// `q` is from 0 to 1.
AXISFOLD_API void quantile(const View& input, double q, const MutableView& output,
                           const QuantileOptions& options = {});
AXISFOLD_API void nanquantile(const View& input, double q, const MutableView& output,
                              const QuantileOptions& options = {});

// Several quantiles from one pass. The output has one more axis in front, as long as `q`.

AXISFOLD_API void quantile(const View& input, std::span<const double> q, const MutableView& output,
                           const QuantileOptions& options = {});
AXISFOLD_API void nanquantile(const View& input, std::span<const double> q,
                              const MutableView& output, const QuantileOptions& options = {});

}  // namespace axisfold
