#pragma once

// Folds a tile into its outputs' running totals, and leaves the tile as it was.
//
// The cheap steps come first, while there is most data: pairing up two halves costs 2 cycles for
// each repeat that it leaves, where a fold within a repeat costs up to 7, and `Gather` up to 24.

#include "ascend/kernels/fold.hpp"
#include "ascend/kernels/unpack.hpp"

namespace axisfold::ascend::AXISFOLD_ARCH {

/// Rows in UB. Lengths and pitches are whole blocks.
template <class T>
struct Sheet {
  LocalTensor<T> values;
  int32_t rows;
  int32_t length;
  int32_t pitch;
};

/// What is left of a row that is folded in two, at a multiple of `unit`.
__aicore__ inline int32_t near_half(int32_t length, int32_t unit) {
  return static_cast<int32_t>(round_up(ceil_div(length, 2), unit));
}

template <Fold kFold, class T>
__aicore__ inline void halve_in_place(Sheet<T>& sheet, int32_t unit) {
  const int32_t near = near_half(sheet.length, unit);
  for (int32_t row = 0; row < sheet.rows; ++row) {
    const LocalTensor<T> values = sheet.values[row * sheet.pitch];
    pair_up<kFold>(values, values, values[near], sheet.length - near);
  }
  vector_fence();
  sheet.length = near;
}

/// Copies `count` elements of each row, from its `first`.
template <class T>
__aicore__ inline void copy_columns(const Sheet<T>& to, const Sheet<T>& from, int32_t first,
                                    int32_t count) {
  DataCopy(to.values[first], from.values[first],
           DataCopyParams(from.rows, count / kPerBlock<T>, (from.pitch - count) / kPerBlock<T>,
                          (to.pitch - count) / kPerBlock<T>));
}

/// A sheet on its way to one value for each row. A step that cannot work in place takes the next
/// part of `room`, which is as large as the tile, and leaves no gaps between the rows.
template <Fold kFold, class T>
class Folding {
 public:
  __aicore__ Folding(const LocalTensor<T>& values, const Tile& shape, const LocalTensor<T>& room)
      : sheet_{values, 1, shape.elements(), shape.elements()}, room_(room) {
    const int32_t layer = shape.rows * shape.pitch;
    halve_down_to(layer);
    sheet_ = {sheet_.values, shape.rows, shape.pitch, shape.pitch};
    if (taken_ > 0) taken_ = layer;
  }

  __aicore__ const Sheet<T>& sheet() const { return sheet_; }

  /// Leaves rows of at most `unit`. Only elements that are a multiple of `unit` apart meet.
  __aicore__ void halve_down_to(int32_t unit) {
    if (taken_ == 0 && sheet_.length > unit) halve(unit);
    while (sheet_.length > unit) halve_in_place<kFold>(sheet_, unit);
  }

  __aicore__ void pad_to(int32_t length, T identity) {
    if (sheet_.length == length) return;
    const Sheet<T> from = advance(length);
    Duplicate(sheet_.values, identity, sheet_.rows * length);
    vector_fence();
    copy_columns(sheet_, from, 0, from.length);
    vector_fence();
  }

  /// Leaves rows that a pattern reduction is quick on, and may destroy.
  __aicore__ void shorten() {
    if constexpr (kFold == Fold::sum) {
      shorten_sums();
    } else {
      shorten_extremes();
    }
    if (taken_ > 0) return;
    const Sheet<T> from = advance(sheet_.length);
    DataCopy(sheet_.values, from.values, from.rows * from.length);
    vector_fence();
  }

 private:
  static constexpr int32_t kPerRepeat = kRepeatBytes / sizeof(T);

  /// Moves on to a new sheet, and returns the last one.
  __aicore__ Sheet<T> advance(int32_t length) {
    const Sheet<T> from = sheet_;
    sheet_ = {room_[taken_], from.rows, length, length};
    taken_ += from.rows * length;
    return from;
  }

  __aicore__ void halve(int32_t unit) {
    const Sheet<T> from = advance(near_half(sheet_.length, unit));
    const int32_t near = sheet_.length;
    const int32_t pairs = from.length - near;
    for (int32_t row = 0; row < from.rows; ++row) {
      const LocalTensor<T> values = from.values[row * from.pitch];
      pair_up<kFold>(sheet_.values[row * near], values, values[near], pairs);
    }
    if (pairs < near) copy_columns(sheet_, from, pairs, near - pairs);
    vector_fence();
  }

  /// Summing each block leaves an eighth, at one cycle a repeat, but needs rows of whole repeats.
  /// A long row repays the instruction that halves it to such a length.
  __aicore__ void shorten_sums() {
    constexpr int32_t kLongRow = kFloatsPerBlock * kPerRepeat;
    if (sheet_.length > kLongRow && sheet_.length % kPerRepeat != 0) {
      halve(sheet_.length > 4 * kLongRow ? kLongRow : kPerRepeat);
    }
    while (sheet_.length % kPerRepeat == 0) {
      const Sheet<T> from = advance(sheet_.length / kFloatsPerBlock);
      const int32_t repeats = from.rows * from.length / kPerRepeat;
      for (int32_t done = 0; done < repeats; done += kMaxRepeats) {
        ReduceDataBlock<ReduceType::SUM>(
            sheet_.values[done * kFloatsPerBlock], from.values[done * kPerRepeat], kPerRepeat,
            static_cast<int32_t>(lesser(kMaxRepeats, repeats - done)), 1, 1, kFloatsPerBlock);
      }
      vector_fence();
    }
  }

  /// A pattern reduction takes one step (an instruction and a barrier) for each repeat of a row's
  /// length, and past 255 blocks takes them row by row. Halving saves half of those steps, and
  /// costs a third of a step for each row and one step more. So rows are halved while that is a
  /// gain.
  __aicore__ void shorten_extremes() {
    while (sheet_.length > kMaxRepeats * kPerBlock<T> ||
           3 * (sheet_.length / (2 * kPerRepeat)) > sheet_.rows + 3) {
      halve(kPerBlock<T>);
    }
  }

  Sheet<T> sheet_;
  LocalTensor<T> room_;
  int32_t taken_ = 0;  // While it is 0, the sheet is the tile itself.
};

template <Fold kFold, class T>
class TileFolder {
 public:
  __aicore__ void init(TPipe& pipe, const Tiles& tiles, int32_t lanes, T identity) {
    tiles_ = &tiles;
    identity_ = identity;
    folder_.init(pipe, lanes);
    if (tiles.interleaved) columns_.init(pipe, tiles);
  }

  __aicore__ Folder<kFold, T>& folder() { return folder_; }

  /// `values` lie as `shape`, which is the tile as copied if it is interleaved. `total` is [rows]
  /// if the last axis is reduced, and the padding must then hold the identity; it is [rows][pitch]
  /// if that axis is kept.
  __aicore__ void fold(const LocalTensor<T>& total, const LocalTensor<T>& values, const Tile& shape,
                       const LocalTensor<T>& room) {
    if (tiles_->last_reduced && !tiles_->interleaved) return fold_rows(total, values, shape, room);
    Folding<kFold, T> folding(values, shape, room);
    if (!tiles_->last_reduced) {
      return combine<kFold>(total, folding.sheet().values, shape.outputs.lanes());
    }
    folding.halve_down_to(columns_.period());
    folding.pad_to(columns_.period(), identity_);
    const Sheet<T>& lines = folding.sheet();
    const int32_t rows = lines.rows * tiles_->packed;
    folder_.template fold_matrix<Pattern::Reduce::AR>(
        total, columns_.transpose(lines.values, lines.rows, lines.pitch), rows, kPerBlock<T>, rows);
  }

  /// The same for whole rows of `shape`, whatever the tiles' axes are.
  __aicore__ void fold_rows(const LocalTensor<T>& total, const LocalTensor<T>& values,
                            const Tile& shape, const LocalTensor<T>& room) {
    Folding<kFold, T> folding(values, shape, room);
    folding.shorten();
    const Sheet<T>& rows = folding.sheet();
    folder_.template fold_matrix<Pattern::Reduce::AR>(total, rows.values, rows.rows, rows.length,
                                                      rows.rows);
  }

 private:
  const Tiles* tiles_ = nullptr;
  T identity_{};
  Folder<kFold, T> folder_;
  Columns<T> columns_;
};

}  // namespace axisfold::ascend::AXISFOLD_ARCH
