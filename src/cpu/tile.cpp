#include "cpu/tile.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

namespace axisfold::cpu {
namespace {

using plan::Loop;

/// Lists the offset of every index of a box, whose axes are added from the innermost out.
template <class Offset>
class OffsetList {
 public:
  explicit OffsetList(Offset* offsets) : offsets_(offsets) { offsets_[0] = 0; }

  void add_axis(int64_t size, int64_t stride) {
    if (count_ == 1) {
      for (int64_t i = 1; i < size; ++i) offsets_[i] = static_cast<Offset>(i * stride);
    } else {
      for (int64_t i = 1; i < size; ++i) {
        const auto shift = static_cast<Offset>(i * stride);
        for (int64_t j = 0; j < count_; ++j) offsets_[i * count_ + j] = offsets_[j] + shift;
      }
    }
    count_ *= size;
  }

  [[nodiscard]] std::span<const Offset> offsets() const {
    return {offsets_, static_cast<std::size_t>(count_)};
  }

 private:
  Offset* offsets_;
  int64_t count_ = 1;
};

/// Gives each lane of each group's wide row its output's value.
template <class Lane>
void spread(std::byte* wide, const std::byte* narrow, int64_t groups, int64_t outputs_per_group,
            std::span<const std::int32_t> output_of_lane) {
  for (int64_t group = 0; group < groups; ++group, narrow += outputs_per_group * sizeof(Lane)) {
    for (const std::int32_t output : output_of_lane) {
      std::memcpy(wide, narrow + output * sizeof(Lane), sizeof(Lane));
      wide += sizeof(Lane);
    }
  }
}

const std::byte* start_of(const View& view) { return static_cast<const std::byte*>(view.data()); }

}  // namespace

Tile::Tile(const Job& job, const plan::Plan& plan, const Scratch& scratch)
    : job_(job), plan_(plan), scratch_(scratch), target_(active_target()), rank_(plan.fused.rank) {
  int next = 0;
  for (int axis = 0; axis < rank_; ++axis) {
    extent_[axis] = 0;
    if (axis != plan.lane_axis) order_[next++] = axis;
  }
  for (int axis = 0; axis < rank_; ++axis) {
    const core::Axis& fused = plan.fused.storage[axis];
    if (plan.tile[axis] == fused.size || fused.reduced != (plan.term_tiles > 1)) continue;
    next_tile_ = plan.tile[axis] * fused.stride[kInput];
  }
  if (plan.lane_axis >= 0) order_[next] = plan.lane_axis;
}

void Tile::move_to(int64_t output_tile, int64_t term_tile) {
  offset_ = plan_.fused.offset;
  bool same_extents = true;
  for (int i = rank_ - 1; i >= 0; --i) {
    const core::Axis& axis = plan_.fused.storage[i];
    int64_t& index = axis.reduced ? term_tile : output_tile;
    int64_t start = 0;
    if (index != 0 && plan_.tile[i] != axis.size) {
      const int64_t tiles = plan::ceil_div(axis.size, plan_.tile[i]);
      start = index % tiles * plan_.tile[i];
      index /= tiles;
      for (int operand = 0; operand < core::kMaxOperands; ++operand) {
        offset_[operand] += start * axis.stride[operand];
      }
    }
    const int64_t extent = std::min(plan_.tile[i], axis.size - start);
    same_extents &= extent == extent_[i];
    extent_[i] = extent;
  }
  if (!same_extents) lay_out();
}

void Tile::lay_out() {
  const Operator& op = *job_.op;
  outputs_ = terms_ = 1;
  for (int i = rank_ - 1; i >= 0; --i) {
    const int axis = order_[i];
    const core::Axis& fused = plan_.fused.storage[axis];
    element_step_[axis] = outputs_ * terms_;
    output_step_[axis] = fused.reduced ? 0 : outputs_;
    stride_[axis] =
        plan_.staged ? element_step_[axis] * size_of(op.source[0]) : fused.stride[kInput];
    (fused.reduced ? terms_ : outputs_) *= extent_[axis];
  }
  list_lines();
  choose_visits();
  if (plan_.loop == Loop::wide_rows && op.lane_bytes >= 4) map_wide_lanes();

  const auto set_up_gather = [&](int operand, const View& view, DType lanes, bool whole_tile) {
    transfer_[operand].reset(target_, Transfer::Direction::gather, view.dtype(), view.byte_order(),
                             reads_as(view.dtype(), lanes) ? view.dtype() : lanes);
    set_up(transfer_[operand], operand, whole_tile);
  };
  if (plan_.staged) {
    set_up_gather(kInput, *job_.input, op.source[0], true);
    if (op.inputs == 2) set_up_gather(kSecondInput, *job_.second_input, op.source[1], true);
  }
  if (job_.parameter != nullptr) set_up_gather(kParameter, *job_.parameter, DType::float64, false);
  for (int i = 0; i < kMaxResults; ++i) {
    const MutableView* output = job_.outputs[i];
    if (output == nullptr) continue;
    const DType lanes = finisher(i).dtype;
    Transfer& transfer = transfer_[kFirstOutput + i];
    transfer.reset(target_, Transfer::Direction::scatter, output->dtype(), output->byte_order(),
                   reads_as(output->dtype(), lanes) ? output->dtype() : lanes);
    set_up(transfer, kFirstOutput + i, false);
  }
  first_dtype_.reset();
}

void Tile::set_up(Transfer& transfer, int operand, bool whole_tile) const {
  for (int axis = 0; axis < rank_; ++axis) {
    const core::Axis& fused = plan_.fused.storage[axis];
    if (fused.reduced && !whole_tile) continue;
    transfer.add_axis(extent_[axis], fused.stride[operand],
                      whole_tile ? element_step_[axis] : output_step_[axis]);
  }
  transfer.prepare(whole_tile ? outputs_ * terms_ : outputs_);
}

void Tile::list_lines() {
  int i = rank_ - 1;
  line_length_ = line_outputs_ = line_rows_ = 1;
  for (; i >= rank_ - plan_.line_rank; --i) {
    line_length_ *= extent_[order_[i]];
    if (!plan_.fused.storage[order_[i]].reduced) line_outputs_ *= extent_[order_[i]];
  }
  OffsetList kept(scratch_.kept_offsets);
  OffsetList reduced(scratch_.reduced_offsets);
  leftover_length_ = 0;
  if (plan_.line_rows > 1) {
    const int axis = order_[i--];
    line_rows_ = std::min(plan_.line_rows, extent_[axis]);
    const int64_t whole_lines = extent_[axis] / line_rows_;
    reduced.add_axis(whole_lines, line_rows_ * stride_[axis]);
    leftover_start_ = whole_lines * line_rows_ * stride_[axis];
    leftover_length_ = extent_[axis] % line_rows_ * line_length_;
    line_length_ *= line_rows_;
  }
  for (int outer = i; outer >= 0; --outer) {
    const int axis = order_[outer];
    (plan_.fused.storage[axis].reduced ? reduced : kept).add_axis(extent_[axis], stride_[axis]);
  }
  kept_ = kept.offsets();
  reduced_ = reduced.offsets();
  if (leftover_length_ == 0) return;
  OffsetList leftover(scratch_.leftover_offsets);
  for (; i >= 0; --i) {
    const int axis = order_[i];
    if (plan_.fused.storage[axis].reduced) leftover.add_axis(extent_[axis], stride_[axis]);
  }
  leftover_ = leftover.offsets();
}

void Tile::choose_visits() {
  const int64_t line_bytes = line_length_ * size_of(job_.op->source[0]);
  rows_per_visit_ = kMinRowsPerVisit;
  if (plan_.loop == Loop::rows) {
    neighbours_ = line_bytes <= kMaxNeighbourBytes;
    const bool adjacent = kept_.size() > 1 && kept_[1] == line_bytes;
    next_visit_ = neighbours_ && adjacent ? kNeighbourPrefetchBytes : 0;
  } else if (line_bytes * kMinRowsPerVisit > kVisitBytes) {
    const int64_t pitch = reduced_.size() > 1 ? reduced_[1] : 0;
    const bool share_cache_sets = pitch % kCacheWayBytes == 0;
    if (share_cache_sets) rows_per_visit_ = kAliasedRowsPerVisit;
    // Adjacent lines are too short for the hardware to see each as a stream.
    const bool next_visit_follows =
        pitch == line_bytes && pitch < kStreamBytes && !share_cache_sets;
    next_visit_ = next_visit_follows ? rows_per_visit_ * pitch : kColumnPrefetchBytes;
  } else {
    rows_per_visit_ = kVisitBytes / line_bytes;
    next_visit_ = kVisitBytes;
    if (!plan_.staged && std::ssize(reduced_) >= 2 * rows_per_visit_) {
      rows_per_visit_ -= rows_per_visit_ % kStreams;
      next_visit_ = reduced_[rows_per_visit_ / kStreams];
      deal_rows();
    }
  }
  if (!plan_.staged) return;
  int64_t span = 0;
  for (int axis = 0; axis < rank_; ++axis) {
    span += (extent_[axis] - 1) * plan_.fused.storage[axis].stride[kInput];
  }
  is_compact_ = span / 4 <= outputs_ * terms_ * size_of(job_.input->dtype());
}

// Orders the lines so that each visit reads from several distant places, as the rows loop does.
void Tile::deal_rows() {
  const int64_t length = std::ssize(reduced_) / kStreams;
  int64_t* dealt = scratch_.dealt_offsets;
  for (int64_t i = 0; i < length; ++i) {
    for (int stream = 0; stream < kStreams; ++stream) *dealt++ = reduced_[stream * length + i];
  }
  std::copy(reduced_.begin() + kStreams * length, reduced_.end(), dealt);
  reduced_ = {scratch_.dealt_offsets, reduced_.size()};
}

void Tile::map_wide_lanes() {
  OffsetList lanes(scratch_.output_of_lane);
  for (int axis = rank_ - 1; axis >= rank_ - plan_.line_rank; --axis) {
    lanes.add_axis(extent_[axis], output_step_[axis]);
  }
  lanes.add_axis(line_rows_, 0);
}

void Tile::load() {
  const std::array<const View*, 2> views{job_.input, job_.second_input};
  for (int i = 0; i < job_.op->inputs; ++i) {
    input_[i] = start_of(*views[i]) + offset_[i];
    if (!plan_.staged) continue;
    // Rows of 19 bool: 1.9 against 2.7 times the floor. The loops over 8-byte elements are slow
    // enough to fetch a compact tile alone.
    const bool prefetches = i == 0 && (!is_compact_ || size_of(job_.input->dtype()) < 8);
    transfer_[i].gather(scratch_.staged[i], input_[i], scratch_.spare, prefetches ? next_tile_ : 0);
    input_[i] = scratch_.staged[i];
  }
  if (job_.op->inputs == 1) input_[1] = input_[0];
  prefetch_ = next_visit_;
  if (plan_.staged) {
    // While the loops read the staged copy, the next tile is on its way from memory.
    const std::byte* source = start_of(*job_.input) + offset_[kInput];
    const auto gap =
        reinterpret_cast<std::intptr_t>(source) - reinterpret_cast<std::intptr_t>(input_[0]);
    prefetch_ = is_compact_ ? gap + next_tile_ : 0;
  }
  has_been_read_ = false;
}

void Tile::first(DType dtype, std::byte* to) {
  if (first_dtype_ != dtype) {
    first_.reset(target_, Transfer::Direction::gather, job_.op->source[0], std::endian::native,
                 dtype);
    for (int i = 0; i < rank_; ++i) {
      const int axis = order_[i];
      if (plan_.fused.storage[axis].reduced) continue;
      first_.add_axis(extent_[axis], stride_[axis], output_step_[axis]);
    }
    first_.prepare(outputs_);
    first_dtype_ = dtype;
  }
  first_.gather(to, input_[0], scratch_.spare);
}

void Tile::parameter(std::byte* doubles) const {
  transfer_[kParameter].gather(doubles, start_of(*job_.parameter) + offset_[kParameter],
                               scratch_.spare);
}

const Finisher& Tile::finisher(int output) const {
  const Operator& op = *job_.op;
  const bool narrow =
      !keeps_states(job_, plan_) && job_.outputs[output]->dtype() == op.narrow.dtype;
  return narrow ? op.narrow : op.wide;
}

std::byte* Tile::place_of(int output) const {
  if (!transfer_[kFirstOutput + output].is_plain_copy()) return nullptr;
  return static_cast<std::byte*>(job_.outputs[output]->data()) + offset_[kFirstOutput + output];
}

void Tile::store(int output, const std::byte* lanes, int64_t shift) const {
  auto* start = static_cast<std::byte*>(job_.outputs[output]->data());
  const int operand = kFirstOutput + output;
  transfer_[operand].scatter(start + offset_[operand] + shift, lanes, scratch_.spare);
}

Lines Tile::lines(Planes context, Planes sums) const {
  return {.input = input_,
          .kept = kept_,
          .reduced = reduced_,
          .length = line_length_,
          .sums_per_line = line_length_,
          .context = context,
          .sums = sums,
          .fresh = true,
          .arguments = &job_.arguments,
          .rows_per_visit = rows_per_visit_,
          .max_chain = job_.op->max_chain,
          .prefetch = prefetch_,
          .neighbours = neighbours_};
}

bool Tile::reduce_in_registers(std::byte* to) const {
  const Operator& op = *job_.op;
  return op.short_columns != nullptr && finisher(0).dtype == op.source[0] &&
         (plan_.loop == Loop::columns || plan_.loop == Loop::transposed) &&
         op.short_columns(lines({}, {}), to);
}

void Tile::fold(const Fold& pass, Planes context, Planes sums) const {
  Lines whole = lines(context, sums);
  // A further pass finds the tile in cache, and can fetch the next one. Rows of 53 float64: 1.8
  // against 2.3 times the floor. Long rows and columns measured slower with it.
  const bool has_short_runs = neighbours_ || (plan_.loop == Loop::wide_rows && kept_.size() > 1);
  if (std::exchange(has_been_read_, true) && has_short_runs && !plan_.staged) {
    whole.prefetch = next_tile_;
  }
  if (plan_.loop == Loop::wide_rows) return fold_wide_rows(pass, whole);
  (plan_.loop == Loop::rows ? pass.rows : pass.columns)(whole);
}

void Tile::fold_wide_rows(const Fold& pass, Lines lines) const {
  const auto groups = static_cast<int64_t>(kept_.size());
  for (int plane = 0; plane < pass.contexts; ++plane) {
    (pass.lane_bytes == sizeof(double)
         ? spread<double>
         : spread<float>)(scratch_.wide_context.at(plane), lines.context.at(plane), groups,
                          line_outputs_,
                          {scratch_.output_of_lane, static_cast<std::size_t>(line_length_)});
  }
  const Planes sums = lines.sums;
  lines.context = scratch_.wide_context;
  lines.sums = scratch_.wide_sums[0];
  pass.columns(lines);
  if (leftover_length_ > 0) {
    lines.input = {input_[0] + leftover_start_, input_[1] + leftover_start_};
    lines.reduced = leftover_;
    lines.length = leftover_length_;
    lines.fresh = false;
    pass.columns(lines);
  }

  // The line's reduced axes are folded from the outermost in, where vectors are fullest.
  Planes from = scratch_.wide_sums[0];
  Planes to = scratch_.wide_sums[1];
  int64_t outer = groups;
  int64_t inner = line_length_;
  bool done = false;
  const auto collapse = [&](int64_t count) {
    if (done) return;
    inner /= count;
    done = outer * inner == outputs_;
    if (count == 1 && !done) return;
    pass.collapse(done ? sums : to, from, outer, count, inner);
    std::swap(from, to);
  };
  collapse(line_rows_);
  for (int axis = rank_ - plan_.line_rank; axis < rank_; ++axis) {
    if (plan_.fused.storage[axis].reduced) {
      collapse(extent_[axis]);
    } else {
      outer *= extent_[axis];
      inner /= extent_[axis];
    }
  }
}

}  // namespace axisfold::cpu
