#pragma once

#include <array>
#include <cstdint>

#include "ascend/model/calls.hpp"

namespace axisfold::ascend::model {

/// A core's estimated time on a 910B, in cycles.
struct Cycles {
  double total = 0;
  std::array<double, 4> busy{};   ///< By `Pipe`. Waiting for another pipe does not count.
  std::int64_t instructions = 0;  ///< Of the vector unit, once the vendor's API has expanded calls.
};

/// When each of a core's pipes would be done. The scalar pipe issues every instruction, each pipe
/// runs its own in order, and pipes wait for each other only at flags, queues and barriers.
class Timeline {
 public:
  explicit Timeline(int cores) : cores_(cores) {}

  /// `count` instructions of the vector unit, each of `repeats` repeats at `rate` cycles.
  void vector(double rate, std::int64_t repeats, std::int64_t count = 1);
  void scalar_access();
  /// Between global memory and UB.
  void copy(Pipe pipe, std::int64_t bursts, std::int64_t burst_bytes);

  void barrier(Pipe pipe, std::int64_t count = 1);
  void barrier_all();
  /// When all that `pipe` has been given is done.
  [[nodiscard]] double done(Pipe pipe) const;
  /// Holds `pipe` until a flag that was set at `time` has reached it.
  void wait(Pipe pipe, double time);

  [[nodiscard]] Cycles cycles() const;

 private:
  void occupy(Pipe pipe, double cycles);

  int cores_;
  std::array<double, 4> free_{};
  double bus_free_ = 0;  // The two copy pipes share the core's part of the bandwidth.
  Cycles cycles_;
};

}  // namespace axisfold::ascend::model
