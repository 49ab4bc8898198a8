#pragma once

#include <bit>

#include "cpu/target.hpp"
#include "cpu/windows/kernels.hpp"
#include "cpu/windows/tiling.hpp"

namespace axisfold::cpu::windows {

/// Moves patches between one operand and dense rows. Within a row, the stretches of a line are
/// neighbours: a few columns of a table then move by one transposition, as a single series does.
class Stager {
 public:
  /// The rows hold `dtype`. A `paired` operand is read as doubles from 64-bit integers.
  Stager(const Target& target, const Tiling& tiling, const View& tensor, int operand, int axis,
         DType dtype, bool paired = false);

  /// Positions outside the axis become NaN. `spare` is as large as the rows.
  void read(const Patch& patch, const Rows& rows, std::byte* spare) const;
  /// Leaves out the positions outside the axis. It may overwrite `rows`.
  void write(const Patch& patch, std::byte* rows, std::byte* spare) const;

  /// The elements of a patch with one lane, if they can be read where they are. Otherwise null.
  [[nodiscard]] std::byte* in_place(const Patch& run) const;
  /// The patch's memory, or only its start if that does not consist of equally spaced runs.
  [[nodiscard]] Lookahead lookahead(const Patch& patch) const;

 private:
  [[nodiscard]] int64_t offset(const Patch& patch) const {
    return patch.lines.offset[operand_] + patch.start * stride_;
  }
  void copy(Transfer::Direction direction, const Patch& patch, std::byte* rows) const;

  const Target& target_;
  const Tiling& tiling_;
  std::byte* data_;
  int operand_;
  int64_t stride_;
  DType tensor_dtype_;
  DType dtype_;
  bool swaps_;
  bool paired_;
};

}  // namespace axisfold::cpu::windows
