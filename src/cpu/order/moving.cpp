// Each patch is staged as keys. Short windows then slide through it, and any others sweep through
// its sorted terms (see vector/).

#include <algorithm>
#include <array>
#include <string>

#include "cpu/float_environment.hpp"
#include "cpu/order/answers.hpp"
#include "cpu/order/batches.hpp"
#include "cpu/order/patches.hpp"
#include "cpu/order/routes.hpp"
#include "cpu/order/sorter.hpp"
#include "cpu/schedule/schedule.hpp"

namespace axisfold::cpu::order {
namespace {

using PerSide = std::array<int64_t, core::kMaxWindowAxes>;

/// Calls `visit(index)` for the indices from `first` up to `end` along the first `rank` sides.
template <class Visit>
void for_each_index(int rank, const PerSide& first, const PerSide& end, const Visit& visit) {
  for (int i = 0; i < rank; ++i) {
    if (first[i] >= end[i]) return;
  }
  for (PerSide index = first;;) {
    visit(index);
    int i = rank - 1;
    for (; i >= 0 && ++index[i] == end[i]; --i) index[i] = first[i];
    if (i < 0) return;
  }
}

/// A row-major box of one line.
struct Layout {
  template <class SizeOf>
  Layout(int rank, const SizeOf& size_of_side) {
    for (int i = rank - 1; i >= 0; --i) {
      steps[i] = size;
      size *= sizes[i] = size_of_side(i);
    }
  }
  [[nodiscard]] int64_t offset_of(const PerSide& index) const {
    int64_t offset = 0;
    for (std::size_t i = 0; i < index.size(); ++i) offset += index[i] * steps[i];
    return offset;
  }

  PerSide sizes{};
  PerSide steps{};
  int64_t size = 1;
};

const Pick* picks_for(const Job& job, int64_t window, core::Arena& arena) {
  auto* const picks = arena.take<Pick>(job.levels * (window + 1));
  for (int64_t i = 0; i < job.levels * (window + 1); ++i) {
    const int64_t count = i % (window + 1);
    picks[i] = {0, 0, kNan};
    if (count == 0 || count < job.extent.min_count) continue;
    const auto [rank, fraction] = job.position_of(i / (window + 1), count);
    picks[i] = {static_cast<std::int32_t>(rank),
                static_cast<std::int32_t>(rank + (fraction > 0 ? 1 : 0)), fraction};
  }
  return picks;
}

/// One thread's share of the patches.
class alignas(kCacheLineBytes) Mover {
 public:
  Mover(const Job& job, const Patches& patches, const Pick* picks, Team team, core::Arena& arena)
      : job_(job),
        patches_(patches),
        picks_(picks),
        lanes_(job.target.vector_bytes / job.key_bytes),
        tile_size_(patches.boxes.largest() * patches.padded + 2 * lanes_),
        level_pitch_(std::max(tile_size_, patches.boxes.largest() * patches.outputs)),
        staged_(job.make_staged(patches.boxes.largest() * job.padded(patches.inputs), arena)),
        results_(job, job.levels * level_pitch_, arena),
        by_lane_(job, picks != nullptr ? job.levels * level_pitch_ : 0, arena),
        answers_(job, patches.sorted > 0 ? Neighbours::kHeld : 0, results_, arena),
        lane_answers_(job, picks != nullptr ? job.levels * Neighbours::kHeld : 0, by_lane_, arena),
        column_(
            arena.take<int64_t>(std::max(patches.window, patches.rank > 1 ? patches.inputs : 1))) {
    if (patches.sorted > 0) {
      sorter_ = &arena.make<Sorter>(job, patches.sorted, team, arena);
      places_ = arena.take_large<std::uint32_t>(patches.sorted);
      begins_ = arena.take_large<int64_t>(2 * patches.outputs);
      words_ = arena.take_large<std::uint64_t>(Sweep::scratch_words(patches.sorted));
    }
    if (patches.padded == 0) return;
    tile_ = arena.take_bytes(tile_size_ * job.key_bytes);
    fill_with_gaps(tile_size_);
    if (picks == nullptr) return;
    // A lane has its share of the outputs, and all that the last of them covers.
    const int64_t covered = patches.rank > 1 ? patches.padded : patches.window;
    vectors_ = arena.take_bytes((tile_size_ / lanes_ + covered) * job.target.vector_bytes);
    window_ = arena.take_bytes((patches.window + 1) * job.target.vector_bytes);
  }

  void run(int64_t index) {
    // Neighbouring indices read neighbouring memory.
    const int64_t boxes = patches_.boxes.count();
    const bool boxes_are_inner = job_.interleaved_lines() > 1;
    box_ = patches_.boxes[boxes_are_inner ? index % boxes : index / patches_.count];
    index = boxes_are_inner ? index / boxes : index % patches_.count;
    for (int i = patches_.rank - 1; i >= 0; --i) {
      const std::vector<Segment>& all = patches_.sides.at(i).segments;
      segments_.at(i) = all[index % std::ssize(all)];
      index /= std::ssize(all);
    }
    const Layout inputs(patches_.rank, [&](int i) { return segments_.at(i).inputs(); });
    const int64_t pitch = job_.padded(inputs.size);
    job_.read(region(&Segment::begin, &Segment::end, inputs, pitch), staged_);
    const bool slides = segments_[0].slides;
    const Layout outputs(patches_.rank, [&](int i) {
      const int64_t count = segments_.at(i).outputs();
      return slides ? patches_.sides.at(i).padded(count) : count;
    });
    slides ? slide(inputs, pitch, outputs) : sweep(inputs, pitch, outputs);
    results_.write(region(&Segment::first, &Segment::last, outputs, outputs.size), level_pitch_);
  }

 private:
  [[nodiscard]] Region region(int64_t Segment::* from, int64_t Segment::* to, const Layout& layout,
                              int64_t pitch) const {
    Region found;
    found.add(patches_.boxes, box_, pitch);
    const int64_t* const order =
        patches_.sequence != nullptr ? patches_.sequence->order() : nullptr;
    for (int i = 0; i < patches_.rank; ++i) {
      const int64_t first = segments_.at(i).*from;
      const int64_t count = segments_.at(i).*to - first;
      order != nullptr ? found.add(job_.reduced, std::span(order + first, count), 1)
                       : found.add(job_.reduced[i], first, count, layout.steps.at(i));
    }
    return found;
  }

  /// For encoded keys, of which some are NaN.
  [[nodiscard]] bool is_nan(const Staged& line, int64_t i) const {
    return job_.key_at(line.elements, i) == job_.greatest_key() &&
           (line.mask == nullptr || line.mask[i] != std::byte{0});
  }

  void fill_with_gaps(int64_t count) const {
    job_.with_key_type([&]<class Key>(Key) {
      std::fill_n(reinterpret_cast<Key*>(tile_), count, std::numeric_limits<Key>::max());
    });
  }

  /// Puts the lines' keys into the tile, with gaps where a window passes the end of its axis.
  void fill_tile(const Layout& inputs, int64_t pitch, const Layout& tile) const {
    if (inputs.size < tile.size) fill_with_gaps(box_.size * tile.size);
    std::array<CopyAxis, core::kMaxWindowAxes> axes;
    Transfer transfer(job_.target, Transfer::Direction::scatter, job_.staged_dtype,
                      std::endian::native, job_.staged_dtype, axes.data());
    int64_t start = 0;
    for (int i = 0; i < patches_.rank; ++i) {
      const Segment& segment = segments_.at(i);
      start +=
          (segment.begin - segment.first + patches_.sides.at(i).reach.before) * tile.steps.at(i);
      transfer.add_axis(inputs.sizes.at(i), tile.steps.at(i) * job_.key_bytes, inputs.steps.at(i));
    }
    transfer.prepare(inputs.size);
    for (int64_t at = 0; at < box_.size; ++at) {
      const Staged line = job_.from(staged_, at * pitch);
      const bool marks_nan = job_.encode(line, inputs.size).nans > 0 && !job_.row.skips_nan;
      job_.with_key_type([&]<class Key>(Key) {
        Key* const keys = reinterpret_cast<Key*>(line.elements);
        for (int64_t i = 0; marks_nan && i < inputs.size; ++i) keys[i] -= is_nan(line, i) ? 1 : 0;
        if (picks_ == nullptr) join_zeros(std::span(keys, inputs.size));
      });
      transfer.scatter(tile_ + (at * tile.size + start) * job_.key_bytes, line.elements, nullptr);
    }
  }

  /// The tile is taken as one long series. The outputs between its rows and lines are thrown away.
  void slide(const Layout& inputs, int64_t pitch, const Layout& tile) const {
    fill_tile(inputs, pitch, tile);
    PerSide widths{};
    PerSide own{};
    for (int i = 0; i < patches_.rank; ++i) {
      widths.at(i) = patches_.sides.at(i).width();
      own.at(i) = patches_.sides.at(i).reach.before;
    }
    std::size_t height = 0;
    for_each_index(patches_.rank - 1, {}, widths,
                   [&](const PerSide& index) { column_[height++] = tile.offset_of(index); });
    const int64_t width = patches_.inner().width();
    const int64_t covered = column_[height - 1] + width - 1;
    const int64_t outputs = box_.size * tile.size - std::max(covered, tile.offset_of(own));
    const WindowKernels kernels = job_.target.order->choose_windows(job_.key_bytes);
    if (picks_ == nullptr) {
      const bool is_outside = std::ranges::any_of(
          patches_.sides, [](const Side& side) { return side.reach.after < 0; });
      return kernels.slide_ranks({tile_, {column_, height}, width, outputs}, tile.offset_of(own),
                                 is_outside, job_.rank_rule(), results_.plane());
    }
    const int64_t stretch = ceil_div(outputs, lanes_);
    const int64_t key = job_.key_bytes;
    job_.target.copy(key, vectors_, tile_, {stretch + covered, lanes_ * key, key},
                     {lanes_, key, stretch * key}, 0);
    kernels.slide_quantiles({vectors_, {column_, height}, width, stretch}, picks_, job_.levels,
                            window_, lane_answers_, level_pitch_);
    const auto transpose = [&](std::byte* to, const std::byte* from, int64_t bytes) {
      for (int64_t at = 0; to != nullptr && at < job_.levels * level_pitch_ * bytes;
           at += level_pitch_ * bytes) {
        job_.target.copy(bytes, to + at, from + at, {lanes_, stretch * bytes, bytes},
                         {stretch, bytes, lanes_ * bytes}, 0);
      }
    };
    transpose(results_.plane<std::byte>(), by_lane_.plane<std::byte>(),
              size_of(job_.outputs[0].dtype));
    transpose(results_.has_value(), by_lane_.has_value(), 1);
  }

  /// Sorts a line, and gives each element its place.
  [[nodiscard]] std::span<const int64_t> sort(const Staged& line, int64_t count) const {
    const auto [keys, elements, nans] = sorter_->sort(line, count);
    const auto terms = static_cast<std::uint32_t>(keys.size());
    if (terms < count) std::fill_n(places_, count, terms);
    for (int64_t i = 0; nans > 0 && !job_.row.skips_nan && i < count; ++i) {
      places_[i] += is_nan(line, i) ? 1 : 0;
    }
    in_batches(
        0, terms, [from = elements](int64_t i) { return from[i]; },
        [to = places_](int64_t i, std::uint32_t element) {
          to[element] = static_cast<std::uint32_t>(i);
        });
    if (!job_.finds(Statistic::rank)) return keys;
    auto* const ties = sorter_->spare<Ties>();
    for (std::uint32_t i = 0, first = 0; i < terms; ++i) {
      ties[i].first = first = i > 0 && keys[i] == keys[i - 1] ? first : i;
    }
    for (std::uint32_t i = terms, end = terms; i > 0; --i) {
      ties[i - 1].end = end = i < terms && keys[i - 1] != keys[i] ? i : end;
    }
    return keys;
  }

  /// One row of outputs after another.
  void sweep(const Layout& inputs, int64_t pitch, const Layout& outputs) const {
    const int outer = patches_.rank - 1;
    const Segment& inner = segments_.at(outer);
    const int64_t count = inner.outputs();
    int64_t* const ends = begins_ + count;
    patches_.inner().edges->find(inner.first, count, begins_, ends);
    for (int64_t i = 0; i < count; ++i) {
      begins_[i] -= inner.begin;
      ends[i] = std::max(ends[i] - inner.begin, begins_[i]);
    }
    const OrderKernels& kernels = *job_.target.order;
    const RankRule rule = job_.rank_rule();
    for (int64_t line = 0; line < box_.size; ++line) {
      const std::span keys = sort(job_.from(staged_, line * pitch), inputs.size);
      for_each_index(outer, {}, outputs.sizes, [&](const PerSide& row) {
        PerSide own{};
        PerSide first{};
        PerSide end{};
        for (int i = 0; i < outer; ++i) {
          const Segment& segment = segments_.at(i);
          patches_.sides.at(i).edges->find(segment.first + row.at(i), 1, &first.at(i), &end.at(i));
          own.at(i) = segment.first + row.at(i) - segment.begin;
          first.at(i) -= segment.begin;
          end.at(i) -= segment.begin;
        }
        std::size_t height = 0;
        for_each_index(outer, first, end,
                       [&](const PerSide& index) { column_[height++] = inputs.offset_of(index); });
        const Sweep sweep{places_, std::ssize(keys), {column_, height}, begins_, ends, count,
                          words_};
        const int64_t at = line * outputs.size + outputs.offset_of(row);
        if (job_.finds(Statistic::rank)) {
          return kernels.sweep_ranks(sweep, sorter_->spare<Ties>(), inputs.offset_of(own),
                                     inner.first - inner.begin, rule, results_.plane() + at);
        }
        for (int64_t level = 0; level < job_.levels; ++level) {
          kernels.sweep_quantile(sweep, keys.data(), job_.arguments.q[level], job_.arguments.method,
                                 rule.min_count, answers_, level * level_pitch_ + at);
        }
      });
    }
  }

  const Job& job_;
  const Patches& patches_;
  const Pick* const picks_;  ///< Null unless quantiles slide.
  const int64_t lanes_;
  const int64_t tile_size_;
  const int64_t level_pitch_;
  const Staged staged_;
  const Results results_;
  const Results by_lane_;
  const Answers answers_;
  const Answers lane_answers_;
  int64_t* const column_;
  Sorter* sorter_ = nullptr;
  std::uint32_t* places_ = nullptr;
  int64_t* begins_ = nullptr;
  std::uint64_t* words_ = nullptr;
  std::byte* tile_ = nullptr;
  std::byte* vectors_ = nullptr;
  std::byte* window_ = nullptr;
  Boxes::Box box_{};
  std::array<Segment, core::kMaxWindowAxes> segments_{};
};

}  // namespace

void run_moving(const Job& job, core::Arena& arena) {
  const DefaultFloatEnvironment environment;
  const Patches patches(job, arena);
  const bool needs_picks = patches.padded > 0 && job.finds(Statistic::quantile);
  const Pick* const picks = needs_picks ? picks_for(job, patches.window, arena) : nullptr;
  const int64_t work =
      patches.boxes.largest() * patches.inputs * (job.levels + 1) * job.tuning.select_work;
  run_workers<Mover>(patches.boxes.count() * patches.count, work, false, arena, job, patches,
                     picks);
}

std::string describe_moving(const Job& job) {
  core::Arena arena(core::Arena::Lifetime::any);
  const Patches patches(job, arena);
  return std::string(patches.sorted == 0   ? "slide"
                     : patches.padded == 0 ? "sweep"
                                           : "slide and sweep") +
         "\npatches: " + std::to_string(patches.boxes.count() * patches.count) + " of up to " +
         std::to_string(patches.boxes.largest() * patches.inputs) + " terms";
}

}  // namespace axisfold::cpu::order
