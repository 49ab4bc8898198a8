#pragma once

// What the vector unit's calls share: operands as floats, and the checks that each call begins
// with.

#include <cstdint>
#include <span>
#include <vector>

#include "ascend/model/core.hpp"
#include "ascend/model/expansions.hpp"
#include "ascend/model/numbers.hpp"
#include "ascend/model/violation.hpp"
#include "ascend/tiling/cycles.hpp"

namespace axisfold::ascend::model {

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
Lanes lanes(int operand, std::int64_t count);
Lanes load(int operand, const Local& source, std::int64_t count);
void store(const Local& target, const Lanes& result, std::int64_t alignment = kBlockBytes);

/// Starts a vector instruction over `count` elements.
void begin(const Local& target, std::int64_t count);
/// The same, for a call that is offered in half and float alone.
void begin_arithmetic(const Local& target, std::int64_t count);
void check_apart(const Local& a, std::int64_t a_count, const Local& b, std::int64_t b_count);
void check_same_or_apart(const Local& target, const Local& source, std::int64_t count);

/// a[i] = op(a[i], b[i])
void apply(Op op, float* a, const float* b, std::int64_t count);

}  // namespace axisfold::ascend::model
