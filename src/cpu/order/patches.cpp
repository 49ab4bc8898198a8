#include "cpu/order/patches.hpp"

#include <algorithm>
#include <string>

#include "core/checks.hpp"
#include "core/dtype_kinds.hpp"
#include "cpu/schedule/schedule.hpp"

namespace axisfold::cpu::order {

Patches::Patches(const Job& job, core::Arena& arena)
    : rank(static_cast<int>(job.reduced.size())), sequence(job.sequence) {
  const Tuning& tuning = job.tuning;
  if (sequence != nullptr && sequence->is_interleaved()) sequence = &sequence->sorted(arena);
  for (int i = 0; i < rank; ++i) {
    core::Extent own = job.extent;
    if (rank > 1) own.size = job.extent.sides.at(i);
    own.sides = {};
    sides.at(i).edges = &arena.make<core::Edges>(own, sequence, job.reduced[i].size);
    sides.at(i).reach = own.reach(job.reduced[i].size);
  }
  const int64_t grain = kCacheLineBytes / job.key_bytes;
  const int64_t neighbours = std::min(job.interleaved_lines(), grain);
  const int64_t lines =
      std::min(job.line_count, std::max(neighbours, tuning.patch_terms / job.term_count));
  const auto sizes = sliding_sizes(job, lines);
  bool some_slide = sizes.has_value();
  bool some_sort = !some_slide;
  int64_t room = 1;
  for (int i = 0; i < rank; ++i) {
    cut(job, i, sizes ? sizes->at(i) : 0);
    const Side& side = sides.at(i);
    const int64_t longest = std::ranges::max(side.segments, {}, &Segment::outputs).outputs();
    count *= std::ssize(side.segments);
    inputs *= std::ranges::max(side.segments, {}, &Segment::inputs).inputs();
    outputs *= longest;
    some_slide &= std::ranges::any_of(side.segments, &Segment::slides);
    some_sort |= !std::ranges::all_of(side.segments, &Segment::slides);
    if (!sizes) continue;
    room *= side.padded(longest);
    window *= side.width();
  }
  if (inputs > UINT32_MAX - 2) {
    core::fail("the windows need " + std::to_string(inputs) +
               " elements sorted at once, past the limit of 2^32");
  }
  sorted = some_sort ? inputs : 0;
  padded = some_slide ? room : 0;
  boxes = Boxes(
      job.kept,
      std::min(lines, std::max(tuning.gathered_bytes / job.key_bytes / inputs, tuning.few_slices)),
      grain);
}

std::optional<std::array<int64_t, core::kMaxWindowAxes>> Patches::sliding_sizes(
    const Job& job, int64_t lines) const {
  // The two greatest keys mark what is no number, so integers that could have them are sorted.
  const core::Extent& extent = job.extent;
  if (extent.kind != core::Extent::Kind::window || extent.is_timed ||
      core::is_long_integer(job.x.dtype)) {
    return std::nullopt;
  }
  const Tuning& tuning = job.tuning;
  const int64_t lanes = job.target.vector_bytes / job.key_bytes;
  std::array<int64_t, core::kMaxWindowAxes> sizes{};
  int64_t elements = lines;  // Of a patch, so far.
  double padding = 1;
  double overlap = 1;
  double height = 1;
  for (int i = 0; i < rank; ++i) {
    const Side& side = sides.at(i);
    const int64_t length = job.reduced[i].size;
    if (side.width() < 1 || side.width() > tuning.patch_terms) return std::nullopt;
    int64_t size = std::max(tuning.windows_per_segment * side.width(), tuning.min_outer_segment);
    if (i + 1 == rank) {
      // Each lane first fills its window, so its stretch should be much longer than that.
      const int64_t wanted =
          std::max(tuning.patch_terms, 2 * tuning.windows_per_segment * lanes * side.width());
      size = std::max(2 * size, wanted / elements);
    }
    sizes.at(i) = size = ceil_div(length, ceil_div(length, size));
    elements *= side.padded(size);
    padding *= static_cast<double>(side.padded(size)) / static_cast<double>(size);
    overlap *= size < length
                   ? 1 + (rank > 1 ? 2 : 1) / static_cast<double>(tuning.windows_per_segment)
                   : 1;
    height *= i + 1 < rank ? static_cast<double>(side.width()) : 1;
  }
  // The cost of one output. Only a quantile moves its window once for each row of it.
  const auto width = static_cast<double>(inner().width());
  const double filling = 1 + width * static_cast<double>(lanes) / static_cast<double>(elements);
  const double steps =
      padding * height * width * (job.finds(Statistic::rank) ? 1 : height * filling);
  const double sorting =
      tuning.sort_cost * overlap + tuning.sweep_cost * height * static_cast<double>(job.levels);
  if (steps / static_cast<double>(lanes) > sorting) return std::nullopt;
  return sizes;
}

void Patches::cut(const Job& job, int index, int64_t sliding_size) {
  const Tuning& tuning = job.tuning;
  Side& side = sides.at(index);
  const int64_t length = job.reduced[index].size;
  const std::array<int64_t, 2> one_run{0, length};
  const std::span<const int64_t> runs = sequence != nullptr ? sequence->runs() : one_run;
  const auto window_of = [&](int64_t place) {
    std::array<int64_t, 2> found{};
    side.edges->find(place, 1, found.data(), &found[1]);
    return found;
  };
  for (int64_t first = 0; first < length; first = side.segments.back().last) {
    const auto next = std::ranges::upper_bound(runs, first);
    const int64_t rest_of_run = next == runs.end() ? 0 : *next - first;
    const auto [begin, end] = window_of(first);
    const bool slides = sliding_size > 0 &&
                        (sequence == nullptr ||
                         rest_of_run >= std::max(tuning.min_segment,
                                                 4 * tuning.windows_per_segment * side.width()));
    int64_t size = std::min(sliding_size, rest_of_run);
    if (!slides) {
      // The first window of a group is shorter than the later ones.
      const int64_t usual = job.extent.is_timed ? 0 : std::min(side.width(), rest_of_run);
      // Over several axes, the share of a patch that a window covers is the product of theirs.
      const int64_t windows = tuning.windows_per_segment / (rank > 1 ? 2 : 1);
      const int64_t least =
          rank == 1 ? tuning.min_segment : tuning.min_outer_segment * (index + 1 < rank ? 1 : 4);
      // Among equal times, a window that is open on the right can end far before its output.
      size = std::max(windows * std::max(std::max(end, first) - begin, usual), least);
      if (size > (length - first) / 3 * 2) size = length - first;
    }
    const int64_t last = first + size;
    side.segments.push_back(
        {first, last, std::min(begin, first), std::max(window_of(last - 1)[1], last), slides});
  }
}

}  // namespace axisfold::cpu::order
