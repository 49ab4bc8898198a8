#include "cpu/schedule/schedule.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>
#include <span>

#include "cpu/schedule/rounds.hpp"

namespace axisfold::cpu {
namespace {

using core::Axis;

class Scheduler {
 public:
  Scheduler(Schedule& schedule, const Demands& demands, const Tuning& tuning)
      : schedule_(schedule),
        demands_(demands),
        tuning_(tuning),
        x_(demands.inputs[0]),
        axes_(schedule.fused.storage),
        inner_(schedule.fused.rank - 1),
        elements_(schedule.fused.outputs * schedule.fused.terms),
        min_task_elements_(tuning.min_task_work / demands.work_bytes) {
    for (int i = 0; i < demands.input_count; ++i) {
      const InputDemands& input = demands.inputs[i];
      staged_bytes_ = std::max({staged_bytes_, input.stored_bytes, input.read_bytes});
    }
  }

  void choose_loop() {
    const Axis& inner = axes_[inner_];
    const int64_t min_line = inner.reduced ? std::max(tuning_.min_row_elements, min_row())
                                           : std::max(tuning_.min_column_elements, demands_.lanes);
    const bool inner_is_long = inner.size >= min_line;
    const int lane_axis = inner_is_long ? -1 : axis_to_transpose();
    if (inner.reduced && (inner_is_long || (lane_axis >= 0 && is_quicker_as_rows(inner.size)))) {
      schedule_.loop = Loop::rows;
    } else if (lane_axis >= 0) {
      schedule_.loop = Loop::transposed;
      schedule_.lane_axis = lane_axis;
    } else {
      choose_line(inner_is_long);
    }
    for (int i = 0; i < demands_.input_count; ++i) {
      schedule_.staging[i] = staging_of(demands_.inputs[i], i == 0);
      schedule_.stages_any |= schedule_.staging[i] != Staging::none;
    }
  }

  /// Staging limits the size of a tile, unless broadcasts leave little to be staged, or the tile
  /// can be staged in bands.
  void choose_tile() {
    const bool stages_in_full =
        std::ranges::find(schedule_.staging, Staging::tile) != schedule_.staging.end();
    const bool may_be_tall = schedule_.stages_any && schedule_.loop != Loop::transposed &&
                             !(stages_in_full && schedule_.loop == Loop::rows) &&
                             find_crossing().axis < 0;
    grow_tile(schedule_.stages_any && !may_be_tall);
    if (!may_be_tall) return;
    const int64_t bytes = staged_tile_bytes();
    if (bytes <= (stages_in_full ? tuning_.band_bytes : tuning_.staged_broadcast_bytes)) return;
    if (choose_band(bytes)) return;
    schedule_.tile_outputs = schedule_.tile_terms = 1;
    schedule_.output_tiles = schedule_.term_tiles = 1;
    grow_tile(true);
  }

  void choose_tasks() {
    if (elements_ < 2 * min_task_elements_) return;
    // A power of two divides evenly among the usual numbers of cores.
    const auto wanted = static_cast<int64_t>(std::bit_floor(
        static_cast<std::uint64_t>(std::min(elements_ / min_task_elements_, tuning_.max_tasks))));
    schedule_.tasks = std::min(wanted, schedule_.output_tiles);
    if (2 * schedule_.output_tiles > wanted) return;
    const int64_t affordable = affordable_tiles() / schedule_.output_tiles;
    const int64_t parts =
        std::min({wanted / schedule_.output_tiles, schedule_.term_tiles, affordable});
    if (parts < 2) return;
    schedule_.parts = parts;
    schedule_.tasks = parts * schedule_.output_tiles;
  }

  /// A small input is one round as it is.
  void choose_order() {
    if (elements_ < min_task_elements_) return;
    choose_rounds(schedule_, demands_.work_bytes, affordable_tiles(), tuning_);
  }

 private:
  /// An outer axis along which a tile must be about `extent` long, or it would waste what it reads.
  /// There are two cases. Another input may be contiguous along this axis, and a thinner tile would
  /// use one element of each of its cache lines. Or a broadcast may repeat a staged row of x along
  /// it (`find_repeats`).
  struct Crossing {
    int axis = -1;
    int64_t extent = 1;
    int64_t granule = 1;
  };

  /// Grows the tile outwards, in memory order, within the limits on outputs, terms and bytes.
  void grow_tile(bool is_staged) {
    if (elements_ <= demands_.max_chain &&
        elements_ <= tuning_.short_plane_bytes / demands_.lane_bytes) {
      // The whole input fits one tile under every limit, so a small call skips the search.
      for (int i = 0; i <= inner_; ++i) schedule_.tile[i] = axes_[i].size;
      schedule_.tile_outputs = schedule_.fused.outputs;
      schedule_.tile_terms = schedule_.fused.terms;
      return;
    }
    const Crossing crossing = find_crossing();
    const int64_t budget = tile_budget(is_staged);
    const bool is_transposed = schedule_.loop == Loop::transposed;
    int64_t max_terms = std::min(schedule_.fused.terms, term_limit());
    // A transposed tile is one run of memory, and shares no pages with its neighbours.
    if (!is_transposed) {
      max_terms = std::min(max_terms, terms_in_a_round(schedule_.fused, line_terms_, tuning_));
    }
    const int64_t max_outputs = output_limit();
    // Kept axes leave room for enough terms to pay for merging the tile's states.
    int64_t wanted_terms =
        is_transposed ? max_terms : std::min(max_terms, tuning_.min_terms_per_merge);
    if (crossing.axis >= 0) wanted_terms = 1;
    const int64_t min_run = is_transposed ? 0 : min_run_bytes() / staged_bytes_;
    bool kept_cut = false;
    bool reduced_cut = false;
    for (int i = inner_; i >= 0; --i) {
      const Axis& axis = axes_[i];
      int64_t terms = schedule_.tile_terms;
      int64_t outputs = schedule_.tile_outputs;
      // Count the crossing axis in already, so that the axes inside it leave room for it.
      if (crossing.axis >= 0 && i > crossing.axis) {
        (axes_[crossing.axis].reduced ? terms : outputs) *= crossing.extent;
      }
      bool& cut = axis.reduced ? reduced_cut : kept_cut;
      int64_t extent = 1;
      if (is_always_whole(i)) {
        extent = axis.size;
      } else if (!cut || i == crossing.axis) {
        const int64_t room_for_outputs =
            std::max(budget / std::max(terms, wanted_terms), min_run / terms);
        const int64_t limit = axis.reduced ? std::min(max_terms, budget / outputs) / terms
                                           : std::min(max_outputs, room_for_outputs) / outputs;
        extent = even_extent(axis.size, limit, i == crossing.axis ? crossing.granule : granule(i));
      }
      schedule_.tile[i] = extent;
      (axis.reduced ? schedule_.tile_terms : schedule_.tile_outputs) *= extent;
      if (extent == axis.size) continue;
      cut = true;
      (axis.reduced ? schedule_.term_tiles : schedule_.output_tiles) *= ceil_div(axis.size, extent);
    }
  }

  /// The shortest run of memory that a tile's kept axes may be cut to, so that it is still read at
  /// full speed. An input in cache allows shorter runs.
  [[nodiscard]] int64_t min_run_bytes() const {
    if (elements_ >= tuning_.min_uncached_bytes / x_.stored_bytes) return tuning_.min_run_bytes;
    return schedule_.fused.terms <= tuning_.max_unmerged_terms ? tuning_.min_unmerged_run_bytes
                                                               : tuning_.min_cached_run_bytes;
  }

  [[nodiscard]] Crossing find_crossing() const {
    // The other loops have short inner axes, so their tiles reach the outer ones anyway.
    const bool is_plain = schedule_.loop == Loop::rows || schedule_.loop == Loop::columns;
    for (int i = 1; is_plain && i < demands_.input_count; ++i) {
      const InputDemands& input = demands_.inputs[i];
      if (input.is_position) continue;
      const auto step = [&](int axis) { return std::abs(axes_[axis].stride[input.slot]); };
      int nearest = inner_;
      for (int axis = 0; axis < inner_; ++axis) {
        if (step(axis) != 0 && step(axis) < step(nearest)) nearest = axis;
      }
      if (nearest == inner_) continue;
      // The innermost axis keeps at least one strip.
      int64_t room = axes_[nearest].reduced ? term_limit() : output_limit();
      if (axes_[nearest].reduced == axes_[inner_].reduced) {
        room = std::max<int64_t>(room / strip(), 1);
      }
      const int64_t extent =
          std::min({axes_[nearest].size, room, tuning_.crossing_run_bytes / input.stored_bytes});
      const int64_t vector = demands_.lanes * demands_.lane_bytes / input.stored_bytes;
      return {nearest, extent, extent >= vector ? vector : 1};
    }
    return find_repeats();
  }

  /// Finds a reduced axis that only repeats a staged row of x. A whole row would use up the terms
  /// that a tile may have, and so be staged again for every repeat. A piece of it is staged once
  /// for many.
  [[nodiscard]] Crossing find_repeats() const {
    if (schedule_.loop != Loop::rows || schedule_.staging[0] != Staging::distinct) return {};
    const int outer = inner_ - 1;
    if (outer < 0 || !axes_[outer].reduced || axes_[outer].stride[x_.slot] != 0) return {};
    const int64_t room = std::max<int64_t>(term_limit() / strip(), 1);
    return {outer, std::min({axes_[outer].size, room, tuning_.min_staged_repeats}), 1};
  }

  [[nodiscard]] int64_t min_row() const { return tuning_.min_row_vectors * demands_.lanes; }

  [[nodiscard]] int64_t strip() const { return LoopShape::strip_vectors * demands_.lanes; }

  [[nodiscard]] int64_t max_line() const { return tuning_.max_joined_strips * strip(); }

  [[nodiscard]] int64_t state_budget() const {
    const int64_t share = elements_ / tuning_.input_bytes_per_state_byte * x_.stored_bytes;
    return share + tuning_.free_state_bytes;
  }

  /// How many tiles' states fit the budget.
  [[nodiscard]] int64_t affordable_tiles() const {
    return state_budget() / (schedule_.tile_outputs * demands_.state_bytes + demands_.state_slack);
  }

  /// The kept axis to move innermost, or -1. Transposing pays where each output has too few terms
  /// to pay for collapsing a joined line.
  [[nodiscard]] int axis_to_transpose() const {
    int64_t block = 1;
    int64_t block_terms = 1;
    for (int i = inner_; i > 0; --i) {
      block *= axes_[i].size;
      if (axes_[i].reduced) block_terms *= axes_[i].size;
      if (block > tuning_.max_transposed_bytes / staged_bytes_) return -1;
      if (block_terms > demands_.max_chain) return -1;
      const Axis& next = axes_[i - 1];
      if (next.reduced || next.size < std::max(demands_.lanes, tuning_.min_column_elements)) {
        continue;
      }
      return schedule_.fused.terms / block_terms < tuning_.min_lines_to_join ? i - 1 : -1;
    }
    return -1;
  }

  [[nodiscard]] bool is_quicker_as_rows(int64_t length) const {
    if (length >= std::max(tuning_.min_untransposed_elements, demands_.lanes)) return true;
    return length >= min_row() &&
           length * x_.read_bytes * demands_.input_count >= tuning_.min_untransposed_bytes;
  }

  void choose_line(bool inner_is_long) {
    int first = inner_;
    int64_t length = axes_[first].size;
    line_terms_ = axes_[first].reduced ? length : 1;
    // Short axes join the line whole. A long kept axis joins in part, and ends it.
    while (!inner_is_long && first > 0 && joins_line(first - 1, length)) {
      const Axis& next = axes_[--first];
      length *= next.size;
      if (next.reduced) line_terms_ *= next.size;
    }
    schedule_.line_rank = inner_ - first + 1;
    if (first > 0 && axes_[first - 1].reduced && length <= max_line() / 2) {
      // A long inner axis is not worth staging for the sake of a longer line.
      if (!inner_is_long || are_rows_free_to_join(first - 1)) {
        join_rows(length, axes_[first - 1].size);
      }
    }
    schedule_.loop = schedule_.line_rank > 1 || line_terms_ > 1 ? Loop::joined_rows : Loop::columns;
  }

  [[nodiscard]] bool joins_line(int index, int64_t length) const {
    const Axis& axis = axes_[index];
    if (length < strip() && (!axis.reduced || axis.size < ceil_div(strip(), length))) return true;
    // Past one strip, an axis joins only to lengthen the runs of memory.
    if (length > max_line() || !is_dense_from(index, x_)) return false;
    if (!axis.reduced) return true;
    const int64_t lines_left = schedule_.fused.terms / line_terms_ / axis.size;
    return axis.size <= max_line() / length && lines_left >= tuning_.min_lines_to_join;
  }

  /// Joins the fewest rows that fill whole strips, and fewer where too few lines would remain.
  void join_rows(int64_t length, int64_t available) {
    int64_t rows = strip() / std::gcd(strip(), length);
    const int64_t lines = schedule_.fused.terms / line_terms_;
    while (rows > 1) {
      const bool half_fills_a_vector = rows / 2 * length >= demands_.lanes;
      const bool too_long =
          rows * length > max_line() || lines < rows * tuning_.min_lines_per_collapse;
      if (rows <= available && !(too_long && half_fills_a_vector)) break;
      rows /= 2;
    }
    schedule_.line_rows = rows;
    line_terms_ *= rows;
  }

  [[nodiscard]] bool is_dense_from(int first, const InputDemands& input) const {
    int64_t stride = input.read_bytes;
    for (int i = inner_; i >= first; --i) {
      if (axes_[i].stride[input.slot] != stride) return false;
      stride *= axes_[i].size;
    }
    return true;
  }

  /// Whether x is dense from the reduced axis `rows` on, and no other input would take more staging
  /// for a longer line.
  [[nodiscard]] bool are_rows_free_to_join(int rows) const {
    for (int i = 1; i < demands_.input_count; ++i) {
      const int slot = demands_.inputs[i].slot;
      if (axes_[inner_].stride[slot] == 0 && axes_[rows].stride[slot] != 0) return false;
    }
    return is_dense_from(rows, x_);
  }

  [[nodiscard]] bool is_line_axis(int axis) const {
    return schedule_.loop == Loop::transposed ? axis == schedule_.lane_axis
                                              : axis >= first_line_axis();
  }

  [[nodiscard]] Staging staging_of(const InputDemands& input, bool is_x) const {
    if (input.is_screened) return Staging::tile;
    if (schedule_.loop != Loop::transposed && !input.converts && !input.is_position &&
        is_dense_from(first_line_axis(), input)) {
      return Staging::none;
    }
    bool is_broadcast = false;
    bool moves = false;
    for (int i = 0; i <= inner_; ++i) {
      const bool stands_still = axes_[i].stride[input.slot] == 0;
      is_broadcast |= stands_still;
      moves |= is_line_axis(i) && !stands_still;
    }
    if (!moves && !is_x) return Staging::vectors;
    return is_broadcast || input.is_position ? Staging::distinct : Staging::tile;
  }

  /// Cuts the tile's outermost reduced axis. Returns whether that makes a band small enough.
  bool choose_band(int64_t tile_bytes) {
    const auto inputs = std::span(demands_.inputs).first(demands_.input_count);
    // The index kernels number the terms from the start of the tile, which a band does not know.
    if (schedule_.loop == Loop::rows || std::ranges::any_of(inputs, &InputDemands::is_position)) {
      return false;
    }
    int axis = 0;
    while (axis <= first_line_axis() && (!axes_[axis].reduced || schedule_.tile[axis] == 1)) ++axis;
    if (axis > inner_ - schedule_.line_rank) return false;
    const int64_t extent = schedule_.tile[axis];
    const int64_t wanted =
        std::max(tuning_.band_bytes * extent / tile_bytes,
                 ceil_div(tuning_.min_band_lines * line_terms_ * extent, schedule_.tile_terms));
    const int64_t band = even_extent(extent, wanted, granule(axis));
    schedule_.tile[axis] = band;
    const bool fits = staged_tile_bytes() <= tuning_.staged_tile_bytes;
    schedule_.tile[axis] = extent;
    if (fits && band < extent) {
      schedule_.band_axis = axis;
      schedule_.band_extent = band;
    }
    return fits;
  }

  /// The bytes that all inputs stage for a tile of the current extents.
  [[nodiscard]] int64_t staged_tile_bytes() const {
    constexpr int64_t kUsualLayouts = 4;  // With one kept and one reduced axis cut.
    int64_t total = 0;
    for (int i = 0; i < demands_.input_count; ++i) {
      const Staging staging = schedule_.staging[i];
      if (staging == Staging::none) continue;
      const InputDemands& input = demands_.inputs[i];
      int64_t elements = staging == Staging::vectors ? demands_.lanes : 1;
      for (int axis = 0; axis <= inner_; ++axis) {
        if (axes_[axis].stride[input.slot] != 0 || staging == Staging::tile) {
          elements *= schedule_.tile[axis];
        } else if (staging == Staging::distinct && is_line_axis(axis)) {
          elements *=
              axis > inner_ - schedule_.line_rank ? schedule_.tile[axis] : schedule_.line_rows;
        }
      }
      // The plan keeps a table of positions for the full tile, and one for each shorter last one.
      if (input.is_position) elements *= kUsualLayouts;
      total += elements * std::max(input.stored_bytes, input.read_bytes);
    }
    return total;
  }

  [[nodiscard]] int first_line_axis() const {
    return inner_ + 1 - schedule_.line_rank - (schedule_.line_rows > 1 ? 1 : 0);
  }

  [[nodiscard]] bool is_always_whole(int axis) const {
    return axis > (schedule_.loop == Loop::transposed ? schedule_.lane_axis : first_line_axis());
  }

  /// A cut axis keeps to multiples of this, so that lines end on whole vectors.
  [[nodiscard]] int64_t granule(int axis) const {
    if (schedule_.loop == Loop::transposed) {
      // The transposition itself takes a vector of narrower elements at a time.
      const int64_t widening = demands_.lane_bytes / x_.read_bytes;
      return axis == schedule_.lane_axis ? std::max<int64_t>(widening, 2) * demands_.lanes : 1;
    }
    if (axis == inner_) return strip();
    return axis == inner_ - schedule_.line_rank ? schedule_.line_rows : 1;
  }

  /// The most elements that a tile may hold.
  [[nodiscard]] int64_t tile_budget(bool is_staged) const {
    if (schedule_.loop == Loop::transposed) {
      const int64_t most = tuning_.staged_tile_bytes / staged_bytes_;
      return std::clamp(std::min(schedule_.fused.terms, most) * strip(),
                        tuning_.transposed_tile_bytes / staged_bytes_, most);
    }
    const int64_t for_tasks = std::clamp(elements_ / tuning_.min_tiles, min_task_elements_,
                                         tuning_.max_tile_work / demands_.work_bytes);
    if (!is_staged && !demands_.rereads) return for_tasks;
    const int64_t bytes = is_staged ? tuning_.staged_tile_bytes : tuning_.reread_tile_bytes;
    return std::min(for_tasks, bytes / staged_bytes_);
  }

  [[nodiscard]] int64_t term_limit() const {
    if (schedule_.loop == Loop::rows) return demands_.max_terms;
    return std::min(demands_.max_terms, demands_.max_chain * line_terms_);
  }

  [[nodiscard]] int64_t output_limit() const {
    const bool long_columns = schedule_.loop != Loop::rows && schedule_.loop != Loop::transposed &&
                              schedule_.fused.terms / line_terms_ >= tuning_.min_lines_per_collapse;
    const int64_t bytes =
        long_columns
            ? std::min(tuning_.long_plane_bytes, tuning_.all_planes_bytes / demands_.planes)
            : tuning_.short_plane_bytes * std::max(1, tuning_.short_planes / demands_.work_planes);
    const int64_t limit = bytes / demands_.lane_bytes / line_terms_;
    if (elements_ < 2 * min_task_elements_) return limit;
    // If memory allows the states of only a few parts, the tiles must be narrower to give enough
    // tasks.
    const int64_t parts =
        std::clamp(state_budget() / demands_.state_bytes / schedule_.fused.outputs, int64_t{1},
                   tuning_.min_tasks);
    const int64_t tasks = std::min(tuning_.min_tasks, elements_ / min_task_elements_);
    return std::min(limit, ceil_div(schedule_.fused.outputs, ceil_div(tasks, parts)));
  }

  /// The extent, up to `limit` but at least one granule, that cuts `size` most evenly.
  static int64_t even_extent(int64_t size, int64_t limit, int64_t granule) {
    if (size <= std::max(limit, granule)) return size;
    const int64_t pieces = ceil_div(size, std::max(limit / granule, int64_t{1}) * granule);
    return ceil_div(ceil_div(size, pieces), granule) * granule;
  }

  Schedule& schedule_;
  const Demands& demands_;
  const Tuning& tuning_;
  const InputDemands& x_;
  const std::array<Axis, kMaxRank>& axes_;
  const int inner_;
  const int64_t elements_;
  const int64_t min_task_elements_;
  int64_t staged_bytes_ = 1;  ///< Of the largest form that an element of any input takes.
  /// The elements of one line that belong to one output. The rows loop leaves it at 1.
  int64_t line_terms_ = 1;
};

void take_out_repeats(Schedule& schedule, int inputs) {
  core::Fused& fused = schedule.fused;
  int rank = 0;
  for (const Axis& axis : fused.axes()) {
    const bool moves = std::ranges::any_of(std::span(axis.stride).first(inputs),
                                           [](int64_t stride) { return stride != 0; });
    if (axis.reduced || moves || schedule.repeat_rank == std::ssize(schedule.repeats)) {
      fused.storage[rank++] = axis;
    } else {
      schedule.repeats[schedule.repeat_rank++] = axis;
      fused.outputs /= axis.size;
    }
  }
  fused.rank = rank;
  fused.join();
}

}  // namespace

Schedule::Schedule(const core::Problem& problem, const Demands& demands, const Tuning& tuning)
    : fused(problem.fuse()) {
  if (fused.rank == 0) {
    // A single element is a column of one, which is dense in every input.
    Axis& axis = fused.storage[fused.rank++] = {1, false, {}};
    for (int i = 0; i < demands.input_count; ++i) {
      axis.stride[demands.inputs[i].slot] = demands.inputs[i].read_bytes;
    }
  }
  if (fused.outputs == 0 || fused.terms == 0) {
    std::fill_n(tile.begin(), fused.rank, 0);
    tile_outputs = tile_terms = output_tiles = term_tiles = tasks = 0;
    return;
  }
  // Fusion puts the broadcast axes of x first, so the first axis shows whether there are any. With
  // several terms, a reduced axis is sure to remain. Only results can be copied, not states.
  if (fused.storage[0].stride[0] == 0 && fused.terms > 1 &&
      problem.signature().destination != core::Destination::state) {
    take_out_repeats(*this, problem.first_output_slot());
  }
  Scheduler scheduler(*this, demands, tuning);
  scheduler.choose_loop();
  scheduler.choose_tile();
  scheduler.choose_tasks();
  scheduler.choose_order();
}

}  // namespace axisfold::cpu
