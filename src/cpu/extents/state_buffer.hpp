#pragma once

#include <cstdint>
#include <cstring>

#include "core/arena.hpp"
#include "cpu/kernel.hpp"

namespace axisfold::cpu {

/// Uninitialised states of one algebra, with the slack that its functions need.
class StateBuffer {
 public:
  StateBuffer(const Algebra& algebra, int64_t count, core::Arena& arena) : algebra_(&algebra) {
    for (int i = 0; i < algebra.fields; ++i) {
      fields_[i] = arena.take_bytes(Planes::pitch_for(count * field_bytes(i)));
    }
  }

  /// The planes from one state on.
  [[nodiscard]] States from(int64_t state) const {
    States rest{};
    for (int i = 0; i < algebra_->fields; ++i) rest[i] = fields_[i] + state * field_bytes(i);
    return rest;
  }

  /// Unlike the algebra's functions, this touches exactly `count` states.
  void copy(int64_t to, const StateBuffer& other, int64_t first, int64_t count) const {
    for (int i = 0; i < algebra_->fields; ++i) {
      const int64_t bytes = field_bytes(i);
      std::memcpy(fields_[i] + to * bytes, other.fields_[i] + first * bytes, count * bytes);
    }
  }

 private:
  [[nodiscard]] int64_t field_bytes(int field) const {
    return size_of(algebra_->field_dtypes[field]);
  }

  const Algebra* algebra_;
  States fields_{};
};

}  // namespace axisfold::cpu
