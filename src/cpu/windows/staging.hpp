#pragma once

#include "cpu/extents/terms.hpp"
#include "cpu/target.hpp"
#include "cpu/windows/kernels.hpp"
#include "cpu/windows/tiling.hpp"

namespace axisfold::cpu::windows {

/// Elements that are also the outputs of a task.
class Outputs : public Elements {
 public:
  /// With the lanes that only pad.
  [[nodiscard]] virtual int64_t count() const = 0;
  /// Leaves out the positions outside the axis. It may overwrite `rows`.
  virtual void write(Operand operand, DType dtype, std::byte* rows, std::byte* spare) const = 0;

 protected:
  ~Outputs() = default;
};

/// Dense elements that were copied from a tensor, as `dtype`. They are then in `buffer`, which is
/// `copied` unless the dtypes differ.
const std::byte* converted(const Operands::Tensor& tensor, DType dtype, std::byte* copied,
                           std::byte* buffer, int64_t count);
/// Dense results as the tensor holds them, in `rows` or in `spare`.
std::byte* as_stored(const Operands::Tensor& tensor, DType dtype, std::byte* rows, std::byte* spare,
                     int64_t count);

/// Moves one patch between the call's tensors and dense rows. Within a row, the stretches of a line
/// are neighbours: a few columns of a table then move by one transposition, as a single series
/// does.
class Stager final : public Outputs {
 public:
  /// What all patches of a call have in common.
  struct Call {
    const Target& target;
    const Operands& operands;
    const core::Addresses& addresses;
    bool clears_edges;  ///< Positions outside the axis are read as 0, and not as stale bits.
  };

  Stager(const Call& call, const Boxes& boxes, const Patch& patch)
      : call_(call), boxes_(boxes), patch_(patch) {}

  [[nodiscard]] const Patch& patch() const { return patch_; }
  [[nodiscard]] int64_t count() const override { return patch_.rows * patch_.lanes; }

  const std::byte* read(Operand operand, DType dtype, std::byte* buffer,
                        std::byte* spare) const override;
  void write_positions(int64_t* to) const override;
  /// For a decay: the time since the element before, or without a coordinate, `factor`. It is -1
  /// where a group starts. All lines have the same, so a row has only one for each stretch.
  void write_steps(double* to, double factor) const;
  /// Repeats those for every line.
  void spread_steps(double* steps) const;
  /// Makes gaps of the positions outside the axis.
  void mark_edges(DType dtype, std::byte* rows) const;
  void write(Operand operand, DType dtype, std::byte* rows, std::byte* spare) const override;

  /// Of the patch's first element, which may lie outside the tensor.
  [[nodiscard]] std::uintptr_t start(Operand operand) const;
  /// The elements of a patch with one lane, if they can be read where they are. Otherwise null.
  [[nodiscard]] std::byte* in_place(Operand operand, DType dtype) const;
  /// The patch's memory, or only its start if that does not consist of equally spaced runs.
  [[nodiscard]] Lookahead lookahead(Operand operand) const;

 private:
  [[nodiscard]] int64_t stride(Operand operand) const {
    return call_.operands.along.stride[operand];
  }
  [[nodiscard]] int64_t offset(Operand operand) const {
    return call_.operands.kept.offset[operand] + patch_.lines.offset[operand] +
           patch_.start * stride(operand);
  }
  [[nodiscard]] bool is_inside() const;
  /// The element at each position along the axis, or null if that is the position itself.
  [[nodiscard]] const int64_t* order() const {
    return call_.operands.sequence != nullptr ? call_.operands.sequence->order() : nullptr;
  }
  void copy_in_order(Transfer::Direction direction, Operand operand, std::byte* rows) const;
  void copy(Transfer::Direction direction, Operand operand, std::byte* rows) const;

  const Call& call_;
  const Boxes& boxes_;
  const Patch patch_;
};

}  // namespace axisfold::cpu::windows
