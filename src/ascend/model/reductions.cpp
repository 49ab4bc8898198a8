// ReduceSum, ReduceMin and ReduceMax, in their count and pattern forms.

#include <algorithm>
#include <string>

#include "ascend/model/lanes.hpp"

namespace axisfold::ascend::model {
namespace {

/// Reduces `rows` rows to the first by halving. The manual gives no order for the pattern forms.
void fold_halves(Op op, float* values, std::int64_t rows, std::int64_t pitch) {
  while (rows > 1) {
    const std::int64_t upper = rows / 2;
    rows -= upper;
    apply(op, values, values + rows * pitch, upper * pitch);
  }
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

}  // namespace

void reduce(Op op, const Local& target, const Local& source, const Local& scratch,
            std::int64_t count) {
  begin_reduction(op, target, count);
  if (op != Op::add) check_range(target, "count", count, 1, INT32_MAX);
  if (count == 0) return;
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
  check_apart(target, results, source, rows * pitch);
  check_apart(scratch, 1, source, rows * pitch);
  check_apart(scratch, 1, target, results);
  const Lanes given = load(0, source, rows * pitch);
  if (!along_rows) fold_halves(op, given.values.data(), rows, pitch);
  Lanes result = lanes(1, results);
  for (std::int64_t i = 0; i < results; ++i) {
    const std::int64_t first = along_rows ? i * pitch : i;
    if (along_rows) fold_halves(op, &given.values[first], columns, 1);
    result.values[i] = given.values[first];
    if (given.any_poison(first, along_rows ? columns : rows, along_rows ? 1 : pitch)) {
      result.spoil(i);
    }
  }
  write_local(source, rows * pitch * size).set_poison(true);
  write_local(target, round_up(results * size, kBlockBytes)).set_poison(true);
  store(target, result);
}

}  // namespace axisfold::ascend::model
