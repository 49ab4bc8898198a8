#include "cpu/groups/reader.hpp"

#include <algorithm>
#include <cstring>

namespace axisfold::cpu::groups {
namespace {

/// Some rows of a panel.
class BlockElements final : public Elements {
 public:
  BlockElements(const Rows& rows, int64_t first, int64_t count, const Columns& columns)
      : rows_(rows), first_(first), count_(count), columns_(columns) {}

  const std::byte* read(Operand operand, DType dtype, std::byte* buffer,
                        std::byte* spare) const override {
    return rows_.read(operand, first_, count_, columns_, dtype, {buffer, spare});
  }
  void write_positions(int64_t* to) const override {
    rows_.write_positions(first_, count_, columns_, to);
  }

 private:
  const Rows& rows_;
  const int64_t first_;
  const int64_t count_;
  const Columns& columns_;
};

/// Moves the bytes to `buffer`, where a whole vector can be read.
const std::byte* padded(const std::byte* from, int64_t bytes, std::byte* buffer) {
  return static_cast<std::byte*>(std::memmove(buffer, from, bytes));
}

}  // namespace

Reader::Reader(const Job& job, core::Arena& arena)
    : job_(job), kernels_(*job.target.groups), rows_(job.rows) {
  const int64_t rows = std::min(job.block_rows, rows_.count());
  const int64_t list_bytes = Planes::pitch_for(rows * size_of(DType::int64));
  for (int64_t** list : {&picks_.group, &picks_.row, &picks_.end_row}) {
    *list = reinterpret_cast<int64_t*>(arena.take_bytes(list_bytes));
  }
  labels_ = {arena.take_bytes(list_bytes), arena.take_bytes(list_bytes)};
  if (job.terms.leaves_mask()) mask_ = arena.take_bytes(Planes::pitch_for(rows * job.max_columns));
  const bool may_stage_all = job.stages || job.overruns;
  staging_ =
      job.terms.make_buffers(may_stage_all ? rows * job.max_columns : job.algebra->lanes, arena);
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
  const int64_t zone_end = job_.survey.first_row(zone_ + 1);
  const int64_t first = row_;
  int64_t rows = std::min(job_.block_rows, zone_end - first);
  if (!job_.stages) rows = std::min(rows, rows_.rest_of_line(first));

  const bool is_series = job_.is_series();
  const bool has_runs = job_.has_runs(zone_) && !is_short(rows);
  if (is_series && !has_runs) {
    SomeLabels labels = rows_.narrow_labels(first, rows, labels_);
    if (is_short(rows)) labels.first = padded(labels.first, rows * labels.bytes, labels_.buffer);
    all_ordinary_ &= job_.loops.scattered_elements(block_of(first, rows), labels, table.cells());
  } else if (pick(first, rows, has_runs)) {
    const Loops& loops = job_.loops;
    const auto picked =
        is_series ? loops.runs_of_elements : (has_runs ? loops.runs_of_rows : loops.scattered_rows);
    all_ordinary_ &= picked(block_of(first, rows), picks_, table.cells());
  }

  row_ += rows;
  if (row_ == zone_end) {
    ++zone_;
    skip_to_zone_in_range();
  }
  return rows * task_.panel.columns.count;
}

bool Reader::pick(int64_t first, int64_t rows, bool has_runs) {
  const LabelSummary& zone = job_.survey.zone(zone_);
  picks_.count = 0;
  if (has_runs && zone.most_negative >= 0 && static_cast<int64_t>(zone.least) == zone.greatest) {
    pick_run(zone.greatest, 0, rows);
  } else if (has_runs) {
    pick_runs(rows_.labels(first, rows, labels_), rows);
  } else {
    kernels_.pick_rows(rows_.labels(first, rows, labels_), rows, task_.labels, picks_);
  }
  return picks_.count > 0;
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

Block Reader::block_of(int64_t first, int64_t rows) {
  const Columns& columns = task_.panel.columns;
  const Terms& terms = job_.terms;
  const std::byte* const x = rows_.address(kX, first) + columns.offset[kX];
  Block block{.x = x,
              .rows = rows,
              .columns = columns.count,
              .pitch = rows_.pitch(),
              .plane_pitch = staging_.terms.pitch,
              .intake = terms.intake(),
              .source = terms.source(),
              .where = nullptr,
              .where_pitch = columns.count,
              .inverts_where = job_.call.operands.signature.scalars.inverts_where,
              .x_origin = {x, rows_.pitch()},
              .labels_origin = {rows_.address(kCodes, first), rows_.pitch(kCodes)}};
  const bool is_at_end = job_.overruns && rows_.rest_of_line(first) < rows + job_.lanes;
  if (job_.stages || is_at_end || is_short(rows)) {
    all_ordinary_ &=
        terms.stage(BlockElements(rows_, first, rows, columns), rows * columns.count, staging_);
    block.x = staging_.terms.base;
    block.pitch = columns.count * size_of(block.source);
  }
  if (!terms.leaves_mask()) return block;
  if (!job_.is_series() && columns.stride[kWhere] == 1 && rows <= rows_.rest_of_line(first)) {
    block.where = rows_.address(kWhere, first) + columns.offset[kWhere];
    block.where_pitch = rows_.pitch(kWhere);
  } else {
    block.where = rows_.read(kWhere, first, rows, columns, DType::boolean, {mask_, nullptr});
    if (is_short(rows)) block.where = padded(block.where, rows, mask_);
  }
  return block;
}

}  // namespace axisfold::cpu::groups
