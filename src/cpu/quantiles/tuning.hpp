#pragma once

#include <cstdint>
#include <cstdlib>

namespace axisfold::cpu::quantiles {
inline std::int64_t knob(const char* n, std::int64_t v) {
  const char* s = std::getenv(n);
  return s ? std::atoll(s) : v;
}
struct Tuning {
  std::int64_t network_terms_per_lane = knob("NET", 16);
  std::int64_t network_tile_bytes = knob("NTILE", 16384);
  std::int64_t gathered_bytes = knob("GATHER", 512 << 10);
  std::int64_t few_slices = knob("FEW", 4);
  std::int64_t min_sieved_terms = knob("SIEVE", 32768);
  std::int64_t sieve_tile_bytes = knob("STILE", 32768);
  std::int64_t max_sieved_slices = knob("SW", 32);
  static constexpr std::int64_t max_brackets = 16;
  std::int64_t min_samples = knob("MINS", 512);
  double samples_scale = knob("SS", 25) / 100.;
  double margin = 4;
  double headroom = 5;
  std::int64_t held_candidates = 128;
  std::int64_t prefetched_rows = knob("PR", 32);
  std::int64_t min_prefetch_bytes = knob("PB", 4096);
  std::int64_t select_work = 32;
  std::int64_t sift_work = 12;
};
}  // namespace axisfold::cpu::quantiles
