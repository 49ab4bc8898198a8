#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "cpu/groups/kernels.hpp"
#include "cpu/groups/rows.hpp"

namespace axisfold::cpu::groups {

/// One pass over the labels, before x is read. It finds the largest, and summarises each *zone* of
/// consecutive rows, so that a task can pass over the zones that hold none of its labels.
class Survey : public core::Survey {
 public:
  /// Runs on all threads. Throws for an unsigned label that int64 cannot hold.
  explicit Survey(const core::Problem& problem);

  /// Whether the problem, which has the same codes, meets them in the same order.
  [[nodiscard]] bool fits(const core::Problem& problem) const;
  [[nodiscard]] int64_t mean_run() const { return rows_ / std::max<int64_t>(runs_, 1); }
  /// From the least label of a row's zone to the greatest, averaged over the rows.
  [[nodiscard]] double mean_spread() const { return mean_spread_; }

  [[nodiscard]] int64_t zones() const { return std::ssize(zones_); }
  [[nodiscard]] const LabelSummary& zone(int64_t index) const { return zones_[index]; }
  /// Also for the zone after the last.
  [[nodiscard]] int64_t first_row(int64_t zone) const {
    return zone < zones() ? zone * zone_rows_ : rows_;
  }
  [[nodiscard]] int64_t rows_in(int64_t zone) const {
    return first_row(zone + 1) - first_row(zone);
  }

 private:
  void summarize_zones(const Rows& rows);
  [[nodiscard]] LabelSummary summarize(const Rows& rows, int64_t zone, Staging staging) const;

  int64_t rows_;
  int64_t zone_rows_;
  std::vector<LabelSummary> zones_;
  std::vector<int64_t> walk_;  ///< See `walk_of`.
  int64_t runs_ = 0;
  double mean_spread_ = 0;
};

}  // namespace axisfold::cpu::groups
