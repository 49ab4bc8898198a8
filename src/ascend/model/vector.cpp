// The vector unit's element-wise calls. Each step rounds to the element type (M15), and poison
// spreads from an operand's element to the result's (M6).

#include <algorithm>
#include <array>
#include <bit>
#include <cfloat>
#include <cmath>

#include "ascend/model/lanes.hpp"

namespace axisfold::ascend::model {
namespace {

// Div and Sqrt flush subnormals on arch35. The manual is silent on arch22, so we assume the same.
float flushed(float value) {
  return std::abs(value) < FLT_MIN ? std::copysign(0.0F, value) : value;
}

template <Op kOp>
float result_of(float a, float b) {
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
  for (std::int64_t i = 0; i < count; ++i) a[i] = result_of<kOp>(a[i], b[i]);
}

bool cast_exists(Type from, Type to, Rounding rounding) {
  const bool exact = rounding == Rounding::CAST_NONE;
  const bool either = !exact || !on_arch35();
  const bool byte_from = from == Type::int8 || from == Type::uint8;
  const bool byte_to = to == Type::int8 || to == Type::uint8;
  if (to == Type::float32 && (from == Type::half || from == Type::bfloat16)) return exact;
  if (byte_from) return to == Type::half && exact;
  if (from == Type::float32) return to == Type::half || (to == Type::bfloat16 && !exact);
  return either && ((from == Type::half && byte_to) || (from == Type::int16 && to == Type::half) ||
                    (from == Type::int32 && to == Type::float32));
}

}  // namespace

void apply(Op op, float* a, const float* b, std::int64_t count) {
  constexpr std::array kLoops{apply_each<Op::add>, apply_each<Op::sub>, apply_each<Op::mul>,
                              apply_each<Op::div>, apply_each<Op::min>, apply_each<Op::max>,
                              apply_each<Op::abs>, apply_each<Op::sqrt>};
  kLoops[static_cast<std::size_t>(op)](a, b, count);
}

void binary(Op op, const Local& target, const Local& a, const Local& b, std::int64_t count) {
  begin_arithmetic(target, count);
  charge_arithmetic(op, 2, count * size_of(target.type));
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
  charge_arithmetic(op, 1, count * size_of(target.type));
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
  charge(cycles::kOneSource, count * size_of(target.type));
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
  charge(cycles::kOneSource, count * std::max(size_of(target.type), size_of(source.type)));
  check_apart(target, count, source, count);
  store(target, load(0, source, count));
}

void duplicate_masked(const Local& target, float value, std::uint64_t mask, std::int64_t repeats,
                      std::int64_t blocks_apart) {
  constexpr std::int64_t kSize = sizeof value;
  check_range(target, "repeatTime", repeats, 1, kMaxRepeats);
  check_range(target, "dstRepeatStride", blocks_apart, 0, UINT8_MAX);
  const auto reached = static_cast<std::int64_t>(std::bit_width(mask));
  check_range(target, "the mask's width", reached, 1, kRepeatBytes / kSize);
  begin_arithmetic(target, repeats * reached);
  charge(cycles::kOneSource, repeats * kRepeatBytes);
  for (std::int64_t repeat = 0; repeat < repeats; ++repeat) {
    const Bytes bytes =
        write_local(advance(target, repeat * blocks_apart * kBlockBytes), reached * kSize);
    for (std::int64_t i = 0; i < reached; ++i) {
      if ((mask >> i & 1U) == 0) continue;
      const Bytes element = bytes.part(i * kSize, kSize);
      encode(target.type, {&value, 1}, element.data);
      element.set_poison(false);
    }
  }
}

}  // namespace axisfold::ascend::model
