#pragma once

// States that outlive a call, one for each output, and the work on them that needs no input.

#include <cstdint>

#include "axisfold/view.hpp"
#include "core/backend.hpp"
#include "cpu/kernel.hpp"

namespace axisfold::cpu {

/// Planes with the slack of `Planes::pitch_for`, and the algebra that says what their fields are.
struct StoredStates : core::StatePlanes {
  const Algebra* algebra;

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

/// These two write every field, so no field but the count may be shared in `states` or in `into`.
void clear_states(const StoredStates& states);
/// `from` may be `into`.
void merge_states(const StoredStates& into, const StoredStates& from);
/// Merges `count` states of `from` into as many of `into`, on this thread. It touches no others.
void merge_run(const StoredStates& into, int64_t into_first, const StoredStates& from,
               int64_t from_first, int64_t count);
/// `output` has an element for each state.
void finish_states(const StoredStates& states, Statistic statistic, const Arguments& arguments,
                   const MutableView& output);

}  // namespace axisfold::cpu
