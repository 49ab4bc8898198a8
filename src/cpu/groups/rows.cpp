#include "cpu/groups/rows.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "cpu/walk/transfer.hpp"

namespace axisfold::cpu::groups {
namespace {

/// Where int64 is wanted, uint64 keeps its bits.
DType dtype_read_as(const View& view, DType wanted) {
  return view.dtype() == DType::uint64 && wanted == DType::int64 ? wanted : view.dtype();
}

}  // namespace

bool is_stored_as(const View& view, DType dtype) {
  return dtype_read_as(view, dtype) == dtype && view.byte_order() == std::endian::native;
}

Rows::Rows(const core::Grouping& grouping)
    : grouping_(grouping), target_(active_target()), fused_(grouping.fuse_reduced()) {}

const core::Axis& Rows::axis(int depth) const {
  static constexpr core::Axis kAbsent{1, true, {}};
  return depth < fused_.rank ? fused_.storage[fused_.rank - 1 - depth] : kAbsent;
}

const View& Rows::view(Operand operand) const {
  return operand == kX ? grouping_.x() : grouping_.labels();
}

const std::byte* Rows::address(Operand operand, int64_t row) const {
  int64_t offset = fused_.offset[operand];
  int depth = 0;
  for (; depth + 1 < fused_.rank; ++depth) {
    offset += row % axis(depth).size * axis(depth).stride[operand];
    row /= axis(depth).size;
  }
  return static_cast<const std::byte*>(view(operand).data()) + offset +
         row * axis(depth).stride[operand];
}

const std::byte* Rows::labels(int64_t first, int64_t count, Staging staging) const {
  if (is_stored_as(view(kLabels), DType::int64) && count <= rest_of_line(first) &&
      axis(0).stride[kLabels] == size_of(DType::int64)) {
    return address(kLabels, first);
  }
  gather(kLabels, first, count, {0, 1, 0}, DType::int64, staging);
  return staging.buffer;
}

void Rows::stage(int64_t first, int64_t count, Columns columns, DType dtype,
                 Staging staging) const {
  gather(kX, first, count, columns, dtype, staging);
}

// Each piece is a box: a part of one line, or whole lines along the next axis.
void Rows::gather(Operand operand, int64_t first, int64_t count, Columns columns, DType dtype,
                  Staging staging) const {
  const View& from = view(operand);
  const int64_t step = axis(0).stride[operand];
  // The next call most likely wants the next rows or, if these are all, the next columns.
  const int64_t ahead = count < line_length() ? count * step : columns.count * columns.stride;
  for (const int64_t end = first + count; first < end;) {
    const int64_t length = std::min(end - first, rest_of_line(first));
    int64_t lines = 1;
    if (length == line_length()) {
      lines = std::min((end - first) / length, axis(1).size - first / length % axis(1).size);
    }
    std::array<CopyAxis, 3> axes;
    Transfer transfer(target_, Transfer::Direction::gather, dtype_read_as(from, dtype),
                      from.byte_order(), dtype, axes.data());
    transfer.add_axis(lines, axis(1).stride[operand], length * columns.count);
    transfer.add_axis(length, step, columns.count);
    transfer.add_axis(columns.count, columns.stride, 1);
    const int64_t elements = lines * length * columns.count;
    transfer.prepare(elements);
    transfer.gather(staging.buffer, address(operand, first) + columns.offset, staging.spare, ahead);
    staging.buffer += elements * size_of(dtype);
    first += lines * length;
  }
}

}  // namespace axisfold::cpu::groups
