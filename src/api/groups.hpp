#pragma once

// The steps of a statistic by groups, for the public functions and for the Python face.

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "api/state.hpp"
#include "core/grouping.hpp"

namespace axisfold::cpu::groups {
class Survey;
}

namespace axisfold::api {

/// A call whose labels have been read, so that its result can be allocated. Each step throws before
/// it writes if a label has no group.
class GroupCall {
 public:
  explicit GroupCall(const core::Grouping& grouping);
  GroupCall(const GroupCall&) = delete;
  GroupCall& operator=(const GroupCall&) = delete;
  ~GroupCall();

  /// The largest label plus one.
  [[nodiscard]] std::int64_t fewest_groups() const;
  void check_groups(std::int64_t groups) const;

  /// The output has passed `Grouping::check_output`.
  void write(const MutableView& output) const;
  [[nodiscard]] std::string describe(const MutableView& output) const;
  /// For a statistic that is not exact. The groups come first in its shape, and then the kept axes.
  [[nodiscard]] State state(std::int64_t groups) const;

 private:
  const core::Grouping& grouping_;
  std::unique_ptr<const cpu::groups::Survey> survey_;
};

/// Merges into one state of `groups` groups. `states[i]` holds a run of them, from `firsts[i]` on.
State merge_groups(std::span<const State* const> states, std::span<const std::int64_t> firsts,
                   std::int64_t groups);

}  // namespace axisfold::api
