#include "cpu/groups/job.hpp"

#include <algorithm>
#include <bit>

#include "cpu/float_environment.hpp"
#include "cpu/groups/tuning.hpp"
#include "cpu/schedule/schedule.hpp"

namespace axisfold::cpu::groups {
namespace {

/// At least 1.
int64_t power_of_two_up_to(int64_t most) {
  return static_cast<int64_t>(std::bit_floor<std::uint64_t>(std::max<int64_t>(most, 1)));
}

}  // namespace

Job::Job(const Call& call, const Accumulator& accumulator, int threads)
    : call(call),
      survey(call.survey),
      target(active_target()),
      accumulator(accumulator),
      loops(*accumulator.groups),
      algebra(call.accumulation.algebra),
      rows(call.operands, call.addresses),
      groups(call.operands.along.size),
      kept(call.operands.kept),
      terms(call.operands, call.accumulation, accumulator, choose_columns()) {
  cut_panels();
  if (has_narrow_cells() && survey.mean_run() < GroupTuning::min_series_run) {
    const int64_t cells = std::min(GroupTuning::copied_tallies / lanes,
                                   rows.count() / GroupTuning::min_terms_per_part);
    copies = power_of_two_up_to(std::min(cells / groups, GroupLoopShape::max_copies));
  }
  cut_parts();
  cut_ranges(threads);
}

/// Whether the rows are closer together in memory than the elements of one row.
bool Job::lies_across_rows(const core::Axis& axis) const {
  const int64_t pitch = rows.pitch();
  return pitch != 0 && (axis.stride[0] == 0 || axis.stride[0] > pitch);
}

Terms::Reader Job::choose_columns() {
  const int64_t vector = algebra->lanes;
  int index = kept.rank - 1;
  if (index < 0) return Terms::Reader::groups_in_full;
  // A short axis with few rows would make tasks of a few elements each.
  if (kept.storage[index].size < vector &&
      kept.storage[index].size * rows.count() < GroupTuning::min_series_elements) {
    const auto axes = kept.axes();
    index = std::ranges::max_element(axes, {}, &core::Axis::size) - axes.begin();
  }
  const core::Axis& axis = kept.storage[index];
  const bool is_narrow = axis.size < GroupTuning::min_columns;
  if (lies_across_rows(axis) && rows.count() >= GroupTuning::min_series_elements &&
      (is_narrow || survey.mean_run() >= GroupTuning::min_untransposed_run)) {
    return Terms::Reader::groups_in_full;
  }
  column_index = index;
  column_axis = axis;
  const bool are_scattered = survey.mean_run() < GroupTuning::min_row_run;
  lanes = are_scattered && axis.size < vector ? power_of_two_up_to(2 * axis.size - 1) : vector;
  return axis.size < vector ? Terms::Reader::groups : Terms::Reader::groups_in_full;
}

void Job::cut_panels() {
  const DType dtype = terms.source();
  const int64_t element_bytes = size_of(dtype);
  const int64_t columns = column_axis.size;
  const bool has_short_lines = rows.line_length() < rows.count() &&
                               rows.line_length() * columns < GroupTuning::min_line_elements;
  stages = !terms.are_elements() || !call.operands.is_stored_as(kX, dtype) || has_short_lines ||
           (is_series() ? rows.pitch() : column_axis.stride[0]) != element_bytes ||
           (columns < lanes && rows.pitch() != columns * element_bytes);
  overruns = columns < lanes && !stages;

  const int64_t staged_elements = GroupTuning::staged_bytes / element_bytes;
  int64_t width = GroupTuning::max_panel_columns;
  if (stages && !is_series()) {
    int64_t table_bytes = GroupTuning::table_bytes;
    if (lies_across_rows(column_axis)) {
      width = std::clamp(staged_elements / std::max<int64_t>(rows.count(), 1),
                         GroupTuning::min_transposed_columns, width);
    } else {
      table_bytes = GroupTuning::large_table_bytes;
    }
    // Each range stages the whole panel again, so it is better to narrow the panel.
    const int64_t cells = table_bytes / cell_bytes() / groups;
    width = std::clamp(cells * lanes, lanes, width);
  }
  const int64_t vectors = std::max<int64_t>(columns / lanes, 1);
  panels_per_axis = ceil_div(vectors, width / lanes);
  panels = panels_per_axis * (kept.outputs / columns);
  max_columns = std::max(panel(0).columns.count, panel(panels_per_axis - 1).columns.count);
  max_cells = ceil_div(max_columns, lanes);
  block_rows = GroupLoopShape::block_rows;
  if (terms.leaves_mask()) {
    block_rows = std::min(block_rows, GroupTuning::staged_mask_bytes / max_columns);
  }
  if (stages) block_rows = std::clamp<int64_t>(staged_elements / max_columns, 1, block_rows);
}

void Job::cut_parts() {
  const int64_t share = is_series() && survey.mean_spread() > GroupTuning::max_frugal_spread
                            ? GroupTuning::input_bytes_per_state_byte
                            : kTuning.input_bytes_per_state_byte;
  const auto share_of = [&](Operand operand, int64_t elements) {
    return elements / share * size_of(call.operands.tensors[operand].dtype);
  };
  const int64_t state_budget = share_of(kX, rows.count() * kept.outputs) +
                               share_of(kCodes, rows.count()) + kTuning.free_state_bytes;
  const int64_t most = std::min({
      survey.zones(),
      kTuning.max_tasks / panels,
      rows.count() * max_columns / GroupTuning::min_task_elements,
      rows.count() / groups / (copies * GroupTuning::min_terms_per_part),
      state_budget / algebra->state_bytes / panels / (max_cells * lanes) / groups,
  });
  // A power of two divides evenly among the usual numbers of threads.
  parts = power_of_two_up_to(most);
}

/// The most ranges with which each label is read about `rereads` times more than once. A range
/// reads only the zones that reach into it, so sorted labels can afford any number.
int64_t Job::ranges_for(int64_t rereads) const {
  const auto all = static_cast<double>(groups);
  // With fewer rows than groups, reading them again costs little beside the work on the tables.
  const double free_rereads = all / static_cast<double>(rows.count() + 1);
  const double ranges =
      (static_cast<double>(rereads) + free_rereads) * all / std::max(survey.mean_spread(), 1.0);
  return static_cast<int64_t>(std::min(all, ranges));
}

void Job::cut_ranges(int threads) {
  const DefaultFloatEnvironment environment;
  const double work = (static_cast<double>(rows.count()) + static_cast<double>(groups)) *
                      static_cast<double>(kept.outputs);
  threads = static_cast<int>(std::clamp<double>(work / GroupTuning::min_task_elements, 1, threads));
  const auto ranges_within = [&](int64_t table_bytes) {
    const int64_t group_bytes = copies * max_cells * cell_bytes();
    return ceil_div(groups, std::max<int64_t>(table_bytes / group_bytes, 1));
  };
  const auto ranges_for_tasks = [&](int64_t tasks) { return ceil_div(tasks, parts * panels); };

  // Passing over a label costs about as much as taking in one element. A narrow panel, or one that
  // is staged, must also read the elements that it passes over.
  const int64_t cheap = ranges_for(has_narrow_cells() || stages ? 1 : std::max(max_columns, lanes));
  const int64_t for_threads = ranges_for_tasks(threads);
  // There are three reasons for more ranges, and each is worth only so much reading again:
  // - to fit the table in L2;
  // - to shrink a large table. With a range for each lane, it is down to one tally for a group;
  // - to even out the threads.
  ranges = std::max({
      std::min(ranges_within(GroupTuning::table_bytes), cheap),
      std::min(ranges_within(GroupTuning::large_table_bytes), ranges_for(lanes)),
      std::min(ranges_for_tasks((threads - 1) * GroupTuning::tasks_per_thread), ranges_for(1)),
  });
  // Rounding up gives every thread a task, unless the labels would be read too often.
  ranges = std::min(ceil_div(ranges, for_threads) * for_threads,
                    std::max(cheap, ranges_for(GroupTuning::max_rereads_for_threads)));
  range_groups = ceil_div(groups, ranges);
  ranges = ceil_div(groups, range_groups);
  workers = static_cast<int>(std::min<int64_t>(threads, tasks()));
}

Panel Job::panel(int64_t index) const {
  Panel panel{index, {1, kept.offset, column_axis.stride}, 1};
  const auto step_along = [&](const core::Axis& axis, int64_t steps) {
    for (int i = 0; i < kOperands; ++i) panel.columns.offset[i] += steps * axis.stride[i];
  };
  const int64_t vectors = column_axis.size / lanes;
  // The last panel also takes the columns that fill no vector.
  const auto first_column = [&](int64_t i) {
    if (i == panels_per_axis) return column_axis.size;
    return lanes * (vectors / panels_per_axis * i + std::min(i, vectors % panels_per_axis));
  };
  const int64_t along = index % panels_per_axis;
  step_along(column_axis, first_column(along));
  panel.columns.count = first_column(along + 1) - first_column(along);
  panel.cells = ceil_div(panel.columns.count, lanes);
  index /= panels_per_axis;
  for (int i = kept.rank - 1; i >= 0; --i) {
    if (i == column_index) continue;
    step_along(kept.storage[i], index % kept.storage[i].size);
    index /= kept.storage[i].size;
  }
  return panel;
}

// Tasks are taken in this order, so those that run at once read the same memory, or its neighbour.
Task Job::task(int64_t index) const {
  const int64_t first_label = index % ranges * range_groups;
  const int64_t part = index / ranges / panels;
  return {.panel = panel(index / ranges % panels),
          .labels = {first_label, std::min(range_groups, groups - first_label)},
          .part = part,
          .first_zone = survey.zones() * part / parts,
          .end_zone = survey.zones() * (part + 1) / parts};
}

bool Job::has_runs(int64_t zone) const {
  if (has_narrow_cells() && !is_series()) return false;
  const int64_t min_run = is_series() ? GroupTuning::min_series_run : GroupTuning::min_row_run;
  return (survey.zone(zone).changes + 1) * min_run <= survey.rows_in(zone);
}

std::string Job::describe() const {
  int64_t with_runs = 0;
  for (int64_t zone = 0; zone < survey.zones(); ++zone) with_runs += has_runs(zone) ? 1 : 0;
  const std::string taken = is_series() ? "elements" : "rows";
  std::string loops = with_runs > 0 ? "runs of " + taken : "";
  if (with_runs < survey.zones()) loops += (with_runs > 0 ? ", scattered " : "scattered ") + taken;
  const auto line = [](const char* name, int64_t value) {
    return std::string(name) + ": " + std::to_string(value) + "\n";
  };
  return "loop: " + loops + "\nx: " + (stages ? "staged\n" : "in place\n") + line("lanes", lanes) +
         line("panels", panels) + line("parts", parts) + line("ranges", ranges) +
         line("copies", copies) + line("table bytes", table_cells() * cell_bytes()) +
         describe_for(accumulator);
}

}  // namespace axisfold::cpu::groups
