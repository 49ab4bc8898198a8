#include "cpu/walk/layout.hpp"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

namespace axisfold::cpu {
namespace {

using Direction = Transfer::Direction;

/// Lists the offset of every index of a box, whose axes are added from the innermost out.
template <class Offset>
class OffsetList {
 public:
  OffsetList(Offset* offsets, Offset first) : offsets_(offsets) { offsets_[0] = first; }

  void add_axis(int64_t size, int64_t stride) {
    if (count_ == 1) {
      for (int64_t i = 1; i < size; ++i) {
        offsets_[i] = offsets_[0] + static_cast<Offset>(i * stride);
      }
    } else {
      for (int64_t i = 1; i < size; ++i) {
        const auto shift = static_cast<Offset>(i * stride);
        for (int64_t j = 0; j < count_; ++j) offsets_[i * count_ + j] = offsets_[j] + shift;
      }
    }
    count_ *= size;
  }

  [[nodiscard]] Offset* offsets() const { return offsets_; }

 private:
  Offset* offsets_;
  int64_t count_ = 1;
};

/// An axis of a tile, in the order that the loops see.
struct TileAxis {
  const core::Axis* fused;
  int64_t extent;
  int64_t output_step;  ///< In a plane.
  // The rest is of the input that is being laid out.
  int64_t source_stride = 0;  ///< In bytes, where it is staged from.
  int64_t stride = 0;         ///< In bytes, where the loops read.
  int64_t staged_extent = 0;
  int64_t staged_step = 0;
};

template <class Position>
void count_up(std::byte* to, int64_t count) {
  auto* const positions = reinterpret_cast<Position*>(to);
  std::iota(positions, positions + count, Position{0});
}

/// What the loops read in place of a mask, when the call has none.
constexpr auto kAllTrue = [] {
  std::array<std::byte, kMaxVectorBytes> flags{};
  flags.fill(std::byte{1});
  return flags;
}();

class LayoutMaker {
 public:
  LayoutMaker(const Walk& walk, const std::array<int64_t, kMaxRank>& extents, const Tuning& tuning,
              core::Arena& arena)
      : walk_(walk),
        schedule_(walk.schedule),
        tuning_(tuning),
        arena_(arena),
        rank_(schedule_.fused.rank),
        axes_(arena.take<TileAxis>(rank_)),
        layout_(*new(arena.take<TileLayout>(1)) TileLayout) {
    order_axes(extents);
    measure_lines();
    layout_.pace = choose_pace(schedule_, layout_.rows, layout_.length * read_bytes(0),
                               streamed_inputs(), tuning);
    if (walk.bindings.position_input >= 0) layout_.pace.interleaves_rows = false;
    if (schedule_.band_axis >= 0 && extents[schedule_.band_axis] > schedule_.band_extent) {
      lay_out_bands(extents);
    } else {
      // Laying out an input overwrites the strides in `axes_`. x goes last, because the steps below
      // need its strides.
      for (int i = walk.bindings.input_count - 1; i >= 0; --i) lay_out_input(i);
    }
    if (schedule_.loop == Loop::joined_rows) lay_out_joined_rows();
    set_up_planes();
  }

  [[nodiscard]] const TileLayout& layout() const { return layout_; }

 private:
  void order_axes(const std::array<int64_t, kMaxRank>& extents) {
    const int lane_axis = schedule_.lane_axis;
    layout_.outputs = layout_.terms = 1;
    for (int i = rank_ - 1; i >= 0; --i) {
      int axis = i;
      if (lane_axis >= 0 && i >= lane_axis) axis = i == rank_ - 1 ? lane_axis : i + 1;
      const core::Axis& fused = schedule_.fused.storage[axis];
      axes_[i] = {&fused, extents[axis], fused.reduced ? 0 : layout_.outputs};
      (fused.reduced ? layout_.terms : layout_.outputs) *= extents[axis];
    }
  }

  void lay_out_bands(const std::array<int64_t, kMaxRank>& whole) {
    auto& extents = arena_.make<std::array<int64_t, kMaxRank>>(whole);
    int64_t& extent = extents[schedule_.band_axis];
    layout_.bands = ceil_div(extent, schedule_.band_extent);
    extent -= (layout_.bands - 1) * schedule_.band_extent;
    layout_.first_band = layout_.last_band = &lay_out_tile(walk_, extents, tuning_, arena_);
    if (extent == schedule_.band_extent) return;
    extent = schedule_.band_extent;
    layout_.first_band = &lay_out_tile(walk_, extents, tuning_, arena_);
  }

  void measure_lines() {
    outer_rank_ = rank_ - schedule_.line_rank;
    layout_.length = layout_.sheets = layout_.rows = 1;
    for (int i = outer_rank_; i < rank_; ++i) layout_.length *= axes_[i].extent;
    if (schedule_.line_rows > 1) --outer_rank_;
    for (int i = 0; i < outer_rank_; ++i) {
      (axes_[i].fused->reduced ? layout_.rows : layout_.sheets) *= axes_[i].extent;
    }
    if (schedule_.line_rows == 1) return;
    const int64_t extent = axes_[outer_rank_].extent;
    line_rows_ = std::min(schedule_.line_rows, extent);
    layout_.joined.leftover_length = extent % line_rows_ * layout_.length;
    if (layout_.joined.leftover_length > 0) layout_.joined.leftover_rows = layout_.rows;
    layout_.rows *= extent / line_rows_;
    layout_.length *= line_rows_;
  }

  [[nodiscard]] int64_t read_bytes(int input) const {
    return size_of(walk_.bindings.inputs[input].lanes);
  }

  /// How many inputs are read in full, and so compete for memory bandwidth. At least 1, since
  /// callers divide by it.
  [[nodiscard]] int streamed_inputs() const {
    const auto inputs = std::span(schedule_.staging).first(walk_.kernel.input_count);
    return std::max(static_cast<int>(std::ranges::count_if(inputs, is_streamed)), 1);
  }
  static bool is_streamed(Staging staging) {
    return staging == Staging::none || staging == Staging::tile;
  }

  /// Sets where the loops find the input along each axis, and how it gets there.
  void place_input(int input) {
    const Binding& binding = walk_.bindings.inputs[input];
    InputLayout& layout = layout_.inputs[input];
    layout.staging = nullptr;
    layout.table = binding.slot == core::kAbsentSlot ? kAllTrue.data() : nullptr;
    for (TileAxis& axis : std::span(axes_, rank_)) {
      axis.stride = axis.source_stride = axis.fused->stride[binding.slot];
    }
    if (schedule_.staging[input] == Staging::none || layout.table != nullptr) return;
    const std::byte* positions =
        input == walk_.bindings.position_input ? number_terms(read_bytes(input)) : nullptr;
    const Transfer& transfer = staging(input);
    if (positions == nullptr) {
      layout.staging = &transfer;
    } else if (transfer.is_plain_copy()) {
      layout.table = positions;
    } else {
      std::byte* table = arena_.take_bytes(layout.staged_elements * read_bytes(input));
      transfer.gather(table, positions, nullptr);
      layout.table = table;
    }
  }

  /// Lists the positions within the tile, in lanes of `bytes`, and makes that list the source of
  /// the input. Returns the place in it of the tile's first term.
  const std::byte* number_terms(int64_t bytes) {
    const std::span order(arena_.take<TileAxis*>(rank_), rank_);
    for (int i = 0; i < rank_; ++i) order[i] = &axes_[i];
    std::ranges::sort(order, {}, [](const TileAxis* axis) { return std::abs(axis->stride); });
    std::byte* list = arena_.take_bytes(layout_.terms * bytes);
    (bytes == 2   ? count_up<std::int16_t>
     : bytes == 4 ? count_up<std::int32_t>
                  : count_up<int64_t>)(list, layout_.terms);

    auto* const index_axes = arena_.take<IndexAxis>(rank_);
    std::size_t count = 0;
    int64_t first = 0;
    int64_t step = bytes;
    for (TileAxis* axis : order) {
      if (axis->stride == 0) continue;
      const int64_t stride = std::abs(axis->stride);
      axis->source_stride = axis->stride < 0 ? -step : step;
      if (axis->stride < 0) {
        first -= (axis->extent - 1) * stride;
        list += (axis->extent - 1) * step;
      }
      step *= axis->extent;
      if (count > 0 && index_axes[count - 1].extent * index_axes[count - 1].stride == stride) {
        index_axes[count - 1].extent *= axis->extent;
      } else if (axis->extent > 1) {
        index_axes[count++] = {axis->extent, stride};
      }
    }
    // The loops read the leftover lines after all others. That keeps the positions ascending only
    // if there is at most one such line.
    bool ascend = layout_.joined.leftover_rows <= 1;
    int64_t inner_stride = 0;
    for (int i = rank_ - 1; i >= 0; --i) {
      if (axes_[i].stride == 0 || axes_[i].extent == 1) continue;
      ascend = ascend && axes_[i].stride > std::exchange(inner_stride, axes_[i].stride);
    }
    layout_.positions = {first, {index_axes, count}, ascend};
    return list;
  }

  /// From a line to the next one that the loop reads, or 0 if there is none.
  [[nodiscard]] int64_t row_pitch() const {
    const bool by_sheets = schedule_.loop == Loop::rows;
    if (schedule_.line_rows > 1 && axes_[outer_rank_].extent >= 2 * line_rows_) {
      return line_rows_ * axes_[outer_rank_].stride;
    }
    for (int i = outer_rank_ - 1; i >= 0; --i) {
      if (axes_[i].fused->reduced != by_sheets && axes_[i].extent > 1) {
        return axes_[i].stride;
      }
    }
    return 0;
  }

  void lay_out_input(int input) {
    place_input(input);
    InputLayout& layout = layout_.inputs[input];
    OffsetList<int64_t> kept(arena_.take<int64_t>(layout_.sheets), 0);
    OffsetList<int64_t> reduced(arena_.take<int64_t>(layout_.rows), 0);
    if (schedule_.line_rows > 1) {
      const int64_t whole_lines = axes_[outer_rank_].extent / line_rows_;
      const int64_t line_stride = line_rows_ * axes_[outer_rank_].stride;
      reduced.add_axis(whole_lines, line_stride);
      if (const int64_t count = layout_.joined.leftover_rows; count > 0) {
        OffsetList<int64_t> leftover(arena_.take<int64_t>(count), whole_lines * line_stride);
        add_outer_axes(leftover, true);
        layout.leftover = leftover.offsets();
      }
    }
    add_outer_axes(kept, false);
    add_outer_axes(reduced, true);
    layout.kept = kept.offsets();
    layout.reduced = reduced.offsets();
    layout.prefetch = is_streamed(schedule_.staging[input])
                          ? choose_prefetch(schedule_.loop, footprint(input), layout_.pace, tuning_)
                          : Prefetch();
    if (layout_.pace.interleaves_rows) layout.reduced = interleaved(layout.reduced);
  }

  /// The same offsets, taken in turn from each quarter of the list.
  const int64_t* interleaved(const int64_t* offsets) {
    const int64_t length = layout_.rows / LoopShape::streams;
    auto* const mixed = arena_.take<int64_t>(layout_.rows);
    int64_t* next = mixed;
    for (int64_t i = 0; i < length; ++i) {
      for (int stream = 0; stream < LoopShape::streams; ++stream) {
        *next++ = offsets[stream * length + i];
      }
    }
    std::copy(offsets + LoopShape::streams * length, offsets + layout_.rows, next);
    return mixed;
  }

  void add_outer_axes(OffsetList<int64_t>& list, bool reduced) const {
    for (int i = outer_rank_ - 1; i >= 0; --i) {
      if (axes_[i].fused->reduced == reduced) {
        list.add_axis(axes_[i].extent, axes_[i].stride);
      }
    }
  }

  [[nodiscard]] Footprint footprint(int input) const {
    const Binding& binding = walk_.bindings.inputs[input];
    const int64_t elements = schedule_.fused.outputs * schedule_.fused.terms;
    Footprint footprint{
        .is_staged = schedule_.staging[input] != Staging::none,
        .outgrows_cache = elements >= tuning_.min_uncached_bytes / read_bytes(input),
        .sheets = layout_.sheets,
        .rows = layout_.rows,
        .element_bytes = read_bytes(input),
        .line_bytes = layout_.length * read_bytes(input),
        .row_pitch = row_pitch(),
        .next_tile = 0};
    for (int axis = 0; axis < rank_; ++axis) {
      const core::Axis& fused = schedule_.fused.storage[axis];
      const int64_t extent = schedule_.tile[axis];
      // A worker goes along the reduced axes first, if they have several tiles.
      if (extent != fused.size && fused.reduced == (schedule_.term_tiles > 1)) {
        footprint.next_tile = extent * fused.stride[binding.slot];
      }
    }
    if (const int axis = schedule_.band_axis; axis >= 0) {
      footprint.next_tile =
          schedule_.band_extent * schedule_.fused.storage[axis].stride[binding.slot];
    }
    return footprint;
  }

  void lay_out_joined_rows() {
    JoinedRows& joined = layout_.joined;
    const int first = rank_ - schedule_.line_rank;
    joined.outputs_per_sheet = layout_.outputs / layout_.sheets;
    // Only folds of float lanes take a value for each output, which must be copied to each of its
    // lanes.
    if (walk_.kernel.lane_bytes >= int64_t{sizeof(float)}) {
      OffsetList<std::int32_t> lanes(arena_.take<std::int32_t>(layout_.length), 0);
      for (int i = rank_ - 1; i >= first; --i) {
        lanes.add_axis(axes_[i].extent, axes_[i].output_step);
      }
      lanes.add_axis(line_rows_, 0);
      joined.output_of_lane = lanes.offsets();
    }

    // The line's reduced axes are collapsed from the outermost inwards, because the outer ones
    // combine long runs of lanes, which fill whole vectors.
    auto* steps = arena_.take<Collapse>(schedule_.line_rank + 1);
    std::size_t count = 0;
    int64_t outer = layout_.sheets;
    int64_t inner = layout_.length / line_rows_;
    if (line_rows_ > 1) steps[count++] = {outer, line_rows_, inner};
    for (int i = first; i < rank_; ++i) {
      const int64_t extent = axes_[i].extent;
      inner /= extent;
      if (!axes_[i].fused->reduced) {
        outer *= extent;
      } else if (extent > 1) {
        steps[count++] = {outer, extent, inner};
      }
    }
    // With nothing to combine, one step still copies the sums to the kernel's planes.
    if (count == 0) steps[count++] = {1, 1, layout_.outputs};
    joined.collapses = {steps, count};
  }

  void set_up_planes() {
    const Kernel& kernel = walk_.kernel;
    const Bindings& bindings = walk_.bindings;
    if (kernel.reads_first && layout_.bands == 1) {
      const DType dtype = bindings.inputs[0].lanes;
      layout_.first =
          &with_outputs(new_transfer(Direction::gather, {0, dtype, std::endian::native, dtype}),
                        [&](const TileAxis& axis) { return axis.stride; });
    }
    if (kernel.reads_mean_per_output) {
      layout_.mean = &per_output(Direction::gather, bindings.mean_per_output, 1);
    }
    for (int i = 0; i < bindings.result_count; ++i) {
      layout_.results[i] = &result(bindings.results[i]);
    }
    for (int i = 0; bindings.state_slot >= 0 && i < kernel.algebra->fields; ++i) {
      const DType dtype = kernel.algebra->field_dtypes[i];
      const Binding field{bindings.state_slot, dtype, std::endian::native, dtype};
      layout_.load_fields[i] = &per_output(Direction::gather, field, size_of(dtype));
      layout_.store_fields[i] = &per_output(Direction::scatter, field, size_of(dtype));
    }
  }

  Transfer& new_transfer(Direction direction, const Binding& binding) {
    return arena_.make<Transfer>(walk_.target, direction, binding.dtype, binding.byte_order,
                                 binding.lanes,
                                 arena_.take<CopyAxis>(rank_ + 1 + schedule_.repeat_rank));
  }

  const Transfer& staging(int input) {
    const Staging kind = schedule_.staging[input];
    const int64_t lanes = walk_.target.vector_bytes / walk_.kernel.lane_bytes;
    int64_t elements = kind == Staging::vectors ? lanes : 1;
    for (int i = rank_ - 1; i >= 0; --i) {
      TileAxis& axis = axes_[i];
      const bool is_within_line = i >= rank_ - schedule_.line_rank;
      const bool is_repeated = axis.source_stride == 0 && kind != Staging::tile &&
                               !(is_within_line && kind == Staging::distinct);
      axis.staged_extent = is_repeated ? 1 : axis.extent;
      if (is_repeated && i >= outer_rank_ && kind == Staging::distinct) {
        axis.staged_extent = line_rows_;
      }
      axis.staged_step = elements;
      axis.stride = is_repeated ? 0 : elements * read_bytes(input);
      elements *= axis.staged_extent;
    }
    Transfer& transfer = new_transfer(Direction::gather, walk_.bindings.inputs[input]);
    for (const TileAxis& axis : std::span(axes_, rank_)) {
      transfer.add_axis(axis.staged_extent, axis.source_stride, axis.staged_step);
    }
    if (kind == Staging::vectors) transfer.add_axis(lanes, 0, 1);
    transfer.prepare(elements);
    layout_.inputs[input].staged_elements = elements;
    return transfer;
  }

  template <std::invocable<TileAxis> Stride>
  const Transfer& with_outputs(Transfer& transfer, const Stride& stride_of) {
    for (const TileAxis& axis : std::span(axes_, rank_)) {
      if (!axis.fused->reduced) transfer.add_axis(axis.extent, stride_of(axis), axis.output_step);
    }
    transfer.prepare(layout_.outputs);
    return transfer;
  }

  /// `unit` is the number of bytes that the operand's strides count.
  const Transfer& per_output(Direction direction, const Binding& binding, int64_t unit) {
    return with_outputs(new_transfer(direction, binding), [&](const TileAxis& axis) {
      return axis.fused->stride[binding.slot] * unit;
    });
  }

  const Transfer& result(const Binding& binding) {
    Transfer& transfer = new_transfer(Direction::scatter, binding);
    for (const core::Axis& axis : std::span(schedule_.repeats).first(schedule_.repeat_rank)) {
      transfer.add_axis(axis.size, axis.stride[binding.slot], 0);
    }
    return with_outputs(transfer,
                        [&](const TileAxis& axis) { return axis.fused->stride[binding.slot]; });
  }

  const Walk& walk_;
  const Schedule& schedule_;
  const Tuning& tuning_;
  core::Arena& arena_;
  const int rank_;
  TileAxis* const axes_;
  TileLayout& layout_;
  int outer_rank_ = 0;     ///< The axes before this lie outside the lines.
  int64_t line_rows_ = 1;  ///< As the schedule's, or fewer in a short last tile.
};

}  // namespace

const TileLayout& lay_out_tile(const Walk& walk, const std::array<int64_t, kMaxRank>& extents,
                               const Tuning& tuning, core::Arena& arena) {
  return LayoutMaker(walk, extents, tuning, arena).layout();
}

}  // namespace axisfold::cpu
