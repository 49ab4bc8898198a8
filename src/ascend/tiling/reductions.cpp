#include "ascend/tiling/reductions.hpp"

#include <algorithm>
#include <limits>
#include <span>
#include <string>

#include "ascend/tiling/arithmetic.hpp"
#include "ascend/tiling/cycles.hpp"
#include "ascend/tiling/tensor.hpp"
#include "ascend/tiling/tiles.hpp"

namespace axisfold::ascend {
namespace {

constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();
/// A guess at the gap between two launches on a stream, in cycles.
constexpr double kSecondLaunch = 2000;
/// One launch needs less of the host, the bus and the workspace than two. So it is preferred until
/// its estimate is this many times theirs.
constexpr double kWorthOfOneLaunch = 1.25;

bool is_empty(const core::Fused& fused) { return fused.outputs == 0 || fused.terms == 0; }

LogicMode mode_of(const core::Fused& fused) {
  if (is_empty(fused)) return LogicMode::empty;
  if (fused.outputs == 1) return LogicMode::full;
  std::string pattern;
  for (const core::Axis& axis : fused.axes()) pattern += axis.reduced ? 'R' : 'K';
  if (pattern == "KR") return LogicMode::kr;
  if (pattern == "RK") return LogicMode::rk;
  if (pattern == "RKR") return LogicMode::rkr;
  return pattern == "KRK" ? LogicMode::krk : LogicMode::general;
}

/// No sum of float16 values or of their squares leaves float32's range, and a mean has no squares
/// to underflow.
int ranges_of(const MomentsProblem& problem) {
  if (problem.input == DType::float16) return 1;
  return problem.center == Center::none ? 2 : 3;
}

/// Shorter rows do not repay an instruction of their own.
bool subtracts_by_rows(const core::Fused& fused, const MomentsProblem& problem) {
  constexpr std::int64_t kLeastRow = 256;
  if (fused.rank == 0 || problem.center == Center::none || problem.center == Center::expanded) {
    return false;
  }
  const core::Axis& inner = fused.axes().back();
  return inner.reduced && inner.size >= kLeastRow && inner.stride[0] == size_of(problem.input);
}

// Each footprint mirrors its kernel's InitBuffer calls; the model checks that it covers them.
// Efforts count the cycles of a kernel's calls for one repeat, over that repeat's elements.

Footprint logic_footprint(DType input) {
  // Two input buffers, the magnitudes, and room for their folds or for the floats of 32-bit input;
  // two output buffers, the total and the rows' results.
  const std::int64_t size = size_of(input);
  return {.element_bytes = {size, 0},
          .per_element = 2 * size + 2 + (size == 4 ? 4 : 2),
          .per_lane = 6,
          .fixed = std::int64_t{4} * kBlockBytes,
          .effort = {.per_element = (1 + 2.0 * size) / 128,
                     .per_lane = 2.0 / 128,
                     .calls = 2,
                     .folds = 1,
                     .per_output = 2.0 / 128,
                     .last_calls = 2},
          .takes_lines = true,
          .least_align = kBlockBytes};  // A row of outputs is bytes, and starts on a block.
}

Effort effort_of(const MomentsProblem& problem, bool by_rows) {
  // Cycles for each repeat of 64 floats. Long rows are summed by blocks, and their mean is a
  // scalar.
  const double cast = problem.input == DType::float32 ? 0 : cycles::kOneSource;
  const double sum = by_rows ? 1.25 * cycles::kBlockFold : cycles::kTwoSources;
  const double square = (by_rows ? cycles::kOneSource : cycles::kTwoSources) + cycles::kTwoSources;
  const double expansions = by_rows ? 0 : 1;
  switch (problem.center) {
    case Center::none:
      return {.per_element = (cast + sum) / 64,
              .per_lane = 8.0 / 64,
              .calls = 7,
              .folds = 1,
              .per_output = 10.0 / 64,
              .last_calls = 4};
    case Center::expanded:
      return {.per_element = (2 * cast + square + sum) / 64,
              .per_lane = 8.0 / 64,
              .calls = 9,
              .folds = 1,
              .per_output = 15.0 / 64,
              .last_calls = 7};
    case Center::compact:
      return {.per_element = (cast + square + 2 * sum) / 64,
              .per_lane = 10.0 / 64,
              .calls = 11,
              .folds = 2,
              .per_output = 27.0 / 64,
              .last_calls = 17 + 8 * expansions};
    case Center::own:
      break;
  }
  return {.per_element = (cast + square + 3 * sum + expansions) / 64,
          .per_lane = 12.0 / 64,
          .calls = 15,
          .folds = 3 + expansions,
          .per_output = 36.0 / 64,
          .last_calls = 20};
}

Footprint footprint_of(const core::Fused& fused, const MomentsProblem& problem) {
  const std::int64_t size = size_of(problem.input);
  const bool by_rows = subtracts_by_rows(fused, problem);
  // Two input buffers, the values and room for their folds; two output buffers, then the sums, the
  // rows' results and the kernel's own means, which take whole repeats.
  const std::int64_t lane_bytes =
      4 * (2 * ranges_of(problem) + (problem.center == Center::own ? 2 : 1));
  Footprint footprint{.element_bytes = {size, 0},
                      .per_element = 2 * size + 8,
                      .per_lane = 8 + lane_bytes,
                      .fixed = kBlockBytes + 32 * lane_bytes,
                      .effort = effort_of(problem, by_rows),
                      .takes_lines = true};
  if (problem.center != Center::none && !by_rows) footprint.per_element += 4;
  if (problem.center == Center::compact) footprint.per_lane += 8;
  if (problem.center == Center::expanded) {
    footprint.element_bytes[1] = size;
    footprint.per_element += 2 * size;
  }
  return footprint;
}

MomentsTiling moments_tiling(const TiledWork& work, int key, const MomentsProblem& problem) {
  MomentsTiling tiling{};
  tiling.launch = {work.launch.blocks, key, work.launch.ub_bytes};
  tiling.tiles = work.tiles;
  tiling.input = element_of(problem.input);
  tiling.output = element_of(problem.output);
  tiling.center = problem.center;
  tiling.root = problem.root;
  tiling.ranges = ranges_of(problem);
  return tiling;
}

MomentsTiling summing_tiling(const TiledWork& work, const core::Fused& fused,
                             const MomentsProblem& problem) {
  const int key =
      (work.tiles.groups > 1 ? kKeyGroup : 0) | (work.tiles.last_reduced ? kKeyLastReduced : 0);
  MomentsTiling tiling = moments_tiling(work, key, problem);
  tiling.start = fused.offset[0];
  tiling.by_rows = subtracts_by_rows(fused, problem);
  const double divisor = static_cast<double>(fused.terms) - static_cast<double>(problem.correction);
  tiling.terms = static_cast<float>(fused.terms);
  tiling.factor = divisor > 0 ? static_cast<float>(1 / divisor) : kNaN;
  // A square loses less than 2^-126 to underflow, so a sum of this size has lost under 2^-26 of
  // itself. Divided by `divisor`, it is also still a normal float.
  tiling.least_plain = 0x1p-100F * std::max(tiling.terms, static_cast<float>(divisor));
  // The variances' error bound, from docs/reference/ascend.md.
  const std::int64_t additions =
      ceil_div(work.tiles.reduced.tiles, work.tiles.groups) + work.tiles.groups;
  tiling.noise = 0x1p-24F * static_cast<float>(3 * (additions + 30));
  return tiling;
}

}  // namespace

ReduceAllTiling tile_reduce_all(const core::Fused& fused, DType input, bool any,
                                const Platform& platform) {
  const Footprint footprint = logic_footprint(input);
  const LogicMode mode = mode_of(fused);
  TiledWork work = mode == LogicMode::empty ? cut_outputs(fused.outputs, footprint, platform)
                                            : cut_into_tiles(fused, footprint, platform);
  work.launch.key = static_cast<int>(mode);
  const bool may_stop_early = mode == LogicMode::full && work.tiles.reduced.tiles > 1;
  return {work.launch, work.tiles, element_of(input), any, work.tiles.groups > 1 || may_stop_early};
}

MomentsTiling tile_moments(const core::Fused& fused, const MomentsProblem& problem,
                           const Platform& platform) {
  if (is_empty(fused)) {
    return tile_fill(fused.outputs, problem, problem.center == Center::expanded ? 0 : kNaN,
                     platform);
  }
  return summing_tiling(cut_into_tiles(fused, footprint_of(fused, problem), platform), fused,
                        problem);
}

core::Fused sample_for_center(core::Fused fused, DType input) {
  constexpr std::int64_t kLeastBytes = 4 << 20;  // A quarter of less would not fill the cores.
  if (fused.outputs * fused.terms < kLeastBytes / size_of(input)) return fused;
  for (core::Axis& axis : std::span(fused.storage).first(fused.rank)) {
    if (!axis.reduced || axis.size < 8) continue;
    const std::int64_t quarter = ceil_div(axis.size, 4);
    fused.offset[0] += (axis.size - quarter) / 2 * axis.stride[0];
    fused.terms = fused.terms / axis.size * quarter;
    axis.size = quarter;
    break;
  }
  return fused;
}

std::optional<MomentsTiling> tile_whole_variance(const core::Fused& fused,
                                                 const core::Fused& center_from,
                                                 MomentsProblem problem, const Platform& platform) {
  if (is_empty(fused)) return std::nullopt;
  problem.center = Center::own;
  const auto work = cut_into_whole_reductions(fused, footprint_of(fused, problem), platform);
  if (!work) return std::nullopt;
  const auto score_of = [&](const core::Fused& plan, Center center) {
    const MomentsProblem pass{problem.input, problem.output, center};
    return cut_into_tiles(plan, footprint_of(plan, pass), platform).score;
  };
  const Score mean = score_of(center_from, Center::none);
  const Score variance = score_of(fused, Center::compact);
  const double two_launches = mean.cycles + kSecondLaunch + variance.cycles;
  if (work->score > Score{variance.uneven, kWorthOfOneLaunch * two_launches}) return std::nullopt;
  return summing_tiling(*work, fused, problem);
}

MomentsTiling tile_fill(std::int64_t outputs, const MomentsProblem& problem, float value,
                        const Platform& platform) {
  const Footprint footprint{.element_bytes = {},
                            .per_element = 0,
                            .per_lane = 2 * size_of(problem.output) + 4,
                            .fixed = 0};
  MomentsTiling tiling =
      moments_tiling(cut_outputs(outputs, footprint, platform), kKeyEmpty, problem);
  tiling.fill = value;
  return tiling;
}

std::int64_t partials_of(const MomentsTiling& tiling) {
  const std::int64_t groups = tiling.tiles.groups;
  return groups > 1 ? 2 * groups * tiling.ranges * tiling.tiles.outputs : 0;
}

RestrideTiling tile_restride(const core::Fused& fused, DType from, DType to,
                             const Platform& platform) {
  const Footprint footprint{
      .element_bytes = {size_of(from), size_of(to)},
      .per_element = 2 * size_of(from) + 2 * size_of(to) + (from == to ? 0 : 4),
      .per_lane = 0,
      .fixed = 0,
      .effort = {.per_element = 2.0 / 64, .calls = 2}};
  const TiledWork work = cut_into_tiles(fused, footprint, platform);
  return {work.launch, work.tiles, element_of(from), element_of(to)};
}

}  // namespace axisfold::ascend
