#include "cpu/schedule/plan.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace axisfold::plan {
namespace {

using std::int64_t;

/// The partial states of a split may take 1/64 of the input's bytes, plus this.
constexpr int64_t kFreeStateBytes = int64_t{128} << 10;

class Planner {
 public:
  Planner(Plan& plan, const Needs& needs, const Tuning& tuning)
      : plan_(plan),
        needs_(needs),
        tuning_(tuning),
        axes_(plan.fused.storage),
        inner_(plan.fused.rank - 1),
        elements_(plan.fused.outputs * plan.fused.terms),
        min_task_elements_(tuning.min_task_work / needs.work_bytes) {}

  void choose_loop() {
    const Axis& inner = axes_[inner_];
    const int64_t min_line = inner.reduced ? std::max(tuning_.min_row_elements, 2 * needs_.lanes)
                                           : std::max(tuning_.min_column_elements, needs_.lanes);
    const bool inner_is_long = inner.size >= min_line;
    const int lane_axis = inner_is_long ? -1 : axis_to_transpose();
    if (inner.reduced && (inner_is_long || (lane_axis >= 0 && is_quicker_as_rows(inner.size)))) {
      plan_.loop = Loop::rows;
    } else if (lane_axis >= 0) {
      plan_.loop = Loop::transposed;
      plan_.lane_axis = lane_axis;
    } else {
      choose_line(inner_is_long);
    }
    plan_.staged = plan_.loop == Loop::transposed || needs_.converts || !is_readable_in_place();
  }

  /// Grows the tile outwards, in memory order, within the limits on outputs, terms and bytes.
  void choose_tile() {
    if (elements_ <= std::min(tuning_.short_plane_bytes / needs_.lane_bytes, needs_.max_chain)) {
      // No limit can bind, and small calls have no time to spare.
      for (int i = 0; i <= inner_; ++i) plan_.tile[i] = axes_[i].size;
      plan_.tile_outputs = plan_.fused.outputs;
      plan_.tile_terms = plan_.fused.terms;
      return;
    }
    const int64_t budget = tile_budget();
    const int64_t max_terms = std::min(plan_.fused.terms, term_limit());
    const int64_t max_outputs = output_limit();
    // Kept axes leave room for enough terms to pay for merging the tile's states.
    const int64_t wanted_terms = std::min(
        max_terms, plan_.loop == Loop::transposed ? max_terms : tuning_.min_terms_per_merge);
    // They do not shrink below a run of memory that the hardware prefetches well.
    const int64_t min_run =
        plan_.loop == Loop::transposed ? 0 : tuning_.min_run_bytes / needs_.staged_bytes;
    bool kept_cut = false;
    bool reduced_cut = false;
    for (int i = inner_; i >= 0; --i) {
      const Axis& axis = axes_[i];
      bool& cut = axis.reduced ? reduced_cut : kept_cut;
      int64_t& count = axis.reduced ? plan_.tile_terms : plan_.tile_outputs;
      int64_t extent = 1;
      if (is_always_whole(i)) {
        extent = axis.size;
      } else if (!cut) {
        const int64_t room_for_outputs =
            std::max(budget / std::max(plan_.tile_terms, wanted_terms), min_run / plan_.tile_terms);
        const int64_t limit = axis.reduced ? std::min(max_terms, budget / plan_.tile_outputs)
                                           : std::min(max_outputs, room_for_outputs);
        extent = even_extent(axis.size, limit / count, granule(i));
      }
      plan_.tile[i] = extent;
      count *= extent;
      if (extent == axis.size) continue;
      cut = true;
      (axis.reduced ? plan_.term_tiles : plan_.output_tiles) *= ceil_div(axis.size, extent);
    }
  }

  void choose_tasks() {
    if (elements_ < 2 * min_task_elements_) return;
    // A power of two divides evenly among the usual numbers of cores.
    const auto wanted = static_cast<int64_t>(std::bit_floor(
        static_cast<std::uint64_t>(std::min(elements_ / min_task_elements_, tuning_.max_tasks))));
    plan_.tasks = std::min(wanted, plan_.output_tiles);
    if (2 * plan_.output_tiles > wanted) return;
    const int64_t affordable = affordable_states() / plan_.output_tiles / plan_.tile_outputs;
    const int64_t parts = std::min({wanted / plan_.output_tiles, plan_.term_tiles, affordable});
    if (parts < 2) return;
    plan_.parts = parts;
    plan_.tasks = parts * plan_.output_tiles;
  }

 private:
  [[nodiscard]] int64_t strip() const { return tuning_.strip_vectors * needs_.lanes; }

  [[nodiscard]] int64_t max_line() const { return 8 * strip(); }

  [[nodiscard]] int64_t affordable_states() const {
    return (elements_ / 64 * needs_.input_bytes + kFreeStateBytes) / needs_.state_bytes;
  }

  /// The kept axis to move innermost, or -1. Transposing pays where each output has too few terms
  /// to pay for folding a wide row.
  [[nodiscard]] int axis_to_transpose() const {
    int64_t block = 1;
    int64_t block_terms = 1;
    for (int i = inner_; i > 0; --i) {
      block *= axes_[i].size;
      if (axes_[i].reduced) block_terms *= axes_[i].size;
      if (block > tuning_.max_transposed_bytes / needs_.staged_bytes) return -1;
      if (block_terms > needs_.max_chain) return -1;
      const Axis& next = axes_[i - 1];
      if (next.reduced || next.size < std::max(needs_.lanes, tuning_.min_column_elements)) continue;
      return plan_.fused.terms / block_terms < 2 * tuning_.min_rows_per_fold ? i - 1 : -1;
    }
    return -1;
  }

  [[nodiscard]] bool is_quicker_as_rows(int64_t length) const {
    if (length >= std::max(tuning_.min_untransposed_elements, needs_.lanes)) return true;
    return length >= 2 * needs_.lanes &&
           length * needs_.element_bytes >= tuning_.min_untransposed_bytes;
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
    plan_.line_rank = inner_ - first + 1;
    has_long_line_ = length > 4 * max_line();
    if (first > 0 && axes_[first - 1].reduced && length <= max_line() / 2) {
      // A long inner axis is not worth staging for the sake of a longer line.
      if (!inner_is_long || is_dense_from(first - 1)) join_rows(length, axes_[first - 1].size);
    }
    plan_.loop = plan_.line_rank > 1 || line_terms_ > 1 ? Loop::wide_rows : Loop::columns;
  }

  [[nodiscard]] bool joins_line(int index, int64_t length) const {
    const Axis& axis = axes_[index];
    if (length < strip() && (!axis.reduced || axis.size < ceil_div(strip(), length))) return true;
    // Past one strip, an axis joins only to lengthen the runs of memory.
    if (length > max_line() || !is_dense_from(index)) return false;
    if (!axis.reduced) return true;
    const int64_t lines_left = plan_.fused.terms / line_terms_ / axis.size;
    return axis.size <= max_line() / length && lines_left >= 2 * tuning_.min_rows_per_fold;
  }

  /// Joins the fewest rows that fill whole strips, and fewer where too few lines would remain.
  void join_rows(int64_t length, int64_t available) {
    int64_t rows = strip() / std::gcd(strip(), length);
    const int64_t lines = plan_.fused.terms / line_terms_;
    while (rows > 1) {
      const bool half_fills_a_vector = rows / 2 * length >= needs_.lanes;
      const bool too_wide = rows * length > max_line() || lines < rows * tuning_.min_rows_per_fold;
      if (rows <= available && !(too_wide && half_fills_a_vector)) break;
      rows /= 2;
    }
    plan_.line_rows = rows;
    line_terms_ *= rows;
  }

  [[nodiscard]] bool is_dense_from(int first) const {
    int64_t stride = needs_.element_bytes;
    for (int i = inner_; i >= first; --i) {
      if (axes_[i].stride[0] != stride) return false;
      stride *= axes_[i].size;
    }
    return true;
  }

  [[nodiscard]] bool is_readable_in_place() const {
    // The loops use one set of offsets for both inputs.
    for (int i = 0; needs_.two_inputs && i <= inner_; ++i) {
      if (axes_[i].stride[0] != axes_[i].stride[1]) return false;
    }
    return is_dense_from(inner_ + 1 - plan_.line_rank - (plan_.line_rows > 1 ? 1 : 0));
  }

  [[nodiscard]] bool is_always_whole(int axis) const {
    if (plan_.loop == Loop::transposed) return axis > plan_.lane_axis;
    return axis > inner_ + 1 - plan_.line_rank - (plan_.line_rows > 1 ? 1 : 0);
  }

  /// A cut axis keeps to multiples of this, so that lines end on whole vectors.
  [[nodiscard]] int64_t granule(int axis) const {
    if (plan_.loop == Loop::transposed) {
      // The transposition itself takes a vector of narrower elements at a time.
      const int64_t widening = needs_.lane_bytes / needs_.element_bytes;
      return axis == plan_.lane_axis ? std::max<int64_t>(widening, 2) * needs_.lanes : 1;
    }
    if (axis == inner_) return strip();
    return axis == inner_ - plan_.line_rank ? plan_.line_rows : 1;
  }

  /// In elements.
  [[nodiscard]] int64_t tile_budget() const {
    const int64_t shared =
        std::clamp(elements_ / 16, min_task_elements_, tuning_.max_tile_work / needs_.work_bytes);
    const int64_t level1 = tuning_.level1_tile_bytes / needs_.staged_bytes;
    const int64_t level2 = tuning_.level2_tile_bytes / needs_.staged_bytes;
    if (plan_.loop == Loop::transposed) {
      return std::clamp(std::min(plan_.fused.terms, level2) * strip(),
                        tuning_.transposed_tile_bytes / needs_.staged_bytes, level2 / 2);
    }
    if (plan_.staged) return std::min(shared, plan_.loop == Loop::rows ? level1 : level2 / 2);
    if (!needs_.rereads) return shared;
    const int64_t level3 = tuning_.level3_tile_bytes / needs_.staged_bytes;
    return std::min(shared, plan_.loop == Loop::columns || has_long_line_ ? level3 : level2);
  }

  [[nodiscard]] int64_t term_limit() const {
    if (plan_.loop == Loop::rows) return needs_.max_terms;
    return std::min(needs_.max_terms, needs_.max_chain * line_terms_);
  }

  [[nodiscard]] int64_t output_limit() const {
    const bool long_columns = plan_.loop != Loop::rows && plan_.loop != Loop::transposed &&
                              plan_.fused.terms / line_terms_ >= tuning_.min_rows_per_fold;
    const int64_t bytes = long_columns
                              ? tuning_.long_plane_bytes
                              : tuning_.short_plane_bytes * std::max(1, 4 / needs_.work_planes);
    const int64_t limit = bytes / needs_.lane_bytes / line_terms_;
    if (elements_ < 2 * min_task_elements_) return limit;
    // Where few parts are affordable, the tasks must come from narrower tiles.
    const int64_t parts =
        std::clamp(affordable_states() / plan_.fused.outputs, int64_t{1}, tuning_.min_tasks);
    const int64_t tasks = std::min(tuning_.min_tasks, elements_ / min_task_elements_);
    return std::min(limit, ceil_div(plan_.fused.outputs, ceil_div(tasks, parts)));
  }

  /// The extent, up to `limit` but at least one granule, that cuts `size` most evenly.
  static int64_t even_extent(int64_t size, int64_t limit, int64_t granule) {
    if (size <= std::max(limit, granule)) return size;
    const int64_t pieces = ceil_div(size, std::max(limit / granule, int64_t{1}) * granule);
    return ceil_div(ceil_div(size, pieces), granule) * granule;
  }

  Plan& plan_;
  const Needs& needs_;
  const Tuning& tuning_;
  const std::array<Axis, kMaxRank>& axes_;
  const int inner_;
  const int64_t elements_;
  const int64_t min_task_elements_;
  bool has_long_line_ = false;
  int64_t line_terms_ = 1;  ///< Elements of one line that belong to one output, except in rows.
};

std::string describe_loop(const Plan& plan) {
  switch (plan.loop) {
    case Loop::rows:
      return "rows";
    case Loop::columns:
      return "columns";
    case Loop::wide_rows:
      return "wide rows (" + std::to_string(plan.line_rows) + " at a time)";
    case Loop::transposed:
      return "transposed";
  }
  return {};
}

}  // namespace

Plan::Plan(const Dims& shape, AxisMask reduced, std::span<const Dims* const> strides,
           const Needs& needs, const Tuning& tuning)
    : fused(fuse(shape, reduced, strides)) {
  if (fused.rank == 0) {
    fused.storage[fused.rank++] = {1, false, {needs.element_bytes, needs.element_bytes}};
  }
  if (fused.outputs == 0 || fused.terms == 0) {
    std::fill_n(tile.begin(), fused.rank, 0);
    tile_outputs = tile_terms = output_tiles = term_tiles = tasks = 0;
    return;
  }
  Planner planner(*this, needs, tuning);
  planner.choose_loop();
  planner.choose_tile();
  planner.choose_tasks();
}

std::string describe(const Plan& plan) {
  std::string text = "shape: " + describe(plan.fused) + "\n";
  if (plan.tasks == 0) return text + "loop: none, the input is empty\ntasks: 0\n";
  text += "loop: " + describe_loop(plan) + (plan.staged ? ", staged\n" : ", in place\n");
  text += "tile: ";
  for (int i = 0; i < plan.fused.rank; ++i) {
    text += (i > 0 ? " x " : "") + std::to_string(plan.tile[i]);
  }
  text += "\ntasks: " + std::to_string(plan.tasks);
  if (plan.parts > 1) text += ", each output in " + std::to_string(plan.parts) + " parts";
  return text + "\n";
}

}  // namespace axisfold::plan
