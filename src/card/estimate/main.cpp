// Prints the tables of docs/internals/ascend-estimates.md. The exit status is 1 if an estimate
// misses its target.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <vector>

#include "cann/failure.hpp"
#include "card/estimate/host_time.hpp"
#include "card/estimate/kernel_time.hpp"
#include "card/published_shapes.hpp"

namespace axisfold::ascend::estimate {
namespace {

using Ratios = std::vector<double>;

/// Below this, a call's fixed costs outweigh its data, and the floor says little.
constexpr std::int64_t kLargeMask = 8 << 20;
constexpr std::int64_t kLargeFloats = 1 << 20;

double mean_of(const Ratios& ratios) {
  return std::reduce(ratios.begin(), ratios.end()) / static_cast<double>(ratios.size());
}

double geometric_mean_of(Ratios ratios) {
  for (double& ratio : ratios) ratio = std::log(ratio);
  return std::exp(mean_of(ratios));
}

bool meets(const char* what, double value, double target) {
  std::printf("- %s: %.2f (target %g)%s\n", what, value, target, value <= target ? "" : " MISSED");
  return value <= target;
}

void print_layout(const Workload& workload) {
  std::printf("%s", cann::Text(workload.shape).str().c_str());
  if (!workload.strides.empty()) {
    std::printf(", strides %s", cann::Text(workload.strides).str().c_str());
  }
  std::printf(" | %s |", cann::Text(workload.axes).str().c_str());
}

bool print_reduce_all() {
  std::printf(
      "\n| ReduceAll of | Over | One false | Scattered | Floor | Published | Worse ÷ floor |\n"
      "| --- | --- | --- | --- | --- | --- | --- |\n");
  Ratios to_floor;
  Ratios to_published;
  for (const PublishedShape& shape : published_shapes()) {
    const Workload workload{DType::boolean, shape.sizes, shape.axes};
    const double one = time_reduce_all(workload, Falses::only_the_last).total;
    const double scattered = time_reduce_all(workload, Falses::one_in_997).total;
    const double worse = std::max(one, scattered);
    const double floor = memory_floor(workload);
    std::printf("| ");
    print_layout(workload);
    std::printf(" %.1f | %.1f | %.2f | %.0f |", one, scattered, floor, shape.microseconds);
    to_published.push_back(worse / shape.microseconds);
    if (input_bytes(workload) >= kLargeMask) {
      to_floor.push_back(worse / floor);
      std::printf(" %.2f", to_floor.back());
    }
    std::printf(" |\n");
  }
  std::printf("\n");
  return std::ranges::min(
      {meets("Worst estimate ÷ published time", std::ranges::max(to_published), 1),
       meets("Worst estimate ÷ floor, from 8 MiB", std::ranges::max(to_floor), 4),
       meets("Their geometric mean", geometric_mean_of(to_floor), 2)});
}

double print_row(const char* call, const Workload& workload, const Time& time) {
  const double floor = memory_floor(workload);
  std::printf("| %s | %s ", call, std::string(name_of(workload.dtype)).c_str());
  print_layout(workload);
  std::printf(" %.1f | %.1f | %.1f | %.2f |", time.total, time.vector, time.copy_in, floor);
  if (input_bytes(workload) >= kLargeFloats) std::printf(" %.2f", time.total / floor);
  std::printf(" |\n");
  return time.total / floor;
}

bool print_floats() {
  constexpr DType kF32 = DType::float32;
  const std::vector<Workload> variances{
      {kF32, {1 << 26}, {0}},
      {kF32, {4096, 1024}, {1}},
      {kF32, {4096, 4096}, {1}},
      {kF32, {4096, 4096}, {0}},
      {kF32, {8192, 768}, {1}},
      {DType::bfloat16, {8192, 768}, {1}},
      {DType::float16, {8192, 768}, {1}},
      {kF32, {32, 64, 56, 56}, {0, 2, 3}},
      {kF32, {32, 56, 56, 64}, {0, 1, 2}},
      {DType::bfloat16, {32, 512, 14, 14}, {0, 2, 3}},
      {kF32, {2000000, 3}, {0}},
      {kF32, {2000000, 3}, {1}},
      {kF32, {256, 1440, 12}, {1}},
      {kF32, {64, 64}, {1}},
      {kF32, {2048, 1024}, {1}, {2048, 2}},
      {kF32, {2048, 1024}, {0}, {2048, 2}},
  };
  std::printf(
      "\n| Call | Input | Over | Estimate | Vector unit | Copies in | Floor | Estimate ÷ floor |\n"
      "| --- | --- | --- | --- | --- | --- | --- | --- |\n");
  Ratios contiguous;
  for (const Workload& workload : variances) {
    const double ratio = print_row("Var", workload, time_variance(workload));
    if (workload.strides.empty() && input_bytes(workload) >= kLargeFloats) {
      contiguous.push_back(ratio);
    }
  }
  const Workload vector{kF32, {1 << 22}, {0}};
  print_row("Nrm2", vector, time_norm(vector));
  std::printf("\n");
  return meets("Mean estimate ÷ floor of the contiguous variances, from 1 MiB", mean_of(contiguous),
               2.5);
}

}  // namespace
}  // namespace axisfold::ascend::estimate

int main() {
  using namespace axisfold::ascend::estimate;
  try {
    std::printf("Estimates in µs, from the model of an %s. No card is used.\n", kChip);
    const bool masks_meet_targets = print_reduce_all();
    const bool floats_meet_targets = print_floats();
    print_host_times();
    return masks_meet_targets && floats_meet_targets ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "axisfold_estimate: %s\n", error.what());
    return 2;
  }
}
