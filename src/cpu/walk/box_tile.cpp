#include "cpu/walk/box_tile.hpp"

#include <algorithm>
#include <cstring>
#include <span>

#include "cpu/walk/cursor.hpp"

namespace axisfold::cpu {
namespace {

/// Gives each lane of each sheet's joined line the value of the output that it belongs to.
template <class Lane>
void spread_over_lines(std::byte* lanes, const std::byte* values, const TileLayout& layout) {
  const std::span output_of_lane(layout.joined.output_of_lane, layout.length);
  const int64_t sheet_bytes = layout.joined.outputs_per_sheet * sizeof(Lane);
  for (int64_t left = layout.sheets; left > 0; --left, values += sheet_bytes) {
    for (const std::int32_t output : output_of_lane) {
      std::memcpy(lanes, values + output * sizeof(Lane), sizeof(Lane));
      lanes += sizeof(Lane);
    }
  }
}

/// The addresses lie in different allocations, so they are subtracted as integers.
int64_t bytes_between(const std::byte* from, const std::byte* to) {
  return reinterpret_cast<std::intptr_t>(to) - reinterpret_cast<std::intptr_t>(from);
}

}  // namespace

BoxTile::BoxTile(const Walk& walk, const TileCursor& cursor, const core::Addresses& addresses,
                 std::byte* scratch)
    : Tile({cursor.layout->outputs, cursor.layout->terms, walk.choice.arguments, walk.statistics,
            walk.has_lone_tiles}),
      walk_(walk),
      cursor_(cursor),
      layout_(*cursor.layout),
      addresses_(addresses),
      scratch_(scratch) {
  move_to_band(0);
}

void BoxTile::move_to_band(int64_t index) {
  if (index == band_index_) return;
  band_index_ = index;
  band_ = index + 1 < layout_.bands ? layout_.first_band : layout_.last_band;
  std::byte* const spare = walk_.scratch.spare.in(scratch_).base;
  for (int i = 0; i < walk_.bindings.input_count; ++i) {
    const InputLayout& input = band_->inputs[i];
    data_[i] = input.table != nullptr ? input.table : source(walk_.bindings.inputs[i].slot);
    if (input.staging == nullptr) continue;
    std::byte* staged = walk_.scratch.staged[i].in(scratch_).base;
    input.staging->gather(staged, data_[i], spare, input.prefetch.while_staging);
    data_[i] = staged;
  }
  for (int i = 0; i < walk_.choice.screen_count; ++i) {
    const Screen& screen = walk_.choice.screens[i];
    screen.apply(walk_.scratch.staged[screen.changes].in(scratch_).base,
                 data_[walk_.kernel.input_count + i], band_->outputs * band_->terms);
  }
}

TilePositions BoxTile::positions() const {
  const int slot = walk_.bindings.inputs[walk_.bindings.position_input].slot;
  TilePositions positions = layout_.positions;
  positions.first += cursor_.offset[slot];
  return positions;
}

const std::byte* BoxTile::source(int slot) const {
  const std::byte* start = addresses_[slot] + cursor_.offset[slot];
  if (band_index_ == 0) return start;
  const Schedule& schedule = walk_.schedule;
  return start + band_index_ * schedule.band_extent *
                     schedule.fused.storage[schedule.band_axis].stride[slot];
}

void BoxTile::first(DType dtype, std::byte* to) {
  move_to_band(0);
  band_->first->gathering_as(dtype).gather(to, data_[0], walk_.scratch.spare.in(scratch_).base);
}

void BoxTile::mean(std::byte* doubles) const {
  layout_.mean->gather(doubles, source(walk_.bindings.mean_per_output.slot),
                       walk_.scratch.spare.in(scratch_).base);
}

Lines BoxTile::lines(Planes context, Planes sums) const {
  Lines lines;
  for (int i = 0; i < walk_.kernel.input_count; ++i) {
    const InputLayout& input = band_->inputs[i];
    int64_t distance = has_been_read_ ? input.prefetch.later_passes : input.prefetch.first_pass;
    if (input.prefetch.from_source) {
      distance += bytes_between(data_[i], source(walk_.bindings.inputs[i].slot));
    }
    lines.input[i] = {data_[i], input.kept, input.reduced, distance,
                      walk_.schedule.staging[i] == Staging::vectors ? 0 : -1};
  }
  lines.sheets = layout_.sheets;
  lines.rows = band_->rows;
  lines.length = band_->length;
  lines.lanes_per_sheet = layout_.length;
  lines.context = context;
  lines.sums = sums;
  lines.fresh = band_index_ == 0;
  lines.arguments = &arguments();
  lines.rows_per_visit = band_->pace.rows_per_visit;
  lines.max_chain = walk_.kernel.max_chain;
  lines.turning_column = band_->inputs[0].prefetch.turning_column;
  lines.turned_prefetch = lines.input[0].prefetch + band_->inputs[0].prefetch.turn;
  lines.reads_neighbours = layout_.pace.reads_neighbours;
  return lines;
}

void BoxTile::fold(const Fold& pass, Planes context, Planes sums) {
  fold_bands(pass, context, sums, layout_.bands);
  has_been_read_ = true;
}

bool BoxTile::fold_head(const Fold& pass, Planes context, Planes sums) {
  if (layout_.bands > 1) {
    fold_bands(pass, context, sums, 1);
    return true;
  }
  const Loop loop = walk_.schedule.loop;
  if (loop == Loop::joined_rows || layout_.terms < 3 * Tuning::head_elements) return false;
  Lines head = lines(context, sums);
  if (loop == Loop::rows) {
    head.rows = 1;
    head.length = std::min(head.length, Tuning::head_elements);
    pass.rows(head);
  } else {
    head.rows = Tuning::head_rows;
    pass.columns(head);
  }
  return true;
}

void BoxTile::fold_bands(const Fold& pass, Planes context, Planes sums, int64_t bands) {
  if (walk_.schedule.loop == Loop::joined_rows) return fold_joined_rows(pass, context, sums, bands);
  for (int64_t band = 0; band < bands; ++band) {
    move_to_band(band);
    (walk_.schedule.loop == Loop::rows ? pass.rows : pass.columns)(lines(context, sums));
  }
}

void BoxTile::fold_joined_rows(const Fold& pass, Planes context, Planes sums, int64_t bands) {
  const JoinedRows& joined = layout_.joined;
  const Planes spread = walk_.scratch.joined_context.in(scratch_);
  for (int plane = 0; plane < pass.contexts; ++plane) {
    (pass.lane_bytes == sizeof(double)
         ? spread_over_lines<double>
         : spread_over_lines<float>)(spread.at(plane), context.at(plane), layout_);
  }
  Planes from = walk_.scratch.joined_sums[0].in(scratch_);
  Planes to = walk_.scratch.joined_sums[1].in(scratch_);
  for (int64_t band = 0; band < bands; ++band) {
    move_to_band(band);
    Lines run = lines(spread, from);
    pass.columns(run);
    if (band_->joined.leftover_rows == 0) continue;
    for (int i = 0; i < walk_.kernel.input_count; ++i) {
      run.input[i].reduced = band_->inputs[i].leftover;
    }
    run.rows = band_->joined.leftover_rows;
    run.length = band_->joined.leftover_length;
    run.fresh = false;
    pass.columns(run);
  }
  for (const Collapse& step : joined.collapses) {
    const bool is_last = &step == &joined.collapses.back();
    pass.collapse(is_last ? sums : to, from, step.outer, step.count, step.inner);
    std::swap(from, to);
  }
}

}  // namespace axisfold::cpu
