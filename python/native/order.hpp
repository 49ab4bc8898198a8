#pragma once

#include <nanobind/nanobind.h>

#include <vector>

#include "core/order.hpp"

namespace axisfold::python {

/// The extra "order" of a call, which is a tuple with the arguments that its row has. `order`
/// points into this object.
class OrderArguments {
 public:
  OrderArguments(const core::Operator& row, nanobind::handle given);
  OrderArguments(const OrderArguments&) = delete;
  OrderArguments& operator=(const OrderArguments&) = delete;

  core::Order order;

 private:
  double one_level_ = 0;
  std::vector<double> levels_;
  std::vector<Bound> edges_;
};

}  // namespace axisfold::python
