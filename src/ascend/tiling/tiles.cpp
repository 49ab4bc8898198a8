#include "ascend/tiling/tiles.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>

#include "ascend/tiling/arithmetic.hpp"
#include "ascend/tiling/cycles.hpp"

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

// For ranking alone, in cycles.
constexpr double kCall = cycles::kIssue + cycles::kBarrier + cycles::kLeastInstruction;
constexpr double kGatheredElement = cycles::kGatherFloats * sizeof(float) / kRepeatBytes;
constexpr double kFoldedRow = 4;  // Once it is one repeat long.
constexpr double kCallsToFoldRows = 3;
constexpr double kMerge = 2000;
constexpr double kStartingCore = 8;  // So that no core is started for nothing.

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

/// The two fields of `Tiles` that describe lines. The defaults mean plain rows.
struct Lines {
  std::int64_t spacing = 1;
  std::int64_t packed = 1;
};

/// Lines along `last`, with `packed` elements for each step. Nothing once a step is as long as the
/// shortest burst of a copy, since reading the gaps then saves no burst.
std::optional<Lines> lines_along(const core::Axis& last, std::int64_t packed,
                                 const Footprint& footprint) {
  const std::int64_t size = footprint.element_bytes[0];
  const std::int64_t step = last.stride[0];
  if (step <= size || step < packed * size || step >= cycles::kLeastBurstBytes) return std::nullopt;
  return Lines{step / size, packed};
}

/// For an innermost axis with a small stride.
std::optional<Lines> strided_lines(const core::Fused& fused, const Footprint& footprint) {
  if (fused.rank < 1) return std::nullopt;
  const core::Axis& inner = fused.axes().back();
  if (!second_has_rows(inner, footprint) && inner.stride[1] != inner.stride[0]) return std::nullopt;
  return lines_along(inner, 1, footprint);
}

/// For a short contiguous axis within one of the other kind.
std::optional<Lines> packed_lines(const core::Fused& fused, const Footprint& footprint) {
  if (fused.rank < 2) return std::nullopt;
  const core::Axis& inner = fused.axes().back();
  const core::Axis& outer = fused.axes()[fused.rank - 2];
  const bool lie_alike = inner.stride[1] == inner.stride[0] && outer.stride[1] == outer.stride[0];
  if (inner.stride[0] != footprint.element_bytes[0] || inner.reduced == outer.reduced ||
      !(lie_alike || second_has_rows(outer, footprint))) {
    return std::nullopt;
  }
  return lines_along(outer, inner.size, footprint);
}

/// Splits the axes into the kept and the reduced ones, and pads each list with a unit axis where it
/// would be empty. Where no axis makes rows or lines, a unit axis is added as the last, so that
/// each element is a row.
Tiles canonical(const core::Fused& fused, const Footprint& footprint, const Lines& lines) {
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
  const auto [first, second] = footprint.element_bytes;
  tiles.spacing = static_cast<int>(lines.spacing);
  tiles.packed = static_cast<int>(lines.packed);
  if (lines.packed > 1) {
    tiles.last_reduced = !inner->reduced;
    tiles.interleaved = tiles.last_reduced && second == 0;
    return tiles;
  }
  const TiledAxis unit{1, {first, second}, 1};
  const bool has_rows = lines.spacing > 1 || (inner != nullptr && inner->stride[0] == first &&
                                              second_has_rows(*inner, footprint));
  tiles.last_reduced = !has_rows || inner->reduced;
  if (!has_rows || tiles.reduced.rank == 0) append(true, unit);
  if (tiles.kept.rank == 0) append(false, unit);
  return tiles;
}

/// Adds the UB that lines need for the offset tables and blocks of unpack.hpp and expand.hpp.
Footprint with_tables(Footprint footprint, const Tiles& tiles) {
  if (tiles.interleaved) {
    footprint.per_lane += kBlockBytes;
    footprint.fixed += 2 * kBlockBytes * tiles.spacing;
  } else if (tiles.spacing > 1) {
    footprint.per_element += 2;
    footprint.fixed += kBlockBytes;
  }
  return footprint;
}

/// One list's part of a tile.
struct Box {
  std::int64_t elements = 1;
  std::int64_t padded = 1;
  std::int64_t rows = 1;     ///< The product of the extents, less the last axis.
  std::int64_t longest = 1;  ///< Of those extents, less a packed one.
};

/// Sets the extents for a box of about `wanted` padded elements, and at most `limit`. `align` is 0
/// unless the list ends in the last axis.
Box fit_box(TiledAxes& axes, std::int64_t wanted, std::int64_t limit, std::int64_t align,
            bool ends_packed) {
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
    if (!ends_packed || i < axes.rank - 1) box.longest = std::max(box.longest, axis.extent);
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

enum class Reductions { split, whole };

/// Tries kept tiles from the narrowest up. For each, the reduced axes take the rest of UB, so a
/// kept tile can widen freely once a whole reduction fits. The cheapest for the busiest core wins.
class Search {
 public:
  Search(const core::Fused& fused, const Footprint& footprint, const Platform& platform,
         const Lines& lines)
      : tiles_(canonical(fused, footprint, lines)),
        footprint_(with_tables(footprint, tiles_)),
        cores_(platform.cores),
        room_(usable_bytes(footprint_, platform)),
        terms_(fused.terms),
        elements_(static_cast<double>(fused.terms) * static_cast<double>(fused.outputs)),
        kept_align_(tiles_.last_reduced ? 0 : tiles_.align),
        reduced_align_(tiles_.last_reduced ? tiles_.align : 0),
        least_reduced_(tiles_.last_reduced ? tiles_.align : tiles_.packed) {}

  /// Replaces `best` with any better candidate.
  void run(Reductions reductions, std::optional<TiledWork>& best) {
    const std::int64_t step = tiles_.last_reduced ? tiles_.packed : tiles_.align;
    const std::int64_t total = padded_size(tiles_.reduced, reduced_align_);
    for (std::int64_t wanted = step;; wanted = round_up(wanted + wanted / 16 + 1, step)) {
      kept_ = fit_box(tiles_.kept, wanted, wanted, kept_align_, kept_align_ == 0 && is_packed());
      const std::int64_t room = (room_ - kept_.padded * footprint_.per_lane) /
                                footprint_.per_element * tiles_.packed / tiles_.spacing;
      const std::int64_t limit =
          std::min(room, std::int64_t{kMaxCopyRows} * tiles_.align) / kept_.padded;
      if (limit < (reductions == Reductions::whole ? total : least_reduced_)) break;
      if (reductions == Reductions::whole) {
        consider(fit_reduced(total, limit), 1, best);
      } else {
        try_groups(total, limit, best);
      }
      if (tiles_.kept.tiles == 1) break;
    }
  }

 private:
  [[nodiscard]] bool is_packed() const { return tiles_.packed > 1; }

  Box fit_reduced(std::int64_t wanted, std::int64_t limit) {
    return fit_box(tiles_.reduced, wanted, limit, reduced_align_,
                   reduced_align_ == 0 && is_packed());
  }

  /// The group counts worth trying are those whose items fill the cores a whole number of times,
  /// or for a small input a fraction of them.
  void try_groups(std::int64_t total, std::int64_t limit, std::optional<TiledWork>& best) {
    const std::int64_t most = std::clamp<std::int64_t>(terms_ / kLeastTermsPerGroup, 1, cores_);
    std::int64_t tried = 0;
    for (const double waves : {0.0, 0.125, 0.25, 0.5, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0}) {
      const auto items = static_cast<std::int64_t>(waves * cores_);
      const auto groups = std::clamp<std::int64_t>(items / tiles_.kept.tiles, 1, most);
      if (std::exchange(tried, groups) == groups) continue;
      // More and smaller tiles than UB asks for can divide more evenly.
      for (const std::int64_t extra : {0, 1, 3, 7}) {
        const std::int64_t pieces = groups * (ceil_div(ceil_div(total, limit), groups) + extra);
        const std::int64_t wanted = std::max(ceil_div(total, pieces), least_reduced_);
        consider(fit_reduced(wanted, limit), groups, best);
      }
    }
  }

  /// With the gaps that lines bring in.
  [[nodiscard]] std::int64_t room_for(const Box& reduced) const {
    return kept_.padded * reduced.padded / tiles_.packed * tiles_.spacing;
  }

  [[nodiscard]] double copy_cycles(const Box& reduced) const {
    const Box& last = tiles_.last_reduced ? reduced : kept_;
    const std::int64_t width = last.elements / last.rows;
    const std::int64_t lines = kept_.rows * reduced.rows / tiles_.packed;
    const std::int64_t copies = lines / std::max(kept_.longest, reduced.longest);
    double cycles = 0;
    for (const std::int64_t size : footprint_.element_bytes) {
      if (size == 0) continue;
      const double bytes = lines * cycles::burst_bytes(width * tiles_.spacing * size);
      cycles += std::max(cycles::on_copy_pipe(copies, bytes), cycles::on_bus(bytes, cores_));
    }
    return cycles;
  }

  [[nodiscard]] double vector_cycles(const Box& reduced) const {
    const Effort& effort = footprint_.effort;
    double elements = kept_.padded * reduced.padded;
    double fold = std::log2(reduced.rows) * kCall;
    double unpacking = 0;
    if (tiles_.last_reduced) fold += kCallsToFoldRows * kCall + kept_.rows * kFoldedRow;
    if (tiles_.interleaved) {
      const std::int64_t lines = kept_.rows / tiles_.packed;
      const std::int64_t periods = reduced.padded / reduced.rows / tiles_.align;
      elements = room_for(reduced);
      fold += std::log2(periods) * (cycles::kBarrier + lines * cycles::kIssue) + lines * kCall +
              kept_.rows * tiles_.align * kGatheredElement;
    } else if (tiles_.spacing > 1) {
      unpacking = elements * kGatheredElement + kept_.rows * reduced.rows * kCall;
    }
    return elements * effort.per_element + kept_.padded * effort.per_lane + effort.calls * kCall +
           effort.folds * fold + unpacking;
  }

  /// Copies and arithmetic overlap, but for one tile's worth of the shorter.
  [[nodiscard]] double cycles_of(const Box& reduced, double items, double steps) const {
    const Effort& effort = footprint_.effort;
    const std::int64_t output_rows = tiles_.last_reduced ? 1 : kept_.rows;
    const std::int64_t output_row = kept_.elements / output_rows * footprint_.element_bytes[0];
    const double copy =
        steps * copy_cycles(reduced) +
        items * cycles::on_bus(output_rows * cycles::burst_bytes(output_row), cores_);
    const double vector = steps * vector_cycles(reduced) +
                          items * (kept_.padded * effort.per_output + effort.last_calls * kCall);
    return std::max(copy, vector) + std::min(copy, vector) / steps;
  }

  void consider(const Box& reduced, std::int64_t groups, std::optional<TiledWork>& best) {
    if (groups > tiles_.reduced.tiles) return;
    const std::int64_t blocks = std::min(cores_, tiles_.kept.tiles * groups);
    const double items = ceil_div(tiles_.kept.tiles * groups, cores_);
    const double steps = items * ceil_div(tiles_.reduced.tiles, groups);
    const double cost =
        cycles_of(reduced, items, steps) + blocks * kStartingCore + (groups > 1 ? kMerge : 0);
    const double busiest = steps * kept_.elements * reduced.elements;
    const bool uneven = elements_ * footprint_.element_bytes[0] >= kLargeInputBytes &&
                        (busiest * cores_ > kTolerableImbalance * elements_ ||
                         blocks < kLeastShareOfCores * cores_);
    if (best && best->score <= Score{uneven, cost}) return;
    tiles_.groups = static_cast<int>(groups);
    tiles_.elements = static_cast<int>(round_up(room_for(reduced), kElementStep));
    tiles_.lanes = static_cast<int>(round_up(kept_.padded, kLaneStep));
    best = {launch_of(tiles_, blocks, footprint_), tiles_, {uneven, cost}};
  }

  Tiles tiles_;
  Footprint footprint_;
  std::int64_t cores_;
  std::int64_t room_;
  std::int64_t terms_;
  double elements_;
  std::int64_t kept_align_;
  std::int64_t reduced_align_;
  std::int64_t least_reduced_;
  Box kept_;
};

std::optional<TiledWork> search(const core::Fused& fused, const Footprint& footprint,
                                const Platform& platform, Reductions reductions) {
  if (fused.rank > kMaxFusedAxes) {
    throw NoKernel(platform, "a layout in which " + std::to_string(fused.rank) +
                                 " axes remain after fusion, past the limit of 8");
  }
  std::optional<TiledWork> best;
  Search(fused, footprint, platform, {}).run(reductions, best);
  if (!footprint.takes_lines) return best;
  for (const auto& lines : {strided_lines(fused, footprint), packed_lines(fused, footprint)}) {
    if (lines) Search(fused, footprint, platform, *lines).run(reductions, best);
  }
  return best;
}

}  // namespace

TiledWork cut_into_tiles(const core::Fused& fused, const Footprint& footprint,
                         const Platform& platform) {
  const std::optional<TiledWork> best = search(fused, footprint, platform, Reductions::split);
  if (!best) throw std::logic_error("no tile fits UB");
  return *best;
}

std::optional<TiledWork> cut_into_whole_reductions(const core::Fused& fused,
                                                   const Footprint& footprint,
                                                   const Platform& platform) {
  return search(fused, footprint, platform, Reductions::whole);
}

TiledWork cut_outputs(std::int64_t outputs, const Footprint& footprint, const Platform& platform) {
  const std::int64_t most = usable_bytes(footprint, platform) / footprint.per_lane;
  Tiles tiles{};
  tiles.spacing = tiles.packed = tiles.groups = 1;
  tiles.outputs = outputs;
  tiles.elements = kElementStep;
  tiles.lanes = static_cast<int>(round_up(std::clamp<std::int64_t>(outputs, 1, most), kLaneStep));
  const auto blocks = std::clamp<std::int64_t>(ceil_div(outputs, tiles.lanes), 1, platform.cores);
  return {launch_of(tiles, blocks, footprint), tiles};
}

}  // namespace axisfold::ascend
