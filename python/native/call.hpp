#pragma once

#include <nanobind/nanobind.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "arrays.hpp"
#include "core/problem.hpp"
#include "order.hpp"

namespace axisfold::python {

/// The Python arguments of a statistic, as the engine's request. It has no outputs yet, and points
/// into this object.
class Call {
 public:
  /// `extras` is None or a dict. Its keys are names of the engine's roles, for arrays, or of its
  /// scalars, for numbers. _core.pyi lists the other keys.
  Call(std::string_view name, nb::handle x, const Axes& axes, bool keepdims, double correction,
       nb::handle extras);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  [[nodiscard]] const View& x() const { return x_; }
  [[nodiscard]] const core::Operator& row() const { return core::row_of(request.op); }
  /// The dtype of a result: `dtype`, or if that is None, the engine's default.
  [[nodiscard]] ElementType result_type(int result, nb::handle dtype) const;
  [[nodiscard]] nb::object new_result(ElementType type) const;
  /// After a run: puts the new carries into the list that gave the old ones.
  void hand_back_carries() const;
  /// Elements of x, or outputs if those are more.
  [[nodiscard]] std::int64_t work() const { return std::max(x_.size(), request.extent.size); }

 private:
  void take_extra(std::string_view key, nb::handle value);
  void take_extent(std::string_view key, nb::handle value);
  void take_carries(const nb::list& given);
  void count_groups();

  nb::handle array_;
  View x_;
  std::vector<View> operands_;
  std::unique_ptr<core::Placement> placement_;
  std::unique_ptr<Axes> listed_axes_;
  std::unique_ptr<MutableView> has_value_;
  std::shared_ptr<const core::Survey> survey_;  ///< Only if it had to tell the number of groups.
  std::optional<OrderArguments> order_;
  bool counts_groups_ = false;
  nb::handle carry_list_;
  std::vector<core::Carry> carries_;

 public:
  core::Request request;
};

/// A float, or an integer of 64 bits.
Bound parse_bound(nb::handle bound);

/// The axis of x that each axis of an operand lies along, when `axes` are reduced. Throws unless
/// the operand fits x.
std::vector<int> operand_axes(std::string_view role, const std::vector<std::int64_t>& shape,
                              const std::vector<std::int64_t>& x_shape,
                              const std::vector<std::int64_t>& axes);

/// The statistic that each result is, such as "deviation".
nb::tuple result_names(const core::Operator& row);

}  // namespace axisfold::python
