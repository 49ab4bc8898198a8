#pragma once

#include <array>
#include <string>

#include "core/backend.hpp"
#include "cpu/target.hpp"

namespace axisfold::cpu {

/// A small, dense x on its own, reduced to one output. That is a single line, which needs no
/// schedule and no layout: those would take most of such a call's time.
class LinePlan final : public core::Prepared {
 public:
  /// Null for any other problem.
  static const LinePlan* try_make(const core::Problem& problem, core::Arena& arena);

  /// Runs a request at once, if it is `core::is_plain` and such a line. Returns whether it ran.
  static bool try_run(const core::Request& request);

  LinePlan(const core::Signature& signature, int64_t length);

  void run(const core::Addresses& addresses, const core::Resources& resources) const override;
  [[nodiscard]] std::string describe() const override;

 private:
  class LineTile;

  struct Result {
    Finisher<Scanned> finisher;
    DType dtype;
  };

  static bool try_run_plain(const core::Request& request, int64_t length);
  [[nodiscard]] bool has_suitable_kernel() const;
  void choose_finishers(const core::Tensors& tensors);
  void run_in(std::byte* planes, const core::Addresses& addresses) const;

  const Target& target_;
  const Choice choice_;
  const core::Results& statistics_;
  const DType dtype_;
  const int64_t length_;
  std::array<Result, kMaxResults> results_;
};

}  // namespace axisfold::cpu
