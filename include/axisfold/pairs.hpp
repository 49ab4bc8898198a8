#pragma once

// Statistics of two real variables. A pair counts only if neither of its values is NaN. The two
// broadcast against each other, or one has the sizes of the other's reduced axes, as `weights` may.
// Neither is expanded. All else is as in reductions.hpp.

#include <optional>

#include "axisfold/reductions.hpp"

namespace axisfold {

struct CovarianceOptions {
  Axes axes = {};
  bool keepdims = false;
  double correction = 1;  ///< The result is NaN unless the count exceeds it.
  std::optional<View> where = std::nullopt;
  std::optional<View> weights = std::nullopt;  ///< Their sum takes the place of the count.
  Over over = {};
};

/// The outputs of `linregress`. All but the count have any float dtype.
struct Regression {
  MutableView slope;
  MutableView intercept;
  MutableView rvalue;
  MutableView slope_error;  ///< Its standard error, which SciPy calls stderr.
  MutableView count;        ///< int64.
};

AXISFOLD_API void cov(const View& x, const View& y, const MutableView& output,
                      const CovarianceOptions& options = {});
/// Pearson's. It is never outside [-1, 1], and NaN where either variable is constant.
AXISFOLD_API void corr(const View& x, const View& y, const MutableView& output,
                       const Options& options = {});
/// The least-squares line of y on x. It is NaN where x is constant.
AXISFOLD_API void linregress(const View& x, const View& y, const Regression& outputs,
                             const Options& options = {});

}  // namespace axisfold
