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

const TallyKernel& choose_tally(const core::Grouping& grouping, const Survey& survey,
                                const Destination& destination) {
  const GroupKernels& kernels = *active_target().groups;
  const TallyKernel& usual =
      kernels.tally(grouping.statistic(), grouping.x().dtype(), destination.dtype);
  // The uncounted tally serves only scattered labels: in a run, each of its additions would wait
  // four times as long for the one before.
  const bool needs_no_count = grouping.statistic() == Statistic::sum &&
                              usual.source == DType::float64 && destination.output != nullptr &&
                              survey.rows().count() <= GroupTuning::max_uncounted_rows &&
                              survey.mean_run() < GroupTuning::min_row_run;
  return needs_no_count ? *kernels.uncounted_sum : usual;
}

}  // namespace

Job::Job(const core::Grouping& grouping, const Survey& survey, const Destination& destination,
         int bands, int threads)
    : grouping(grouping),
      survey(survey),
      destination(destination),
      target(active_target()),
      kernel(choose_tally(grouping, survey, destination)),
      algebra(kernel.algebra),
      bands(bands),
      kept(grouping.fuse_kept(destination.strides)) {
  if (algebra == nullptr) {
    const Choice reduction = target.choose(grouping.state_signature(destination.dtype));
    algebra = reduction.kernel->algebra;
    arguments = reduction.arguments;
  }
  choose_columns();
  cut_slabs();
  if (has_narrow_cells() && survey.mean_run() < GroupTuning::min_series_run) {
    const int64_t cells = std::min(GroupTuning::copied_tallies / lanes,
                                   survey.rows().count() / GroupTuning::min_terms_per_part);
    copies = power_of_two_up_to(std::min(cells / destination.groups, GroupTuning::max_copies));
  }
  cut_parts();
  cut_ranges(threads);
}

/// Whether the rows are closer together in memory than the elements of one row.
bool Job::lies_across_rows(const core::Axis& axis) const {
  const int64_t pitch = survey.rows().pitch();
  return pitch != 0 && (axis.stride[0] == 0 || axis.stride[0] > pitch);
}

void Job::choose_columns() {
  const int64_t vector = algebra->lanes;
  const int64_t rows = survey.rows().count();
  int index = kept.rank - 1;
  if (index < 0) return;
  // A short axis with few rows would make tasks of a few elements each.
  if (kept.storage[index].size < vector &&
      kept.storage[index].size * rows < GroupTuning::min_series_elements) {
    const auto axes = kept.axes();
    index = std::ranges::max_element(axes, {}, &core::Axis::size) - axes.begin();
  }
  const core::Axis& axis = kept.storage[index];
  const bool is_narrow = axis.size < GroupTuning::min_columns;
  if (lies_across_rows(axis) && rows >= GroupTuning::min_series_elements &&
      (is_narrow || survey.mean_run() >= GroupTuning::min_untransposed_run)) {
    return;
  }
  column_index = index;
  column_axis = axis;
  const bool are_scattered = survey.mean_run() < GroupTuning::min_row_run;
  lanes = are_scattered && axis.size < vector ? power_of_two_up_to(2 * axis.size - 1) : vector;
}

void Job::cut_slabs() {
  const Rows& rows = survey.rows();
  const int64_t element_bytes = size_of(kernel.source);
  const int64_t columns = column_axis.size;
  const bool has_short_lines = rows.line_length() < rows.count() &&
                               rows.line_length() * columns < GroupTuning::min_line_elements;
  stages = bands > 1 || !is_stored_as(grouping.x(), kernel.source) || has_short_lines ||
           (is_series() ? rows.pitch() : column_axis.stride[0]) != element_bytes ||
           (columns < lanes && rows.pitch() != columns * element_bytes);
  overruns = columns < lanes && !stages;

  const int64_t staged_elements = GroupTuning::staged_bytes / element_bytes;
  int64_t width = GroupTuning::max_slab_columns;
  if (stages && !is_series()) {
    int64_t table_bytes = GroupTuning::table_bytes;
    if (lies_across_rows(column_axis)) {
      width = std::clamp(staged_elements / std::max<int64_t>(rows.count(), 1),
                         GroupTuning::min_transposed_columns, width);
    } else {
      table_bytes = GroupTuning::large_table_bytes;
    }
    // Each range stages the whole slab again, so it is better to narrow the slab.
    const int64_t cells = table_bytes / (bands * cell_bytes()) / destination.groups;
    width = std::clamp(cells * lanes, lanes, width);
  }
  const int64_t vectors = std::max<int64_t>(columns / lanes, 1);
  slabs_per_axis = ceil_div(vectors, width / lanes);
  slabs = slabs_per_axis * (kept.outputs / columns);
  max_columns = std::max(slab(0).columns.count, slab(slabs_per_axis - 1).columns.count);
  max_cells = ceil_div(max_columns, lanes);
  block_rows = GroupTuning::block_rows;
  if (stages) block_rows = std::clamp<int64_t>(staged_elements / max_columns, 1, block_rows);
}

void Job::cut_parts() {
  const int64_t rows = survey.rows().count();
  const int64_t groups = destination.groups;
  const auto share_of = [](const View& input) {
    return input.size() / kTuning.input_bytes_per_state_byte * size_of(input.dtype());
  };
  const int64_t state_budget =
      share_of(grouping.x()) + share_of(grouping.labels()) + kTuning.free_state_bytes;
  const int64_t most = std::min({
      survey.zones(),
      kTuning.max_tasks / slabs,
      rows * max_columns / GroupTuning::min_task_elements,
      rows / groups / (bands * copies * GroupTuning::min_terms_per_part),
      state_budget / algebra->state_bytes / slabs / (max_cells * lanes) / groups,
  });
  // A power of two divides evenly among the usual numbers of threads.
  parts = power_of_two_up_to(most);
}

/// The most ranges with which each label is read about `rereads` times more than once. A range
/// reads only the zones that reach into it, so sorted labels can afford any number.
int64_t Job::ranges_for(int64_t rereads) const {
  const auto groups = static_cast<double>(destination.groups);
  // With fewer rows than groups, reading them again costs little beside the work on the tables.
  const double free_rereads = groups / static_cast<double>(survey.rows().count() + 1);
  const double ranges =
      (static_cast<double>(rereads) + free_rereads) * groups / std::max(survey.mean_spread(), 1.0);
  return static_cast<int64_t>(std::min(groups, ranges));
}

void Job::cut_ranges(int threads) {
  const DefaultFloatEnvironment environment;
  const int64_t groups = destination.groups;
  const double work = (static_cast<double>(survey.rows().count()) + static_cast<double>(groups)) *
                      static_cast<double>(kept.outputs);
  threads = static_cast<int>(std::clamp<double>(work / GroupTuning::min_task_elements, 1, threads));
  const auto ranges_within = [&](int64_t table_bytes) {
    const int64_t group_bytes = bands * copies * max_cells * cell_bytes();
    return ceil_div(groups, std::max<int64_t>(table_bytes / group_bytes, 1));
  };
  const auto ranges_for_tasks = [&](int64_t tasks) { return ceil_div(tasks, parts * slabs); };

  // Passing over a label costs about as much as taking in one element. A narrow slab, or one that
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

Slab Job::slab(int64_t index) const {
  Slab slab{index, {kept.offset[0], 1, column_axis.stride[0]}, 1, kept.offset[1]};
  const auto step_along = [&](const core::Axis& axis, int64_t steps) {
    slab.columns.offset += steps * axis.stride[0];
    slab.destination_offset += steps * axis.stride[1];
  };
  const int64_t vectors = column_axis.size / lanes;
  // The last slab also takes the columns that fill no vector.
  const auto first_column = [&](int64_t i) {
    if (i == slabs_per_axis) return column_axis.size;
    return lanes * (vectors / slabs_per_axis * i + std::min(i, vectors % slabs_per_axis));
  };
  const int64_t along = index % slabs_per_axis;
  step_along(column_axis, first_column(along));
  slab.columns.count = first_column(along + 1) - first_column(along);
  slab.cells = ceil_div(slab.columns.count, lanes);
  index /= slabs_per_axis;
  for (int i = kept.rank - 1; i >= 0; --i) {
    if (i == column_index) continue;
    step_along(kept.storage[i], index % kept.storage[i].size);
    index /= kept.storage[i].size;
  }
  return slab;
}

// Tasks are taken in this order, so those that run at once read the same memory, or its neighbour.
Task Job::task(int64_t index) const {
  const int64_t first_label = index % ranges * range_groups;
  const int64_t part = index / ranges / slabs;
  return {.slab = slab(index / ranges % slabs),
          .labels = {first_label, std::min(range_groups, destination.groups - first_label)},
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
         line("slabs", slabs) + line("parts", parts) + line("ranges", ranges) +
         line("copies", copies) + line("table bytes", table_cells() * cell_bytes()) +
         "target: " + std::string(target.name);
}

}  // namespace axisfold::cpu::groups
