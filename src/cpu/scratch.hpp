#pragma once

#include "cpu/job.hpp"

namespace axisfold::cpu {

/// One thread's working memory for a job.
struct Scratch {
  /// Lays the buffers out from `memory`. With a null `memory` it only measures.
  Scratch(const Job& job, const plan::Plan& plan, std::byte* memory);

  Planes work;
  Planes state;
  Planes tile_state;  ///< The newest tile's, before it is merged into `state`.
  std::byte* result;
  std::byte* spare;
  std::array<std::byte*, 2> staged;
  /// For wide rows: a lane for each element of a line, and the output that the lane belongs to.
  std::array<Planes, 2> wide_sums;
  Planes wide_context;
  std::int32_t* output_of_lane;
  int64_t* kept_offsets;
  int64_t* reduced_offsets;
  int64_t* dealt_offsets;
  int64_t* leftover_offsets;
  int64_t bytes = 0;
};

}  // namespace axisfold::cpu
