#pragma once

#include <array>

#include "cpu/kernel.hpp"

namespace axisfold::cpu {

struct Walk;

/// Some planes of a thread's scratch, wherever that is.
struct Region {
  int64_t start;
  int64_t pitch;

  [[nodiscard]] Planes in(std::byte* scratch) const { return {scratch + start, pitch}; }
};

/// How one thread's working memory is divided. Regions that the walk does not need are not set.
struct ScratchLayout {
  void lay_out(const Walk& walk);

  Region work;
  Region state;
  Region other_state;  ///< The newest tile's, or the stored one, before the two are merged.
  Region result;       ///< Before it is converted or scattered.
  Region spare;        ///< For a `Transfer`.
  std::array<Region, kMaxInputs> staged;
  // For joined rows, these have a lane for each element of a line.
  Region joined_context;
  std::array<Region, 2> joined_sums;
  int64_t bytes = 0;
};

/// The first `fields` planes.
inline States states_in(Planes planes, int fields) {
  States states;
  for (int i = 0; i < fields; ++i) states[i] = planes.at(i);
  return states;
}

}  // namespace axisfold::cpu
