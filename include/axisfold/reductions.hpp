#pragma once

// Every reduction takes (input, output, options). The output has the shape that `reduced_shape`
// gives, any strides, and shares no memory with an input. Its dtype sets the type of the result,
// never the precision of the arithmetic. A bad argument throws `Error` and writes nothing.

#include <optional>
#include <string>
#include <string_view>

#include "axisfold/bound.hpp"
#include "axisfold/dims.hpp"
#include "axisfold/export.hpp"
#include "axisfold/view.hpp"

namespace axisfold {

struct Options {
  Axes axes = {};
  bool keepdims = false;  ///< Whether reduced axes stay in the output, with size 1.
};

struct VarianceOptions {
  Axes axes = {};
  bool keepdims = false;
  double correction = 0;  ///< The divisor is max(0, count - correction).
  /// For `var` and `std` only: deviations are taken from this, as given. It has the input's rank,
  /// and on each axis the input's size or 1.
  std::optional<View> mean = std::nullopt;
};

struct ExtremeOptions {
  Axes axes = {};
  bool keepdims = false;
  /// One more element for every output. It is rounded to a float dtype, and must fit an integer
  /// one.
  std::optional<Bound> initial = std::nullopt;
};

/// The shape of the output for an input of `shape`.
AXISFOLD_API Dims reduced_shape(const Dims& shape, const Options& options = {});

// Logic. The output is bool, int8 or uint8, and receives 0 or 1. Reading stops once it is known.

/// Whether every element is non-zero. NaN is non-zero.
AXISFOLD_API void all(const View& input, const MutableView& output, const Options& options = {});
/// Whether some element is non-zero.
AXISFOLD_API void any(const View& input, const MutableView& output, const Options& options = {});
/// Whether no element is NaN or infinite.
AXISFOLD_API void all_finite(const View& input, const MutableView& output,
                             const Options& options = {});
/// Whether `low <= x <= high` for every element, compared exactly. NaN fails.
AXISFOLD_API void all_between(const View& input, Bound low, Bound high, const MutableView& output,
                              const Options& options = {});

// Arithmetic. The output is float16, bfloat16, float32 or float64, whatever the input.

/// The sum. Integer input may also have an integer output, in which the sum wraps.
AXISFOLD_API void sum(const View& input, const MutableView& output, const Options& options = {});
AXISFOLD_API void mean(const View& input, const MutableView& output, const Options& options = {});
/// The Euclidean norm, of real or complex elements.
AXISFOLD_API void norm(const View& input, const MutableView& output, const Options& options = {});

AXISFOLD_API void var(const View& input, const MutableView& output,
                      const VarianceOptions& options = {});
AXISFOLD_API void std(const View& input, const MutableView& output,
                      const VarianceOptions& options = {});
/// The variance and the mean, from one pass.
AXISFOLD_API void var_mean(const View& input, const MutableView& var, const MutableView& mean,
                           const VarianceOptions& options = {});
/// The standard deviation and the mean, from one pass.
AXISFOLD_API void std_mean(const View& input, const MutableView& deviation, const MutableView& mean,
                           const VarianceOptions& options = {});

// Extremes. The output has the input's dtype. NaN propagates, and -0 is below +0. An empty reduced
// axis is an error, unless `initial` is given.

AXISFOLD_API void min(const View& input, const MutableView& output,
                      const ExtremeOptions& options = {});
AXISFOLD_API void max(const View& input, const MutableView& output,
                      const ExtremeOptions& options = {});

// These skip NaN, and count for each output. With no valid element the result is NaN, and so is a
// variance whose count does not exceed the correction.

AXISFOLD_API void nanmean(const View& input, const MutableView& output,
                          const Options& options = {});
AXISFOLD_API void nanvar(const View& input, const MutableView& output,
                         const VarianceOptions& options = {});
AXISFOLD_API void nanstd(const View& input, const MutableView& output,
                         const VarianceOptions& options = {});

/// How the function named `op` would run, for people. The text may change between releases.
AXISFOLD_API std::string explain(const View& input, const Options& options = {},
                                 std::string_view op = "var");

}  // namespace axisfold
