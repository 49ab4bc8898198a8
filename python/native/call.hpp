#pragma once

#include <nanobind/nanobind.h>

#include <memory>
#include <string_view>
#include <vector>

#include "arrays.hpp"
#include "core/problem.hpp"

namespace axisfold::python {

/// The Python arguments of a reduction, as the engine's request. It has no outputs yet, and points
/// into this object.
class Call {
 public:
  /// `extras` is None or a dict. Its keys are names of the engine's roles, for arrays, or of its
  /// scalars, for numbers. "placement" is a pair of a shape and a start.
  Call(std::string_view name, nb::handle x, const Axes& axes, bool keepdims, double correction,
       nb::handle extras);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  [[nodiscard]] const View& x() const { return x_; }
  [[nodiscard]] const core::Operator& row() const { return core::row_of(request.op); }
  /// The dtype of a result: `dtype`, or if that is None, the engine's default.
  [[nodiscard]] ElementType result_type(int result, nb::handle dtype) const;
  [[nodiscard]] nb::object new_result(ElementType type) const;

 private:
  void take_extra(std::string_view key, nb::handle value);

  nb::handle array_;
  View x_;
  std::vector<View> operands_;
  std::unique_ptr<core::Placement> placement_;

 public:
  core::Request request;
};

/// The statistic that each result is, such as "deviation".
nb::tuple result_names(const core::Operator& row);

}  // namespace axisfold::python
