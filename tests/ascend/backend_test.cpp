// The Ascend back end through the seam: the CPU's results, or a refusal that names its cause.

#include "ascend/host/backend.hpp"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "ascend/support.hpp"
#include "axisfold/plan.hpp"

namespace axisfold::ascend::testing {
namespace {

/// Its stream is a model device.
const Backend kOnModel(kAscend910B,
                       [](const Platform&, const Program& program, void* workspace, void* stream) {
                         static_cast<model::Device*>(stream)->run(program, workspace);
                       });

void run_through_seam(const core::Backend& backend, const core::Request& request) {
  core::Arena arena(core::Arena::Lifetime::call);
  const core::Prepared& plan = backend.prepare(core::Problem(request), arena);
  std::vector<std::byte> workspace(plan.workspace_bytes());
  model::Device device(kAscend910B);
  plan.run(core::addresses_of(request.tensors), {arena, workspace, &device});
}

std::string refusal_of(const core::Request& request) {
  try {
    run_through_seam(kOnModel, request);
  } catch (const NoKernel& lack) {
    return lack.what();
  }
  return "no refusal";
}

TEST(Seam, GivesTheResultsOfTheCpu) {
  Random random;
  Array x(DType::float32, {6, 300});
  x.set(random.standard_data(x.tensor.size()));
  const View input = x.view();
  for (const core::Op op : {core::Op::mean, core::Op::var, core::Op::std}) {
    for (const int axis : {0, 1}) {
      const Dims kept{axis == 0 ? 300 : 6};
      const Array actual(DType::float32, kept);
      const Array exact(DType::float64, kept);
      const MutableView output = actual.view();
      run_through_seam(kOnModel, {op, {&input, {&output}}, core::AxisMask{1} << axis});
      Plan(core::row_of(op).name, input, exact.view(), {.axes = axis}).run(input, exact.view());
      EXPECT_LE(error_in_tolerances(actual, exact), 1) << core::row_of(op).name << axis;
    }
  }
}

TEST(Seam, BroadcastsAGivenMean) {
  Array x(DType::float32, {2, 2});
  Array mean(DType::float32, {2, 1});
  const Array y(DType::float32, {2});
  const View input = x.set({1, 3, 10, 30}).view();
  const View center = mean.set({2, 20}).view();
  const MutableView output = y.view();
  run_through_seam(kOnModel,
                   {.op = core::Op::var,
                    .tensors = {core::Inputs(&input).with(core::Role::mean, &center), {&output}},
                    .reduced = 2,
                    .scalars = {.correction = 1}});
  EXPECT_EQ(y.values(), (Values{2, 200}));
}

TEST(Seam, RefusesByNameWhatNoKernelRuns) {
  std::vector<float> values(8, 1);
  const View x(values, {2, 4});
  const View backwards(&values[7], {2, 4}, {-4, -1});
  const View swapped = View::from_bytes(x.data(), x.dtype(), x.shape(), {16, 4}, std::endian::big);
  std::vector<float> results(8, -1);
  const MutableView y(results.data(), {2});
  const MutableView unreduced(results, {2, 4});
  const core::Tensors plain{&x, {&y}};
  const View codes(nullptr, DType::int32, {4});
  const MutableView by_group(results.data(), {2, 3});
  const auto mean_over = [](const core::Extent& extent, const core::Tensors& tensors) {
    return core::Request{.op = core::Op::mean, .tensors = tensors, .reduced = 2, .extent = extent};
  };
  const double half = 0.5;
  const core::Order levels{{&half, 1}};
  const std::vector<std::pair<core::Request, std::string>> cases{
      {mean_over(core::Extent::of(Window{2}), {&x, {&unreduced}}), "mean over a window"},
      {mean_over(core::Extent::of(Prefix{}), {&x, {&unreduced}}), "mean over a prefix"},
      {mean_over(core::Extent::of_groups(3),
                 {plain.inputs.with(core::Role::codes, &codes), {&by_group}}),
       "mean over groups"},
      {{.op = core::Op::quantile, .tensors = plain, .reduced = 2, .order = &levels}, "quantile"},
      {{core::Op::max, plain, 2}, "max"},
      {{core::Op::nanmean, plain, 2}, "nanmean"},
      {{core::Op::mean, {&x, {&unreduced}}, 0}, "mean over no axes"},
      {{core::Op::mean, {plain.inputs.with(core::Role::weights, &x), {&y}}, 2},
       "mean with weights"},
      {{.op = core::Op::mean,
        .tensors = {&x},
        .reduced = 2,
        .destination = core::Destination::state},
       "mean into a state"},
      {{core::Op::mean, {&backwards, {&y}}, 2}, "x with byte strides (-16, -4)"},
      {{core::Op::mean, {&swapped, {&y}}, 2}, "x that is byte-swapped"},
      {{core::Op::var, plain, 2, false, {.correction = 0.5}},
       "var of 4 terms with correction = 0.5"},
      {{core::Op::var, plain, 2, false, {.correction = 4}}, "var of 4 terms with correction = 4"},
      {{core::Op::norm, plain, 2, false, {.ord = 1}}, "norm with ord = 1"},
      {{core::Op::norm, plain, 2}, "norm of float32 of shape (2, 4) into float32"}};
  for (const auto& [request, cause] : cases) {
    EXPECT_EQ(refusal_of(request), "ascend910b has no kernel for " + cause);
  }
  EXPECT_EQ(results, std::vector<float>(8, -1));
}

TEST(Seam, RefusesAWorkspaceThatIsTooSmall) {
  const std::vector<float> values(100, 1);
  float norm = 0;
  const View x(values);
  const MutableView y(norm);
  const core::Request request{core::Op::norm, {&x, {&y}}, 1};
  core::Arena arena(core::Arena::Lifetime::call);
  const core::Prepared& plan = kOnModel.prepare(core::Problem(request), arena);
  EXPECT_EQ(plan.describe(), "launches: 2\nworkspace: " + std::to_string(plan.workspace_bytes()) +
                                 " bytes\nchip: ascend910b");
  EXPECT_THROW(plan.run(core::addresses_of(request.tensors), {arena}), Error);
  run_through_seam(kOnModel, request);
  EXPECT_EQ(norm, 10);
}

}  // namespace
}  // namespace axisfold::ascend::testing
