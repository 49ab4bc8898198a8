#pragma once

// Windows of any length. The elements that some windows cover are sorted once, and a window is
// then a set of places in that order, with a bit for each. Nothing is compared again.

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>

#include "cpu/order/kernels.hpp"
#include "cpu/simd/load.hpp"

AXISFOLD_TARGET_BEGIN
namespace ranking {

using Word = std::uint64_t;

HWY_INLINE int64_t bits_in(Word word) { return __builtin_popcountll(word); }

/// Without its `count` lowest set bits.
HWY_INLINE Word without_lowest(Word word, int64_t count) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  return _pdep_u64(~Word{0} << count, word);
#else
  for (; count > 0; --count) word &= word - 1;
  return word;
#endif
}

/// The bits of the places, and above them tiers with a bit for each word below that is not 0. So
/// empty words are passed in logarithmic time.
struct Tiers {
  HWY_INLINE explicit Tiers(const order::Sweep& sweep) {
    Word* next = sweep.scratch;
    for (int64_t words = (sweep.terms + 1) / 64 + 1;; words = (words + 63) / 64) {
      at[count++] = next;
      next += words;
      if (words == 1) break;
    }
    std::fill(sweep.scratch, next, 0);
  }

  /// For a word of the lowest tier that has just become 0, or stopped being 0.
  HWY_NOINLINE void toggle(int64_t index) const {
    for (int tier = 1; tier < count; ++tier, index /= 64) {
      const Word bit = Word{1} << index % 64;
      at[tier][index / 64] ^= bit;
      if ((at[tier][index / 64] & ~bit) != 0) return;
    }
  }
  /// The nearest word on that side which is not 0. There is one.
  [[nodiscard]] HWY_NOINLINE int64_t neighbour(int64_t index, bool is_above) const {
    const auto nearest = [is_above](Word word) {
      return is_above ? __builtin_ctzll(word) : 63 - __builtin_clzll(word);
    };
    for (int tier = 1;; ++tier, index /= 64) {
      const Word side = is_above ? ~Word{1} << index % 64 : (Word{1} << index % 64) - 1;
      const Word others = at[tier][index / 64] & side;
      if (others == 0) continue;
      index = index / 64 * 64 + nearest(others);
      while (--tier > 0) index = index * 64 + nearest(at[tier][index]);
      return index;
    }
  }

  Word* at[6];
  int count = 0;
};

/// Finds the place of a given rank. It stays at the word where it found the last, which is nearly
/// always the right one again.
class Cursor {
 public:
  HWY_INLINE explicit Cursor(const Tiers& tiers) : words_(tiers.at[0]), tiers_(tiers) {}

  HWY_INLINE void change(int64_t place, int64_t by) {
    const Word bit = Word{1} << (place & 63);
    const int64_t index = place >> 6;
    below_ += by * int64_t{index < at_};
    words_[index] ^= bit;
    if (HWY_UNLIKELY((words_[index] & ~bit) == 0)) tiers_.toggle(index);
  }

  /// The place of this rank, and with `wants_next`, of the next. Both exist.
  HWY_INLINE std::array<int64_t, 2> find(int64_t rank, bool wants_next) {
    while (HWY_UNLIKELY(rank < below_)) {
      at_ = words_[at_ - 1] != 0 ? at_ - 1 : tiers_.neighbour(at_, false);
      below_ -= bits_in(words_[at_]);
    }
    while (HWY_UNLIKELY(rank >= below_ + bits_in(words_[at_]))) {
      below_ += bits_in(words_[at_]);
      at_ = next_word();
    }
    const Word from_low = without_lowest(words_[at_], rank - below_);
    const Word from_high = from_low & (from_low - (wants_next ? 1 : 0));
    const int64_t low = at_ * 64 + __builtin_ctzll(from_low);
    if (HWY_LIKELY(from_high != 0)) return {low, at_ * 64 + __builtin_ctzll(from_high)};
    const int64_t next = next_word();
    return {low, next * 64 + __builtin_ctzll(words_[next])};
  }

 private:
  [[nodiscard]] HWY_INLINE int64_t next_word() const {
    return words_[at_ + 1] != 0 ? at_ + 1 : tiers_.neighbour(at_, true);
  }

  Word* const words_;
  const Tiers& tiers_;
  int64_t at_ = 0;
  int64_t below_ = 0;  ///< The set bits in the words before `at_`.
};

/// Counts the set places before any place. A node of its tree has 16 children, and holds for each
/// how many lie in those before it, so a change is one addition of vectors in each tier.
class Counter {
 public:
  HWY_INLINE explicit Counter(const order::Sweep& sweep) : words_(sweep.scratch) {
    int64_t children = (sweep.terms + 1) / 64 + 1;
    std::fill_n(words_, children, 0);
    auto* next = reinterpret_cast<std::uint32_t*>(words_ + (children + 7) / 8 * 8);
    for (; children > 1; next += 16 * children) {
      children = (children + 15) / 16;
      std::fill_n(tiers_[count_++] = next, 16 * children, 0);
    }
  }

  HWY_INLINE void change(int64_t place, int64_t by) const {
    using D = Full<std::uint32_t>;
    static constexpr std::uint32_t kSteps[32] = {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
                                                 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
    int64_t child = place >> 6;
    words_[child] ^= Word{1} << (place & 63);
    for (int tier = 0; tier < count_; ++tier, child >>= 4) {
      std::uint32_t* const node = tiers_[tier] + (child & -16);
      for (int64_t i = 0; i < 16; i += kLanes<D>) {
        const auto later = hn::LoadU(D(), kSteps + 15 - (child & 15) + i);
        const auto counts = hn::Load(D(), node + i);
        hn::Store(by > 0 ? counts + later : counts - later, D(), node + i);
      }
    }
  }

  [[nodiscard]] HWY_INLINE int64_t before(int64_t place) const {
    int64_t child = place >> 6;
    int64_t found = bits_in(words_[child] & ((Word{1} << (place & 63)) - 1));
    for (int tier = 0; tier < count_; ++tier, child >>= 4) found += tiers_[tier][child];
    return found;
  }

 private:
  Word* const words_;
  std::uint32_t* tiers_[7];
  int count_ = 0;
};

/// Moves the window in `set`, and calls `answer(output, count)`. A NaN makes the count 0. The
/// places of what is no term lie beyond all others, so their bits disturb nothing.
template <class Set, class Answer>
HWY_INLINE void sweep_through(const order::Sweep sweep, Set& set, const Answer& answer) {
  int64_t count = 0;
  int64_t nans = 0;
  const auto change = [&](int64_t place, int64_t by) HWY_ATTR __attribute__((always_inline)) {
    set.change(place, by);
    if (HWY_LIKELY(place < sweep.terms)) {
      count += by;
    } else {
      nans += by * (place - sweep.terms);
    }
  };
  int64_t begin = sweep.begins[0];
  int64_t end = begin;
  for (int64_t output = 0; output < sweep.outputs; ++output) {
    const int64_t first = sweep.begins[output];
    const int64_t last = sweep.ends[output];
    // The usual step. It loads both places before it stores to either word (see batches.hpp).
    if (HWY_LIKELY(first == begin + 1 && last == end + 1)) {
      for (const int64_t offset : sweep.column) {
        const int64_t fresh = sweep.places[end + offset];
        const int64_t old = sweep.places[begin + offset];
        change(fresh, 1);
        change(old, -1);
      }
    } else {
      for (const int64_t offset : sweep.column) {
        for (int64_t i = end; i < last; ++i) change(sweep.places[i + offset], 1);
        for (int64_t i = begin; i < first; ++i) change(sweep.places[i + offset], -1);
      }
    }
    begin = first;
    end = last;
    answer(output, nans == 0 ? count : 0);
  }
}

inline void sweep_quantile(const order::Sweep& sweep, const int64_t* sorted, double q,
                           QuantileMethod method, int64_t min_count, const order::Neighbours& to,
                           int64_t at) {
  constexpr int64_t kHeld = order::Neighbours::kHeld;
  const Tiers tiers(sweep);
  Cursor cursor(tiers);
  int64_t* const lows = to.lows;
  int64_t* const highs = to.highs;
  double* const fractions = to.fractions;
  int64_t known_count = 0;
  core::QuantilePosition position{};
  sweep_through(sweep, cursor, [&](int64_t output, int64_t count) HWY_ATTR {
    const int64_t entry = output & (kHeld - 1);
    if (count < min_count) {
      fractions[entry] = std::numeric_limits<double>::quiet_NaN();
    } else {
      if (count != known_count) position = core::quantile_position(q, known_count = count, method);
      const auto [low, high] = cursor.find(position.rank, position.fraction > 0);
      lows[entry] = sorted[low];
      highs[entry] = sorted[high];
      fractions[entry] = position.fraction;
    }
    if (entry == kHeld - 1) to.finish(0, kHeld, at + output - entry);
  });
  to.finish(0, sweep.outputs % kHeld, at + sweep.outputs / kHeld * kHeld);
}

inline void sweep_ranks(const order::Sweep& sweep, const order::Ties* ties, int64_t row,
                        int64_t first, const order::RankRule& rule, double* ranks) {
  const Counter counter(sweep);
  const bool has_row =
      std::find(sweep.column.begin(), sweep.column.end(), row) != sweep.column.end();
  sweep_through(sweep, counter, [&](int64_t output, int64_t count) HWY_ATTR {
    const int64_t own = first + output;
    const int64_t place = sweep.places[row + own];
    const bool is_inside = has_row && own >= sweep.begins[output] && own < sweep.ends[output];
    ranks[output] = place >= sweep.terms
                        ? std::numeric_limits<double>::quiet_NaN()
                        : rule.rank(counter.before(ties[place].first),
                                    counter.before(ties[place].end), count, is_inside ? 0 : 1);
  });
}

}  // namespace ranking
AXISFOLD_TARGET_END
