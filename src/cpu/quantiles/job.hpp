#pragma once

#include <span>

#include "core/arena.hpp"
#include "core/quantiles.hpp"
#include "cpu/quantiles/kernels.hpp"
#include "cpu/quantiles/tuning.hpp"
#include "cpu/target.hpp"
#include "cpu/walk/boxes.hpp"

namespace axisfold::cpu::quantiles {

/// Buffers for some staged terms.
struct Staged {
  std::byte* elements;
  std::byte* mask;   ///< Null without one.
  std::byte* spare;  ///< Null unless the dtype is converted.
};

/// A box of some `Boxes`, and how many elements apart its members lie in a buffer.
struct Placed {
  const Boxes& boxes;
  Boxes::Box box;
  int64_t step;
};

/// What every route needs of a call: its fused axes, its kernel, and the way into its tensors.
class Job {
 public:
  Job(const core::QuantileProblem& checked, const MutableView& output, const Tuning& table);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  [[nodiscard]] Staged make_staged(int64_t count, core::Arena& arena) const;
  /// Room for `count` keys and their slack, in whole vectors.
  [[nodiscard]] int64_t padded(int64_t count) const;
  /// How many slices are interleaved in memory, so that reading one would read them all.
  [[nodiscard]] int64_t interleaved_slices() const;

  void read(const Placed& slices, const Placed& terms, const Staged& to) const;
  /// Reads the terms at some row-major positions, side by side for each slice.
  void read_at(const Placed& slices, std::span<const int64_t> positions, const Staged& to) const;
  /// `results` is [level, slice], in `dtype`. `spare` is as large.
  void write(const Placed& slices, const std::byte* results, DType dtype, std::byte* spare) const;

  [[nodiscard]] int64_t key_at(const std::byte* keys, int64_t index) const {
    return key_bytes == 4 ? reinterpret_cast<const std::int32_t*>(keys)[index]
                          : reinterpret_cast<const int64_t*>(keys)[index];
  }
  [[nodiscard]] bool has_answer(Tally tally) const {
    return tally.numbers > 0 && (tally.nans == 0 || problem.skips_nan);
  }

  const core::QuantileProblem& problem;
  const MutableView& out;
  const Tuning& tuning;
  const Target& target = active_target();
  const DType staged_dtype;
  const int64_t key_bytes;
  const Kernel kernel;
  const int64_t levels;
  int64_t slice_count;
  int64_t term_count;
  std::span<const core::Axis> kept;
  std::span<const core::Axis> reduced;  ///< None if there are no terms.
  std::uint64_t seed;                   ///< Differs from call to call, so no input is always slow.

 private:
  core::Fused fused_;
  int64_t ahead_;
};

}  // namespace axisfold::cpu::quantiles
