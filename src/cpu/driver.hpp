#pragma once

#include <cstddef>

#include "cpu/worker.hpp"

namespace axisfold::cpu {

/// Hands the tasks of one run to threads. Its memory holds each thread's scratch, and then the
/// states of the open output tiles.
class Driver {
 public:
  static int64_t memory_needed(const Walk& walk, int threads);

  Driver(const Run& run, std::byte* memory, int threads);

  void run() const;

 private:
  [[nodiscard]] Worker worker(int thread) const;
  [[nodiscard]] std::byte* part_start(int64_t open_tile, int64_t index) const;
  [[nodiscard]] States part(int64_t open_tile, int64_t index) const;
  void run_open_tiles(TileRange tiles) const;
  template <class Step>
  void in_rounds(int64_t steps, const Step& step) const;
  void poll() const;

  const Run run_;
  const Walk& walk_;
  std::byte* const memory_;
  const int threads_;
};

}  // namespace axisfold::cpu
