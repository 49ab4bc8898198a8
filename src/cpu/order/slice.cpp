#include "cpu/order/slice.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "cpu/order/robust.hpp"
#include "cpu/order/sums.hpp"

namespace axisfold::cpu::order {

SliceWorker::SliceWorker(const Job& job, int64_t longest, int64_t held, const Results& results,
                         Team team, core::Arena& arena)
    : job_(job),
      results_(results),
      team_(team),
      capacity_((held + 7) & -8),  // Whole vectors, so that no level disturbs the next.
      answers_(job, job.finds(Statistic::quantile) ? job.levels * capacity_ : 0, results, arena),
      random_(job.seed) {
  if (job.finds(Statistic::quantile)) {
    rising_ = std::span(arena.take<int64_t>(job.levels), job.levels);
    std::iota(rising_.begin(), rising_.end(), 0);
    std::ranges::sort(rising_, {}, [&](int64_t level) { return job.arguments.q[level]; });
  }
  if (!job.finds(Statistic::quantile) || job.weights) {
    sorter_ = &arena.make<Sorter>(job, longest, team, arena);
    return;
  }
  spare_ = arena.take_large<std::byte>(job.padded(longest) * job.key_bytes);
  ranks_ = reinterpret_cast<int64_t*>(arena.take_bytes(4 * job.levels * sizeof(int64_t)));
  found_ = ranks_ + 2 * job.levels;
}

void SliceWorker::answer(const Staged& slice, int64_t count, int64_t at, int64_t pitch) {
  if (!job_.finds(Statistic::quantile)) {
    const std::span keys = sorter_->sort(slice, count).keys;
    return summarize(job_, keys, nullptr, sorter_->spare<double>(), results_, at);
  }
  job_.weights ? weigh(slice, count) : select(slice, count);
  if (++held_ == capacity_) flush(at + 1, pitch);
}

void SliceWorker::flush(int64_t end, int64_t pitch) {
  for (int64_t level = 0; held_ > 0 && level < job_.levels; ++level) {
    answers_.finish(level * capacity_, held_, level * pitch + end - held_);
  }
  held_ = 0;
}

void SliceWorker::select(const Staged& slice, int64_t count) {
  const TermCounts counts = job_.encode(slice, count);
  if (!job_.has_answer(counts)) {
    for (const int64_t level : rising_) answers_.set_short(entry_of(level));
    return;
  }
  std::size_t wanted = 0;
  const auto want = [&](int64_t rank) {
    if (wanted == 0 || rank > ranks_[wanted - 1]) ranks_[wanted++] = rank;
  };
  for (const int64_t level : rising_) {
    const auto [rank, fraction] = job_.position_of(level, counts.numbers);
    answers_.set(entry_of(level), rank, 0, fraction);
    want(rank);
    if (fraction > 0) want(rank + 1);
  }
  job_.kernel.select(slice.elements, spare_, count, {ranks_, wanted}, found_, random_);
  int64_t at = 0;
  for (const int64_t level : rising_) {
    const int64_t entry = entry_of(level);
    const double fraction = answers_.fractions[entry];
    while (ranks_[at] < answers_.lows[entry]) ++at;
    answers_.set(entry, found_[at], found_[fraction > 0 ? at + 1 : at], fraction);
  }
}

// As in NumPy, the share of the weights up to a term is rounded before it is compared with q.
void SliceWorker::weigh(const Staged& slice, int64_t count) {
  const Sorter::Sorted sorted = sorter_->sort(slice, count);
  const int64_t terms = std::ssize(sorted.keys);
  if (!job_.has_answer({terms, sorted.nans})) {
    for (const int64_t level : rising_) answers_.set_short(entry_of(level));
    return;
  }
  const std::span weights(sorter_->spare<double>(), terms);
  team_.for_each(team_.size(), terms / team_.size() * job_.tuning.pass_work,
                 [&](int64_t part, int /*thread*/) {
                   for (int64_t i = terms * part / team_.size(),
                                end = terms * (part + 1) / team_.size();
                        i < end; ++i) {
                     weights[i] = slice.weights[sorted.elements[i]];
                   }
                 });
  const auto total_at = [&](double scale) {
    WeightSum sum;
    for (const double weight : weights) sum += weight * scale;
    return sum;
  };
  double scale = 1;
  WeightSum total = total_at(scale);
  if (total.high > 0x1p1000 || total.high < 0x1p-500) {
    total = total_at(scale = total.high > 1 ? 0x1p-64 : 0x1p600);
  }
  WeightSum reached{weights[0] * scale};
  int64_t at = 0;
  for (const int64_t level : rising_) {
    const double q = job_.arguments.q[level];
    const double surely_less = q * total.high * (1 - 0x1p-20);  // This spares most divisions.
    while (at + 1 < terms && (reached.high < surely_less || reached.over(total) < q)) {
      reached += weights[++at] * scale;
    }
    answers_.set(entry_of(level), sorted.keys[at], sorted.keys[at], 0);
  }
}

void SliceWorker::rank(const Staged& slice, int64_t count, double* ranks) {
  const Sorter::Sorted sorted = sorter_->sort(slice, count);
  const std::span keys = sorted.keys;
  const std::uint32_t* const elements = sorted.elements;
  const int64_t terms = std::ssize(keys);
  const RankMethod method = job_.arguments.ties;
  const RankRule rule = job_.rank_rule();
  if (terms < count) std::fill_n(ranks, count, kNan);
  if (method == RankMethod::dense) {
    const auto is_new = [&](int64_t i) { return i == 0 || keys[i] != keys[i - 1] ? 1 : 0; };
    int64_t distinct = 0;
    for (int64_t i = 0; i < terms; ++i) distinct += is_new(i);
    for (int64_t i = 0, seen = 0; i < terms; ++i) {
      seen += is_new(i);
      ranks[elements[i]] = rule.rank(seen - 1, seen, distinct);
    }
    return;
  }
  const int64_t parts = team_.size();
  const bool has_ties = method != RankMethod::ordinal;
  // Equal terms belong to one part.
  const auto start_of = [&](int64_t part) -> int64_t {
    if (part == 0 || part == parts || terms == 0) return part == 0 ? 0 : terms;
    return std::ranges::lower_bound(keys, keys[terms * part / parts]) - keys.begin();
  };
  team_.for_each(parts, terms / parts * job_.tuning.pass_work, [&](int64_t part, int /*thread*/) {
    for (int64_t i = start_of(part), last = start_of(part + 1); i < last;) {
      int64_t end = i + 1;
      while (has_ties && end < last && keys[end] == keys[i]) ++end;
      const double found = rule.rank(i, end, terms);
      for (; i < end; ++i) ranks[elements[i]] = found;
    }
  });
}

}  // namespace axisfold::cpu::order
