#pragma once

#include <cstddef>
#include <cstdint>

#include "core/grouping.hpp"
#include "cpu/target.hpp"

namespace axisfold::cpu::groups {

/// Where staging may write. `spare` holds elements before they are converted.
struct Staging {
  std::byte* buffer;
  std::byte* spare;
};

/// Neighbouring outputs along one kept axis. In bytes, from the start of x.
struct Columns {
  int64_t offset;
  int64_t count;
  int64_t stride;
};

/// The reduced axes as one list of *rows*, in the order of x's memory. Each row has one label. A
/// *line* is the rows along the innermost of those axes.
class Rows {
 public:
  explicit Rows(const core::Grouping& grouping);

  [[nodiscard]] int64_t count() const { return fused_.terms; }
  [[nodiscard]] int64_t line_length() const { return axis(0).size; }
  /// From row to row of a line, in bytes of x.
  [[nodiscard]] int64_t pitch() const { return axis(0).stride[kX]; }
  [[nodiscard]] int64_t rest_of_line(int64_t row) const {
    return line_length() - (fused_.rank > 1 ? row % line_length() : row);
  }
  [[nodiscard]] const std::byte* x_at(int64_t row) const { return address(kX, row); }

  /// As dense int64: where they lie if they are that already, and otherwise staged.
  const std::byte* labels(int64_t first, int64_t count, Staging staging) const;
  /// Stages some columns of x, row after row, with no gaps.
  void stage(int64_t first, int64_t count, Columns columns, DType dtype, Staging staging) const;

 private:
  enum Operand : int { kX, kLabels };

  /// Counted from the innermost. Those that do not exist have size 1.
  [[nodiscard]] const core::Axis& axis(int depth) const;
  [[nodiscard]] const View& view(Operand operand) const;
  [[nodiscard]] const std::byte* address(Operand operand, int64_t row) const;
  void gather(Operand operand, int64_t first, int64_t count, Columns columns, DType dtype,
              Staging staging) const;

  const core::Grouping& grouping_;
  const Target& target_;
  const core::Fused fused_;
};

/// Whether the loops can read the view's elements as `dtype`, with no conversion.
bool is_stored_as(const View& view, DType dtype);

}  // namespace axisfold::cpu::groups
