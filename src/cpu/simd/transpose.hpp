#pragma once

// Transposes in registers. All three forms rest on the riffle shuffle: interleaving the two halves
// of an array of n elements moves position p to 2p mod (n - 1), so log2(r) riffles transpose a
// matrix of r rows, whatever its width.

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "cpu/schedule/loop_shape.hpp"
#include "cpu/simd/load.hpp"
#include "cpu/simd/pack.hpp"

AXISFOLD_TARGET_BEGIN

/// Shuffles work within blocks of 16 bytes, so each block of a vector transposes its own matrix.
template <class T>
inline constexpr int kBlockLanes = 16 / static_cast<int>(sizeof(T));

template <class D>
HWY_INLINE hn::Vec<D> load_blocks(D d, const std::byte* from, int64_t block_pitch) {
  constexpr int64_t kBlocks = kLanes<D> / kBlockLanes<hn::TFromD<D>>;
  if constexpr (kBlocks == 1) {
    return load_bytes(d, from);
  } else {
    const hn::Half<D> half;
    return hn::Combine(d, load_blocks(half, from + kBlocks / 2 * block_pitch, block_pitch),
                       load_blocks(half, from, block_pitch));
  }
}

template <int kRows, int N, class D>
HWY_INLINE Pack<hn::Vec<D>, N> riffle(D d, const Pack<hn::Vec<D>, N>& in) {
  if constexpr (kRows == 1) {
    return in;
  } else {
    Pack<hn::Vec<D>, N> out;
#pragma GCC unroll 16
    for (int i = 0; i < N / 2; ++i) {
      out[2 * i] = hn::InterleaveLower(in[i], in[i + N / 2]);
      out[2 * i + 1] = hn::InterleaveUpper(d, in[i], in[i + N / 2]);
    }
    return riffle<kRows / 2>(d, out);
  }
}

/// Asks for what lies `ahead` of some dense rows, unless that is 0.
HWY_INLINE void prefetch_rows(const std::byte* rows, int64_t bytes, int64_t ahead) {
  for (int64_t at = 0; ahead != 0 && at < bytes; at += kCacheLineBytes) {
    prefetch<kCacheLineBytes>(rows + at, ahead);
  }
}

/// Left alone, GCC works out every row's offset beforehand, and has no registers to keep them in.
/// That makes short rows of bytes a quarter slower.
template <class Byte>
HWY_INLINE void advance(Byte*& row, int64_t pitch) {
  row += pitch;
  asm("" : "+r"(row));
}

/// A vector of rows by a block of columns.
template <class D>
HWY_INLINE void transpose_block(D d, std::byte* to, int64_t to_pitch, const std::byte* from,
                                int64_t from_pitch) {
  constexpr int kSide = kBlockLanes<hn::TFromD<D>>;
  Pack<hn::Vec<D>, kSide> square;
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i) {
    square[i] = load_blocks(d, from, kSide * from_pitch);
    advance(from, from_pitch);
  }
  square = riffle<kSide>(d, square);
#pragma GCC unroll 16
  for (int i = 0; i < kSide; ++i) {
    store_bytes(square[i], d, to);
    advance(to, to_pitch);
  }
}

/// `from` has at least a vector of rows and a block of columns. Ragged ends overlap.
template <class D>
HWY_NOINLINE void transpose_by_blocks(D d, std::byte* to, int64_t to_pitch, const std::byte* from,
                                      int64_t from_pitch, int64_t rows, int64_t columns,
                                      int64_t ahead) {
  using T = hn::TFromD<D>;
  constexpr int64_t kSide = kBlockLanes<T>;
  const int64_t last = columns - kSide;
  for (int64_t next_row = 0; next_row < rows; next_row += kLanes<D>) {
    const int64_t row = std::min(next_row, rows - kLanes<D>);
    const std::byte* const source = from + row * from_pitch;
    std::byte* const target = to + row * sizeof(T);
    const bool is_dense = from_pitch == columns * int64_t{sizeof(T)};
    if (is_dense) prefetch_rows(source, kLanes<D> * from_pitch, ahead);
    for (int64_t column = 0; column < last; column += kSide) {
      if (!is_dense && ahead != 0 && column * sizeof(T) % kCacheLineBytes == 0) {
        for (int i = 0; i < kLanes<D>; ++i) {
          prefetch<kCacheLineBytes>(source + i * from_pitch + column * sizeof(T), ahead);
        }
      }
      transpose_block(d, target + column * to_pitch, to_pitch, source + column * sizeof(T),
                      from_pitch);
    }
    transpose_block(d, target + last * to_pitch, to_pitch, source + last * sizeof(T), from_pitch);
  }
}

template <class T>
inline constexpr int kFewColumns = LoopShape::max_unrolled_columns(sizeof(T));

/// `from` is dense, with at least two vectors of rows.
template <class T, int kColumns>
void deinterleave(std::byte* to, int64_t to_pitch, const std::byte* from, int64_t rows,
                  int64_t ahead) {
  const Full<T> d;
  // A riffle needs an even number of vectors.
  constexpr int kGroups = kColumns % 2 == 0 ? 1 : 2;
  constexpr int64_t kStep = kGroups * kLanes<Full<T>>;
  for (int64_t next_row = 0; next_row < rows; next_row += kStep) {
    const int64_t row = std::min(next_row, rows - kStep);
    const std::byte* source = from + row * kColumns * sizeof(T);
    prefetch_rows(source, kStep * kColumns * sizeof(T), ahead);
    Pack<hn::Vec<Full<T>>, kGroups * kColumns> pack;
#pragma GCC unroll 32
    for (int i = 0; i < kGroups * kColumns; ++i) {
      const int64_t offset = i / kColumns * kColumns * HWY_MAX_BYTES + i % kColumns * 16;
      pack[i] = load_blocks(d, source + offset, kColumns * 16);
    }
    pack = riffle<kGroups * kBlockLanes<T>>(d, pack);
    std::byte* target = to + row * sizeof(T);
#pragma GCC unroll 32
    for (int i = 0; i < kGroups * kColumns; ++i) {
      store_bytes(pack[i], d, target + i / kGroups * to_pitch + i % kGroups * HWY_MAX_BYTES);
    }
  }
}

template <class T, int kColumns = kFewColumns<T>>
void deinterleave(std::byte* to, int64_t to_pitch, const std::byte* from, int64_t rows,
                  int64_t columns, int64_t ahead) {
  if constexpr (kColumns >= 2) {
    if (columns == kColumns) return deinterleave<T, kColumns>(to, to_pitch, from, rows, ahead);
    deinterleave<T, kColumns - 1>(to, to_pitch, from, rows, columns, ahead);
  }
}

/// The inverse of `deinterleave`: `to` is dense, and `from` has fewer rows than a block and at
/// least a block of columns. The rows are padded to a power of two, and the padding is squeezed
/// out.
template <class T, int kPaddedRows = kBlockLanes<T>>
void interleave(std::byte* to, const std::byte* from, int64_t from_pitch, int64_t rows,
                int64_t columns) {
  if constexpr (kPaddedRows > 2) {
    if (2 * rows <= kPaddedRows) {
      return interleave<T, kPaddedRows / 2>(to, from, from_pitch, rows, columns);
    }
  }
  constexpr int kSide = kBlockLanes<T>;
  constexpr int64_t kSize = sizeof(T);
  const hn::CappedTag<T, kSide> d;
  const hn::CappedTag<std::uint8_t, 16> bytes;
  const int64_t item_bytes = rows * kSize;
  const int64_t squeezed_bytes = kSide / kPaddedRows * item_bytes;
  alignas(16) std::uint8_t order[16] = {};
  for (int64_t padded = 0, i = 0; padded < 16; ++padded) {
    if (padded % (kPaddedRows * kSize) < item_bytes) order[i++] = static_cast<std::uint8_t>(padded);
  }
  const auto squeeze = hn::Load(bytes, order);
  for (int64_t next_column = 0; next_column < columns; next_column += kSide) {
    const int64_t column = std::min(next_column, columns - kSide);
    Pack<hn::Vec<decltype(d)>, kPaddedRows> pack;
#pragma GCC unroll 16
    for (int64_t i = 0; i < kPaddedRows; ++i) {
      pack[i] = load_bytes(d, from + std::min(i, rows - 1) * from_pitch + column * kSize);
    }
    pack = riffle<kPaddedRows>(d, pack);
    // Each store overruns into the next one's place, so the last go through a buffer.
    std::byte last[16 * kPaddedRows];
    const bool is_last = column + 2 * kSide > columns;
    std::byte* target = is_last ? last : to + column * item_bytes;
#pragma GCC unroll 16
    for (int i = 0; i < kPaddedRows; ++i) {
      const auto squeezed = hn::TableLookupBytes(hn::BitCast(bytes, pack[i]), squeeze);
      store_bytes(squeezed, bytes, target + i * squeezed_bytes);
    }
    if (is_last) std::memcpy(to + column * item_bytes, last, kSide * item_bytes);
  }
}

/// Transposes `from`, of `rows` by `columns`. Returns false where no vector form fits the shape.
template <class T>
bool transpose(std::byte* to, int64_t to_pitch, const std::byte* from, int64_t from_pitch,
               int64_t rows, int64_t columns, int64_t ahead) {
  constexpr int64_t kSide = kBlockLanes<T>;
  constexpr int64_t kVector = kLanes<Full<T>>;
  constexpr int64_t kSize = sizeof(T);
  const bool is_dense = from_pitch == columns * kSize;
  if (is_dense && rows >= 2 * kVector && columns > 1 && columns <= kFewColumns<T>) {
    deinterleave<T>(to, to_pitch, from, rows, columns, ahead);
  } else if (rows >= kVector && columns >= kSide) {
    transpose_by_blocks(Full<T>(), to, to_pitch, from, from_pitch, rows, columns, ahead);
  } else if (rows >= kSide && columns >= kSide) {
    transpose_by_blocks(hn::CappedTag<T, kSide>(), to, to_pitch, from, from_pitch, rows, columns,
                        ahead);
  } else if (columns >= kSide && to_pitch == rows * kSize) {
    interleave<T>(to, from, from_pitch, rows, columns);
  } else {
    return false;
  }
  return true;
}

AXISFOLD_TARGET_END
