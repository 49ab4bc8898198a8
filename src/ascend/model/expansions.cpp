#include "ascend/model/expansions.hpp"

#include <algorithm>
#include <bit>

#include "ascend/model/core.hpp"
#include "ascend/model/numbers.hpp"
#include "ascend/tiling/cycles.hpp"

namespace axisfold::ascend::model {
namespace {

constexpr std::int64_t kBlocksPerRepeat = kRepeatBytes / kBlockBytes;

Timeline& timeline() { return core().pipes.timeline; }

std::int64_t repeats_in(std::int64_t bytes) { return ceil_div(bytes, kRepeatBytes); }

std::int64_t power_of_two_below(std::int64_t value) {
  return static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(value - 1));
}

/// `count` instructions, each followed by a barrier.
void in_turn(double rate, std::int64_t repeats, std::int64_t count = 1) {
  timeline().vector(rate, repeats, count);
  timeline().barrier(Pipe::V, count);
}

/// For a form whose count of repeats has 8 bits.
void in_pieces(double rate, std::int64_t repeats) {
  in_turn(rate, kMaxRepeats, repeats / kMaxRepeats);
  if (repeats % kMaxRepeats > 0) in_turn(rate, repeats % kMaxRepeats);
}

/// The count forms pass their result through the scalar pipe.
void through_scalar_pipe() {
  timeline().wait(Pipe::S, timeline().done(Pipe::V));
  timeline().scalar_access();
  timeline().wait(Pipe::V, timeline().done(Pipe::S));
}

void charge_extreme(std::int64_t size, std::int64_t repeats) {
  // Each round leaves a value and an index for each repeat.
  for (; repeats > 1; repeats = repeats_in(2 * size * repeats)) {
    in_pieces(cycles::kSlowFold, repeats);
  }
  timeline().vector(cycles::kSlowFold, 1);
  through_scalar_pipe();
}

void charge_columns(std::int64_t rows, std::int64_t row_bytes) {
  for (; rows > 1; rows = power_of_two_below(rows)) {
    in_turn(cycles::kTwoSources, repeats_in((rows - power_of_two_below(rows)) * row_bytes));
  }
  in_turn(cycles::kOneSource, repeats_in(row_bytes));
}

/// A long row is folded once, packed, halved in pairs down to a repeat, and summed by blocks.
void charge_row_sums(std::int64_t rows, std::int64_t row_bytes) {
  if (row_bytes == kBlockBytes) {
    in_pieces(cycles::kBlockFold, rows / kBlocksPerRepeat);
    return in_turn(cycles::kBlockFold, 1, rows % kBlocksPerRepeat > 0 ? 1 : 0);
  }
  if (row_bytes <= kRepeatBytes) return in_pieces(cycles::kRepeatSum, rows);
  const std::int64_t kept = power_of_two_below(row_bytes) / kRepeatBytes;
  const std::int64_t folded = repeats_in(row_bytes) - kept;
  if (folded < rows && kept * kBlocksPerRepeat <= kMaxRepeats) {
    timeline().vector(cycles::kTwoSources, rows, folded);
  } else {
    timeline().vector(cycles::kTwoSources, folded, rows);
  }
  timeline().barrier(Pipe::V);
  in_turn(cycles::kOneSource, rows * kept);
  for (std::int64_t left = kept; left > 1; left /= 2) in_turn(cycles::kBlockFold, rows * left);
  in_turn(cycles::kBlockFold, rows);
  in_turn(cycles::kBlockFold, ceil_div(rows, kBlocksPerRepeat));
}

/// A row is folded into its first block or repeat, one block or repeat at a time. One instruction
/// serves all rows only while their distance fits 8 bits.
void charge_row_extremes(Type type, std::int64_t rows, std::int64_t row_bytes) {
  const double block_rate = type == Type::half ? cycles::kSlowFold : cycles::kBlockFold;
  const std::int64_t block_repeats = ceil_div(rows, kBlocksPerRepeat);
  if (row_bytes < kRepeatBytes) {
    in_turn(cycles::kTwoSources, block_repeats, row_bytes / kBlockBytes - 1);
    return timeline().vector(block_rate, block_repeats);
  }
  if (row_bytes <= kMaxRepeats * kBlockBytes) {
    in_turn(cycles::kTwoSources, rows, repeats_in(row_bytes) - 1);
  } else {
    in_turn(cycles::kTwoSources, 1, rows * (repeats_in(row_bytes) - 1));
  }
  in_pieces(block_rate, rows);
  if (type != Type::half) timeline().vector(block_rate, block_repeats);
}

}  // namespace

void charge(double rate, std::int64_t bytes) { timeline().vector(rate, repeats_in(bytes)); }

void charge_arithmetic(Op op, int sources, std::int64_t bytes) {
  if (op == Op::div) return charge(cycles::kDivide, bytes);
  if (op == Op::sqrt) return charge(cycles::kRoot, bytes);
  charge(sources == 2 ? cycles::kTwoSources : cycles::kOneSource, bytes);
}

void charge_gather(Type type, std::int64_t count) {
  const double rate = size_of(type) == 2 ? cycles::kGatherHalves : cycles::kGatherFloats;
  const std::int64_t bytes = count * size_of(type);
  if (bytes >= kRepeatBytes) timeline().vector(rate, bytes / kRepeatBytes);
  if (bytes % kRepeatBytes > 0) timeline().vector(rate, 1);
}

void charge_select(std::int64_t bytes) {
  // It first sets up a mask register, between two barriers.
  in_turn(cycles::kOneSource, 1, 2);
  charge(cycles::kTwoSources, bytes);
}

void charge_index(std::int64_t count) {
  // The scalar pipe writes a block. The first repeat grows by blocks, and the rest by repeats.
  const std::int64_t bytes = count * size_of(Type::int32);
  for (int i = 0; i < kBlockBytes / size_of(Type::int32); ++i) timeline().scalar_access();
  timeline().wait(Pipe::V, timeline().done(Pipe::S));
  const std::int64_t blocks = std::min(ceil_div(bytes, kBlockBytes), kBlocksPerRepeat);
  in_turn(cycles::kOneSource, 1, std::max<std::int64_t>(blocks + repeats_in(bytes) - 2, 0));
}

void charge_reduction(Op op, Type type, std::int64_t count) {
  const std::int64_t bytes = count * size_of(type);
  if (op == Op::add) {
    charge(cycles::kRepeatSum, bytes);
    return through_scalar_pipe();
  }
  charge_extreme(size_of(type), std::max<std::int64_t>(bytes / kRepeatBytes, 1));
  if (bytes < kRepeatBytes || bytes % kRepeatBytes == 0) return;
  // A last, partial repeat is reduced on its own, and then the two results are.
  charge_extreme(size_of(type), 1);
  charge_extreme(size_of(type), 1);
}

void charge_matrix(Op op, Type type, const Matrix& matrix) {
  const std::int64_t row_bytes = round_up(matrix.columns * size_of(type), kBlockBytes);
  if (!matrix.along_rows) return charge_columns(matrix.rows, row_bytes);
  if (op == Op::add) return charge_row_sums(matrix.rows, row_bytes);
  charge_row_extremes(type, matrix.rows, row_bytes);
}

}  // namespace axisfold::ascend::model
