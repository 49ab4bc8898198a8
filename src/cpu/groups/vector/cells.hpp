#pragma once

// What the loops have in common: loading terms, and moving tallies between cells and registers.

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "cpu/groups/vector/labels.hpp"
#include "cpu/kernels/scaling.hpp"
#include "cpu/loops/accumulator.hpp"

AXISFOLD_TARGET_BEGIN
namespace groups {

using One = Single<double>;

/// Loads terms, and remembers whether all that counted were ordinary.
template <class T>
class TermLoader {
 public:
  static constexpr int64_t kSize = sizeof(ElementOf<T>);

  struct Terms {
    Term<T, Real> value;
    PickSome<Doubles> pick;
  };

  HWY_INLINE explicit TermLoader(const Block& block)
      : unusual_(hn::FirstN(Doubles(), 0)),
        block_(block),
        mask_prefetch_(std::max(GroupLoopShape::prefetch_bytes / kSize,
                                GroupLoopShape::min_rows_per_visit * block.where_pitch)) {}

  /// The vector that starts `offset` bytes into a row. It picks among the `offered` lanes.
  HWY_INLINE Terms load(int64_t row, int64_t offset, hn::Mask<Doubles> offered) {
    if (block_.where != nullptr) {
      const std::byte* const flags =
          block_.where + row * block_.where_pitch + static_cast<std::uint64_t>(offset) / kSize;
      prefetch<kCacheLineBytes>(flags, mask_prefetch_);
      offered = hn::And(offered, load_mask(Doubles(), flags, block_.inverts_where));
    }
    return take(block_.x + row * block_.pitch + offset, offered, [](const std::byte* at) HWY_ATTR {
      return load_once<ElementOf<T>>(Doubles(), at);
    });
  }
  /// The same with no mask, where `load(at)` gives one plane.
  template <class Load>
  HWY_INLINE Terms take(const std::byte* from, hn::Mask<Doubles> offered, const Load& load) {
    const Term<T, Real> planes = planes_at(from, load);
    Terms terms{term_of<T>(planes, block_.intake), {}};
    terms.pick.selected = hn::And(is_term(planes[0], block_.intake), offered);
    if constexpr (T::kForm == Form::wide && T::kDegree > 0) {
      const auto unusual = is_unusual(planes[0], ordinary_range(T::kDegree));
      unusual_ = hn::Or(unusual_, hn::And(unusual, offered));
    }
    return terms;
  }

  [[nodiscard]] HWY_INLINE bool all_ordinary() const { return hn::AllFalse(Doubles(), unusual_); }

 private:
  template <class Load>
  [[nodiscard]] HWY_INLINE Term<T, Real> planes_at(const std::byte* from, const Load& load) const {
    if constexpr (T::kForm == Form::paired) {
      if (block_.source != DType::float64) {
        const Twofold<Real> value = block_.source == DType::int64
                                        ? integer_value<std::int64_t>(load(from))
                                        : integer_value<std::uint64_t>(load(from));
        return {value.high, value.low};
      }
    } else if constexpr (T::kForm == Form::graded) {
      if (block_.source != DType::float64) {
        const Doubles d;
        return {real(0), hn::Xor(load(from), with_bits(d, block_.intake.flip)), with_bits(d, 1)};
      }
    }
    return load_planes<T>(from, block_.plane_pitch, load);
  }

  hn::Mask<Doubles> unusual_;
  const Block block_;  ///< A copy, which no store can alias.
  const int64_t mask_prefetch_;
};

template <class T, class V, class Pick>
HWY_INLINE void take_in(Pack<V, T::kSums>& sums, const Pick& pick, const Term<T, V>& term) {
  offer_pivot<T>(sums, sums[0], term);
  T::add(sums, pick, term);
}

inline constexpr double kFull = GroupLoopShape::spill_terms;

template <int64_t kWidth>
HWY_NOINLINE void spill_if_full(const Cells& cells, std::byte* cell) {
  const hn::CappedTag<double, kWidth> d;
  if (!hn::AllTrue(d, load_bytes(d, cell) < hn::Set(d, kFull))) cells.spill(cells.table, cell);
}

/// A cell in registers: a tally in each lane of `D`.
template <class T, class D>
class OpenCell {
 public:
  using V = hn::Vec<D>;
  static constexpr int64_t kPitch = kLanes<D> * sizeof(double);
  static constexpr int64_t kBytes = cell_bytes(T::kSums, kLanes<D>);

  HWY_INLINE explicit OpenCell(std::byte* cell)
      : sums(load_pack<T::kSums>(D(), {cell, kPitch}, 0)), cell_(cell) {}

  HWY_INLINE void store(const Cells& cells) const {
    store_pack(sums, D(), {cell_, kPitch}, 0);
    if constexpr (T::kSpills) {
      const bool is_full = kLanes<D> == 1 ? hn::GetLane(sums[0]) >= kFull
                                          : !hn::AllTrue(D(), sums[0] < hn::Set(D(), kFull));
      if (HWY_UNLIKELY(is_full)) cells.spill(cells.table, cell_);
    }
  }

  Pack<V, T::kSums> sums;

 private:
  std::byte* cell_;
};

/// A vector made of pieces of `kWidth` lanes, which lie at every `kStep`th of the offsets.
template <int64_t kWidth, int64_t kStep = 1, class Source = double, class D>
HWY_INLINE hn::Vec<D> load_pieces(D d, const std::byte* base, const int64_t* offsets) {
  if constexpr (kLanes<D> == kWidth) {
    return load_as<Source>(d, base + offsets[0]);
  } else {
    const hn::Half<D> half;
    const int64_t* const upper = offsets + kLanes<D> / 2 / kWidth * kStep;
    return hn::Combine(d, load_pieces<kWidth, kStep, Source>(half, base, upper),
                       load_pieces<kWidth, kStep, Source>(half, base, offsets));
  }
}

template <int64_t kWidth, int64_t kStep = 1, class D>
HWY_INLINE void store_pieces(hn::Vec<D> pieces, D d, std::byte* base, const int64_t* offsets) {
  if constexpr (kLanes<D> == kWidth) {
    store_bytes(pieces, d, base + offsets[0]);
  } else {
    const hn::Half<D> half;
    const int64_t* const upper = offsets + kLanes<D> / 2 / kWidth * kStep;
    store_pieces<kWidth, kStep>(hn::LowerHalf(half, pieces), half, base, offsets);
    store_pieces<kWidth, kStep>(hn::UpperHalf(half, pieces), half, base, upper);
  }
}

/// A vector of tallies from the cells at `offsets`, which have `kWidth` each. Single tallies move
/// two sums at a time, and the even and the odd cells are then interleaved.
template <class T, int64_t kWidth>
HWY_INLINE Pack<Real, T::kSums> gather_cells(const std::byte* base, const int64_t* offsets) {
  const Doubles d;
  Pack<Real, T::kSums> sums;
#pragma GCC unroll 8
  for (int i = 0; i < T::kSums; i += kWidth == 1 ? 2 : 1) {
    const std::byte* const plane = base + i * kWidth * sizeof(double);
    if constexpr (kWidth == 1) {
      const Real even = load_pieces<2, 2>(d, plane, offsets);
      const Real odd = load_pieces<2, 2>(d, plane, offsets + 1);
      sums[i] = hn::InterleaveLower(even, odd);
      if (i + 1 < T::kSums) sums[i + 1] = hn::InterleaveUpper(d, even, odd);
    } else {
      sums[i] = load_pieces<kWidth>(d, plane, offsets);
    }
  }
  return sums;
}

template <class T, int64_t kWidth>
HWY_INLINE void scatter_cells(const Pack<Real, T::kSums>& sums, std::byte* base,
                              const int64_t* offsets) {
  const Doubles d;
#pragma GCC unroll 8
  for (int i = 0; i < T::kSums; i += kWidth == 1 ? 2 : 1) {
    std::byte* const plane = base + i * kWidth * sizeof(double);
    if constexpr (kWidth == 1) {
      const Real next = sums[std::min(i + 1, T::kSums - 1)];
      store_pieces<2, 2>(hn::InterleaveLower(sums[i], next), d, plane, offsets);
      store_pieces<2, 2>(hn::InterleaveUpper(d, sums[i], next), d, plane, offsets + 1);
    } else {
      store_pieces<kWidth>(sums[i], d, plane, offsets);
    }
  }
}

/// A vector of tallies from consecutive cells of `lanes` each.
template <class T, int64_t kWidth = 1>
HWY_INLINE Pack<Real, T::kSums> load_cells(const std::byte* cells, int64_t lanes) {
  if constexpr (kWidth < kVector) {
    // Tallies of one sum lie side by side, however they are divided.
    if (lanes != kWidth || T::kSums == 1) return load_cells<T, 2 * kWidth>(cells, lanes);
  }
  int64_t offsets[kVector / kWidth];
#pragma GCC unroll 8
  for (int64_t i = 0; i < kVector / kWidth; ++i) offsets[i] = i * cell_bytes(T::kSums, kWidth);
  return gather_cells<T, kWidth>(cells, offsets);
}

template <class T>
void close_cells(const std::byte* cells, int64_t count, int64_t lanes, const States& states) {
  using Fields = AlgebraLoops<typename T::Algebra>;
  const auto to = Fields::pointers(states);
  const int64_t step = kVector / lanes * cell_bytes(T::kSums, lanes);
  for (int64_t first = 0; first < count * lanes; first += kVector, cells += step) {
    Fields::store(T::close(load_cells<T>(cells, lanes)), to, first);
  }
}

}  // namespace groups
AXISFOLD_TARGET_END
