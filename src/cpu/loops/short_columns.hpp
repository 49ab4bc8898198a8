#pragma once

// The loop for outputs with so few terms that going through planes would take most of the time.
// Each vector of outputs goes from its terms to its result in registers. That pays only where the
// loop over the terms is unrolled, so each count has its own code.

#include <algorithm>
#include <array>
#include <span>

#include "cpu/loops/step.hpp"
#include "cpu/simd/store.hpp"

AXISFOLD_TARGET_BEGIN

/// Every term of one vector of outputs. It is to `reduce_column` what a `Tile` is to `scan`.
template <class Source, int kTerms>
class ShortColumn {
 public:
  HWY_INLINE ShortColumn(const std::byte* top, const std::array<int64_t, kTerms>& rows,
                         const Arguments& arguments, Statistic statistic)
      : arguments_(arguments), statistic_(statistic) {
#pragma GCC unroll 16
    for (int i = 0; i < kTerms; ++i) terms_[i] = load_as<Source>(Doubles(), top + rows[i]);
  }

  [[nodiscard]] HWY_INLINE Real count() const { return hn::Set(Doubles(), kTerms); }
  [[nodiscard]] HWY_INLINE Real first() const { return terms_[0]; }
  [[nodiscard]] HWY_INLINE const Arguments& arguments() const { return arguments_; }
  [[nodiscard]] HWY_INLINE Statistic statistic() const { return statistic_; }

  template <class F>
  [[nodiscard]] HWY_INLINE auto fold(const ContextOf<F, Doubles>& context = {}) const {
    auto sums = identity_of<F>(Doubles());
    F::step(sums, context, PickAll(), first());
    return fold_rest<F>(sums, context);
  }
  /// Goes on from `sums`, which stand for the first term.
  template <class F>
  [[nodiscard]] HWY_INLINE auto fold_rest(SumsOf<F, Doubles> sums,
                                          const ContextOf<F, Doubles>& context) const {
#pragma GCC unroll 16
    for (int i = 1; i < kTerms; ++i) F::step(sums, context, PickAll(), terms_[i]);
    return sums;
  }

  /// Leaves the whole tile to the kernel's `scan`.
  HWY_INLINE void decline() { declined_ = true; }
  [[nodiscard]] HWY_INLINE bool declined() const { return declined_; }

 private:
  Pack<Real, kTerms> terms_;
  const Arguments& arguments_;
  const Statistic statistic_;
  bool declined_ = false;
};

template <class K>
concept ReducesColumns =
    std::is_floating_point_v<typename K::In::Source> && K::In::kInputs == 1 && !K::In::kSkips &&
    requires(ShortColumn<typename K::In::Source, 2> column) { K::reduce_column(column); };

template <class K, int kTerms>
HWY_NOINLINE bool reduce_columns_of(const Lines& lines, Statistic statistic, std::byte* to) {
  using Source = typename K::In::Source;
  constexpr int64_t kSize = sizeof(Source);
  constexpr int64_t kVector = kLanes<Doubles>;
  // Copies, which no store can alias.
  const InputLines input = lines.input[0];
  const int64_t length = lines.length;
  const Arguments arguments = *lines.arguments;
  std::array<int64_t, kTerms> rows{};
  std::copy_n(input.reduced, kTerms, rows.begin());
  for (const int64_t offset : std::span(input.kept, lines.sheets)) {
    for (int64_t next = 0; next < length; next += kVector) {
      const int64_t at = std::min(next, length - kVector) * kSize;
      const std::byte* const top = input.data + offset + at;
      if (next * kSize % kCacheLineBytes == 0) {
        if (input.prefetch != 0) {
#pragma GCC unroll 16
          for (const int64_t row : rows) prefetch<kCacheLineBytes>(top + row, input.prefetch);
        }
        prefetch<kCacheLineBytes>(to + at, LoopShape::output_prefetch_bytes);
      }
      ShortColumn<Source, kTerms> column(top, rows, arguments, statistic);
      store_as<Source>(K::reduce_column(column), Doubles(), to + at);
      if (column.declined()) return false;
    }
    to += length * kSize;
  }
  return true;
}

/// Stores `K::reduce_column` in the input's own dtype. Returns false if the lines do not suit, or
/// the kernel declines them.
template <class K, int kTerms = LoopShape::max_short_column>
bool reduce_short_columns(const Lines& lines, Statistic statistic, std::byte* to) {
  if constexpr (kTerms < 2) {
    return false;
  } else {
    if (lines.rows < kTerms) return reduce_short_columns<K, kTerms - 1>(lines, statistic, to);
    return lines.rows == kTerms && lines.length >= kLanes<Doubles> &&
           reduce_columns_of<K, kTerms>(lines, statistic, to);
  }
}

AXISFOLD_TARGET_END
