#include "cpu/groups/rows.hpp"

#include <algorithm>
#include <array>

#include "cpu/walk/transfer.hpp"

namespace axisfold::cpu::groups {

const core::Axis& Rows::axis(int depth) const {
  static constexpr core::Axis kAbsent{1, true, {}};
  const core::Fused& fused = operands_.reduced;
  return depth < fused.rank ? fused.storage[fused.rank - 1 - depth] : kAbsent;
}

int64_t Rows::offset(Operand operand, int64_t row) const {
  int64_t offset = operands_.reduced.offset[operand];
  int depth = 0;
  for (; depth + 1 < operands_.reduced.rank; ++depth) {
    offset += row % axis(depth).size * axis(depth).stride[operand];
    row /= axis(depth).size;
  }
  return offset + row * axis(depth).stride[operand];
}

const std::byte* Rows::labels(int64_t first, int64_t count, Staging staging) const {
  static constexpr Columns kOne;
  // uint64 keeps its bits, and the survey refuses those that then seem negative.
  const DType stored = operands_.tensors[kCodes].dtype;
  return read(kCodes, first, count, kOne, stored == DType::uint64 ? stored : DType::int64, staging);
}

SomeLabels Rows::narrow_labels(int64_t first, int64_t count, Staging staging) const {
  for (const DType dtype : {DType::int16, DType::int32}) {
    if (operands_.is_stored_as(kCodes, dtype)) {
      return {read(kCodes, first, count, {}, dtype, staging), size_of(dtype)};
    }
  }
  return {labels(first, count, staging), size_of(DType::int64)};
}

void Rows::write_positions(int64_t first, int64_t count, const Columns& columns,
                           int64_t* to) const {
  for (const int64_t end = first + count; first < end;) {
    int64_t position = offset(kPosition, first) + columns.offset[kPosition];
    for (int64_t rest = std::min(end - first, rest_of_line(first)); rest > 0; --rest, ++first) {
      to = std::fill_n(to, columns.count, position);
      position += axis(0).stride[kPosition];
    }
  }
}

// Each piece is a box: a part of one line, or whole lines along the next axis.
const std::byte* Rows::read(Operand operand, int64_t first, int64_t count, const Columns& columns,
                            DType dtype, Staging staging) const {
  const Operands::Tensor& from = operands_.tensors[operand];
  const int64_t step = axis(0).stride[operand];
  const int64_t stride = columns.stride[operand];
  if (operands_.is_stored_as(operand, dtype) && count <= rest_of_line(first) &&
      step == columns.count * size_of(dtype) && (columns.count == 1 || stride == size_of(dtype))) {
    return address(operand, first) + columns.offset[operand];
  }
  // The next call most likely wants the next rows or, if these are all, the next columns.
  const int64_t ahead = count < line_length() ? count * step : columns.count * stride;
  std::byte* to = staging.buffer;
  for (const int64_t end = first + count; first < end;) {
    const int64_t length = std::min(end - first, rest_of_line(first));
    int64_t lines = 1;
    if (length == line_length()) {
      lines = std::min((end - first) / length, axis(1).size - first / length % axis(1).size);
    }
    std::array<CopyAxis, 3> axes;
    Transfer transfer(active_target(), Transfer::Direction::gather, from.dtype, from.byte_order,
                      dtype, axes.data());
    transfer.add_axis(lines, axis(1).stride[operand], length * columns.count);
    transfer.add_axis(length, step, columns.count);
    transfer.add_axis(columns.count, stride, 1);
    const int64_t elements = lines * length * columns.count;
    transfer.prepare(elements);
    transfer.gather(to, address(operand, first) + columns.offset[operand], staging.spare, ahead);
    to += elements * size_of(dtype);
    first += lines * length;
  }
  return staging.buffer;
}

}  // namespace axisfold::cpu::groups
