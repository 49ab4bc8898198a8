#include "axisfold/batch_norm.hpp"

#include <array>
#include <cmath>
#include <string>
#include <utility>

#include "axisfold/reductions.hpp"
#include "core/checks.hpp"
#include "core/dtype_kinds.hpp"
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
    core::fail_number("momentum", options.momentum, "be from 0 to 1");
  }
  if (!(options.eps > 0)) core::fail_number("eps", options.eps, "be above 0");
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

}  // namespace axisfold
