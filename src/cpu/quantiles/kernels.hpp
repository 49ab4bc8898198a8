#pragma once

// What crosses between the quantiles' driver and the code of an instruction set.
//
// A *slice* is the terms of one output. They are compared as *keys*: signed integers of 4 or 8
// bytes in the elements' order. A term that is NaN or masked out gets the greatest key, so it sorts
// behind every rank that is asked for. Outside of arrays of keys, a key is widened to 64 bits.
//
// Every array has `kSlackBytes` behind it, which a kernel may read and overwrite.

#include <cstdint>
#include <span>

#include "cpu/kernel.hpp"

namespace axisfold::cpu {
namespace quantiles {

inline constexpr int64_t kSlackBytes = 2 * kMaxVectorBytes;

/// Of the terms that the mask selects.
struct TermCounts {
  int64_t numbers = 0;
  int64_t nans = 0;
};

/// A step of a sorting network, which orders two rows.
struct Comparator {
  std::uint16_t low;
  std::uint16_t high;
};

/// Two keys, `low` <= `high`, between which a quantile is expected.
struct Bracket {
  int64_t low;
  int64_t high;
};

/// How many keys lie below a bracket, and how many up to each of its ends.
struct Sifted {
  int64_t below = 0;
  int64_t through_low = 0;
  int64_t through_high = 0;
};

struct Kernel {
  /// Turns elements into keys, in place, and fills the last vector with the greatest. `mask` has a
  /// byte for each, or is null.
  TermCounts (*encode)(std::byte* elements, const std::byte* mask, int64_t count);
  /// Encodes and sorts a slice in each lane of some dense rows. `lanes` is a multiple of two
  /// vectors. `numbers` and `nans` receive each lane's counts, as integers as long as a key.
  void (*sort_lanes)(std::byte* rows, const std::byte* mask, int64_t terms, int64_t lanes,
                     std::span<const Comparator> network, std::byte* numbers, std::byte* nans);
  /// Finds the keys of some ranks, which ascend strictly. It overwrites the keys, and as many of
  /// `spare`. `random` picks the pivots, and so decides only the time.
  void (*select)(std::byte* keys, std::byte* spare, int64_t count, std::span<const int64_t> ranks,
                 int64_t* found, std::uint64_t& random);
  /// Adds encoded keys to `sifted`, and copies those strictly inside the bracket. Returns how many.
  int64_t (*sift)(const std::byte* keys, int64_t count, Bracket bracket, Sifted& sifted,
                  std::byte* inside);
  /// Replaces each fraction by the value that far from one key's to the other's. NaN stays.
  void (*interpolate)(const int64_t* lows, const int64_t* highs, double* fractions, int64_t count);
};

/// A number below `limit`, from Knuth's 64-bit linear congruential generator.
inline int64_t random_below(int64_t limit, std::uint64_t& state) {
  state = state * 6364136223846793005U + 1442695040888963407U;
  return static_cast<int64_t>(static_cast<__uint128_t>(state) * limit >> 64);
}

}  // namespace quantiles

struct QuantileKernels {
  /// For elements of float32, float64, int64 or uint64.
  quantiles::Kernel (*choose)(DType staged);
};

}  // namespace axisfold::cpu
