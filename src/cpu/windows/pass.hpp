#pragma once

// What the two drivers of this folder share: from a patch to its terms, and from its sums to the
// outputs.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>

#include "cpu/extents/results.hpp"
#include "cpu/extents/state_buffer.hpp"
#include "cpu/windows/staging.hpp"

namespace axisfold::cpu::windows {

inline int64_t vector_lanes() { return active_target().vector_bytes / size_of(DType::float64); }

/// Finishes the states that a slide puts out, into the dense rows of one thread.
class Finishing {
 public:
  Finishing(const Operands& operands, const Accumulation& accumulation, core::Arena& arena);

  [[nodiscard]] bool all_fit() const { return results_.all_fit(); }
  /// `has_value` may be null.
  Sink sink_into(std::byte* values, std::byte* has_value, int64_t lanes);

 private:
  void flush(int64_t lane, int64_t first_row, int64_t count);

  const int64_t width_;
  const StateBuffer states_;
  Results results_;
  std::byte* values_ = nullptr;
  std::byte* has_value_ = nullptr;
  int64_t lanes_ = 0;
};

/// One thread's memory.
struct Buffers {
  TermBuffers staging;
  std::byte* results;
  std::byte* has_value;  ///< Null unless the call has that output.
  std::byte* spare;
  double* suffixes;
  Planes summaries;      ///< None without cores.
  Finishing* finishing;  ///< Null with a quick finish.
};

/// One run of one accumulator over the whole input.
class Pass {
 public:
  /// The scaling accumulator runs second, and replaces only the results that are not finite.
  Pass(const Operands& operands, const Accumulation& accumulation, bool is_scaling,
       const core::Addresses& addresses, core::Arena& arena);

  struct Sizes {
    int64_t terms;
    int64_t outputs;
    int64_t suffixes;   ///< Vectors of sums.
    int64_t summaries;  ///< 0 without cores.
  };
  [[nodiscard]] std::span<Buffers> make_buffers(int threads, const Sizes& sizes) const;

  [[nodiscard]] Stager stager(const Boxes& boxes, const Patch& patch) const {
    return {call_, boxes, patch};
  }
  /// Stages a patch into the buffer's rows from `first_row` on.
  Rows stage(const Stager& stager, int64_t first_row, const Buffers& buffers);
  /// Merges the lanes of each of `count` vectors of summaries into its first.
  void merge_lanes(Planes summaries, int64_t count) const;
  /// With everything that does not depend on the driver.
  [[nodiscard]] Slide slide_into(const Rows& rows, const Buffers& buffers) const;
  void write(const Stager& outputs, const Buffers& buffers) const;
  /// Throws if a result did not fit. Returns whether every term was ordinary.
  [[nodiscard]] bool finish(std::span<const Buffers> buffers) const;

  core::Arena& arena;
  const Operands& operands;
  const Accumulation& accumulation;
  const Accumulator& accumulator;
  const Loops& loops;
  const DType dtype;  ///< Of the terms.
  const Terms terms;

 private:
  [[nodiscard]] DType result_dtype() const;
  void shorten_groupless(const Patch& patch, const Buffers& buffers) const;

  const bool is_scaling_;
  const DType result_dtype_;  ///< Of the dense rows.
  const Stager::Call call_;
  std::atomic<bool> all_ordinary_ = true;
};

inline Planes from_entry(Planes summaries, int64_t entry) {
  return {summaries.base + entry * sizeof(double), summaries.pitch};
}

/// The driver of windows that have one length, of prefixes and of decays.
bool run_even(Pass& pass);
std::string describe_even(const Pass& pass);
/// The driver of windows and prefixes whose length varies.
bool run_ragged(Pass& pass);
std::string describe_ragged(const Pass& pass);

}  // namespace axisfold::cpu::windows
