#include "ascend/tiling/tiles.hpp"

#include <algorithm>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>

#include "ascend/tiling/arithmetic.hpp"

namespace axisfold::ascend {
namespace {

// Buffers are sized in these steps, so that each takes whole blocks in every element type.
constexpr std::int64_t kElementStep = 64;
constexpr std::int64_t kLaneStep = 32;

// A group's partial result is written and read again, which only a long reduction repays.
constexpr std::int64_t kLeastTermsPerGroup = 64;
// From this size on, an even load on nearly every core comes before any other cost.
constexpr double kLargeInputBytes = 1 << 20;
constexpr double kTolerableImbalance = 1.2;
constexpr double kLeastShareOfCores = 0.9;

/// Overheads, in the time of one element. They are estimates, not measurements, and only rank
/// candidates: they favour long rows, few copies and large tiles.
struct Overhead {
  static constexpr double kRow = 16;
  static constexpr double kCopy = 256;
  static constexpr double kTile = 1024;
  static constexpr double kOutputLane = 4;
  static constexpr double kBlock = 64;
  static constexpr double kMerge = 4096;
  static constexpr double kGathered = 2;  ///< For each element, on top of its other work.
  static constexpr double kGather = 64;
};

std::span<TiledAxis> axes_of(TiledAxes& axes) {
  return {axes.axis, static_cast<std::size_t>(axes.rank)};
}

std::int64_t align_of(const Footprint& footprint) {
  const auto [first, second] = footprint.element_bytes;
  return std::max(footprint.least_align,
                  kBlockBytes / (second == 0 ? first : std::min(first, second)));
}

/// Whether a copy can bring in the second tensor's rows along `axis`: they are contiguous, or one
/// value each.
bool second_has_rows(const core::Axis& axis, const Footprint& footprint) {
  const std::int64_t size = footprint.element_bytes[1];
  return size == 0 || axis.stride[1] == size || axis.stride[1] == 0;
}

/// Whether the innermost axis is shorter than a padded row, and its rows follow each other without
/// a gap.
bool can_pack(const core::Fused& fused, const Footprint& footprint) {
  if (footprint.per_packed_element == 0 || fused.rank < 2) return false;
  const core::Axis& inner = fused.axes().back();
  const core::Axis& outer = fused.axes()[fused.rank - 2];
  const auto is_dense = [&](int tensor) {
    const std::int64_t size = footprint.element_bytes[tensor];
    return inner.stride[tensor] == size && outer.stride[tensor] == inner.size * size;
  };
  return inner.size < align_of(footprint) && inner.reduced != outer.reduced && is_dense(0) &&
         (second_has_rows(outer, footprint) || is_dense(1));
}

/// Splits the axes into the kept and the reduced ones, and pads each list with a unit axis where it
/// would be empty. Where no axis is contiguous, a unit axis is added as the last, so that each
/// element is a row.
Tiles canonical(const core::Fused& fused, const Footprint& footprint, bool packs) {
  Tiles tiles{};
  const auto append = [&](bool reduced, const TiledAxis& axis) {
    TiledAxes& list = reduced ? tiles.reduced : tiles.kept;
    list.axis[list.rank++] = axis;
  };
  for (const core::Axis& axis : fused.axes()) {
    append(axis.reduced, {axis.size, {axis.stride[0], axis.stride[1]}, 1});
  }
  tiles.align = static_cast<int>(align_of(footprint));
  tiles.outputs = fused.outputs;
  const core::Axis* inner = fused.rank > 0 ? &fused.axes().back() : nullptr;
  if (packs) {
    tiles.packed = static_cast<int>(inner->size);
    tiles.last_reduced = !inner->reduced;
    return tiles;
  }
  const auto [first, second] = footprint.element_bytes;
  const TiledAxis unit{1, {first, second}, 1};
  const bool contiguous =
      inner != nullptr && inner->stride[0] == first && second_has_rows(*inner, footprint);
  tiles.packed = 1;
  tiles.last_reduced = !contiguous || inner->reduced;
  if (!contiguous || tiles.reduced.rank == 0) append(true, unit);
  if (tiles.kept.rank == 0) append(false, unit);
  return tiles;
}

/// One list's part of a tile.
struct Box {
  std::int64_t elements = 1;
  std::int64_t padded = 1;
  std::int64_t rows = 1;     ///< The product of the extents, less the last axis.
  std::int64_t longest = 1;  ///< Of those extents.
};

/// Sets the extents for a box of about `wanted` padded elements, and at most `limit`. `align` is 0
/// unless the list ends in the last axis.
Box fit_box(TiledAxes& axes, std::int64_t wanted, std::int64_t limit, std::int64_t align) {
  Box box;
  axes.tiles = 1;
  for (int i = axes.rank - 1; i >= 0; --i) {
    TiledAxis& axis = axes.axis[i];
    const bool contiguous = align > 0 && i == axes.rank - 1;
    const std::int64_t unit = contiguous ? align : 1;
    const std::int64_t most = std::min(round_up(ceil_div(wanted, box.padded), unit),
                                       round_down(limit / box.padded, unit));
    const std::int64_t pieces = axes.tiles > 1 ? axis.size : ceil_div(axis.size, most);
    axis.extent = std::min(axis.size, round_up(ceil_div(axis.size, pieces), unit));
    axes.tiles *= ceil_div(axis.size, axis.extent);
    box.elements *= axis.extent;
    box.padded *= round_up(axis.extent, unit);
    if (contiguous) continue;
    box.rows *= axis.extent;
    box.longest = std::max(box.longest, axis.extent);
  }
  return box;
}

std::int64_t padded_size(TiledAxes& axes, std::int64_t align) {
  std::int64_t size = 1;
  for (const TiledAxis& axis : axes_of(axes).first(axes.rank - 1)) size *= axis.size;
  return size * round_up(axes_of(axes).back().size, std::max<std::int64_t>(align, 1));
}

Launch launch_of(const Tiles& tiles, std::int64_t blocks, const Footprint& footprint) {
  return {static_cast<int>(blocks), 0,
          static_cast<int>(footprint.fixed + tiles.elements * footprint.per_element +
                           tiles.lanes * footprint.per_lane)};
}

std::int64_t usable_bytes(const Footprint& footprint, const Platform& platform) {
  check_platform(platform);
  return platform.ub_bytes - footprint.fixed - kElementStep * footprint.per_element -
         kLaneStep * footprint.per_lane;
}

struct Candidate {
  std::pair<bool, double> score;  ///< Whether the load is uneven, and then the cost.
  TiledWork work;
};

/// Tries kept tiles from the narrowest up. For each, the reduced axes take the rest of UB, so a
/// kept tile can widen freely once a whole reduction fits. The cheapest for the busiest core wins.
class Search {
 public:
  Search(const core::Fused& fused, const Footprint& footprint, const Platform& platform, bool packs)
      : footprint_(footprint),
        cores_(platform.cores),
        room_(usable_bytes(footprint, platform)),
        terms_(fused.terms),
        elements_(static_cast<double>(fused.terms) * static_cast<double>(fused.outputs)),
        tiles_(canonical(fused, footprint, packs)),
        kept_align_(tiles_.last_reduced ? 0 : tiles_.align),
        reduced_align_(tiles_.last_reduced ? tiles_.align : 0),
        least_reduced_(tiles_.last_reduced ? tiles_.align : tiles_.packed) {}

  /// Replaces `best` with any better candidate.
  void run(std::optional<Candidate>& best) {
    const std::int64_t step = tiles_.last_reduced ? tiles_.packed : tiles_.align;
    for (std::int64_t wanted = step;; wanted = round_up(wanted + wanted / 8 + 1, step)) {
      kept_ = fit_box(tiles_.kept, wanted, wanted, kept_align_);
      const std::int64_t room = room_ - kept_.padded * footprint_.per_lane;
      const std::int64_t limit =
          std::min(room / footprint_.per_element, std::int64_t{kMaxCopyRows} * tiles_.align) /
          kept_.padded;
      if (limit < least_reduced_) break;
      try_groups(limit, best);
      if (tiles_.kept.tiles == 1) break;
    }
  }

 private:
  /// The group counts worth trying are those whose items fill the cores a whole number of times,
  /// or for a small input a fraction of them.
  void try_groups(std::int64_t limit, std::optional<Candidate>& best) {
    const std::int64_t most = std::clamp<std::int64_t>(terms_ / kLeastTermsPerGroup, 1, cores_);
    const std::int64_t total = padded_size(tiles_.reduced, reduced_align_);
    std::int64_t tried = 0;
    for (const double waves : {0.0, 0.125, 0.25, 0.5, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0}) {
      const auto items = static_cast<std::int64_t>(waves * cores_);
      const auto groups = std::clamp<std::int64_t>(items / tiles_.kept.tiles, 1, most);
      if (std::exchange(tried, groups) == groups) continue;
      // More and smaller tiles than UB asks for can divide more evenly.
      for (const std::int64_t extra : {0, 1, 3, 7}) {
        const std::int64_t pieces = groups * (ceil_div(ceil_div(total, limit), groups) + extra);
        const std::int64_t wanted = std::max(ceil_div(total, pieces), least_reduced_);
        consider(fit_box(tiles_.reduced, wanted, limit, reduced_align_), groups, best);
      }
    }
  }

  [[nodiscard]] double cost_of_tile(const Box& reduced) const {
    const double elements = kept_.padded * reduced.padded;
    const double rows = kept_.rows * reduced.rows;
    const double copied_rows = rows / tiles_.packed;
    const double copies = std::max(1.0, copied_rows / std::max(kept_.longest, reduced.longest));
    const double unpacking =
        tiles_.packed > 1 ? elements * Overhead::kGathered + rows * Overhead::kGather : 0;
    return elements + Overhead::kTile + copied_rows * Overhead::kRow + copies * Overhead::kCopy +
           unpacking;
  }

  void consider(const Box& reduced, std::int64_t groups, std::optional<Candidate>& best) {
    if (groups > tiles_.reduced.tiles) return;
    const std::int64_t blocks = std::min(cores_, tiles_.kept.tiles * groups);
    const double items = ceil_div(tiles_.kept.tiles * groups, cores_);
    const double steps = items * ceil_div(tiles_.reduced.tiles, groups);
    const double cost = steps * cost_of_tile(reduced) +
                        items * kept_.padded * Overhead::kOutputLane + blocks * Overhead::kBlock +
                        (groups > 1 ? Overhead::kMerge : 0);
    const double busiest = steps * kept_.elements * reduced.elements;
    const bool uneven = elements_ * footprint_.element_bytes[0] >= kLargeInputBytes &&
                        (busiest * cores_ > kTolerableImbalance * elements_ ||
                         blocks < kLeastShareOfCores * cores_);
    if (best && best->score <= std::pair(uneven, cost)) return;
    tiles_.groups = static_cast<int>(groups);
    tiles_.elements = static_cast<int>(round_up(kept_.padded * reduced.padded, kElementStep));
    tiles_.lanes = static_cast<int>(round_up(kept_.padded, kLaneStep));
    best = {{uneven, cost}, {launch_of(tiles_, blocks, footprint_), tiles_}};
  }

  Footprint footprint_;
  std::int64_t cores_;
  std::int64_t room_;
  std::int64_t terms_;
  double elements_;
  Tiles tiles_;
  std::int64_t kept_align_;
  std::int64_t reduced_align_;
  std::int64_t least_reduced_;
  Box kept_;
};

}  // namespace

TiledWork cut_into_tiles(const core::Fused& fused, const Footprint& footprint,
                         const Platform& platform) {
  if (fused.rank > kMaxFusedAxes) {
    throw NoKernel(platform, "a layout in which " + std::to_string(fused.rank) +
                                 " axes remain after fusion, past the limit of 8");
  }
  std::optional<Candidate> best;
  Search(fused, footprint, platform, false).run(best);
  if (can_pack(fused, footprint)) {
    Footprint packing = footprint;
    packing.per_element += footprint.per_packed_element;
    Search(fused, packing, platform, true).run(best);
  }
  if (!best) throw std::logic_error("no tile fits UB");
  return best->work;
}

TiledWork cut_outputs(std::int64_t outputs, const Footprint& footprint, const Platform& platform) {
  const std::int64_t most = usable_bytes(footprint, platform) / footprint.per_lane;
  Tiles tiles{};
  tiles.packed = tiles.groups = 1;
  tiles.outputs = outputs;
  tiles.elements = kElementStep;
  tiles.lanes = static_cast<int>(round_up(std::clamp<std::int64_t>(outputs, 1, most), kLaneStep));
  const auto blocks = std::clamp<std::int64_t>(ceil_div(outputs, tiles.lanes), 1, platform.cores);
  return {launch_of(tiles, blocks, footprint), tiles};
}

}  // namespace axisfold::ascend
