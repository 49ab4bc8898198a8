#pragma once

// Exact quantiles over any axes. The input is not changed. The output has any strides, and shares
// no memory with an input. A bad argument throws `Error` and writes nothing.

#include <optional>
#include <span>

#include "axisfold/bound.hpp"
#include "axisfold/dims.hpp"
#include "axisfold/export.hpp"
#include "axisfold/extents.hpp"
#include "axisfold/view.hpp"

namespace axisfold {

/// NumPy's methods. The first five differ where the position q * (n - 1) lies between two of the n
/// sorted values. The others are Hyndman and Fan's definitions 1 to 6, 8 and 9.
enum class QuantileMethod {
  linear,
  lower,
  higher,
  midpoint,
  nearest,  ///< A tie goes to the even position.
  inverted_cdf,
  averaged_inverted_cdf,
  closest_observation,
  interpolated_inverted_cdf,
  hazen,
  weibull,
  median_unbiased,
  normal_unbiased,
};

struct MedianOptions {
  Axes axes = {};
  bool keepdims = false;
  /// A bool mask of the elements that count, which broadcasts to the input.
  std::optional<View> where = std::nullopt;
  Over over = {};  ///< Any extent but a decay.
};

struct QuantileOptions {
  Axes axes = {};
  bool keepdims = false;
  std::optional<View> where = std::nullopt;  ///< As in `MedianOptions`.
  QuantileMethod method = QuantileMethod::linear;
  /// As for a mean, but only with `inverted_cdf`, and over no extent but groups. The quantile is
  /// the least value up to which the weights reach the share q of their sum.
  std::optional<View> weights = std::nullopt;
  Over over = {};
  std::optional<Bound> fill = std::nullopt;  ///< For an integer result that has too few elements.
};

/// The dtype that the output must have: the input's, except that integers give float64 with a
/// method that can land between two values, and so for a median.
AXISFOLD_API DType quantile_dtype(DType input, QuantileMethod method = QuantileMethod::linear);

// The output has the shape that `reduced_shape` gives. NaN propagates, and the `nan` forms skip it.
// With no value left, a float result is NaN, and an integer result needs `fill`.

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

// The same, with `q` from 0 to 100.

AXISFOLD_API void percentile(const View& input, double q, const MutableView& output,
                             const QuantileOptions& options = {});
AXISFOLD_API void nanpercentile(const View& input, double q, const MutableView& output,
                                const QuantileOptions& options = {});
AXISFOLD_API void percentile(const View& input, std::span<const double> q,
                             const MutableView& output, const QuantileOptions& options = {});
AXISFOLD_API void nanpercentile(const View& input, std::span<const double> q,
                                const MutableView& output, const QuantileOptions& options = {});

}  // namespace axisfold
