#pragma once

#include <span>

#include "core/backend.hpp"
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

/// How one of the caller's tensors is stored.
struct Operand {
  int slot;  ///< Among the problem's operands, or `kAbsentSlot`.
  DType dtype;
  std::endian byte_order;
};

/// What every route needs of a problem, apart from its addresses.
struct Setup {
  /// The axes and the levels are kept in `arena`.
  Setup(const core::Problem& problem, core::Arena& arena, const Tuning& table);

  const Tuning& tuning;
  const Target& target = active_target();
  const Operand x;
  const Operand mask;
  Operand out;
  int64_t level_stride = 0;  ///< Of the output, in bytes.
  const DType staged_dtype;
  const int64_t key_bytes;
  const Kernel kernel;
  const bool skips_nan;
  const QuantileMethod method;
  const int64_t levels;
  const double* q;
  int64_t slice_count;
  int64_t term_count;
  std::span<const core::Axis> kept;
  std::span<const core::Axis> reduced;  ///< None if there are no terms.
  const int64_t*
      first_offsets;  ///< For each slot, from the operand's address to where its walk starts.
  int64_t prefetch_bytes;

  [[nodiscard]] bool has_mask() const { return mask.slot != core::kAbsentSlot; }
};

/// One run of a plan: the way into its tensors.
class Job : public Setup {
 public:
  Job(const Setup& setup, const core::Addresses& addresses);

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
  [[nodiscard]] bool has_answer(TermCounts counts) const {
    return counts.numbers > 0 && (counts.nans == 0 || skips_nan);
  }

  [[nodiscard]] core::QuantilePosition position_of(int64_t level, int64_t numbers) const {
    return core::quantile_position(q[level], numbers, method);
  }

  const std::uint64_t seed;  ///< Differs from run to run, so no input is always slow.

 private:
  [[nodiscard]] std::byte* start_of(const Operand& operand, const Placed& slices) const {
    return addresses_[operand.slot] +
           (first_offsets[operand.slot] + slices.box.offset[operand.slot]);
  }

  const core::Addresses& addresses_;
};

}  // namespace axisfold::cpu::quantiles
