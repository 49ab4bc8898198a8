#include "axisfold/batch_norm.hpp"

#include <array>
#include <cmath>
#include <string>
#include <utility>

#include "api/batch_norm.hpp"
#include "api/reduce.hpp"
#include "axisfold/reductions.hpp"
#include "core/checks.hpp"
#include "cpu/affine.hpp"
#include "cpu/gather_stats.hpp"

namespace axisfold {
namespace {

void check_inputs(const GatherStatsInput& input) {
  const Dims& shape = input.total_sum.shape();
  if (shape.size() != 2 || shape[0] == 0) {
    core::fail("total_sum has shape " + core::to_text(shape) + ", but must be (N, C) with N > 0");
  }
  core::check_shape("total_square_sum", input.total_square_sum.shape(), shape);
  core::check_shape("sample_count", input.sample_count.shape(), {shape[0]});
  const DType dtype = input.total_sum.dtype();
  core::check_float("total_sum", dtype);
  if (input.total_square_sum.dtype() != dtype) {
    core::fail_dtype("total_square_sum", input.total_square_sum.dtype(), name_of(dtype));
  }
  const DType counts = input.sample_count.dtype();
  if (!core::is_integer(counts) && !core::is_float(counts)) {
    core::fail_dtype("sample_count", counts, "an integer or a float");
  }
  core::check_input("total_sum", input.total_sum);
  core::check_input("total_square_sum", input.total_square_sum);
  core::check_input("sample_count", input.sample_count);
}

void check_outputs(const GatherStatsInput& input, const GatherStatsOutput& output) {
  const std::array<std::pair<std::string_view, const MutableView*>, 4> outputs{
      {{"running_mean", &output.running_mean},
       {"running_var", &output.running_var},
       {"batch_mean", &output.batch_mean},
       {"batch_invstd", &output.batch_invstd}}};
  const DType dtype = input.total_sum.dtype();
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const auto& [name, view] = outputs[i];
    if (view->dtype() != dtype) core::fail_dtype(name, view->dtype(), name_of(dtype));
    core::check_output(name, *view, {input.total_sum.shape()[1]});
    core::check_apart(name, *view, "total_sum", input.total_sum);
    core::check_apart(name, *view, "total_square_sum", input.total_square_sum);
    core::check_apart(name, *view, "sample_count", input.sample_count);
    for (std::size_t j = 0; j < i; ++j) {
      core::check_apart(name, *view, outputs[j].first, *outputs[j].second);
    }
  }
}

void check_dense(std::string_view name, const View& view, const Dims& shape, DType dtype) {
  core::check_shape(name, view.shape(), shape);
  if (view.dtype() != dtype) core::fail_dtype(name, view.dtype(), name_of(dtype));
  core::check_input(name, view);
  std::int64_t stride = size_of(dtype);
  for (int axis = view.rank() - 1; axis >= 0; stride *= shape[axis--]) {
    if (view.size() > 0 && shape[axis] > 1 && view.byte_strides()[axis] != stride) {
      core::fail(std::string(name) + " is not row-major");
    }
  }
  if (view.byte_order() != std::endian::native) core::fail(std::string(name) + " is byte-swapped");
}

void check_no_count_is_negative(const View& counts) {
  // A look at the sign bits spares the usual call a reduction, which would add 7% to a small one.
  const auto* top = static_cast<const std::uint8_t*>(counts.data()) +
                    (counts.byte_order() == std::endian::little ? size_of(counts.dtype()) - 1 : 0);
  std::uint8_t bits = 0;
  for (std::int64_t i = 0; i < counts.shape()[0]; ++i) bits |= top[i * counts.byte_strides()[0]];
  bool are_valid = bits < 0x80;
  if (!are_valid) all_between(counts, 0, HUGE_VAL, are_valid);
  if (are_valid) return;
  std::int64_t device = 0;
  argmin(counts, device);
  core::fail("sample_count is negative for device " + std::to_string(device));
}

/// Returns the total count, which may be 0.
double check_gathering(const GatherStatsInput& input, const GatherStatsOutput& output,
                       const GatherStatsOptions& options) {
  check_inputs(input);
  check_outputs(input, output);
  if (!(options.momentum >= 0 && options.momentum <= 1)) {
    core::fail("momentum is " + core::to_text(options.momentum) + ", but must be from 0 to 1");
  }
  if (!(options.eps > 0)) {
    core::fail("eps is " + core::to_text(options.eps) + ", but must be above 0");
  }
  double count = 0;
  sum(input.sample_count, count);
  if (!(count >= 0) || std::isinf(count)) {
    core::fail("sample_count adds up to " + core::to_text(count) +
               ", but must be finite and not negative");
  }
  return count;
}

}  // namespace

void sync_batch_norm_gather_stats(const GatherStatsInput& input, const GatherStatsOutput& output,
                                  const GatherStatsOptions& options) {
  const double count = check_gathering(input, output, options);
  check_no_count_is_negative(input.sample_count);
  if (count == 0) {
    core::fail(
        "sample_count adds up to 0, so the batch has no statistics: skip the call for an empty "
        "batch");
  }
  cpu::gather_stats(input, count, output, options);
}

void detail::gather_stats_as_cann(const GatherStatsInput& input, const GatherStatsOutput& output,
                                  const GatherStatsOptions& options) {
  cpu::gather_stats(input, check_gathering(input, output, options), output, options);
}

void api::batch_norm_gradient_sums(const View& gradient, const View& input, const View& mean,
                                   const MutableView& gradient_sum,
                                   const MutableView& centered_dot) {
  if (input.rank() < 2) {
    core::fail("x has shape " + core::to_text(input.shape()) + ", but needs a channel axis");
  }
  core::check_shape("the gradient", gradient.shape(), input.shape());
  core::check_shape("mean", mean.shape(), {input.shape()[1]});
  for (const View* view : {&gradient, &input, &mean}) core::check_float("an input", view->dtype());
  Dims strides;
  for (int axis = 0; axis < input.rank(); ++axis) {
    strides.push_back(axis == 1 ? mean.byte_strides()[0] : 0);
  }
  const View means =
      View::from_bytes(mean.data(), mean.dtype(), input.shape(), strides, mean.byte_order());
  reduce({core::Op::centered_dot,
          {core::Inputs(&gradient).with(core::Role::partner, &input).with(core::Role::mean, &means),
           {&gradient_sum, &centered_dot}},
          core::resolve_axes(Axes::all(), input.rank()) & ~core::AxisMask{2}});
}

void api::batch_norm_affine(const View& input, const View* gradient, const View& coefficients,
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

}  // namespace axisfold
