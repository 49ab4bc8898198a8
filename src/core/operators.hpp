#pragma once

// The operator table. The checks, the back ends, and the Python, Dask and PyTorch faces all take
// an operator's traits from its row here, and from nowhere else.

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
  real,     ///< Any float. By default that of x, or float64 for integers.
  total,    ///< As `real`, but integers by default give a 64-bit integer, in which they wrap.
  element,  ///< The dtype of x.
  count,    ///< int64.
};

/// What a result can be, with its type.
#define AXISFOLD_STATISTICS(X) \
  X(every, truth)              \
  X(some, truth)               \
  X(count, count)              \
  X(sum, total)                \
  X(mean, real)                \
  X(norm, real)                \
  X(variance, real) X(deviation, real) X(dot, real) X(least, element) X(greatest, element)

/// A row is: the operator's name, the function with which a back end chooses its kernel (and so
/// its state), and the fields of `Operator` that differ from their defaults.
// clang-format off
#define AXISFOLD_OPERATORS(X)                                                                      \
  X(all,         non_zero, .results = {every})                                                     \
  X(any,         zero,     .results = {some})                                                      \
  X(all_finite,  finite,   .results = {every})                                                     \
  X(all_between, between,  .results = {every}, .takes = kBounds)                                   \
  X(sum,         total,    .results = {sum}, .takes = kWeights)                                    \
  X(mean,        total,    .results = {mean})                                                      \
  X(nanmean,     total,    .results = {mean}, .skips_nan = true)                                   \
  X(norm,        squares,  .results = {norm}, .takes = kComplex)                                   \
  X(var,         moments,  .results = {variance}, .takes = kCorrection | kMean)                    \
  X(std,         moments,  .results = {deviation}, .takes = kCorrection | kMean)                   \
  X(nanvar,      moments,  .results = {variance}, .takes = kCorrection, .skips_nan = true)         \
  X(nanstd,      moments,  .results = {deviation}, .takes = kCorrection, .skips_nan = true)        \
  X(var_mean,    moments,  .results = {variance, mean}, .takes = kCorrection)                      \
  X(std_mean,    moments,  .results = {deviation, mean}, .takes = kCorrection)                     \
  X(min,         extremes, .results = {least}, .takes = kInitial, .needs_terms = true)             \
  X(max,         extremes, .results = {greatest}, .takes = kInitial, .needs_terms = true)          \
  X(centered_dot, centered_dot, .results = {sum, dot}, .takes = kPartner | kMean, .is_public = false)
// clang-format on

#define AXISFOLD_NAME(name, ...) name,
enum class Statistic : std::uint8_t { AXISFOLD_STATISTICS(AXISFOLD_NAME) };
enum class Op : std::uint8_t { AXISFOLD_OPERATORS(AXISFOLD_NAME) };
#undef AXISFOLD_NAME

/// What an operator may be given beside real x and the mask `where`, which every operator takes.
enum Argument : unsigned {
  kComplex = 1U << 0,     ///< Complex x, read as pairs of real terms.
  kPartner = 1U << 1,     ///< A second tensor with the shape of x.
  kMean = 1U << 2,        ///< The center from which deviations are taken.
  kWeights = 1U << 3,     ///< A factor for each term. 0 leaves the term out.
  kCorrection = 1U << 4,  ///< Subtracted from the count to give the divisor.
  kBounds = 1U << 5,      ///< `low` and `high`.
  kInitial = 1U << 6,     ///< One more term for every output.
};

inline constexpr int kMaxResults = 5;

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

 private:
  std::array<Statistic, kMaxResults> statistics_{};
  int size_ = 0;
};

struct Operator {
  std::string_view name;
  Results results;
  unsigned takes = 0;  ///< A set of `Argument`s.
  bool skips_nan = false;
  /// The rule for empty input: refuse it, unless `initial` is given. Other operators finish the
  /// state of no terms, which gives a sum of 0, a mean of NaN, and so on.
  bool needs_terms = false;
  bool is_public = true;  ///< Whether users can name it.
};

/// In the order of `Op`.
inline constexpr auto kOperators = [] {
  using enum Statistic;
#define AXISFOLD_ROW(op, kernel, ...) Operator{.name = #op, __VA_ARGS__},
  return std::array{AXISFOLD_OPERATORS(AXISFOLD_ROW)};
#undef AXISFOLD_ROW
}();

constexpr const Operator& row_of(Op op) { return kOperators[static_cast<std::size_t>(op)]; }

/// Throws for a name that is not that of a public operator.
Op op_named(std::string_view name);

std::string_view statistic_name(Statistic statistic);

constexpr ResultType type_of(Statistic statistic) {
#define AXISFOLD_TYPE(name, type) ResultType::type,
  constexpr std::array kTypes{AXISFOLD_STATISTICS(AXISFOLD_TYPE)};
#undef AXISFOLD_TYPE
  return kTypes[static_cast<std::size_t>(statistic)];
}

/// A result's dtype where the caller names none. It follows NumPy.
DType default_dtype(Statistic statistic, DType x);

/// Throws unless `result` can hold this statistic of `x`. The message calls the result `name`.
void check_result_dtype(std::string_view name, DType result, Statistic statistic, DType x);

}  // namespace axisfold::core
