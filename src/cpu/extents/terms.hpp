#pragma once

// Staging for the accumulators: from some elements of the call's tensors to planes of terms.

#include <cstddef>
#include <cstdint>
#include <string>

#include "core/arena.hpp"
#include "cpu/extents/accumulation.hpp"
#include "cpu/extents/operands.hpp"

namespace axisfold::cpu {

/// Some elements in an order that only their driver knows.
class Elements {
 public:
  /// Those of one operand as dense `dtype`: where they lie if they are that already, and otherwise
  /// copied to `buffer`. `spare` is as large, and holds them before they are converted.
  virtual const std::byte* read(Operand operand, DType dtype, std::byte* buffer,
                                std::byte* spare) const = 0;
  /// Writes each one's index into x.
  virtual void write_positions(int64_t* to) const = 0;

 protected:
  ~Elements() = default;
};

/// The last lines of a plan's text.
std::string describe_for(const Accumulator& accumulator);

/// One thread's memory for staging.
struct TermBuffers {
  Planes terms;
  Planes scratch;
};

class Terms {
 public:
  /// What the loops can do themselves, so that staging need not.
  enum class Reader : std::uint8_t {
    windows,        ///< Nothing. The driver also adds gaps of its own.
    groups,         ///< They check the magnitudes of wide terms, and read 64-bit integers.
    groups_in_full  ///< They also read the mask.
  };

  Terms(const Operands& operands, const Accumulation& accumulation, const Accumulator& accumulator,
        Reader reader);

  /// Whether staging does no more than copy x, as `source()`.
  [[nodiscard]] bool are_elements() const { return are_elements_; }
  [[nodiscard]] DType source() const { return source_; }
  /// Whether the call has a mask, which the loops must then read.
  [[nodiscard]] bool leaves_mask() const { return operands_.has(kWhere) && !applies_mask_; }
  [[nodiscard]] bool checks_magnitudes() const { return ordinary_.greatest < kInfinity; }
  /// Those of the terms and of the scratch together.
  [[nodiscard]] int planes() const { return term_planes_ + scratch_planes(); }
  [[nodiscard]] Intake intake() const;

  [[nodiscard]] TermBuffers make_buffers(int64_t elements, core::Arena& arena) const;
  /// Fills `buffers.terms`, and returns whether every term is ordinary, as far as it checks.
  bool stage(const Elements& elements, int64_t count, const TermBuffers& buffers) const;
  /// An operand's elements, selected or not, as two planes of doubles that add up to them.
  void read_whole(const Elements& elements, int64_t count, Operand operand, Planes to,
                  std::byte* spare) const;

 private:
  [[nodiscard]] bool compares() const {
    return rule_.map == TermRule::Map::inside || rule_.map == TermRule::Map::outside;
  }
  /// Whether a NaN is a term, and must be told from a gap.
  [[nodiscard]] bool keeps_nan() const;
  [[nodiscard]] int scratch_planes() const;
  /// An operand as exact numbers. `to` has two planes for them, unless they can stay where they
  /// lie.
  ExactPlane read_exactly(const Elements& elements, int64_t count, Operand operand, Planes to,
                          std::byte* spare) const;
  /// Returns where the first plane is.
  const std::byte* read_values(const Elements& elements, int64_t count,
                               const TermBuffers& buffers) const;
  /// Returns whether all its magnitudes are ordinary.
  bool stage_partner(const Elements& elements, int64_t count, const TermBuffers& buffers) const;
  /// As `read_values`, for `first` and `last`.
  const std::byte* read_ends(const Elements& elements, int64_t count,
                             const TermBuffers& buffers) const;

  const TermKernels& kernels_;
  const Operands& operands_;
  const TermRule rule_;
  const Form form_;  ///< Of x alone.
  const int term_planes_;
  DType source_;
  OrdinaryRange ordinary_;
  bool squares_;
  bool applies_mask_;
  bool has_gaps_;
  bool are_elements_;
};

}  // namespace axisfold::cpu
