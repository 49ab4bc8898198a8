#pragma once

// The operator table. The checks, the back ends, and the Python, Dask and PyTorch faces all take
// an operator's traits from its row here, and from nowhere else.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>

#include "axisfold/dtype.hpp"

namespace axisfold::core {

/// How a result's dtype follows from that of x.
enum class ResultType : std::uint8_t {
  truth,    ///< bool, or any other dtype of one byte.
  real,     ///< Any float. By default that of x or of its parts, or float64 for integers.
  number,   ///< As `real`, but complex for complex x.
  total,    ///< As `number`, but integers by default give a 64-bit integer, which must hold it.
  element,  ///< The dtype of x.
  count,    ///< int64.
  index,    ///< int64, which has no value for an output without terms.
  precise,  ///< float64.
};

/// What a result can be, with its type and its degree: the power of x's unit that it has. The last
/// four standardize an element x, as ((x * scale - origin) - offset) * factor.
// clang-format off
#define AXISFOLD_STATISTICS(X)                                                                     \
  X(every, truth, 0) X(some, truth, 0) X(count, count, 0) X(index, index, 0)                       \
  X(sum, total, 1) X(product, total, 0) X(mean, number, 1) X(norm, real, 1) X(dot, real, 2)        \
  X(variance, real, 2) X(deviation, real, 1) X(skewness, real, 0) X(kurtosis, real, 0)             \
  X(least, element, 1) X(greatest, element, 1) X(first, element, 1) X(last, element, 1)            \
  X(quantile, element, 1) X(weight, precise, 0) X(rank, precise, 0) X(frequency, count, 0)         \
  X(distance, real, 1) X(median, number, 1) X(low, number, 1) X(high, number, 1)                   \
  X(anomaly, real, 1) X(score, real, 0) X(interpolated, number, 1)                                 \
  X(covariance, real, 2) X(correlation, real, 0) X(slope, real, 0) X(intercept, number, 1)         \
  X(slope_error, real, 0) X(pairs, count, 0)                                                       \
  X(scale, precise, 0) X(origin, precise, 1) X(offset, precise, 1) X(factor, precise, -1)

/// A row is: the operator's name, its family, and the fields of `Operator` that differ from their
/// defaults. A back end has functions with the family's name, which choose the row's code.
#define AXISFOLD_OPERATORS(X)                                                                      \
  X(all,         non_zero, .results = {every}, .complex = modulus,                                 \
                           .traits = kIgnoresSigns | kNeedsOrigin)                                 \
  X(any,         zero,     .results = {some},  .complex = more_terms,                              \
                           .traits = kIgnoresSigns | kNeedsOrigin)                                 \
  X(all_finite,  finite,   .results = {every}, .complex = more_terms,                              \
                           .traits = kIgnoresSigns | kMissingFails)                                \
  X(all_between, between,  .results = {every}, .takes = kBounds, .traits = kMissingFails)          \
  X(allnan,      only_nan, .results = {every}, .complex = modulus,                                 \
                           .traits = kIgnoresSigns | kMissingIsNan)                                \
  X(anynan,      no_nan,   .results = {some},  .complex = more_terms,                              \
                           .traits = kIgnoresSigns | kMissingFails)                                \
  X(nancount,    numbers,  .results = {count}, .complex = modulus,                                 \
                           .traits = kIgnoresSigns | kMissingIsNan)                                \
  X(sum,         total,    .results = {sum},   .complex = each_part, .takes = kWeighing,           \
                           .traits = kNeedsOrigin)                                                 \
  X(mean,        total,    .results = {mean},  .complex = each_part, .takes = kWeighing)           \
  X(nansum,      total,    .results = {sum},   .complex = each_part,                               \
                           .takes = kWeighing | kMinCount, .skips_nan = true,                      \
                           .traits = kNeedsOrigin)                                                 \
  X(nanmean,     total,    .results = {mean},  .complex = each_part, .takes = kWeighing,           \
                           .skips_nan = true)                                                      \
  X(prod,        products, .results = {product}, .traits = kNeedsOrigin | kNeedsPureNumbers)       \
  X(nanprod,     products, .results = {product}, .takes = kMinCount, .skips_nan = true,            \
                           .traits = kNeedsOrigin | kNeedsPureNumbers)                             \
  X(norm,        norms,    .results = {norm},  .complex = more_terms, .takes = kOrd,               \
                           .traits = kIgnoresSigns | kNeedsOrigin)                                 \
  X(var,         moments,  .results = {variance},  .complex = each_part,                           \
                           .takes = kCorrection | kWeighing | kMean, .traits = kIgnoresSigns)      \
  X(std,         moments,  .results = {deviation}, .complex = each_part,                           \
                           .takes = kCorrection | kWeighing | kMean, .traits = kIgnoresSigns)      \
  X(nanvar,      moments,  .results = {variance},  .complex = each_part,                           \
                           .takes = kCorrection | kWeighing | kMean, .skips_nan = true,            \
                           .traits = kIgnoresSigns)                                                \
  X(nanstd,      moments,  .results = {deviation}, .complex = each_part,                           \
                           .takes = kCorrection | kWeighing | kMean, .skips_nan = true,            \
                           .traits = kIgnoresSigns)                                                \
  X(var_mean,    moments,  .results = {variance, mean},  .complex = each_part,                     \
                           .takes = kCorrection | kWeighing)                                       \
  X(std_mean,    moments,  .results = {deviation, mean}, .complex = each_part,                     \
                           .takes = kCorrection | kWeighing)                                       \
  X(nanvar_mean, moments,  .results = {variance, mean},  .complex = each_part,                     \
                           .takes = kCorrection | kWeighing, .skips_nan = true)                    \
  X(nanstd_mean, moments,  .results = {deviation, mean}, .complex = each_part,                     \
                           .takes = kCorrection | kWeighing, .skips_nan = true)                    \
  X(describe,    summary,  .results = {count, mean, deviation, least, greatest},                   \
                           .takes = kCorrection, .skips_nan = true)                                \
  X(skew,        shape,    .results = {skewness}, .takes = kCorrection | kWeights,                 \
                           .skips_nan = true)                                                      \
  X(kurtosis,    shape,    .results = {kurtosis}, .takes = kCorrection | kWeights,                 \
                           .skips_nan = true)                                                      \
  X(min,         extremes, .results = {least},    .takes = kInitial, .needs_terms = true)          \
  X(max,         extremes, .results = {greatest}, .takes = kInitial, .needs_terms = true)          \
  X(minmax,      extremes, .results = {least, greatest}, .takes = kInitial, .needs_terms = true)   \
  X(nanmin,      extremes, .results = {least},    .takes = kInitial, .skips_nan = true,            \
                           .needs_terms = true)                                                    \
  X(nanmax,      extremes, .results = {greatest}, .takes = kInitial, .skips_nan = true,            \
                           .needs_terms = true)                                                    \
  X(nanminmax,   extremes, .results = {least, greatest}, .takes = kInitial, .skips_nan = true,     \
                           .needs_terms = true)                                                    \
  X(argmin,      first_least,    .results = {index}, .needs_terms = true,                          \
                                 .traits = kReadsPositions)                                        \
  X(argmax,      first_greatest, .results = {index}, .needs_terms = true,                          \
                                 .traits = kReadsPositions)                                        \
  X(nanargmin,   first_least,    .results = {index}, .skips_nan = true, .needs_terms = true,       \
                                 .traits = kReadsPositions)                                        \
  X(nanargmax,   first_greatest, .results = {index}, .skips_nan = true, .needs_terms = true,       \
                                 .traits = kReadsPositions)                                        \
  X(first,       ends,           .results = {first}, .skips_nan = true, .needs_terms = true,       \
                                 .traits = kReadsPositions)                                        \
  X(last,        ends,           .results = {last},  .skips_nan = true, .needs_terms = true,       \
                                 .traits = kReadsPositions)                                        \
  X(quantile,    ordered,        .results = {quantile}, .takes = kWeights,                         \
                                 .traits = kOrders, .is_public = false)                            \
  X(nanquantile, ordered,        .results = {quantile}, .takes = kWeights, .skips_nan = true,      \
                                 .traits = kOrders, .is_public = false)                            \
  X(rank,        ordered,        .results = {rank}, .skips_nan = true,                             \
                                 .traits = kOrders | kPerElement, .is_public = false)              \
  X(mad,         ordered,        .results = {distance}, .skips_nan = true,                         \
                                 .traits = kOrders, .is_public = false)                            \
  X(clipped_stats, ordered,      .results = {count, mean, median, deviation, low, high},           \
                                 .skips_nan = true, .traits = kOrders, .is_public = false)         \
  X(histogram,   ordered,        .results = {frequency}, .takes = kWeights, .skips_nan = true,     \
                                 .traits = kOrders, .is_public = false)                            \
  X(demean,      anomalies,      .results = {anomaly}, .takes = kDecay, .skips_nan = true,         \
                                 .traits = kPerElement, .is_public = false)                        \
  X(standardize, scores,         .results = {score}, .takes = kCorrection | kEps | kDecay,         \
                                 .skips_nan = true, .traits = kPerElement, .is_public = false)     \
  X(centering,   centering,      .results = {scale, origin, offset, factor}, .skips_nan = true,    \
                                 .traits = kHasOneState, .is_public = false)                       \
  X(standard_form, standard_form, .results = {scale, origin, offset, factor},                      \
                                 .takes = kCorrection | kEps, .skips_nan = true,                   \
                                 .traits = kHasOneState, .is_public = false)                       \
  X(interpolate, interpolation,  .results = {interpolated}, .skips_nan = true,                     \
                                 .traits = kPerElement | kNeedsWholeSlices, .is_public = false)    \
  X(cov,         comoments,      .results = {covariance}, .takes = kPairing | kCorrection,         \
                                 .skips_nan = true, .is_public = false)                            \
  X(corr,        comoments,      .results = {correlation}, .takes = kPairing,                      \
                                 .skips_nan = true, .is_public = false)                            \
  X(slope,       comoments,      .results = {slope}, .takes = kPairing,                            \
                                 .skips_nan = true, .is_public = false)                            \
  X(intercept,   comoments,      .results = {intercept}, .takes = kPairing,                        \
                                 .skips_nan = true, .is_public = false)                            \
  X(slope_error, comoments,      .results = {slope_error}, .takes = kPairing,                      \
                                 .skips_nan = true, .is_public = false)                            \
  X(pair_count,  comoments,      .results = {pairs}, .takes = kPairing,                            \
                                 .skips_nan = true, .is_public = false)                            \
  X(linregress,  comoments,      .results = {slope, intercept, correlation, slope_error, pairs},   \
                                 .takes = kPairing, .skips_nan = true, .traits = kHasOneState,     \
                                 .is_public = false)                                               \
  X(running,     moments,        .results = {variance, mean, count},                               \
                                 .takes = kCorrection | kWeights, .is_public = false)              \
  X(nanrunning,  moments,        .results = {variance, mean, count},                               \
                                 .takes = kCorrection | kWeights, .skips_nan = true,               \
                                 .is_public = false)                                               \
  X(centered_dot, centered_dot,  .results = {sum, dot}, .takes = kPartner | kMean,                 \
                                 .is_public = false)
// clang-format on

#define AXISFOLD_NAME(name, ...) name,
enum class Statistic : std::uint8_t { AXISFOLD_STATISTICS(AXISFOLD_NAME) };
enum class Op : std::uint8_t { AXISFOLD_OPERATORS(AXISFOLD_NAME) };
#undef AXISFOLD_NAME

/// What an operator may be given beside x and the mask `where`, which every operator takes.
enum Argument : unsigned {
  kPartner = 1U << 0,     ///< A second variable, which fits x as weights do.
  kMean = 1U << 1,        ///< The center from which deviations are taken.
  kWeights = 1U << 2,     ///< A factor for each term. 0 leaves the term out.
  kCorrection = 1U << 3,  ///< Subtracted from the count to give the divisor.
  kBounds = 1U << 4,      ///< `low` and `high`: two numbers, or two tensors.
  kInitial = 1U << 5,     ///< One more term for every output.
  kMinCount = 1U << 6,    ///< With fewer terms, the result is NaN.
  kOrd = 1U << 7,         ///< Which norm.
  kEps = 1U << 8,         ///< Added to a variance.
  kDecay = 1U << 9,       ///< A decay as its extent. Every public operator takes the other extents.
};

/// Those of the sums, the means and the variances.
inline constexpr unsigned kWeighing = kWeights | kDecay;
/// Those of the statistics of two variables.
inline constexpr unsigned kPairing = kPartner | kWeighing;

/// What the faces must know of an operator's meaning.
enum Trait : unsigned {
  kIgnoresSigns = 1U << 0,  ///< Given x alone, its results are the same for -x and its conjugate.
  kNeedsOrigin = 1U << 1,   ///< It depends on where 0 lies, and so means nothing for dates.
  kMissingIsNan = 1U << 2,  ///< It looks for NaN, and takes a missing element for one.
  kMissingFails = 1U << 3,  ///< It is a check that NaN fails, and so does a missing element.
  kNeedsWholeSlices = 1U << 4,  ///< It has no state that could be merged with another.
  kReadsPositions = 1U << 5,    ///< It must know each term's index into x.
  kNeedsPureNumbers = 1U << 6,  ///< The unit of its result would depend on the number of terms.
  kPerElement = 1U << 7,        ///< It has an output for each element, whatever the extent.
  kHasOneState = 1U << 8,       ///< Over groups too, all its results are made of one state.
  kOrders = 1U << 9,            ///< It orders or bins its terms, and takes an `Order`.
};

/// How an operator reads complex x, which every back end sees as real.
enum class ComplexRule : std::uint8_t {
  refused,
  more_terms,  ///< The two parts are two terms.
  each_part,   ///< Each part has its own output. The two variances are then added.
  modulus,     ///< The term is the element's modulus.
};

inline constexpr int kMaxResults = 6;

/// An operator's results, in the order in which it returns them.
class Results {
 public:
  constexpr Results(std::initializer_list<Statistic> statistics) {
    for (const Statistic statistic : statistics) statistics_.at(size_++) = statistic;
  }

  [[nodiscard]] constexpr int size() const { return size_; }
  [[nodiscard]] constexpr const Statistic* begin() const { return statistics_.data(); }
  [[nodiscard]] constexpr const Statistic* end() const { return begin() + size_; }
  constexpr Statistic operator[](int i) const { return statistics_[i]; }
  [[nodiscard]] constexpr bool has(Statistic statistic) const {
    return std::find(begin(), end(), statistic) != end();
  }

 private:
  std::array<Statistic, kMaxResults> statistics_{};
  int size_ = 0;
};

struct Operator {
  std::string_view name;
  std::string_view family;
  Results results;
  ComplexRule complex = ComplexRule::refused;
  unsigned takes = 0;  ///< A set of `Argument`s.
  bool skips_nan = false;
  /// The rule for empty input: refuse it, unless `initial` is given. Other operators finish the
  /// state of no terms, which gives a sum of 0, a mean of NaN, and so on.
  bool needs_terms = false;
  unsigned traits = 0;    ///< A set of `Trait`s.
  bool is_public = true;  ///< Whether it is a reduction of x alone that `Plan` may name.

  [[nodiscard]] constexpr bool has(Trait trait) const { return (traits & trait) != 0; }
};

/// In the order of `Op`.
inline constexpr auto kOperators = [] {
  using enum Statistic;
  using enum ComplexRule;
#define AXISFOLD_ROW(op, kin, ...) Operator{.name = #op, .family = #kin, __VA_ARGS__},
  return std::array{AXISFOLD_OPERATORS(AXISFOLD_ROW)};
#undef AXISFOLD_ROW
}();

constexpr const Operator& row_of(Op op) { return kOperators[static_cast<std::size_t>(op)]; }

/// Throws for a name that is not that of a public operator, or with `any_row`, of any.
Op op_named(std::string_view name, bool any_row = false);

/// The operator whose one result is `statistic`, and which treats NaN as `row` does. Over an
/// extent, a row with several results is run as one of these for each.
Op pass_for(const Operator& row, Statistic statistic);

std::string_view statistic_name(Statistic statistic);

constexpr ResultType type_of(Statistic statistic) {
#define AXISFOLD_TYPE(name, type, degree) ResultType::type,
  constexpr std::array kTypes{AXISFOLD_STATISTICS(AXISFOLD_TYPE)};
#undef AXISFOLD_TYPE
  return kTypes[static_cast<std::size_t>(statistic)];
}

/// A result's dtype where the caller names none. It follows NumPy.
DType default_dtype(Statistic statistic, DType x);

/// Throws unless `result` can hold this statistic of `x`. The message calls the result `name`.
void check_result_dtype(std::string_view name, DType result, Statistic statistic, DType x);

}  // namespace axisfold::core
