// Serves calls with the CPU engine. The workspace holds the casts that the interface asks for and
// the engine does not make by itself.

#include <array>
#include <cstring>

#include "axisfold/batch_norm.hpp"
#include "axisfold/reductions.hpp"
#include "cann/backend/backend.hpp"
#include "cann/failure.hpp"

namespace axisfold::cann {
namespace {

/// Deals out row-major tensors from a workspace. Without one, it only adds up their sizes.
class Scratch {
 public:
  explicit Scratch(std::byte* workspace = nullptr) : workspace_(workspace) {}

  MutableView take(DType dtype, const Dims& shape) {
    const MutableView view(workspace_ != nullptr ? workspace_ + used_ : nullptr, dtype, shape);
    const auto bytes = static_cast<std::uint64_t>(view.size() * size_of(dtype));
    if (__builtin_add_overflow(used_, (bytes + kLine - 1) / kLine * kLine, &used_)) {
      refuse({"the size of the workspace for shape ", shape, " overflows"});
    }
    return view;
  }

  [[nodiscard]] std::uint64_t used() const { return used_; }

 private:
  static constexpr std::uint64_t kLine = 64;

  std::byte* workspace_;
  std::uint64_t used_ = 0;
};

Options options_of(const Call& call) { return {.axes = Axes(call.axes()), .keepdims = true}; }

bool is_float(DType dtype) {
  return dtype == DType::float16 || dtype == DType::bfloat16 || dtype == DType::float32 ||
         dtype == DType::float64;
}

// A sum over no axes rounds floats and wraps integers, as a cast does.
void cast(const View& from, const MutableView& to) { sum(from, to, {.axes = Axes::none()}); }

void write_fixed_result(const Call& call, double value) {
  Tensor output = call.outputs[0];
  if (output.dtype == DType::boolean) output.dtype = DType::uint8;
  Dims everywhere;
  for (int axis = 0; axis < output.shape.size(); ++axis) everywhere.push_back(0);
  if (is_float(output.dtype)) {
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

MeanStages stage_mean(const Call& call, Scratch& scratch) {
  const Tensor& input = call.inputs[0];
  const Tensor& output = call.outputs[0];
  const DType dtype = call.mean_dtype;
  MeanStages stages;
  // Among the casts that Mean allows, each one to a wider type keeps every value.
  if (input.dtype != dtype && size_of(input.dtype) >= size_of(dtype)) {
    stages.cast_input = scratch.take(dtype, input.shape);
  }
  if (!is_float(dtype)) {
    stages.average = scratch.take(DType::int64, output.shape);
    stages.estimate = scratch.take(DType::float64, output.shape);
  } else if (dtype != output.dtype) {
    stages.average = scratch.take(dtype, output.shape);
  }
  return stages;
}

// The exact average, rounded toward zero. The integer sum wraps, and the float64 mean lacks the low
// bits; together they give the whole sum, because the mean's error times the count is below 2^63.
void integer_mean(const Call& call, const View& input, const MutableView& average,
                  const MutableView& estimate) {
  sum(input, average, options_of(call));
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

void run_mean(const Call& call, Scratch& scratch) {
  const MeanStages stages = stage_mean(call, scratch);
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

// The variances

void run_variance(const Call& call) {
  const View input = call.inputs[0].view();
  const MutableView spread = call.outputs[0].view();
  VarianceOptions options{.axes = options_of(call).axes,
                          .keepdims = true,
                          .correction = static_cast<double>(call.correction)};
  if (call.op == Operator::given_mean_variance) options.mean = call.inputs[1].view();
  if (call.outputs.size() == 2) {
    (call.root ? std_mean : var_mean)(input, spread, call.outputs[1].view(), options);
  } else {
    (call.root ? axisfold::std : var)(input, spread, options);
  }
}

// Batch-norm statistics

// The engine wants one dtype throughout. Where the batch's outputs have another than the sums, it
// works on float64 copies: the two sums, then the four outputs.
std::vector<MutableView> stage_gather_stats(const Call& call, Scratch& scratch) {
  std::vector<MutableView> copies;
  if (call.outputs[2].dtype == call.inputs[0].dtype) return copies;
  copies.reserve(6);
  for (int i = 0; i < 6; ++i) {
    copies.push_back(scratch.take(DType::float64, (i < 2 ? call.inputs : call.outputs)[0].shape));
  }
  return copies;
}

void run_gather_stats(const Call& call, Scratch& scratch) {
  const std::array<MutableView, 6> given{call.inputs[0].view(),  call.inputs[1].view(),
                                         call.outputs[0].view(), call.outputs[1].view(),
                                         call.outputs[2].view(), call.outputs[3].view()};
  const auto gather = [&](std::span<const MutableView> at) {
    sync_batch_norm_gather_stats(
        {.total_sum = at[0], .total_square_sum = at[1], .sample_count = call.inputs[2].view()},
        {.batch_mean = at[4], .batch_invstd = at[5], .running_mean = at[2], .running_var = at[3]},
        {.momentum = call.momentum, .eps = call.eps});
  };
  const std::vector<MutableView> copies = stage_gather_stats(call, scratch);
  if (copies.empty()) return gather(given);
  for (int read = 0; read < 4; ++read) cast(given[read], copies[read]);
  gather(copies);
  for (int written = 2; written < 6; ++written) cast(copies[written], given[written]);
}

class CpuBackend final : public Backend {
 public:
  [[nodiscard]] std::uint64_t workspace_size(const Call& call) const override {
    Scratch scratch;
    if (call.op == Operator::mean && !call.fixed_result) stage_mean(call, scratch);
    if (call.op == Operator::gather_stats) stage_gather_stats(call, scratch);
    return scratch.used();
  }

  void run(const Call& call, std::span<std::byte> workspace, void* /*stream*/) override {
    if (call.outputs[0].size() == 0) return;
    if (call.fixed_result) return write_fixed_result(call, *call.fixed_result);
    Scratch scratch(workspace.data());
    switch (call.op) {
      case Operator::all:
        return all(call.inputs[0].view(), call.outputs[0].view(), options_of(call));
      case Operator::any:
        return any(call.inputs[0].view(), call.outputs[0].view(), options_of(call));
      case Operator::nrm2:
        return norm(call.inputs[0].view(), call.outputs[0].view(), options_of(call));
      case Operator::mean:
        return run_mean(call, scratch);
      case Operator::variance:
      case Operator::given_mean_variance:
        return run_variance(call);
      case Operator::gather_stats:
        return run_gather_stats(call, scratch);
    }
  }
};

}  // namespace

std::unique_ptr<Backend> cpu_backend() { return std::make_unique<CpuBackend>(); }

}  // namespace axisfold::cann
