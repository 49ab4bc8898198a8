#pragma once

#include <cstddef>

#include "cpu/worker.hpp"

namespace axisfold::cpu {

/// Hands the tasks of one run to threads. Its memory holds each thread's scratch, and then the
/// states of the parts, if the terms are split.
class Driver {
 public:
  static int64_t memory_needed(const Walk& walk, int threads);

  Driver(const Run& run, std::byte* memory, int threads);

  void run() const;

 private:
  [[nodiscard]] Worker worker(int thread) const;
  [[nodiscard]] States part(int64_t output_tile, int64_t index) const;
  void run_in_parts() const;

  const Run run_;
  const Walk& walk_;
  std::byte* const memory_;
  const int threads_;
};

}  // namespace axisfold::cpu
