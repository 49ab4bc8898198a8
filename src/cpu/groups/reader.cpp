#include "cpu/groups/reader.hpp"

#include <algorithm>
#include <cstring>

namespace axisfold::cpu::groups {

Reader::Reader(const Job& job, core::Arena& arena)
    : job_(job), kernels_(*job.target.groups), rows_(job.survey.rows()) {
  const int64_t rows = std::min(job.block_rows, rows_.count());
  const int64_t list_bytes = Planes::pitch_for(rows * size_of(DType::int64));
  for (int64_t** list : {&picks_.group, &picks_.row, &picks_.end_row}) {
    *list = reinterpret_cast<int64_t*>(arena.take_bytes(list_bytes));
  }
  labels_ = {arena.take_bytes(list_bytes), arena.take_bytes(list_bytes)};
  if (!job.stages && !job.overruns) return;
  const int64_t bytes = Planes::pitch_for(rows * job.max_columns * size_of(job.kernel.source));
  x_ = {arena.take_bytes(bytes), arena.take_bytes(bytes)};
}

void Reader::start(const Task& task) {
  task_ = task;
  zone_ = task.first_zone;
  skip_to_zone_in_range();
}

void Reader::skip_to_zone_in_range() {
  const LabelRange range = task_.labels;
  for (; !is_done(); ++zone_) {
    const LabelSummary& zone = job_.survey.zone(zone_);
    if (zone.greatest >= range.first &&
        static_cast<int64_t>(zone.least) < range.first + range.count) {
      break;
    }
  }
  row_ = job_.survey.first_row(zone_);
}

int64_t Reader::read_block(Table& table) {
  const LabelSummary& zone = job_.survey.zone(zone_);
  const int64_t zone_end = job_.survey.first_row(zone_ + 1);
  const int64_t first = row_;
  int64_t rows = std::min(job_.block_rows, zone_end - first);
  if (!job_.stages) rows = std::min(rows, rows_.rest_of_line(first));

  const bool is_series = job_.is_series();
  const bool has_runs = job_.has_runs(zone_) && (!is_series || rows >= job_.algebra->lanes);
  const bool has_one_label =
      has_runs && zone.most_negative >= 0 && static_cast<int64_t>(zone.least) == zone.greatest;
  const std::byte* const labels = has_one_label ? nullptr : rows_.labels(first, rows, labels_);
  picks_.count = 0;
  if (has_one_label) {
    pick_run(zone.greatest, 0, rows);
  } else if (has_runs) {
    pick_runs(labels, rows);
  } else if (!is_series) {
    kernels_.pick_rows(labels, rows, task_.labels, picks_);
  }

  const bool picks_as_it_goes = is_series && !has_runs;
  if (picks_as_it_goes || picks_.count > 0) {
    const TallyKernel& kernel = job_.kernel;
    const auto take = [&](const Block& block, const Cells& cells) {
      if (picks_as_it_goes) return kernel.scattered_elements(block, labels, cells);
      if (is_series) return kernel.runs_of_elements(block, picks_, cells);
      return (has_runs ? kernel.runs_of_rows : kernel.scattered_rows)(block, picks_, cells);
    };
    const Block block = block_of(first, rows);
    if (job_.bands == 1) all_ordinary_ &= take(block, table.cells(0));
    for (int band = 0; job_.bands > 1 && band < job_.bands; ++band) {
      kernels_.keep_band(x_.spare, block.x, rows * block.columns, kernel.ordinary,
                         kBandUnits[band]);
      take({x_.spare, rows, block.columns, block.pitch}, table.cells(band));
    }
  }

  row_ += rows;
  if (row_ == zone_end) {
    ++zone_;
    skip_to_zone_in_range();
  }
  return rows * task_.slab.columns.count;
}

void Reader::pick_runs(const std::byte* labels, int64_t rows) {
  // The runs that are picked overwrite this list, but never ahead of where it is read.
  const int64_t* const ends = picks_.end_row;
  const int64_t runs = kernels_.find_run_ends(labels, rows, picks_.end_row);
  for (int64_t i = 0, first = 0; i < runs; ++i) {
    const int64_t end = ends[i];
    int64_t label = 0;
    std::memcpy(&label, labels + first * sizeof(label), sizeof(label));
    pick_run(label, first, end);
    first = end;
  }
}

void Reader::pick_run(int64_t label, int64_t first_row, int64_t end_row) {
  const LabelRange range = task_.labels;
  if (label < range.first || label - range.first >= range.count) return;
  const int64_t i = picks_.count++;
  picks_.group[i] = label - range.first;
  picks_.row[i] = first_row;
  picks_.end_row[i] = end_row;
}

Block Reader::block_of(int64_t first, int64_t rows) const {
  const Columns& columns = task_.slab.columns;
  const bool is_at_end = job_.overruns && rows_.rest_of_line(first) < rows + job_.lanes;
  if (!job_.stages && !is_at_end) {
    return {rows_.x_at(first) + columns.offset, rows, columns.count, rows_.pitch()};
  }
  rows_.stage(first, rows, columns, job_.kernel.source, x_);
  return {x_.buffer, rows, columns.count, columns.count * size_of(job_.kernel.source)};
}

}  // namespace axisfold::cpu::groups
