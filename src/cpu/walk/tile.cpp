#include "cpu/walk/tile.hpp"

#include <algorithm>
#include <cstring>
#include <span>

#include "cpu/walk/cursor.hpp"

namespace axisfold::cpu {
namespace {

/// Gives each lane of each group's joined line the value of the output that it belongs to.
template <class Lane>
void spread_over_lines(std::byte* lanes, const std::byte* values, const TileLayout& layout) {
  const std::span output_of_lane(layout.joined.output_of_lane, layout.length);
  const int64_t group_bytes = layout.joined.outputs_per_group * sizeof(Lane);
  for (int64_t left = layout.groups; left > 0; --left, values += group_bytes) {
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

Tile::Tile(const Walk& walk, const TileCursor& cursor, const core::Addresses& addresses,
           std::byte* scratch)
    : walk_(walk),
      cursor_(cursor),
      layout_(*cursor.layout),
      addresses_(addresses),
      scratch_(scratch) {
  for (int i = 0; i < walk.bindings.input_count; ++i) {
    const InputLayout& input = layout_.inputs[i];
    data_[i] = input.table != nullptr ? input.table : source(walk.bindings.inputs[i].slot);
    if (input.staging == nullptr) continue;
    std::byte* staged = walk.scratch.staged[i].in(scratch).base;
    input.staging->gather(staged, data_[i], walk.scratch.spare.in(scratch).base,
                          input.prefetch.while_staging);
    data_[i] = staged;
  }
  for (int i = 0; i < walk.choice.screen_count; ++i) {
    const Screen& screen = walk.choice.screens[i];
    screen.apply(walk.scratch.staged[screen.changes].in(scratch).base,
                 data_[walk.kernel.input_count + i], layout_.outputs * layout_.terms);
  }
}

int64_t Tile::outputs() const { return layout_.outputs; }

int64_t Tile::terms() const { return layout_.terms; }

const Arguments& Tile::arguments() const { return walk_.choice.arguments; }

bool Tile::is_lone() const { return walk_.has_lone_tiles; }

bool Tile::wants(Statistic statistic) const { return walk_.statistics.has(statistic); }

TilePositions Tile::positions() const {
  const int slot = walk_.bindings.inputs[walk_.bindings.position_input].slot;
  TilePositions positions = layout_.positions;
  positions.first += cursor_.offset[slot];
  return positions;
}

const std::byte* Tile::source(int slot) const { return addresses_[slot] + cursor_.offset[slot]; }

void Tile::first(DType dtype, std::byte* to) const {
  layout_.first->gathering_as(dtype).gather(to, data_[0], walk_.scratch.spare.in(scratch_).base);
}

void Tile::mean(std::byte* doubles) const {
  layout_.mean->gather(doubles, source(walk_.bindings.mean_per_output.slot),
                       walk_.scratch.spare.in(scratch_).base);
}

Lines Tile::lines(Planes context, Planes sums) const {
  Lines lines;
  for (int i = 0; i < walk_.kernel.input_count; ++i) {
    const InputLayout& input = layout_.inputs[i];
    int64_t distance = has_been_read_ ? input.prefetch.later_passes : input.prefetch.first_pass;
    if (input.prefetch.from_source) {
      distance += bytes_between(data_[i], source(walk_.bindings.inputs[i].slot));
    }
    lines.input[i] = {data_[i], input.kept, input.reduced, distance,
                      walk_.schedule.staging[i] == Staging::vectors ? 0 : -1};
  }
  lines.groups = layout_.groups;
  lines.rows = layout_.rows;
  lines.length = lines.lanes_per_group = layout_.length;
  lines.context = context;
  lines.sums = sums;
  lines.fresh = true;
  lines.arguments = &arguments();
  lines.rows_per_visit = layout_.pace.rows_per_visit;
  lines.max_chain = walk_.kernel.max_chain;
  lines.reads_neighbours = layout_.pace.reads_neighbours;
  return lines;
}

void Tile::fold(const Fold& pass, Planes context, Planes sums) {
  Lines whole = lines(context, sums);
  has_been_read_ = true;
  if (walk_.schedule.loop == Loop::joined_rows) return fold_joined_rows(pass, whole);
  (walk_.schedule.loop == Loop::rows ? pass.rows : pass.columns)(whole);
}

void Tile::fold_joined_rows(const Fold& pass, Lines& lines) const {
  const JoinedRows& joined = layout_.joined;
  const Planes context = walk_.scratch.joined_context.in(scratch_);
  for (int plane = 0; plane < pass.contexts; ++plane) {
    (pass.lane_bytes == sizeof(double)
         ? spread_over_lines<double>
         : spread_over_lines<float>)(context.at(plane), lines.context.at(plane), layout_);
  }
  const Planes sums = lines.sums;
  Planes from = walk_.scratch.joined_sums[0].in(scratch_);
  Planes to = walk_.scratch.joined_sums[1].in(scratch_);
  lines.context = context;
  lines.sums = from;
  pass.columns(lines);
  if (joined.leftover_rows > 0) {
    for (int i = 0; i < walk_.kernel.input_count; ++i) {
      lines.input[i].reduced = layout_.inputs[i].leftover;
    }
    lines.rows = joined.leftover_rows;
    lines.length = joined.leftover_length;
    lines.fresh = false;
    pass.columns(lines);
  }
  for (const Collapse& step : joined.collapses) {
    const bool is_last = &step == &joined.collapses.back();
    pass.collapse(is_last ? sums : to, from, step.outer, step.count, step.inner);
    std::swap(from, to);
  }
}

}  // namespace axisfold::cpu
