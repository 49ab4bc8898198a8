#pragma once
#include <cstdint>
#include <cstdlib>
namespace axisfold::cpu::windows {
inline std::int64_t knob(const char* n, std::int64_t v) {
  const char* s = std::getenv(n);
  return s ? std::atoll(s) : v;
}
inline std::int64_t kMaxSegment, kMaxChunk, kTileBytes, kColumnTileBytes, kMaxTileBytes,
    kMinColumns, kSegmentsPerTile, kMinTaskElements, kPrefetch;
inline void knobs() {
  kMaxSegment = knob("SEG", 1024);
  kMaxChunk = knob("CHUNK", 1024);
  kTileBytes = knob("TILE", 16384);
  kColumnTileBytes = knob("CTILE", 65536);
  kMaxTileBytes = knob("MAXTILE", 65536);
  kMinColumns = knob("MINCOL", 8);
  kSegmentsPerTile = knob("SPT", 4);
  kMinTaskElements = knob("TASK", 8192);
  kPrefetch = knob("PF", 1);
}
}  // namespace axisfold::cpu::windows
