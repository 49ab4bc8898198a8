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
namespace {

std::int64_t slice_length(const View& x, AxisMask reduced) {
  std::int64_t count = 1;
  for (int axis = 0; axis < x.rank(); ++axis) {
    count *= is_reduced(reduced, axis) ? x.shape()[axis] : 1;
  }
  return count;
}

/// Checks the mask, and puts axes of size 1 before its own until it has the rank of `shape`.
View aligned_mask(const View& mask, const Dims& shape) {
  if (mask.dtype() != DType::boolean) fail_dtype("where", mask.dtype(), "bool");
  check_input("where", mask);
  Dims sizes;
  Dims strides;
  bool fits = mask.rank() <= shape.size();
  for (int axis = mask.rank() - shape.size(); fits && axis < mask.rank(); ++axis) {
    const std::int64_t size = axis < 0 ? 1 : mask.shape()[axis];
    fits = size == 1 || size == shape[sizes.size()];
    sizes.push_back(size);
    strides.push_back(size == 1 ? 0 : mask.byte_strides()[axis]);
  }
  if (!fits) {
    fail("where has shape " + to_text(mask.shape()) + ", which does not broadcast to x's " +
         to_text(shape));
  }
  return View::from_bytes(mask.data(), mask.dtype(), sizes, strides);
}

}  // namespace

QuantileProblem::QuantileProblem(const View& input, Levels wanted, bool skip_nan,
                                 const QuantileOptions& options)
    : x(input),
      levels(wanted),
      skips_nan(skip_nan),
      reduced(resolve_axes(options.axes, input.rank())),
      keepdims(options.keepdims),
      method(options.method) {
  check_real("x", x.dtype());
  check_input("x", x);
  if (method < QuantileMethod::linear || method > QuantileMethod::nearest) {
    fail("method is " + std::to_string(static_cast<int>(method)) + ", which is no QuantileMethod");
  }
  for (const double q : levels.q) {
    if (q >= 0 && q <= 1) continue;
    fail((levels.have_axis ? "q holds " : "q is ") + to_text(q) + ", but must be from 0 to 1");
  }
  // Only a broadcast view gets here, and the size of its scratch could overflow.
  if (const std::int64_t terms = slice_length(x, reduced); terms > std::int64_t{1} << 44) {
    fail("a slice of x has " + std::to_string(terms) + " elements, past the limit of 2^44");
  }
  if (options.where) where = aligned_mask(*options.where, x.shape());
}

Dims QuantileProblem::output_shape() const {
  Dims shape;
  if (levels.have_axis) shape.push_back(std::ssize(levels.q));
  for (const std::int64_t size : core::output_shape(x.shape(), reduced, keepdims)) {
    shape.push_back(size);
  }
  return shape;
}

void QuantileProblem::check_output(const MutableView& output) const {
  if (const DType dtype = quantile_dtype(x.dtype(), method); output.dtype() != dtype) {
    fail_dtype("out", output.dtype(), std::string(name_of(dtype)) + ", the result's dtype");
  }
  core::check_output("out", output, output_shape());
  check_apart("out", output, "x", x);
  if (where) check_apart("out", output, "where", *where);
  if (levels.have_axis) check_apart("out", output, "q", View(levels.q));
}

}  // namespace core
}  // namespace axisfold
