// A call that is only a reduction goes straight to the CPU back end. Any other takes several steps,
// and its workspace holds the casts that the interface asks for and the engine does not make.

#include "cann/runtime/engine.hpp"

#include <array>
#include <cstring>

#include "api/reduce.hpp"
#include "axisfold/batch_norm.hpp"
#include "axisfold/reductions.hpp"
#include "cann/failure.hpp"

namespace axisfold::cann {
namespace {

/// Deals out row-major tensors from the caller's memory. Without any, it only adds up their sizes.
class Workspace {
 public:
  explicit Workspace(std::byte* start = nullptr) : start_(start) {}

  MutableView take(DType dtype, const Dims& shape) {
    const MutableView view(start_ != nullptr ? start_ + used_ : nullptr, dtype, shape);
    const std::int64_t bytes = view.size() * size_of(dtype);
    if (__builtin_add_overflow(used_, (bytes + kLine - 1) / kLine * kLine, &used_)) {
      refuse({"the size of the workspace for shape ", shape, " overflows"});
    }
    return view;
  }

  [[nodiscard]] std::int64_t used() const { return used_; }

 private:
  static constexpr std::int64_t kLine = 64;

  std::byte* start_;
  std::int64_t used_ = 0;
};

Options options_of(const Call& call) { return {.axes = Axes(call.axes()), .keepdims = true}; }

// A sum over no axes rounds floats and wraps integers, as a cast does.
void cast(const View& from, const MutableView& to) {
  axisfold::detail::sum_wrapping(from, to, {.axes = Axes::none()});
}

void write_fixed_result(const Call& call, double value) {
  Tensor output = call.outputs[0];
  if (output.dtype == DType::boolean) output.dtype = DType::uint8;
  Dims everywhere;
  for (int axis = 0; axis < output.shape.size(); ++axis) everywhere.push_back(0);
  if (core::is_float(output.dtype)) {
    cast(View(&value, output.shape, everywhere), output.view());
  } else {
    const auto integer = static_cast<std::int8_t>(value);
    cast(View(&integer, output.shape, everywhere), output.view());
  }
  if (call.outputs.size() == 2) {
    mean(call.inputs[0].view(), call.outputs[1].view(), options_of(call));
  }
}

// Mean

struct MeanStages {
  std::optional<MutableView> cast_input;
  std::optional<MutableView> average;   // Where it cannot go straight to the output.
  std::optional<MutableView> estimate;  // Of an integer average.
};

MeanStages stage_mean(const Call& call, Workspace& workspace) {
  const Tensor& input = call.inputs[0];
  const Tensor& output = call.outputs[0];
  const DType dtype = call.mean_dtype;
  MeanStages stages;
  // Among the casts that Mean allows, each one to a wider type keeps every value.
  if (input.dtype != dtype && size_of(input.dtype) >= size_of(dtype)) {
    stages.cast_input = workspace.take(dtype, input.shape);
  }
  if (!core::is_float(dtype)) {
    stages.average = workspace.take(DType::int64, output.shape);
    stages.estimate = workspace.take(DType::float64, output.shape);
  } else if (dtype != output.dtype) {
    stages.average = workspace.take(dtype, output.shape);
  }
  return stages;
}

// The exact average, rounded toward zero. The integer sum wraps, and the float64 mean lacks the low
// bits; together they give the whole sum, because the mean's error times the count is below 2^63.
void integer_mean(const Call& call, const View& input, const MutableView& average,
                  const MutableView& estimate) {
  axisfold::detail::sum_wrapping(input, average, options_of(call));
  mean(input, estimate, options_of(call));
  const std::int64_t terms = call.terms();
  auto* averages = static_cast<std::byte*>(average.data());
  const auto* estimates = static_cast<const std::byte*>(estimate.data());
  for (std::int64_t at = 0, end = average.size() * 8; at < end; at += 8) {
    std::uint64_t wrapped_sum = 0;
    double rough_mean = 0;
    std::memcpy(&wrapped_sum, averages + at, 8);
    std::memcpy(&rough_mean, estimates + at, 8);
    const __int128 rough_sum = static_cast<__int128>(rough_mean) * terms;
    const auto rest =
        static_cast<std::int64_t>(wrapped_sum - static_cast<std::uint64_t>(rough_sum));
    const auto exact_mean = static_cast<std::int64_t>((rough_sum + rest) / terms);
    std::memcpy(averages + at, &exact_mean, 8);
  }
}

void run_mean(const Call& call, Workspace& workspace) {
  const MeanStages stages = stage_mean(call, workspace);
  const MutableView output = call.outputs[0].view();
  View input = call.inputs[0].view();
  if (stages.cast_input) {
    cast(input, *stages.cast_input);
    input = *stages.cast_input;
  }
  const MutableView average = stages.average.value_or(output);
  if (stages.estimate) {
    integer_mean(call, input, average, *stages.estimate);
  } else {
    mean(input, average, options_of(call));
  }
  if (stages.average) cast(average, output);
}

// Batch-norm statistics

// The engine wants one dtype throughout. Where the batch's outputs have another than the sums, it
// works on float64 copies: the two sums, then the four outputs.
std::vector<MutableView> stage_gather_stats(const Call& call, Workspace& workspace) {
  std::vector<MutableView> copies;
  if (call.outputs[2].dtype == call.inputs[0].dtype) return copies;
  copies.reserve(6);
  for (int i = 0; i < 6; ++i) {
    copies.push_back(workspace.take(DType::float64, (i < 2 ? call.inputs : call.outputs)[0].shape));
  }
  return copies;
}

void run_gather_stats(const Call& call, Workspace& workspace) {
  const std::array<MutableView, 6> given{call.inputs[0].view(),  call.inputs[1].view(),
                                         call.outputs[0].view(), call.outputs[1].view(),
                                         call.outputs[2].view(), call.outputs[3].view()};
  const auto gather = [&](std::span<const MutableView> at) {
    axisfold::detail::gather_stats_as_cann(
        {.total_sum = at[0], .total_square_sum = at[1], .sample_count = call.inputs[2].view()},
        {.batch_mean = at[4], .batch_invstd = at[5], .running_mean = at[2], .running_var = at[3]},
        {.momentum = call.momentum, .eps = call.eps});
  };
  const std::vector<MutableView> copies = stage_gather_stats(call, workspace);
  if (copies.empty()) return gather(given);
  for (int read = 0; read < 4; ++read) cast(given[read], copies[read]);
  gather(copies);
  for (int written = 2; written < 6; ++written) cast(copies[written], given[written]);
}

class Steps final : public core::Prepared {
 public:
  explicit Steps(Call call) : call_(std::move(call)) {
    Workspace counted;
    if (call_.op == Operator::mean && !call_.fixed_result) stage_mean(call_, counted);
    if (call_.op == Operator::gather_stats) stage_gather_stats(call_, counted);
    workspace_bytes_ = counted.used();
  }

  [[nodiscard]] std::int64_t workspace_bytes() const override { return workspace_bytes_; }

  void run(const core::Addresses& addresses, const core::Resources& resources) const override {
    const Call call = call_.moved_to(addresses);
    if (call.outputs[0].size() == 0) return;
    if (call.fixed_result) return write_fixed_result(call, *call.fixed_result);
    Workspace workspace(resources.workspace.data());
    (call.op == Operator::mean ? run_mean : run_gather_stats)(call, workspace);
  }

  [[nodiscard]] std::string describe() const override {
    return "several steps on the CPU\nworkspace: " + std::to_string(workspace_bytes_) + " bytes";
  }

 private:
  const Call call_;
  std::int64_t workspace_bytes_;
};

}  // namespace

const core::Prepared& prepare_for_engine(const Call& call, core::Arena& arena) {
  if (!call.is_only_a_reduction()) return arena.make<Steps>(call);
  return api::host_backend().prepare(Reduction(call).problem(), arena);
}

}  // namespace axisfold::cann
