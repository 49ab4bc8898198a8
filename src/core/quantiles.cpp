#include "core/quantiles.hpp"

#include <string>

#include "core/checks.hpp"
#include "core/dtype_kinds.hpp"

namespace axisfold {

DType quantile_dtype(DType input, QuantileMethod method) {
  const bool interpolates = method == QuantileMethod::linear || method == QuantileMethod::midpoint;
  return interpolates && !core::is_float(input) ? DType::float64 : input;
}

namespace core {

void Levels::check() const {
  if (method < QuantileMethod::linear || method > QuantileMethod::nearest) {
    fail("method is " + std::to_string(static_cast<int>(method)) + ", which is no QuantileMethod");
  }
  for (const double level : q) {
    if (level >= 0 && level <= 1) continue;
    fail((have_axis ? "q holds " : "q is ") + to_text(level) + ", but must be from 0 to 1");
  }
}

DType Levels::result_dtype(DType x, std::optional<DType> asked) const {
  const DType usual = quantile_dtype(x, method);
  if (asked && *asked != usual && (!is_float(usual) || *asked != DType::float64)) {
    fail_dtype("the result", *asked, name_of(usual));
  }
  return asked.value_or(usual);
}

Dims Levels::output_shape(const Dims& shape, AxisMask reduced, bool keepdims) const {
  Dims sizes;
  if (have_axis) sizes.push_back(std::ssize(q));
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (!is_reduced(reduced, axis)) {
      sizes.push_back(shape[axis]);
    } else if (keepdims) {
      sizes.push_back(1);
    }
  }
  return sizes;
}

}  // namespace core
}  // namespace axisfold
