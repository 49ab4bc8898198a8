#pragma once

// What crosses between the driver of order statistics and the code of an instruction set.
//
// A *slice* is the terms of one output. They are compared as *keys*: signed integers of 4 or 8
// bytes in the elements' order. A term that is NaN or masked out gets the greatest key, so it sorts
// behind every rank that is asked for. Outside of arrays of keys, a key is widened to 64 bits.
//
// Every array has `kSlackBytes` behind it, which a kernel may read and overwrite.

#include <cstdint>
#include <limits>
#include <span>

#include "cpu/kernel.hpp"

namespace axisfold::cpu {
namespace order {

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

/// The keys on both sides of some quantiles, until they become results. With a fraction of 0, the
/// two are equal, and with NaN, the output is short.
class Neighbours {
 public:
  /// A kernel holds this many for each level, and then finishes them.
  static constexpr int64_t kHeld = 256;

  /// The entries from `first` on become the results from `at` on.
  virtual void finish(int64_t first, int64_t count, int64_t at) const = 0;

  int64_t* lows = nullptr;
  int64_t* highs = nullptr;
  double* fractions = nullptr;

 protected:
  ~Neighbours() = default;
};

/// From counts of terms to a rank.
struct RankRule {
  double share_of_least;  ///< 1, 0.5 or 0 for the least, the average or the greatest rank.
  bool pct;
  int64_t min_count;  ///< At least 1.

  /// Of `count` terms, so many are `less` than the element, and so many `not_greater`. `outside` is
  /// 1 if it is not one of them.
  [[nodiscard, gnu::always_inline]] double rank(int64_t less, int64_t not_greater, int64_t count,
                                                int64_t outside = 0) const {
    const int64_t greatest = not_greater + outside;
    const double found =
        static_cast<double>(greatest) - share_of_least * static_cast<double>(greatest - less - 1);
    if (count < min_count) return std::numeric_limits<double>::quiet_NaN();
    return pct ? found / static_cast<double>(count + outside) : found;
  }
};

/// Where a quantile lies in a window of some count.
struct Pick {
  std::int32_t low;
  std::int32_t high;
  double fraction;
};

/// Short windows of one shape, over keys of which the second greatest stands for a NaN that is not
/// skipped. Output i covers `width` keys from i + offset on, for each offset of `column`.
struct Slide {
  const std::byte* keys;
  std::span<const int64_t> column;
  int64_t width;
  int64_t outputs;
};

/// Windows of any length, over elements that have been sorted. Output i covers those from
/// `begins[i]` + offset up to `ends[i]` + offset, for each offset of `column`.
struct Sweep {
  /// Each element's place among the sorted terms. One that is left out has the place `terms`, and
  /// a NaN that is not skipped the next.
  const std::uint32_t* places;
  int64_t terms;
  std::span<const int64_t> column;
  const int64_t* begins;
  const int64_t* ends;
  int64_t outputs;
  std::uint64_t* scratch;  ///< See `scratch_words`.

  static constexpr int64_t scratch_words(int64_t terms) { return terms / 32 + 128; }
};

/// The places of the terms that equal one.
struct Ties {
  std::uint32_t first;
  std::uint32_t end;
};

/// The most items of `place_few`.
inline constexpr int64_t kMaxFew = 256;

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

/// Those that depend only on the size of a key.
struct WindowKernels {
  /// Here a key is a vector, with a lane for each stretch of the outputs. `picks` is [level,
  /// count]. `window` has room for a vector more than a window holds. A level's results are `pitch`
  /// apart.
  void (*slide_quantiles)(const Slide& slide, const Pick* picks, int64_t levels, std::byte* window,
                          const Neighbours& to, int64_t pitch);
  /// Output i is for the key i + `own`.
  void (*slide_ranks)(const Slide& slide, int64_t own, bool is_outside, const RankRule& rule,
                      double* ranks);
};

/// A number below `limit`, from Knuth's 64-bit linear congruential generator.
inline int64_t random_below(int64_t limit, std::uint64_t& state) {
  state = state * 6364136223846793005U + 1442695040888963407U;
  return static_cast<int64_t>(static_cast<__uint128_t>(state) * limit >> 64);
}

}  // namespace order

struct OrderKernels {
  /// For elements of float32, float64, int64 or uint64.
  order::Kernel (*choose)(DType staged);
  order::WindowKernels (*choose_windows)(int64_t key_bytes);
  /// For each of some items that all differ, how many are less. Both have room for `kMaxFew`.
  void (*place_few)(const std::int32_t* items, int64_t count, std::uint32_t* places);
  /// `sorted` holds the terms' keys. The results go from `at` on.
  void (*sweep_quantile)(const order::Sweep& sweep, const int64_t* sorted, double q,
                         QuantileMethod method, int64_t min_count, const order::Neighbours& to,
                         int64_t at);
  /// Output i is for the element i + `first`, of the row that has the offset `row`.
  void (*sweep_ranks)(const order::Sweep& sweep, const order::Ties* ties, int64_t row,
                      int64_t first, const order::RankRule& rule, double* ranks);
};

}  // namespace axisfold::cpu
