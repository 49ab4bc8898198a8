#pragma once

#include <array>
#include <string>

#include "core/backend.hpp"
#include "cpu/states.hpp"
#include "cpu/walk/walk.hpp"

namespace axisfold::cpu {

/// A problem prepared for the CPU: a walk, and the way from its sums to each result.
class Plan final : public core::Prepared {
 public:
  Plan(const core::Problem& problem, core::Arena& arena, const Tuning& tuning = kTuning);

  void run(const core::Addresses& addresses, const core::Resources& resources) const override;
  [[nodiscard]] std::string describe() const override;

  /// `run` in two steps, for a caller with several plans that must not fail or stop between them.
  /// The input is not empty, and `memory` is aligned to a vector.
  [[nodiscard]] int64_t memory_needed(int threads) const;
  void run_in(std::byte* memory, int threads, const core::Addresses& addresses) const;

  [[nodiscard]] const Walk& walk() const { return walk_; }

 private:
  friend class Driver;
  friend class Worker;

  [[nodiscard]] int threads() const;
  void run_into_states(const core::Addresses& addresses, const core::Resources& resources) const;
  void fill_with_empty_results(const core::Addresses& addresses, core::Arena& scratch) const;

  Walk walk_;
  // A walk with lone tiles has the first kind of finisher, and any other walk the second.
  std::array<Finisher<Scanned>, kMaxResults> from_tile_;
  std::array<Finisher<States>, kMaxResults> from_state_;
  bool tries_short_columns_ = false;
  bool settles_ = false;  ///< It stops once no later tile can change the outputs.
  bool probes_first_tile_ = false;
};

const core::Backend& backend();

}  // namespace axisfold::cpu
