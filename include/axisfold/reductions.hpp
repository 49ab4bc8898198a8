#pragma once

// Every reduction takes (input, output, options). The output has the shape that `reduced_shape`
// gives, any strides, and shares no memory with an input. Its dtype sets the type of the result,
// never the precision of the arithmetic. A bad argument throws `Error` and writes nothing.
//
// Any other input broadcasts to the main one, as in NumPy, and is read where it lies. An option
// that a function does not take is an error.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "axisfold/bound.hpp"
#include "axisfold/dims.hpp"
#include "axisfold/export.hpp"
#include "axisfold/extents.hpp"
#include "axisfold/view.hpp"
#include "axisfold/view_or_number.hpp"

namespace axisfold {

struct Options {
  Axes axes = {};
  bool keepdims = false;  ///< Whether reduced axes stay in the output, with size 1.
  /// A bool mask. An element where it is false has no effect, whatever its value.
  std::optional<View> where = std::nullopt;
  /// For the sums and means: finite and not negative. A weight of 0 leaves its element out. Where
  /// only one axis is reduced, a vector of that axis's size is taken to lie along it.
  std::optional<View> weights = std::nullopt;
  std::int64_t min_count = 0;  ///< `nansum` and `nanprod` are NaN with fewer elements.
  double ord = 2;              ///< For `norm`: 1, 2 or infinity.
  /// Groups, a window, a prefix or a decay along `axes`, for real input.
  Over over = {};
  /// Beside `over`: what an integer result is where an output has too few elements. It must be
  /// given wherever the other arguments allow such an output. A float result is NaN there.
  std::optional<Bound> fill = std::nullopt;
};

struct VarianceOptions {
  Axes axes = {};
  bool keepdims = false;
  double correction = 0;  ///< The divisor is max(0, count - correction).
  /// If given, deviations are taken from this and not from the input's own mean. A function that
  /// has the mean among its results does not take it.
  ViewOrNumber mean = std::nullopt;
  std::optional<View> where = std::nullopt;
  std::optional<View> weights = std::nullopt;  ///< Their sum takes the place of the count.
  Over over = {};                              ///< Not beside `mean`.
  std::optional<Bound> fill = std::nullopt;    ///< For the integer extremes of `describe`.
};

struct ShapeOptions {
  Axes axes = {};
  bool keepdims = false;
  bool bias = true;  ///< If false, the result is corrected for the size of the sample, as in SciPy.
  std::optional<View> where = std::nullopt;
  std::optional<View> weights = std::nullopt;  ///< Their sum takes the place of the count.
  Over over = {};
};

struct ExtremeOptions {
  Axes axes = {};
  bool keepdims = false;
  /// One more element for every output. It is rounded to a float dtype, and must fit an integer
  /// one.
  std::optional<Bound> initial = std::nullopt;
  std::optional<View> where = std::nullopt;
  Over over = {};
  std::optional<Bound> fill = std::nullopt;
};

struct StandardizeOptions {
  Axes axes = {};
  double correction = 0;
  double eps = 0;  ///< Added to the variance.
  /// The elements that the statistics are taken of. All are standardized.
  std::optional<View> where = std::nullopt;
  Over over = {};  ///< Each element is then set against its own group, window, prefix or decay.
};

struct FillOptions {
  Axes axes = {};                                    ///< Exactly one.
  std::optional<std::int64_t> limit = std::nullopt;  ///< How far a value is carried, in elements.
  std::optional<Groups> by = std::nullopt;
  std::optional<View> where = std::nullopt;
  std::optional<Bound> fill = std::nullopt;  ///< For an integer gap that nothing reaches.
};

struct InterpolateOptions {
  Axes axes = {};                                    ///< Exactly one.
  std::optional<std::int64_t> limit = std::nullopt;  ///< How many elements of a gap are filled.
  std::optional<View> on = std::nullopt;             ///< As for a window. By default, the index.
  std::optional<Groups> by = std::nullopt;
  std::optional<View> where = std::nullopt;
};

/// The outputs of `describe`.
struct Description {
  MutableView count;  ///< int64.
  MutableView mean;
  MutableView deviation;
  MutableView min;  ///< This and the next have the input's dtype.
  MutableView max;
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
/// Whether every element is NaN.
AXISFOLD_API void allnan(const View& input, const MutableView& output, const Options& options = {});
/// Whether some element is NaN.
AXISFOLD_API void anynan(const View& input, const MutableView& output, const Options& options = {});

namespace detail {
AXISFOLD_API void all_between(const View& input, const View& low, const View& high,
                              const MutableView& output, const Options& options);
/// For the CANN library, whose integer casts and sums wrap around.
void sum_wrapping(const View& input, const MutableView& output, const Options& options);
}  // namespace detail

/// With tensors as the bounds, such as a range for each sensor. Being a template, it yields to the
/// other form where the bounds are two variables, which convert to either type.
template <class = void>
void all_between(const View& input, const View& low, const View& high, const MutableView& output,
                 const Options& options = {}) {
  detail::all_between(input, low, high, output, options);
}

// Arithmetic. The output is float16, bfloat16, float32 or float64, whatever the input. Only the sum
// and the mean of complex input are complex.

/// The sum. Integer input may also have an integer output, which must hold the sum.
AXISFOLD_API void sum(const View& input, const MutableView& output, const Options& options = {});
AXISFOLD_API void mean(const View& input, const MutableView& output, const Options& options = {});
/// The product of real input, in which no intermediate value overflows or underflows. An integer
/// output must hold it.
AXISFOLD_API void prod(const View& input, const MutableView& output, const Options& options = {});
/// The norm of the elements as one vector. By default it is the Euclidean.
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
// axis is an error unless `initial` is given, and so is an integer output with nothing selected.

AXISFOLD_API void min(const View& input, const MutableView& output,
                      const ExtremeOptions& options = {});
AXISFOLD_API void max(const View& input, const MutableView& output,
                      const ExtremeOptions& options = {});
AXISFOLD_API void minmax(const View& input, const MutableView& least, const MutableView& greatest,
                         const ExtremeOptions& options = {});

// Indices, as int64, row-major over the reduced axes. Each is that of the first extreme in index
// order, or of the first NaN. The two zeros tie. An output with nothing selected is an error.

AXISFOLD_API void argmin(const View& input, const MutableView& output, const Options& options = {});
AXISFOLD_API void argmax(const View& input, const MutableView& output, const Options& options = {});

// These skip NaN, and count for each output. With no valid element a sum is 0, an index is an
// error, and the rest are NaN. So is a variance whose count does not exceed the correction.

/// The number of elements that are not NaN, as int64.
AXISFOLD_API void nancount(const View& input, const MutableView& output,
                           const Options& options = {});
AXISFOLD_API void nansum(const View& input, const MutableView& output, const Options& options = {});
AXISFOLD_API void nanprod(const View& input, const MutableView& output,
                          const Options& options = {});
AXISFOLD_API void nanmean(const View& input, const MutableView& output,
                          const Options& options = {});
AXISFOLD_API void nanvar(const View& input, const MutableView& output,
                         const VarianceOptions& options = {});
AXISFOLD_API void nanstd(const View& input, const MutableView& output,
                         const VarianceOptions& options = {});
AXISFOLD_API void nanvar_mean(const View& input, const MutableView& var, const MutableView& mean,
                              const VarianceOptions& options = {});
AXISFOLD_API void nanstd_mean(const View& input, const MutableView& deviation,
                              const MutableView& mean, const VarianceOptions& options = {});
AXISFOLD_API void nanmin(const View& input, const MutableView& output,
                         const ExtremeOptions& options = {});
AXISFOLD_API void nanmax(const View& input, const MutableView& output,
                         const ExtremeOptions& options = {});
AXISFOLD_API void nanminmax(const View& input, const MutableView& least,
                            const MutableView& greatest, const ExtremeOptions& options = {});
AXISFOLD_API void nanargmin(const View& input, const MutableView& output,
                            const Options& options = {});
AXISFOLD_API void nanargmax(const View& input, const MutableView& output,
                            const Options& options = {});
/// The first number in index order. The output is as for `nanmin`.
AXISFOLD_API void first(const View& input, const MutableView& output, const Options& options = {});
AXISFOLD_API void last(const View& input, const MutableView& output, const Options& options = {});
/// Replaces each NaN, and each element that `where` leaves out, by the last number before it. The
/// output has the input's shape and dtype.
AXISFOLD_API void ffill(const View& input, const MutableView& output,
                        const FillOptions& options = {});
/// The same, by the next number after it.
AXISFOLD_API void bfill(const View& input, const MutableView& output,
                        const FillOptions& options = {});
/// The same, by the straight line between the numbers on either side. A gap at an end stays NaN.
/// The output has any float dtype.
AXISFOLD_API void interpolate(const View& input, const MutableView& output,
                              const InterpolateOptions& options = {});
/// The third standardized moment of real input. A constant gives NaN.
AXISFOLD_API void skew(const View& input, const MutableView& output,
                       const ShapeOptions& options = {});
/// The fourth, less the 3 of a normal distribution.
AXISFOLD_API void kurtosis(const View& input, const MutableView& output,
                           const ShapeOptions& options = {});
/// Five statistics from one pass. It takes no `mean` and no `weights`.
AXISFOLD_API void describe(const View& input, const Description& outputs,
                           const VarianceOptions& options = {});
/// (x - mean) / sqrt(var + eps), in any float dtype and the input's shape. NaN stays NaN, and a
/// constant slice gives 0. The output may be the input itself, unless the extent moves.
AXISFOLD_API void standardize(const View& input, const MutableView& output,
                              const StandardizeOptions& options = {});
/// x - mean, in the same way. The mean is not rounded first.
AXISFOLD_API void demean(const View& input, const MutableView& output, const Options& options = {});

/// How the function named `op` would run, for people. The text may change between releases.
AXISFOLD_API std::string explain(const View& input, const Options& options = {},
                                 std::string_view op = "var");

}  // namespace axisfold
