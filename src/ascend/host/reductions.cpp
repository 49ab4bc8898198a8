// The programs of the axis reductions.

#include "ascend/tiling/reductions.hpp"

#include <array>
#include <string>

#include "ascend/host/operators.hpp"
#include "ascend/host/staging.hpp"
#include "ascend/tiling/infer.hpp"

namespace axisfold::ascend {
namespace {

// The operands of the fused plan: the inputs' strides are in bytes, and the outputs' in elements.
constexpr int kResult = 2;
constexpr int kSecondResult = 3;

void require_kernel(const Platform& platform, const char* call, bool (*accepts)(DType),
                    std::initializer_list<DType> dtypes) {
  require_vector_kernels(platform, call);
  for (const DType dtype : dtypes) {
    if (!accepts(dtype)) throw NoKernel(platform, call + (" of " + std::string(name_of(dtype))));
  }
}

void require_reduced_shape(const char* name, const Tensor& output, const Reduction& reduction) {
  require_type(name, output.type(),
               {output.dtype, reduced_shape(reduction.x.shape, reduction.dims, reduction.keepdim)});
}

/// Kernels write their results densely, in the order in which the input has its kept axes. An
/// output with that layout is written in place. Any other is copied from the workspace.
class ReductionPlan {
 public:
  ReductionPlan(Program& program, const Platform& platform, const Reduction& reduction,
                const Tensor* second_input = nullptr, const Tensor* second_output = nullptr)
      : program_(program), platform_(platform) {
    const int rank = reduction.x.shape.size();
    const core::AxisMask reduced = resolve_dims(reduction.dims, rank);
    const Dims x = reduction.x.byte_strides();
    const Dims mean = second_input != nullptr ? second_input->byte_strides() : x;
    const Dims y = core::spread_strides(reduction.y.strides, rank, reduced);
    const Dims other =
        second_output != nullptr ? core::spread_strides(second_output->strides, rank, reduced) : y;
    fused_ = core::fuse(reduction.x.shape, reduced, std::array{&x, &mean, &y, &other});
  }

  [[nodiscard]] const core::Fused& fused() const { return fused_; }

  Operand allocate(const char* name, DType dtype) {
    return program_.allocate(name, dtype, kept_view({}, kResult).tensor.shape);
  }

  /// Where a kernel is to write `dtype`, for `deliver` to finish.
  Operand target(const Operand& output, DType dtype, int operand = kResult) {
    const Tensor view = kept_view(output, operand).tensor;
    const bool in_place =
        dtype == view.dtype && view.strides == row_major(nullptr, dtype, view.shape).strides;
    return in_place ? output : allocate("the dense result", dtype);
  }

  void deliver(const Operand& written, const Operand& output, int operand = kResult) {
    if (written.region == output.region) return;
    copy(program_, platform_, written, kept_view(output, operand));
  }

  void add_moments(const Operand& x, int center_region, const Operand& y, Center center,
                   const Spread& spread = {}) {
    const bool fills = spread.fixed || fused_.terms == 0;
    const DType output = fills ? y.tensor.dtype : written_type(x, y);
    const Operand written = target(y, output);
    const MomentsProblem problem{x.tensor.dtype, output, center, spread.correction, spread.root};
    launch(spread.fixed ? tile_fill(fused_.outputs, problem, *spread.fixed, platform_)
                        : tile_moments(fused_, problem, platform_),
           x, center_region, written);
    deliver(written, y);
  }

  /// Adds a launch that leaves the float32 means of `part` in the workspace. `part` is this plan or
  /// a sample of it.
  Operand add_center(const Operand& x, const core::Fused& part) {
    const Operand center = allocate("the compact mean", DType::float32);
    launch(tile_moments(part, {x.tensor.dtype, DType::float32, Center::none}, platform_), x,
           kNoRegion, center);
    return center;
  }

  /// Adds a variance that reads x once, unless `tile_whole_variance` has none.
  bool add_whole_variance(const Operand& x, const Operand& y, const Operand* mean,
                          const Spread& spread, const core::Fused& center_from) {
    const DType output = written_type(x, y);
    std::optional<MomentsTiling> tiling = tile_whole_variance(
        fused_, center_from, {x.tensor.dtype, output, Center::own, spread.correction, spread.root},
        platform_);
    if (!tiling) return false;
    const Operand written = target(y, output);
    Operand written_mean{{}, kNoRegion};
    if (mean != nullptr) {
      written_mean = target(*mean, written_type(x, *mean), kSecondResult);
      tiling->writes_mean = true;
      tiling->mean = element_of(written_mean.tensor.dtype);
    }
    launch(*tiling, x, written_mean.region, written);
    deliver(written, y);
    if (mean != nullptr) deliver(written_mean, *mean, kSecondResult);
    return true;
  }

 private:
  /// The moments kernels write their input's type or float32, so no result is rounded twice.
  static DType written_type(const Operand& x, const Operand& output) {
    return output.tensor.dtype == x.tensor.dtype ? x.tensor.dtype : DType::float32;
  }

  void launch(const MomentsTiling& tiling, const Operand& x, int center_region,
              const Operand& dense) {
    const std::int64_t floats = partials_of(tiling);
    const int partials =
        floats > 0 ? program_.allocate("the groups' partial sums", DType::float32, {floats}).region
                   : kNoRegion;
    program_.add(tiling.launch,
                 [=, x = x.region, y = dense.region](const Program::Context& context) {
                   context.launch.moments(tiling, context.at(x), context.at(center_region),
                                          context.at(y), context.at(partials), context.stream);
                 });
  }

  [[nodiscard]] Operand kept_view(Operand output, int operand) const {
    output.tensor.shape = output.tensor.strides = {};
    for (const core::Axis& axis : fused_.axes()) {
      if (axis.reduced) continue;
      output.tensor.shape.push_back(axis.size);
      output.tensor.strides.push_back(axis.stride[operand]);
    }
    return output;
  }

  Program& program_;
  const Platform& platform_;
  core::Fused fused_;
};

Program logic(const Platform& platform, const Reduction& reduction, bool any) {
  const char* call = any ? "Any" : "ReduceAll";
  require_kernel(platform, call, is_element, {reduction.x.dtype});
  require_kernel(platform, call, is_byte, {reduction.y.dtype});
  require_type(
      "y", reduction.y.type(),
      infer_reduce_all({reduction.y.dtype, reduction.x.shape}, reduction.dims, reduction.keepdim));
  Program program;
  const Operand x = program.use("x", reduction.x, Role::input);
  const Operand y = program.use("y", reduction.y, Role::output);
  ReductionPlan plan(program, platform, reduction);
  const ReduceAllTiling tiling = tile_reduce_all(plan.fused(), x.tensor.dtype, any, platform);
  const Operand written = plan.target(y, y.tensor.dtype);
  program.add(tiling.launch,
              [tiling, x = x.region, y = written.region](const Program::Context& context) {
                context.launch.reduce_all(tiling, context.at(x), context.at(y), context.stream);
              });
  plan.deliver(written, y);
  return program;
}

}  // namespace

Program reduce_all(const Platform& platform, const Reduction& reduction) {
  return logic(platform, reduction, false);
}

Program reduce_any(const Platform& platform, const Reduction& reduction) {
  return logic(platform, reduction, true);
}

Program reduce_mean(const Platform& platform, const Reduction& reduction, DType dtype) {
  require_kernel(platform, "Mean", is_float, {reduction.x.dtype, dtype, reduction.y.dtype});
  require_reduced_shape("y", reduction.y, reduction);
  Program program;
  Operand x = program.use("x", reduction.x, Role::input);
  const Operand y = program.use("y", reduction.y, Role::output);
  const auto is_rounding = [&](const Operand& operand) {
    return dtype != DType::float32 && dtype != operand.tensor.dtype;
  };
  if (is_rounding(x)) {
    const Operand rounded = program.allocate("the rounded input", dtype, x.tensor.shape);
    copy(program, platform, x, rounded);
    x = rounded;
  }
  const Operand average =
      is_rounding(y) ? program.allocate("the rounded mean", dtype, y.tensor.shape) : y;
  ReductionPlan(program, platform, {x.tensor, average.tensor, reduction.dims, reduction.keepdim})
      .add_moments(x, kNoRegion, average, Center::none);
  if (is_rounding(y)) copy(program, platform, average, y);
  return program;
}

Program reduce_variance(const Platform& platform, const Reduction& reduction, const Spread& spread,
                        const std::optional<Tensor>& mean) {
  require_kernel(platform, "the variance", is_float,
                 {reduction.x.dtype, reduction.y.dtype, mean.value_or(reduction.y).dtype});
  require_reduced_shape("y", reduction.y, reduction);
  if (mean) require_reduced_shape("mean", *mean, reduction);
  Program program;
  const Operand x = program.use("x", reduction.x, Role::input);
  const Operand y = program.use("y", reduction.y, Role::output);
  const Operand mean_out = mean ? program.use("mean", *mean, Role::output) : Operand{};
  ReductionPlan plan(program, platform, reduction, nullptr, mean ? &*mean : nullptr);
  const core::Fused center_from =
      mean ? plan.fused() : sample_for_center(plan.fused(), x.tensor.dtype);
  if (!spread.fixed &&
      plan.add_whole_variance(x, y, mean ? &mean_out : nullptr, spread, center_from)) {
    return program;
  }
  const Operand center =
      mean || !spread.fixed ? plan.add_center(x, center_from) : Operand{{}, kNoRegion};
  plan.add_moments(x, center.region, y, Center::compact, spread);
  if (mean) plan.deliver(center, mean_out, kSecondResult);
  return program;
}

Program reduce_std_v2_update(const Platform& platform, const Reduction& reduction,
                             const Tensor& mean, const Spread& spread) {
  require_vector_kernels(platform, "ReduceStdV2Update");
  require_type(
      "y", reduction.y.type(),
      infer_reduce_std(reduction.x.type(), mean.type(), reduction.dims, reduction.keepdim));
  Program program;
  const Operand x = program.use("x", reduction.x, Role::input);
  const Operand center = program.use("mean", mean, Role::input);
  const Operand y = program.use("y", reduction.y, Role::output);
  ReductionPlan(program, platform, reduction, &mean)
      .add_moments(x, center.region, y, Center::expanded, spread);
  return program;
}

}  // namespace axisfold::ascend
