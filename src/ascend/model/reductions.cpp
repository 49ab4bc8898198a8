// ReduceSum, ReduceMin and ReduceMax, in their count and pattern forms, and ReduceDataBlock.

#include <algorithm>
#include <bit>
#include <string>

#include "ascend/model/lanes.hpp"

namespace axisfold::ascend::model {
namespace {

/// Folds the rows past the largest power of two below `rows` onto the first ones, and again, until
/// at most `left` remain. Returns how many do.
std::int64_t fold_halves(Op op, float* values, std::int64_t rows, std::int64_t pitch,
                         std::int64_t left = 1) {
  while (rows > left) {
    const auto lower = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(rows - 1));
    apply(op, values, values + lower * pitch, (rows - lower) * pitch);
    rows = lower;
  }
  return rows;
}

float sum_neighbours(std::span<float> values) {
  for (std::size_t step = 1; step < values.size(); step *= 2) {
    for (std::size_t i = 0; i + step < values.size(); i += 2 * step) values[i] += values[i + step];
  }
  return values[0];
}

/// The documented order: a tree in each repeat; across repeats a chain on arch22, and on arch35 a
/// tree, after lane-wise additions if there are at most four.
float sum_in_order(std::span<float> values) {
  constexpr std::size_t kLanes = kRepeatBytes / sizeof(float);
  const bool arch35 = on_arch35();
  if (arch35 && values.size() > 4 * kLanes) return sum_neighbours(values);
  const std::span<float> first = values.first(std::min(kLanes, values.size()));
  float total = arch35 ? 0 : sum_neighbours(first);
  for (std::size_t at = kLanes; at < values.size(); at += kLanes) {
    const std::span<float> repeat = values.subspan(at, std::min(kLanes, values.size() - at));
    if (arch35) {
      apply(Op::add, first.data(), repeat.data(), std::ssize(repeat));
    } else {
      total += sum_neighbours(repeat);
    }
  }
  return arch35 ? sum_neighbours(first) : total;
}

/// A row of pattern AR, in the order of the vendor's headers. One that is longer than a repeat is
/// folded once on arch22, and down to a repeat on arch35, before neighbours are added.
float reduce_row(Op op, float* row, std::int64_t columns) {
  constexpr std::int64_t kLanes = kRepeatBytes / sizeof(float);
  std::int64_t left = on_arch35() ? kLanes : std::max(kLanes, columns - 1);
  if (op != Op::add) left = 1;
  return sum_neighbours(std::span(row, fold_halves(op, row, columns, 1, left)));
}

void begin_reduction(Op op, const Local& target, std::int64_t count) {
  if (op == Op::add && target.type != Type::float32) {
    violate(1, buffer_of(target).name, std::string("no ReduceSum of ") + name_of(target.type));
  }
  begin_arithmetic(target, count);
}

/// The manual states no limit on a matrix. These are where the vendor's ReduceSum of pattern AR,
/// when it reuses its source, takes a wrong address or wraps a stride.
void check_arch22_matrix(Op op, const Matrix& matrix, const Local& target) {
  check_range(target, "srcInnerPad", matrix.padded ? 1 : 0, 1, 1);
  if (op != Op::add || !matrix.along_rows) return;
  if (matrix.columns <= 8) check_range(target, "the number of short rows", matrix.rows, 1, 4079);
  if (matrix.columns > 64) check_range(target, "the number of long rows", matrix.rows, 1, 248);
  if (round_up(matrix.columns, 8) == 2048) {
    check_range(target, "the number of rows of 8 KiB", matrix.rows, 1, 16);
  }
}

/// How far from the source's start a pattern reduction writes. On arch35, pattern RA folds rows of
/// up to half a register with unmasked stores, and those can pass the end of a small matrix.
std::int64_t destroyed_bytes(const Matrix& matrix, std::int64_t row_bytes) {
  const bool stores_whole_registers =
      on_arch35() && !matrix.along_rows && matrix.rows >= 4 && row_bytes <= kRepeatBytes / 2;
  return std::max(matrix.rows * row_bytes, std::int64_t{stores_whole_registers ? kRepeatBytes : 0});
}

}  // namespace

void reduce(Op op, const Local& target, const Local& source, const Local& scratch,
            std::int64_t count) {
  begin_reduction(op, target, count);
  if (op != Op::add) check_range(target, "count", count, 1, INT32_MAX);
  if (count == 0) return;
  charge_reduction(op, target.type, count);
  const std::int64_t size = size_of(target.type);
  // arch22 writes an extreme with its index, asked for or not, and sums without scratch. arch35
  // needs scratch only for a sum.
  const std::int64_t per_result = op == Op::add || on_arch35() ? 1 : 2;
  const Lanes given = load(0, source, count);
  if ((op == Op::add) == on_arch35()) {
    const std::int64_t needed = per_result * ceil_div(count * size, kRepeatBytes);
    check_apart(scratch, needed, source, count);
    write_local(scratch, round_up(needed * size, kBlockBytes)).set_poison(true);
  }
  if (op != Op::add) fold_halves(op, given.values.data(), count, 1);
  Lanes result = lanes(1, per_result);
  std::ranges::fill(result.values, op == Op::add ? sum_in_order(given.values) : given.values[0]);
  if (!given.poison.empty()) result.spoil(0);
  if (per_result == 2) result.spoil(1);
  store(target, result, per_result * size);
}

void sum_blocks(const Local& target, const Local& source, std::int64_t repeats) {
  constexpr std::int64_t kPerBlock = kBlockBytes / sizeof(float);
  const std::int64_t blocks = repeats * (kRepeatBytes / kBlockBytes);
  check_range(target, "repeatTime", repeats, 1, kMaxRepeats);
  begin_reduction(Op::add, target, blocks * kPerBlock);
  charge(cycles::kBlockFold, repeats * kRepeatBytes);
  check_apart(target, blocks, source, blocks * kPerBlock);
  const Lanes given = load(0, source, blocks * kPerBlock);
  Lanes result = lanes(1, blocks);
  for (std::int64_t i = 0; i < blocks; ++i) {
    result.values[i] = sum_neighbours(given.values.subspan(i * kPerBlock, kPerBlock));
    if (given.any_poison(i * kPerBlock, kPerBlock, 1)) result.spoil(i);
  }
  store(target, result);
}

void reduce_matrix(Op op, const Matrix& matrix, const Local& target, const Local& source,
                   const Local& scratch) {
  const auto [along_rows, rows, columns, padded] = matrix;
  const std::int64_t size = size_of(target.type);
  // arch35 ignores srcInnerPad, and reads rows as packed.
  const std::int64_t pitch = on_arch35() ? columns : round_up(columns, kBlockBytes / size);
  const std::int64_t results = along_rows ? rows : columns;
  begin_reduction(op, target, rows * pitch);
  check_range(target, "the number of elements", rows * columns, 1, INT32_MAX);
  if (!on_arch35()) check_arch22_matrix(op, matrix, target);
  charge_matrix(op, target.type, matrix);
  check_apart(target, results, source, rows * pitch);
  check_apart(scratch, 1, source, rows * pitch);
  check_apart(scratch, 1, target, results);
  const Lanes given = load(0, source, rows * pitch);
  if (!along_rows) fold_halves(op, given.values.data(), rows, pitch);
  Lanes result = lanes(1, results);
  for (std::int64_t i = 0; i < results; ++i) {
    const std::int64_t first = along_rows ? i * pitch : i;
    result.values[i] =
        along_rows ? reduce_row(op, &given.values[first], columns) : given.values[first];
    if (given.any_poison(first, along_rows ? columns : rows, along_rows ? 1 : pitch)) {
      result.spoil(i);
    }
  }
  write_local(source, destroyed_bytes(matrix, pitch * size)).set_poison(true);
  write_local(target, round_up(results * size, kBlockBytes)).set_poison(true);
  store(target, result);
}

}  // namespace axisfold::ascend::model
