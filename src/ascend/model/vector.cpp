// The vector unit. Each step rounds to the element type (M15), and poison spreads from an operand's
// element to the result's (M6).

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <cstring>
#include <span>
#include <type_traits>
#include <vector>

#include "ascend/model/core.hpp"
#include "ascend/model/numbers.hpp"
#include "ascend/model/violation.hpp"

namespace axisfold::ascend::model {
namespace {

constexpr std::int64_t kRepeatBytes = 256;

/// An operand as floats, with a poison flag for each if any is poisoned.
struct Lanes {
  std::span<float> values;
  std::vector<std::uint8_t> poison = {};

  [[nodiscard]] bool any_poison(std::int64_t first, std::int64_t count, std::int64_t step) const {
    for (std::int64_t i = 0; i < count && !poison.empty(); ++i) {
      if (poison[first + i * step] != 0) return true;
    }
    return false;
  }
  void spoil(std::size_t index) {
    poison.resize(values.size());
    poison[index] = 1;
  }
};

/// Room for an instruction's first or second operand.
Lanes lanes(int operand, std::int64_t count) {
  std::vector<float>& room = core().grid.operand_rooms[operand];
  if (std::ssize(room) < count) room.resize(count);
  return {std::span(room).first(count)};
}

Lanes load(int operand, const Local& source, std::int64_t count) {
  const std::int64_t size = size_of(source.type);
  const Bytes bytes = read_local(source, count * size);
  Lanes loaded = lanes(operand, count);
  decode(source.type, bytes.data, loaded.values);
  if (bytes.poisoned()) {
    loaded.poison.resize(count);
    for (std::int64_t i = 0; i < count; ++i) {
      loaded.poison[i] = bytes.poison[i * size] | bytes.poison[i * size + size - 1];
    }
  }
  return loaded;
}

void store(const Local& target, const Lanes& result, std::int64_t alignment = kBlockBytes) {
  const std::int64_t size = size_of(target.type);
  const Bytes bytes = write_local(target, std::ssize(result.values) * size, alignment);
  encode(target.type, result.values, bytes.data);
  bytes.set_poison(false);
  for (std::int64_t i = 0; i < std::ssize(result.poison); ++i) {
    if (result.poison[i] != 0) bytes.part(i * size, size).set_poison(true);
  }
}

void begin(const Local& target, std::int64_t count) {
  Core& self = core();
  check_range(target, "count", count, self.grid.platform.arch == Arch::arch35 ? 1 : 0,
              self.grid.platform.ub_bytes);
  self.pipes.issue(Pipe::V);
  ++self.grid.report.vector_calls;
}

void begin_arithmetic(const Local& target, std::int64_t count) {
  if (target.type != Type::half && target.type != Type::float32) {
    violate(1, buffer_of(target).name, std::string("no arithmetic on ") + name_of(target.type));
  }
  begin(target, count);
}

void check_apart(const Local& a, std::int64_t a_count, const Local& b, std::int64_t b_count) {
  if (a.buffer == b.buffer && a.offset < b.offset + b_count * size_of(b.type) &&
      b.offset < a.offset + a_count * size_of(a.type)) {
    violate(5, buffer_of(a).name, "operands overlap");
  }
}

void check_same_or_apart(const Local& target, const Local& source, std::int64_t count) {
  if (target.offset != source.offset) check_apart(target, count, source, count);
}

// Div and Sqrt flush subnormals on arch35. The manual is silent on arch22, so we assume the same.
float flushed(float value) {
  return std::abs(value) < FLT_MIN ? std::copysign(0.0F, value) : value;
}

template <Op kOp>
float apply(float a, float b) {
  if constexpr (kOp == Op::add) return a + b;
  if constexpr (kOp == Op::sub) return a - b;
  if constexpr (kOp == Op::mul) return a * b;
  if constexpr (kOp == Op::div) return flushed(flushed(a) / flushed(b));
  if constexpr (kOp == Op::min) return b < a || std::isnan(b) ? b : a;
  if constexpr (kOp == Op::max) return b > a || std::isnan(b) ? b : a;
  if constexpr (kOp == Op::abs) return std::abs(a);
  return std::sqrt(flushed(a));
}

template <Op kOp>
void apply_each(float* a, const float* b, std::int64_t count) {
  for (std::int64_t i = 0; i < count; ++i) a[i] = apply<kOp>(a[i], b[i]);
}

/// a[i] = op(a[i], b[i])
void apply(Op op, float* a, const float* b, std::int64_t count) {
  constexpr std::array kLoops{apply_each<Op::add>, apply_each<Op::sub>, apply_each<Op::mul>,
                              apply_each<Op::div>, apply_each<Op::min>, apply_each<Op::max>,
                              apply_each<Op::abs>, apply_each<Op::sqrt>};
  kLoops[static_cast<std::size_t>(op)](a, b, count);
}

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
  const bool arch35 = core().grid.platform.arch == Arch::arch35;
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

bool cast_exists(Type from, Type to, Rounding rounding) {
  const bool exact = rounding == Rounding::CAST_NONE;
  const bool either = !exact || core().grid.platform.arch != Arch::arch35;
  const bool byte_from = from == Type::int8 || from == Type::uint8;
  const bool byte_to = to == Type::int8 || to == Type::uint8;
  if (to == Type::float32 && (from == Type::half || from == Type::bfloat16)) return exact;
  if (byte_from) return to == Type::half && exact;
  if (from == Type::float32) return to == Type::half || (to == Type::bfloat16 && !exact);
  return ((from == Type::half && byte_to) || (from == Type::int32 && to == Type::float32)) &&
         either;
}

}  // namespace

void binary(Op op, const Local& target, const Local& a, const Local& b, std::int64_t count) {
  begin_arithmetic(target, count);
  check_same_or_apart(target, a, count);
  check_same_or_apart(target, b, count);
  Lanes result = load(0, a, count);
  const Lanes other = load(1, b, count);
  apply(op, result.values.data(), other.values.data(), count);
  for (std::size_t i = 0; i < other.poison.size(); ++i) {
    if (other.poison[i] != 0) result.spoil(i);
  }
  store(target, result);
}

void with_scalar(Op op, const Local& target, const Local& a, float b, std::int64_t count) {
  begin_arithmetic(target, count);
  check_same_or_apart(target, a, count);
  const Lanes result = load(0, a, count);
  const Lanes other = lanes(1, count);
  std::ranges::fill(other.values, b);
  apply(op, result.values.data(), other.values.data(), count);
  store(target, result);
}

void unary(Op op, const Local& target, const Local& source, std::int64_t count) {
  with_scalar(op, target, source, 0, count);
}

void duplicate(const Local& target, float value, std::int64_t count) {
  begin_arithmetic(target, count);
  const Lanes result = lanes(0, count);
  std::ranges::fill(result.values, value);
  store(target, result);
}

void cast(const Local& target, const Local& source, Rounding rounding, std::int64_t count) {
  if (!cast_exists(source.type, target.type, rounding)) {
    violate(1, buffer_of(target).name,
            std::string("no Cast from ") + name_of(source.type) + " to " + name_of(target.type) +
                (rounding == Rounding::CAST_NONE ? " with CAST_NONE" : " with CAST_RINT"));
  }
  begin(target, count);
  check_apart(target, count, source, count);
  store(target, load(0, source, count));
}

void broadcast_to_blocks(const Local& target, const Local& source, std::int64_t repeats) {
  check_range(target, "repeatTime", repeats, 1, kMaxRepeats);
  const std::int64_t count = repeats * (kRepeatBytes / kBlockBytes);
  const std::int64_t per_block = kBlockBytes / size_of(target.type);
  begin_arithmetic(target, count);
  check_apart(target, count * per_block, source, count);
  const Lanes given = load(1, source, count);
  Lanes result = lanes(0, count * per_block);
  for (std::int64_t i = 0; i < count * per_block; ++i) {
    result.values[i] = given.values[i / per_block];
    if (given.any_poison(i / per_block, 1, 1)) result.spoil(i);
  }
  store(target, result);
}

void reduce(Op op, const Local& target, const Local& source, const Local& scratch,
            std::int64_t count) {
  begin_reduction(op, target, count);
  if (count == 0) return;
  const std::int64_t size = size_of(target.type);
  const std::int64_t per_result = op == Op::add ? 1 : 2;  // An extreme comes with its index.
  const std::int64_t needed = per_result * ceil_div(count * size, kRepeatBytes);
  check_apart(scratch, needed, source, count);
  const Lanes given = load(0, source, count);
  write_local(scratch, round_up(needed * size, kBlockBytes)).set_poison(true);
  if (op != Op::add) fold_halves(op, given.values.data(), count, 1);
  Lanes result = lanes(1, per_result);
  std::ranges::fill(result.values, op == Op::add ? sum_in_order(given.values) : given.values[0]);
  if (!given.poison.empty()) result.spoil(0);
  if (per_result == 2) result.spoil(1);
  store(target, result, per_result * size);
}

void reduce_matrix(Op op, bool along_rows, const Local& target, const Local& source,
                   std::int64_t rows, std::int64_t columns, bool padded) {
  const std::int64_t size = size_of(target.type);
  const std::int64_t pitch = round_up(columns, kBlockBytes / size);
  const std::int64_t results = along_rows ? rows : columns;
  begin_reduction(op, target, rows * pitch);
  check_range(target, "the number of elements", rows * columns, 1, INT32_MAX);
  check_range(target, "srcInnerPad", padded ? 1 : 0, 1, 1);
  check_apart(target, results, source, rows * pitch);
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
