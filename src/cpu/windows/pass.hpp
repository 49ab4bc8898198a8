#pragma once

// What the drivers of this folder share: from a patch to its terms, and from its sums to the
// outputs.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "cpu/extents/results.hpp"
#include "cpu/extents/state_buffer.hpp"
#include "cpu/windows/staging.hpp"

namespace axisfold::cpu::windows {

inline constexpr int64_t kWord = sizeof(double);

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
  Planes own;            ///< Only for scores: two planes, and a spare one.
};

/// One run of one accumulator over the whole input.
class Pass {
 public:
  enum class Kind : std::uint8_t {
    usual,
    mending,  ///< The scaling accumulator runs second, and replaces the results that are not
              ///< finite.
    scaling,  ///< It runs alone.
  };

  Pass(const Operands& operands, const Accumulation& accumulation, Kind kind,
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
  /// Of any elements. A decay's steps are left to the caller.
  Planes stage_terms(const Elements& elements, int64_t count, const TermBuffers& to);
  /// Turns the steps of a decay with a coordinate into factors.
  void fade(double* steps, int64_t count) const;
  /// Merges the lanes of each of `count` vectors of summaries into its first.
  void merge_lanes(Planes summaries, int64_t count) const;
  /// With everything that does not depend on the driver.
  [[nodiscard]] Slide slide_into(const Rows& rows, const Outputs& outputs,
                                 const Buffers& buffers) const;
  /// Makes dense results of the outputs' dense sums.
  void finish_sums(Planes sums, const Outputs& outputs, const Buffers& buffers) const;
  void write(const Outputs& outputs, const Buffers& buffers) const;
  /// Makes short outputs of some dense results, which are those of elements without a group.
  void shorten(int64_t first, int64_t count, const Buffers& buffers) const;
  void shorten_groupless(const Patch& patch, const Buffers& buffers) const;
  /// Throws if a result did not fit. Returns whether every term was ordinary.
  [[nodiscard]] bool finish(std::span<const Buffers> buffers) const;

  const Kind kind;
  const core::Addresses& addresses;
  core::Arena& arena;
  const Operands& operands;
  const Accumulation& accumulation;
  const Accumulator& accumulator;
  const Loops& loops;
  const DType dtype;  ///< Of the terms.
  const Terms terms;

 private:
  [[nodiscard]] DType result_dtype() const;

  const DType result_dtype_;  ///< Of the dense rows.
  const Stager::Call call_;
  std::atomic<bool> all_ordinary_ = true;
};

inline Planes from_entry(Planes summaries, int64_t entry) {
  return {summaries.base + entry * sizeof(double), summaries.pitch};
}

inline Planes take_planes(core::Arena& arena, int planes, int64_t entries) {
  const int64_t pitch = Planes::pitch_for(entries * size_of(DType::float64));
  return {arena.take_large<std::byte>(planes * pitch), pitch};
}

inline Planes take_zeroed_planes(core::Arena& arena, int planes, int64_t entries) {
  const Planes all = take_planes(arena, planes, entries);
  std::fill_n(all.base, planes * all.pitch, std::byte{0});
  return all;
}

/// Exactly `count` entries of each plane.
inline void copy_entries(Planes to, Planes from, int planes, int64_t count) {
  for (int i = 0; i < planes; ++i) std::memcpy(to.at(i), from.at(i), count * sizeof(double));
}

// Each driver returns whether every term was ordinary.

/// The driver of windows that have one length, of prefixes and of decays.
bool run_even(Pass& pass);
std::string describe_even(const Pass& pass);
/// The driver of windows and prefixes whose length varies.
bool run_ragged(Pass& pass);
std::string describe_ragged(const Pass& pass);
/// The driver of windows over several axes.
bool run_separable(Pass& pass);
std::string describe_separable(const Pass& pass);
/// The driver of prefixes and decays that are swept. `carry` may be null.
bool run_sweep(Pass& pass, core::Carry* carry);
std::string describe_sweep(const Pass& pass);
/// Whether an earlier block needed the scaling accumulator, whose states the usual one cannot take.
bool is_scaled(const core::Carry& carry);
/// The driver of `interpolate`.
bool run_interpolation(Pass& pass);
std::string describe_interpolation(const Pass& pass);

}  // namespace axisfold::cpu::windows
