#include <array>
#include <string>

#include "ascend/host/operators.hpp"
#include "ascend/host/staging.hpp"

namespace axisfold::ascend {
namespace {

constexpr int kOperands = 7;
constexpr std::array<const char*, kOperands> kNames{
    "total_sum", "total_square_sum", "sample_count", "mean",
    "variance",  "batch_mean",       "batch_invstd"};
constexpr std::array<Role, kOperands> kRoles{Role::input,   Role::input,   Role::input,
                                             Role::updated, Role::updated, Role::output,
                                             Role::output};

bool has_contiguous_rows(const Tensor& tensor) {
  const int last = tensor.shape.size() - 1;
  return tensor.shape[last] == 1 || tensor.strides[last] == 1;
}

}  // namespace

Program gather_stats(const Platform& platform, const GatherStatsProblem& problem) {
  check_gather_stats(problem);
  Program program;
  if (problem.sum.size() == 0) return program;
  if (platform.arch == Arch::arch20) program.pin();
  GatherStatsProblem staged = problem;
  const std::array tensors{&staged.sum,        &staged.square_sum, &staged.count,
                           &staged.outputs[0], &staged.outputs[1], &staged.outputs[2],
                           &staged.outputs[3]};
  std::array<Operand, kOperands> given;
  std::array<int, kOperands> regions{};
  for (int i = 0; i < kOperands; ++i) {
    Tensor& tensor = *tensors[i];
    given[i] = program.use(kNames[i], tensor, kRoles[i]);
    regions[i] = given[i].region;
    if (platform.arch == Arch::arch20) {
      if (tensor.dtype == DType::bfloat16) {
        throw NoKernel(platform, kNames[i] + std::string(" of bfloat16"));
      }
      require_aligned(platform, kNames[i], tensor.data, size_of(tensor.dtype));
    } else if (!has_contiguous_rows(tensor)) {
      const Operand dense = program.allocate(kNames[i], tensor.dtype, tensor.shape);
      if (kRoles[i] != Role::output) copy(program, platform, given[i], dense);
      tensor = dense.tensor;
      regions[i] = dense.region;
    }
  }
  const GatherStatsTiling tiling = tile_gather_stats(staged, platform);
  program.add(tiling.launch, [regions, tiling](const Program::Context& context) {
    const auto at = [&](int i) { return context.at(regions[i]); };
    context.launch.gather_stats(tiling, {at(0), at(1), at(2), {at(3), at(4), at(5), at(6)}},
                                context.stream);
  });
  for (int i = 0; i < kOperands; ++i) {
    if (kRoles[i] == Role::input || regions[i] == given[i].region) continue;
    copy(program, platform, {*tensors[i], regions[i]}, given[i]);
  }
  return program;
}

}  // namespace axisfold::ascend
