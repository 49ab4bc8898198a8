#include "ascend/tiling/reductions.hpp"

#include <algorithm>
#include <limits>
#include <string>

#include "ascend/tiling/arithmetic.hpp"
#include "ascend/tiling/tensor.hpp"
#include "ascend/tiling/tiles.hpp"

namespace axisfold::ascend {
namespace {

constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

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

// Each footprint mirrors its kernel's InitBuffer calls; the model checks that it covers them.

Footprint logic_footprint(DType input) {
  // Two input buffers, floats for 32-bit input, the magnitudes, and ReduceMin's scratch rounded up
  // to a byte for each element; two output buffers, the total and the rows' results.
  const std::int64_t size = size_of(input);
  return {.element_bytes = {size, 0},
          .per_element = 2 * size + (size == 4 ? 4 : 0) + 3,
          .per_lane = 6,
          .fixed = std::int64_t{4} * kBlockBytes,
          .per_packed_element = 4,
          .least_align = kBlockBytes};  // A row of outputs is bytes, and starts on a block.
}

Footprint footprint_of(const MomentsProblem& problem) {
  const std::int64_t size = size_of(problem.input);
  // Two input buffers, values and squares; two output buffers, then the sums and the rows' results,
  // which take whole repeats.
  const std::int64_t lane_bytes = 4 * (2 * ranges_of(problem) + 1);
  Footprint footprint{{size, 0}, 2 * size + 8, 8 + lane_bytes, kBlockBytes + 32 * lane_bytes};
  footprint.per_packed_element = 2;
  if (problem.center != Center::none) footprint.per_element += 4;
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
  const TiledWork work = cut_into_tiles(fused, footprint_of(problem), platform);
  const int key =
      (work.tiles.groups > 1 ? kKeyGroup : 0) | (work.tiles.last_reduced ? kKeyLastReduced : 0);
  MomentsTiling tiling = moments_tiling(work, key, problem);
  const double divisor = static_cast<double>(fused.terms) - static_cast<double>(problem.correction);
  tiling.terms = static_cast<float>(fused.terms);
  tiling.factor = divisor > 0 ? static_cast<float>(1 / divisor) : kNaN;
  // A square loses less than 2^-126 to underflow, so a sum of this size has lost under 2^-26 of
  // itself. Divided by `divisor`, it is also still a normal float.
  tiling.least_plain = 0x1p-100F * std::max(tiling.terms, static_cast<float>(divisor));
  // The variances' error bound, from docs/ascend.md.
  const std::int64_t additions =
      ceil_div(work.tiles.reduced.tiles, work.tiles.groups) + work.tiles.groups;
  tiling.noise = 0x1p-24F * static_cast<float>(3 * (additions + 30));
  return tiling;
}

MomentsTiling tile_fill(std::int64_t outputs, const MomentsProblem& problem, float value,
                        const Platform& platform) {
  const Footprint footprint{{}, 0, 2 * size_of(problem.output) + 4, 0};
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
  const Footprint footprint{{size_of(from), size_of(to)},
                            2 * size_of(from) + 2 * size_of(to) + (from == to ? 0 : 4),
                            0,
                            0};
  const TiledWork work = cut_into_tiles(fused, footprint, platform);
  return {work.launch, work.tiles, element_of(from), element_of(to)};
}

}  // namespace axisfold::ascend
