#pragma once

#include <cstdint>
#include <cstdlib>

namespace axisfold::cpu::windows {
inline std::int64_t knob(const char* n, std::int64_t v) { const char* s = std::getenv(n); return s ? std::atoll(s) : v; }
inline const std::int64_t kMaxSegment = knob("SEG", 1024);
inline const std::int64_t kMaxChunk = knob("CHUNK", 1024);
inline const std::int64_t kTileBytes = knob("TILE", 16384);
inline const std::int64_t kColumnTileBytes = knob("CTILE", 65536);
inline const std::int64_t kMaxTileBytes = knob("MAXTILE", 65536);
inline const std::int64_t kMinColumns = knob("MINCOL", 8);
inline const std::int64_t kSegmentsPerTile = knob("SPT", 4);
inline const std::int64_t kMinTaskElements = knob("TASK", 8192);
inline const std::int64_t kPrefetch = knob("PF", 1);
}
