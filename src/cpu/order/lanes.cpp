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

/// One thread's share of the route.
class LaneSorter {
 public:
  LaneSorter(const Job& job, const Boxes& boxes, int64_t lanes, std::span<const Comparator> network,
             Team /*alone*/, core::Arena& arena)
      : job_(job),
        boxes_(boxes),
        lanes_(lanes),
        network_(network),
        terms_(job.reduced, job.term_count),
        staged_(job.make_staged(lanes * job.term_count, arena)),
        numbers_(arena.take_bytes(lanes * job.key_bytes)),
        nans_(arena.take_bytes(lanes * job.key_bytes)),
        results_(job, job.levels * lanes, arena),
        answers_(job, job.levels * lanes, results_, arena) {}

  void run(int64_t index) const {
    const Boxes::Box box = boxes_[index];
    job_.read(Region().add(terms_, terms_[0], lanes_).add(boxes_, box, 1), staged_);
    job_.kernel.sort_lanes(staged_.elements, staged_.mask, job_.term_count, lanes_, network_,
                           numbers_, nans_);
    for (int64_t level = 0; level < job_.levels; ++level) {
      job_.key_bytes == 4 ? answer<std::int32_t>(level, box.size)
                          : answer<std::int64_t>(level, box.size);
    }
    answers_.finish(0, job_.levels * box.size, 0);
    results_.write(Region().add(boxes_, box, 1), box.size);
  }

 private:
  template <class Key>
  void answer(int64_t level, int64_t slices) const {
    const auto position_among = [&](int64_t count) { return job_.position_of(level, count); };
    // Local copies stay in registers, whereas members would be reloaded after every store.
    const Answers answers = answers_;
    const int64_t lanes = lanes_;
    const int64_t terms = job_.term_count;
    const core::QuantilePosition usual = position_among(terms);
    const auto* const keys = reinterpret_cast<const Key*>(staged_.elements);
    const auto* const numbers = reinterpret_cast<const Key*>(numbers_);
    for (int64_t lane = 0, index = level * slices; lane < slices; ++lane, ++index) {
      core::QuantilePosition position = usual;
      if (numbers[lane] != terms) {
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
  const Boxes& boxes_;
  int64_t lanes_;
  std::span<const Comparator> network_;
  Boxes terms_;
  Staged staged_;
  std::byte* numbers_;
  std::byte* nans_;
  Results results_;
  Answers answers_;
};

}  // namespace

void sort_in_lanes(const Job& job, core::Arena& arena) {
  const int64_t strip = 2 * job.target.vector_bytes / job.key_bytes;
  const int64_t lane_bytes =
      std::max(job.term_count * job.key_bytes, job.levels * 3 * size_of(DType::float64));
  const Boxes boxes(job.kept, std::max(job.tuning.tile_bytes / lane_bytes, strip), strip);
  const int64_t lanes = ceil_div(boxes.largest(), strip) * strip;
  const std::vector<Comparator> network = sorting_network(static_cast<int>(job.term_count));
  const int64_t work = lanes * (job.term_count + job.levels) * job.tuning.select_work;
  run_workers<LaneSorter>(boxes.count(), work, false, arena, job, boxes, lanes, network);
}

}  // namespace axisfold::cpu::order
