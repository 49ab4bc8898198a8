#pragma once

// Ranks, robust statistics and histograms. All skip NaN, and leave the input as it is. The rules
// for outputs and errors are those of reductions.hpp.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "axisfold/bound.hpp"
#include "axisfold/quantiles.hpp"

namespace axisfold {

/// The rank of equal elements.
enum class RankMethod {
  average,
  min,
  max,
  dense,    ///< The least, and the next greater value has one more.
  ordinal,  ///< They differ, in the row-major order of the elements.
};

struct RankOptions {
  Axes axes = {};
  RankMethod method = RankMethod::average;
  bool pct = false;  ///< Divides by the count, or with `dense`, by the greatest rank.
  std::optional<View> where = std::nullopt;  ///< An element that is left out has no rank.
  /// Groups, or for the first three methods, a window or a prefix. An element that lies outside its
  /// own window is ranked as if it were added to it.
  Over over = {};
};

/// From 1, as float64 in the input's shape. NaN stays NaN.
AXISFOLD_API void rank(const View& input, const MutableView& output,
                       const RankOptions& options = {});

/// The median distance from the median, unscaled. The output is any float, and the only extent is
/// groups.
AXISFOLD_API void mad(const View& input, const MutableView& output,
                      const MedianOptions& options = {});

enum class Spread { std, mad_std };

/// Each round keeps the values within so many spreads of the median of the round before.
struct Clipping {
  double sigma_lower = 3;
  double sigma_upper = 3;
  std::optional<std::int64_t> max_iters = 5;  ///< With none, until a round clips nothing.
  Spread spread = Spread::std;
};

struct ClipOptions {
  Axes axes = {};
  bool keepdims = false;
  Clipping clipping = {};
  std::optional<View> where = std::nullopt;
  Over over = {};  ///< Only groups.
};

/// The outputs of `clipped_stats`. The first four are of the values from `low` to `high`.
struct ClippedStats {
  MutableView count;  ///< int64. The others are any floats.
  MutableView mean;
  MutableView median;
  MutableView deviation;
  MutableView low;  ///< With `high`, the limits of the last round.
  MutableView high;
};

/// Sigma clipping about the median, as in astropy. Infinities are left out too.
AXISFOLD_API void clipped_stats(const View& input, const ClippedStats& outputs,
                                const ClipOptions& options = {});

struct HistogramOptions {
  Axes axes = {};
  bool keepdims = false;
  std::optional<View> where = std::nullopt;
  std::optional<View> weights = std::nullopt;  ///< As for a mean.
  Over over = {};                              ///< Only groups.
};

/// `edges` never decrease. A bin holds its lower edge, and the last one also its upper. The output
/// has one more axis at its end, for the bins. It is int64, or with weights, float64.
AXISFOLD_API void histogram(const View& input, std::span<const Bound> edges,
                            const MutableView& output, const HistogramOptions& options = {});

/// The edges of so many equal bins from `low` to `high`.
AXISFOLD_API std::vector<Bound> even_edges(std::int64_t bins, double low, double high);

}  // namespace axisfold
