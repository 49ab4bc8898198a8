#pragma once

#include <cstddef>
#include <cstdint>

#include "cpu/extents/operands.hpp"
#include "cpu/groups/kernels.hpp"
#include "cpu/target.hpp"

namespace axisfold::cpu::groups {

/// Where staging may write. `spare` holds elements before they are converted.
struct Staging {
  std::byte* buffer;
  std::byte* spare;
};

/// Neighbouring outputs along one kept axis, and where they lie in each operand.
struct Columns {
  int64_t count = 1;
  core::PerOperand offset = {};
  core::PerOperand stride = {};
};

/// The reduced axes as one list of *rows*, in the order of x's memory. Each row has one label. A
/// *line* is the rows along the innermost of those axes.
class Rows {
 public:
  Rows(const Operands& operands, const core::Addresses& addresses)
      : operands_(operands), addresses_(addresses) {}

  [[nodiscard]] int64_t count() const { return operands_.reduced.terms; }
  [[nodiscard]] int64_t line_length() const { return axis(0).size; }
  /// From row to row of a line, in bytes.
  [[nodiscard]] int64_t pitch(Operand operand = kX) const { return axis(0).stride[operand]; }
  [[nodiscard]] int64_t rest_of_line(int64_t row) const {
    return line_length() - (operands_.reduced.rank > 1 ? row % line_length() : row);
  }
  [[nodiscard]] const std::byte* address(Operand operand, int64_t row) const {
    return operands_.address(operand, addresses_) + offset(operand, row);
  }

  /// Some columns of an operand as `dtype`, row after row, with no gaps: where they lie if they are
  /// that already, and otherwise staged.
  const std::byte* read(Operand operand, int64_t first, int64_t count, const Columns& columns,
                        DType dtype, Staging staging) const;
  const std::byte* labels(int64_t first, int64_t count, Staging staging) const;
  /// `labels` gives int64. This leaves native int16 and int32 as they are, to spare widening them.
  SomeLabels narrow_labels(int64_t first, int64_t count, Staging staging) const;
  /// The index into x of each of those elements.
  void write_positions(int64_t first, int64_t count, const Columns& columns, int64_t* to) const;

 private:
  /// Counted from the innermost. Those that do not exist have size 1.
  [[nodiscard]] const core::Axis& axis(int depth) const;
  [[nodiscard]] int64_t offset(Operand operand, int64_t row) const;

  const Operands& operands_;
  const core::Addresses& addresses_;
};

}  // namespace axisfold::cpu::groups
