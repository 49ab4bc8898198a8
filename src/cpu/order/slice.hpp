#pragma once

#include <span>

#include "cpu/order/answers.hpp"
#include "cpu/order/sorter.hpp"

namespace axisfold::cpu::order {

/// Finds the statistic of one staged slice after another, whose elements it overwrites.
class alignas(kCacheLineBytes) SliceWorker {
 public:
  /// It holds up to `held` slices' quantiles before they are finished.
  SliceWorker(const Job& job, int64_t longest, int64_t held, const Results& results, Team team,
              core::Arena& arena);

  /// For the output at index `at` of the results, which follows that of the call before. The levels
  /// are `pitch` apart.
  void answer(const Staged& slice, int64_t count, int64_t at, int64_t pitch);
  /// Call after the last of those, with the index that would come next.
  void flush(int64_t end, int64_t pitch);

  void rank(const Staged& slice, int64_t count, double* ranks);

 private:
  void select(const Staged& slice, int64_t count);
  void weigh(const Staged& slice, int64_t count);
  [[nodiscard]] int64_t entry_of(int64_t level) const { return level * capacity_ + held_; }

  const Job& job_;
  const Results& results_;
  const Team team_;
  const int64_t capacity_;
  int64_t held_ = 0;
  const Answers answers_;
  std::span<int64_t> rising_;  ///< The levels, from the least to the greatest.
  Sorter* sorter_ = nullptr;
  // Only for quantiles without weights, which need no sort:
  std::byte* spare_ = nullptr;
  int64_t* ranks_ = nullptr;
  int64_t* found_ = nullptr;
  std::uint64_t random_;
};

}  // namespace axisfold::cpu::order
