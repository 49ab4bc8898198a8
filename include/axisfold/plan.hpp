#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "axisfold/bound.hpp"
#include "axisfold/dims.hpp"
#include "axisfold/export.hpp"
#include "axisfold/view.hpp"
#include "axisfold/view_or_number.hpp"

namespace axisfold {

/// The options of every reduction. One that the planned function does not take is an error.
/// A view gives only its layout: each run passes the values.
struct PlanOptions {
  Axes axes = {};
  bool keepdims = false;
  double correction = 0;
  ViewOrNumber mean = std::nullopt;
  std::optional<Bound> low = std::nullopt;
  std::optional<Bound> high = std::nullopt;
  std::optional<Bound> initial = std::nullopt;
  std::optional<View> where = std::nullopt;
  std::optional<View> weights = std::nullopt;
  std::optional<View> lows = std::nullopt;  ///< With `highs`, in place of `low` and `high`.
  std::optional<View> highs = std::nullopt;
  std::int64_t min_count = 0;
  double ord = 2;
};

namespace detail {
/// Runs the function named `op`, which has one result. It serves values.hpp.
AXISFOLD_API void reduce_by_name(std::string_view op, const View& input, const MutableView& output,
                                 const PlanOptions& options);
}  // namespace detail

/// The inputs of a run beside the main one.
struct PlanOperands {
  ViewOrNumber mean = std::nullopt;
  std::optional<View> where = std::nullopt;
  std::optional<View> weights = std::nullopt;
  std::optional<View> lows = std::nullopt;
  std::optional<View> highs = std::nullopt;
};

/// A reduction that is checked and planned once, and run on many tensors of one layout: the same
/// dtype, shape, strides and byte order. A run gives the bits that the function itself gives.
/// A plan is immutable, so copies are cheap and several threads may run it at once.
class AXISFOLD_API Plan {
 public:
  /// `op` is a function's name, such as "var". The views give layouts, and their data is not read.
  Plan(std::string_view op, const View& input, const MutableView& output,
       const PlanOptions& options = {});
  /// For a function with several results, such as "var_mean".
  static Plan with_outputs(std::string_view op, const View& input,
                           std::initializer_list<MutableView> outputs,
                           const PlanOptions& options = {});

  // There is no move, so that no plan is ever empty.
  Plan(const Plan&) = default;
  Plan& operator=(const Plan&) = default;
  ~Plan() = default;

  /// Throws `Error`, and writes nothing, if a layout is not the planned one.
  void run(const View& input, const MutableView& output, const PlanOperands& operands = {}) const;
  void run_with_outputs(const View& input, std::initializer_list<MutableView> outputs,
                        const PlanOperands& operands = {}) const;

  /// As `axisfold::explain`.
  [[nodiscard]] std::string explain() const;

 private:
  class Planned;

  explicit Plan(std::shared_ptr<const Planned> planned);

  std::shared_ptr<const Planned> planned_;
};

}  // namespace axisfold
