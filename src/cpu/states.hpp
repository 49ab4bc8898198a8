#pragma once

// States that outlive a call, one for each output, and the work on them that needs no input.

#include <array>
#include <cstdint>

#include "axisfold/view.hpp"
#include "cpu/kernel.hpp"

namespace axisfold::cpu {

/// A plane for each field, in row-major order, with the slack of `Planes::pitch_for`.
struct StoredStates {
  const Algebra* algebra;
  States fields;
  int64_t size;
  /// A field may be *shared*: every output has the same value in it. It then has no plane, and
  /// these are that value's bits. Nothing writes them but the owner.
  std::array<std::uint64_t, kMaxFields> shared;

  /// Makes a plane of a shared field, for `outputs` outputs.
  void spell_out(int field, std::byte* plane, int64_t outputs) const;

  /// The planes from one output on.
  [[nodiscard]] States from(int64_t output) const {
    States rest{};
    for (int i = 0; i < algebra->fields; ++i) {
      if (fields[i] != nullptr) rest[i] = fields[i] + output * size_of(algebra->field_dtypes[i]);
    }
    return rest;
  }
};

// Each of these runs on all threads, and writes nothing if it throws.

/// Only the count may be shared, here and in `into` below.
void clear_states(const StoredStates& states);
/// `from` may be `into`.
void merge_states(const StoredStates& into, const StoredStates& from);
/// `output` has an element for each state.
void finish_states(const StoredStates& states, Statistic statistic, const Arguments& arguments,
                   const MutableView& output);

}  // namespace axisfold::cpu
