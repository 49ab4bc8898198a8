#include "ascend/tiling/reductions.hpp"

#include <limits>
#include <string>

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

// Each footprint mirrors its kernel's InitBuffer calls; the model checks that it covers them.

Footprint footprint_of(const MomentsProblem& problem) {
  const std::int64_t size = size_of(problem.input);
  // Two input buffers, values and squares; two output buffers, two totals and the rows' sums.
  Footprint footprint{{size, 0}, 2 * size + 8, 20, kBlockBytes};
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
  return tiling;
}

}  // namespace

ReduceAllTiling tile_reduce_all(const core::Fused& fused, bool any, const Platform& platform) {
  // Two input buffers, the magnitudes, and ReduceMin's scratch rounded up to a byte for each
  // element; two output buffers, the total and the rows' results.
  constexpr Footprint kFootprint{{1, 0}, 5, 6, std::int64_t{4} * kBlockBytes};
  const LogicMode mode = mode_of(fused);
  TiledWork work = mode == LogicMode::empty ? cut_outputs(fused.outputs, kFootprint, platform)
                                            : cut_into_tiles(fused, kFootprint, platform);
  work.launch.key = static_cast<int>(mode);
  return {work.launch, work.tiles, any};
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
  return groups > 1 ? 2 * groups * tiling.tiles.outputs : 0;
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
