#include "api/batch_norm.hpp"

#include "api/aligned.hpp"
#include "api/reduce.hpp"
#include "core/checks.hpp"
#include "cpu/affine.hpp"

namespace axisfold::api {
namespace {

void check_dense(std::string_view name, const View& view, const Dims& shape, DType dtype) {
  core::check_shape(name, view.shape(), shape);
  if (view.dtype() != dtype) core::fail_dtype(name, view.dtype(), name_of(dtype));
  core::check_input(name, view);
  if (!core::is_row_major(view)) core::fail(std::string(name) + " is not row-major");
  if (view.byte_order() != std::endian::native) core::fail(std::string(name) + " is byte-swapped");
}

}  // namespace

void batch_norm_gradient_sums(const View& gradient, const View& input, const View& mean,
                              const MutableView& gradient_sum, const MutableView& centered_dot) {
  if (input.rank() < 2) {
    core::fail("x has shape " + core::to_text(input.shape()) + ", but needs a channel axis");
  }
  core::check_shape("the gradient", gradient.shape(), input.shape());
  core::check_shape("mean", mean.shape(), {input.shape()[1]});
  for (const View* view : {&gradient, &input, &mean}) core::check_float("an input", view->dtype());
  constexpr core::AxisMask kChannels = 2;
  const View means = broadcast(mean, input.shape(), {kChannels, nullptr});
  reduce({core::Op::centered_dot,
          {core::Inputs(&gradient).with(core::Role::partner, &input).with(core::Role::mean, &means),
           {&gradient_sum, &centered_dot}},
          core::resolve_axes(Axes::all(), input.rank()) & ~kChannels});
}

void batch_norm_affine(const View& input, const View* gradient, const View& coefficients,
                       const MutableView& out) {
  const Dims& shape = input.shape();
  const DType dtype = input.dtype();
  if (shape.size() != 3) {
    core::fail("x has shape " + core::to_text(shape) + ", but must have 3 axes");
  }
  core::check_float("x", dtype);
  check_dense("out", out, shape, dtype);
  for (const View* view : {&input, gradient != nullptr ? gradient : &input}) {
    check_dense("an input", *view, shape, dtype);
    core::check_apart("out", out, "an input", *view);
  }
  check_dense("coefficients", coefficients, {4, shape[1]},
              dtype == DType::float64 ? dtype : DType::float32);
  const auto bytes = [](const View* view) {
    return view != nullptr ? static_cast<const std::byte*>(view->data()) : nullptr;
  };
  cpu::run_affine({.dtype = dtype,
                   .outer = shape[0],
                   .channels = shape[1],
                   .inner = shape[2],
                   .x = bytes(&input),
                   .dy = bytes(gradient),
                   .coefficients = bytes(&coefficients),
                   .out = static_cast<std::byte*>(out.data())});
}

}  // namespace axisfold::api
