#pragma once

// The loop for outputs with so few terms that going through planes would take most of the time.
// Each vector of outputs goes from its terms to its result in registers. That pays only where the
// loop over the terms is unrolled, so each count has its own code.

#include <algorithm>
#include <array>

#include "cpu/loops/step.hpp"
#include "cpu/simd/store.hpp"

AXISFOLD_TARGET_BEGIN

/// Every term of one vector of outputs. It is to `reduce_column` what a `Tile` is to `scan`.
template <class Source, int kTerms>
class ShortColumn {
 public:
  HWY_INLINE ShortColumn(const std::byte* top, const std::array<int64_t, kTerms>& rows,
                         const Arguments& arguments)
      : arguments_(arguments) {
#pragma GCC unroll 16
    for (int i = 0; i < kTerms; ++i) terms_[i] = load_as<Source>(Doubles(), top + rows[i]);
  }

  [[nodiscard]] HWY_INLINE Real count() const { return hn::Set(Doubles(), kTerms); }
  [[nodiscard]] HWY_INLINE Real first() const { return terms_[0]; }
  [[nodiscard]] HWY_INLINE const Arguments& arguments() const { return arguments_; }

  template <class F>
  [[nodiscard]] HWY_INLINE auto fold(const ContextOf<F, Doubles>& context = {}) const {
    auto sums = identity_of<F>(Doubles());
    F::step(sums, context, first());
    return fold_rest<F>(sums, context);
  }
  /// Goes on from `sums`, which stand for the first term.
  template <class F>
  [[nodiscard]] HWY_INLINE auto fold_rest(SumsOf<F, Doubles> sums,
                                          const ContextOf<F, Doubles>& context) const {
#pragma GCC unroll 16
    for (int i = 1; i < kTerms; ++i) F::step(sums, context, terms_[i]);
    return sums;
  }

  /// Leaves the whole tile to the operator's `scan`.
  HWY_INLINE void decline() { declined_ = true; }
  [[nodiscard]] HWY_INLINE bool declined() const { return declined_; }

 private:
  Pack<Real, kTerms> terms_;
  const Arguments& arguments_;
  bool declined_ = false;
};

template <class Op>
concept ReducesColumns =
    requires(ShortColumn<typename Op::Source, 2> column) { Op::reduce_column(column); };

template <class Op, int kTerms>
HWY_NOINLINE bool reduce_columns_of(const Lines& given, std::byte* to) {
  using Source = typename Op::Source;
  constexpr int64_t kSize = sizeof(Source);
  constexpr int64_t kVector = kLanes<Doubles>;
  const Lines lines = given;  // Copies, which no store can alias.
  const Arguments arguments = *lines.arguments;
  std::array<int64_t, kTerms> rows{};
  std::copy_n(lines.reduced.begin(), kTerms, rows.begin());
  for (const int64_t offset : lines.kept) {
    for (int64_t next = 0; next < lines.length; next += kVector) {
      const int64_t at = std::min(next, lines.length - kVector) * kSize;
      const std::byte* const top = lines.input[0] + offset + at;
      if (next * kSize % 64 == 0) {
        if (lines.prefetch != 0) {
#pragma GCC unroll 16
          for (const int64_t row : rows) prefetch<64>(top + row, lines.prefetch);
        }
        prefetch<64>(to + at, kOutputPrefetchBytes);
      }
      ShortColumn<Source, kTerms> column(top, rows, arguments);
      store_as<Source>(Op::reduce_column(column), Doubles(), to + at);
      if (column.declined()) return false;
    }
    to += lines.length * kSize;
  }
  return true;
}

/// Stores `Op::reduce_column` in the input's own dtype. Returns false if the lines do not suit, or
/// the operator declines them.
template <class Op, int kTerms = kMaxShortColumn>
bool reduce_short_columns(const Lines& lines, std::byte* to) {
  if constexpr (kTerms < 2) {
    return false;
  } else {
    if (std::ssize(lines.reduced) < kTerms) return reduce_short_columns<Op, kTerms - 1>(lines, to);
    return std::ssize(lines.reduced) == kTerms && lines.length >= kLanes<Doubles> &&
           reduce_columns_of<Op, kTerms>(lines, to);
  }
}

AXISFOLD_TARGET_END
