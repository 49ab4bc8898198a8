#pragma once

// What work costs on a 910B, in cycles. Tiling ranks its choices by these, and the model adds them
// up to estimate a launch. No figure here was measured by this project: see
// docs/internals/ascend-estimates.md.

#include <algorithm>

namespace axisfold::ascend::cycles {

// Assumed.
inline constexpr double kPerMicrosecond = 1800;
inline constexpr double kCardBytesPerCycle = 1.6e6 / kPerMicrosecond;  ///< 1.6 TB/s.
inline constexpr double kIssue = 10;
inline constexpr double kBarrier = 20;  ///< Within a pipe, or a flag between two.
inline constexpr double kLeastBurstBytes = 128;
inline constexpr double kSyncAll = 400;

// From the vendor's tables. These are for each repeat of 256 bytes.
inline constexpr double kOneSource = 1;
inline constexpr double kTwoSources = 2;
inline constexpr double kDivide = 4;
inline constexpr double kRoot = 2;
inline constexpr double kRepeatSum = 3;  ///< Of floats.
inline constexpr double kBlockFold = 1;  ///< Of floats, and their sums in pairs.
inline constexpr double kSlowFold = 7;   ///< A repeat's extreme, or any fold of halves.
inline constexpr double kGatherFloats = 12;
inline constexpr double kGatherHalves = 24;

// From the same tables, for each instruction.
inline constexpr double kLeastInstruction = 4;
inline constexpr double kCopyLatency = 170;
inline constexpr double kCoreBytesPerCycle = 115;

/// What the memory system spends on one burst, in bytes.
constexpr double burst_bytes(double bytes) { return std::max(bytes, kLeastBurstBytes); }
/// Every core has an even share of the card's bandwidth.
constexpr double on_bus(double bytes, int cores) { return bytes * cores / kCardBytesPerCycle; }
/// Copies that follow each other on one pipe, if the bus keeps up.
constexpr double on_copy_pipe(double copies, double bytes) {
  return copies * kCopyLatency + bytes / kCoreBytesPerCycle;
}

}  // namespace axisfold::ascend::cycles
