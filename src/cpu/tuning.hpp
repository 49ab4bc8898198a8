#pragma once

// Every threshold of the CPU engine.

#include <cstdint>

#include "plan/plan.hpp"

namespace axisfold::cpu {

inline constexpr std::int64_t kKiB = 1024;

inline constexpr plan::Tuning kTuning{
    .min_row_elements = 32,
    .min_column_elements = 16,
    .strip_vectors = 4,
    .min_rows_per_fold = 16,
    .max_transposed_bytes = 1 * kKiB,
    .short_plane_bytes = 4 * kKiB,
    .long_plane_bytes = 8 * kKiB,
    .min_terms_per_merge = 128,
    .level1_tile_bytes = 16 * kKiB,
    .level2_tile_bytes = 256 * kKiB,
    .min_task_work = 128 * kKiB,
    .max_tile_work = 16 * kKiB * kKiB,
    .max_tasks = 128,
};

inline constexpr std::int64_t kMinRowsPerVisit = 8;
inline constexpr std::int64_t kVisitBytes = 8 * kKiB;
inline constexpr std::int64_t kSettleCheckVectors = 32;
inline constexpr std::int64_t kStackScratchBytes = 64 * kKiB;
inline constexpr std::int64_t kMinTilesToProbe = 32;
inline constexpr std::int64_t kGatherStatsBatch = 32 * kKiB;

}  // namespace axisfold::cpu
