#include <algorithm>
#include <vector>

#include "cpu/order/answers.hpp"
#include "cpu/order/routes.hpp"
#include "cpu/order/team.hpp"
#include "cpu/schedule/schedule.hpp"

namespace axisfold::cpu::order {
namespace {

/// Batcher's odd-even merge sort. Comparators that would reach past the last row are left out.
std::vector<Comparator> sorting_network(int rows) {
  std::vector<Comparator> network;
  for (int sorted = 1; sorted < rows; sorted *= 2) {
    for (int gap = sorted; gap > 0; gap /= 2) {
      for (int first = gap % sorted; first + gap < rows; first += 2 * gap) {
        // Both rows must belong to the two runs that are being merged.
        if ((first ^ (first + gap)) >= 2 * sorted) continue;
        for (int row = first; row < std::min(first + gap, rows - gap); ++row) {
          network.push_back(
              {static_cast<std::uint16_t>(row), static_cast<std::uint16_t>(row + gap)});
        }
      }
    }
  }
  return network;
}

/// How the work is cut. An item is one slice of each line of a box.
struct LanePlan {
  LanePlan(const Job& job, const Partition& partition, core::Arena& arena)
      : starts(partition.starts), networks(partition.longest + 1) {
    const int64_t strip = 2 * job.target.vector_bytes / job.key_bytes;
    const int64_t lane_bytes =
        std::max(partition.longest * job.key_bytes, job.levels * 3 * size_of(DType::float64));
    boxes = Boxes(job.kept, std::max(job.tuning.tile_bytes / lane_bytes, strip), strip);
    lanes = ceil_div(boxes.largest(), strip) * strip;
    for (int64_t slice = 0; slice < job.slices_per_line(); ++slice) {
      const auto rows = static_cast<int>(starts[slice + 1] - starts[slice]);
      if (networks[rows].empty()) networks[rows] = sorting_network(rows);
    }
    if (!job.codes || job.reduced.empty()) return;
    terms = arena.take_large<int64_t>(job.term_count);
    for (int64_t i = 0; i < job.term_count; ++i) {
      terms[partition.places ? partition.places[i] : i] = i;
    }
  }

  std::span<const int64_t> starts;
  std::vector<std::vector<Comparator>> networks;  ///< For each length that a slice has.
  Boxes boxes;
  int64_t lanes;
  int64_t* terms =
      nullptr;  ///< In the order of their groups. Null without groups, or axes to list.
};

/// One thread's share of the route.
class LaneSorter {
 public:
  LaneSorter(const Job& job, const LanePlan& plan, Team /*alone*/, core::Arena& arena)
      : job_(job),
        plan_(plan),
        all_terms_(job.reduced, job.term_count),
        staged_(job.make_staged(plan.lanes * std::ssize(plan.networks), arena)),
        numbers_(arena.take_bytes(plan.lanes * job.key_bytes)),
        nans_(arena.take_bytes(plan.lanes * job.key_bytes)),
        results_(job, job.levels * plan.lanes, arena),
        answers_(job, job.levels * plan.lanes, results_, arena) {}

  void run(int64_t index) const {
    const Boxes& boxes = plan_.boxes;
    const Boxes::Box box = boxes[index % boxes.count()];
    const int64_t slice = index / boxes.count();
    const int64_t terms = plan_.starts[slice + 1] - plan_.starts[slice];
    if (terms > 0) {
      Region region;
      plan_.terms != nullptr
          ? region.add(job_.reduced, std::span(plan_.terms + plan_.starts[slice], terms),
                       plan_.lanes)
          : region.add(all_terms_, all_terms_[0], plan_.lanes);
      job_.read(region.add(boxes, box, 1), staged_);
    }
    job_.kernel.sort_lanes(staged_.elements, staged_.mask, terms, plan_.lanes,
                           plan_.networks[terms], numbers_, nans_);
    for (int64_t level = 0; level < job_.levels; ++level) {
      job_.key_bytes == 4 ? answer<std::int32_t>(level, box.size, terms)
                          : answer<std::int64_t>(level, box.size, terms);
    }
    answers_.finish(0, job_.levels * box.size, 0);
    results_.write(Region().add(boxes, box, 1).add(job_.groups, slice, 1, 0), box.size);
  }

 private:
  template <class Key>
  void answer(int64_t level, int64_t slices, int64_t terms) const {
    const auto position_among = [&](int64_t count) { return job_.position_of(level, count); };
    // Local copies stay in registers, whereas members would be reloaded after every store.
    const Answers answers = answers_;
    const int64_t lanes = plan_.lanes;
    const core::QuantilePosition usual = position_among(terms);
    const auto* const keys = reinterpret_cast<const Key*>(staged_.elements);
    const auto* const numbers = reinterpret_cast<const Key*>(numbers_);
    for (int64_t lane = 0, index = level * slices; lane < slices; ++lane, ++index) {
      core::QuantilePosition position = usual;
      if (numbers[lane] != terms || terms == 0) {
        if (!job_.has_answer({numbers[lane], job_.key_at(nans_, lane)})) {
          answers.set_short(index);
          continue;
        }
        position = position_among(numbers[lane]);
      }
      const Key* const low = keys + position.rank * lanes + lane;
      answers.set(index, *low, low[position.fraction > 0 ? lanes : 0], position.fraction);
    }
  }

  const Job& job_;
  const LanePlan& plan_;
  Boxes all_terms_;
  Staged staged_;
  std::byte* numbers_;
  std::byte* nans_;
  Results results_;
  Answers answers_;
};

}  // namespace

bool suits_lanes(const Setup& setup, int64_t longest) {
  const int64_t lanes = setup.target.vector_bytes / setup.key_bytes;
  return setup.finds(Statistic::quantile) && !setup.weights && setup.line_count >= 2 * lanes &&
         longest <= setup.tuning.network_terms_per_lane * lanes;
}

void sort_in_lanes(const Job& job, const Partition& partition, core::Arena& arena) {
  const LanePlan plan(job, partition, arena);
  const int64_t slices = job.slices_per_line();
  const int64_t work = plan.lanes * (job.term_count / slices + job.levels) * job.tuning.select_work;
  run_workers<LaneSorter>(plan.boxes.count() * slices, work, false, arena, job, plan);
}

}  // namespace axisfold::cpu::order
