#pragma once

// The boundary between code that is compiled once and code that is compiled for each instruction
// set. Only plain data and function pointers cross it.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "core/dtype_kinds.hpp"

namespace axisfold::cpu {

using core::is_complex, core::is_float, core::is_integer, core::is_narrow_float;
using std::int64_t;

/// The widest vector of any target. A plane can be read and written this far past its last lane.
inline constexpr int64_t kMaxVectorBytes = 64;

/// Equal arrays with a lane for each output, such as a plane of sums and a plane of squares.
struct Planes {
  std::byte* base = nullptr;
  int64_t pitch = 0;

  /// A pitch for `bytes` of lanes, with the slack that whole-vector access needs.
  static constexpr int64_t pitch_for(int64_t bytes) {
    return (bytes + 2 * kMaxVectorBytes - 1) & -kMaxVectorBytes;
  }
  template <class Lane = std::byte>
  [[nodiscard]] Lane* at(int plane) const {
    return reinterpret_cast<Lane*>(base + plane * pitch);
  }
  [[nodiscard]] Planes from(int plane) const { return {base + plane * pitch, pitch}; }
};

/// A test on an element's bits: it passes when `(bits & mask) - low <= span`, without sign.
struct BitRange {
  std::uint64_t mask = 0;
  std::uint64_t low = 0;
  std::uint64_t span = 0;

  bool operator==(const BitRange&) const = default;
};

/// The options of a call, as operators see them.
struct Arguments {
  double correction = 0;
  bool divide = false;    ///< By the count less the correction.
  bool root = false;      ///< Take the square root last.
  bool skip_nan = false;  ///< A divisor of 0 gives NaN, as in numpy.nanvar.
  bool negate = false;    ///< Answer whether some element fails `range`.
  BitRange range = {};
};

/// Contiguous lines of `length` elements, one at each sum of a kept and a reduced offset.
struct Lines {
  std::array<const std::byte*, 2> input;
  std::span<const int64_t> kept;
  std::span<const int64_t> reduced;
  int64_t length;
  int64_t sums_per_line;  ///< Lanes from one kept offset's sums and context to the next one's.
  Planes context;
  Planes sums;
  bool fresh;  ///< Start from the identity, not from `sums`.
  const Arguments* arguments;
  int64_t rows_per_visit;  ///< Reduced offsets that are taken in while the sums are in registers.
  int64_t max_chain;       ///< The operator's limit on additions in a row.
  int64_t prefetch;        ///< From what is being read to what should be fetched, in bytes.
  bool neighbours;         ///< The rows loop reads adjacent outputs together, not distant ones.
};

/// One pass of an operator over a tile, joined to each loop (loops/fold.hpp).
struct Fold {
  int64_t lane_bytes;
  int contexts;  ///< Planes that it reads.
  int sums;      ///< Planes that it produces.
  void (*rows)(const Lines& lines);
  void (*columns)(const Lines& lines);
  /// Folds the middle axis of `from`, seen as [outer, count, inner].
  void (*collapse)(Planes to, Planes from, int64_t outer, int64_t count, int64_t inner);
};

inline constexpr int kMaxFoldContexts = 2;
inline constexpr int kMaxFoldSums = 3;
inline constexpr int kMaxResults = 2;

/// What an operator knows of each output between tiles, threads and machines.
struct Algebra {
  int planes;
  DType lane;  ///< Of the state and of the results.
  void (*clear)(Planes state, int64_t count);
  void (*merge)(Planes into, Planes from, int64_t count);
  void (*finish)(Planes state, int64_t count, const Arguments&, int result, std::byte* to);
  /// Whether no further term can change any of the outputs. Null if that never happens.
  bool (*settled)(Planes state, int64_t count);
};

/// Closes and finishes at once, where one tile holds every term. `to` needs no slack.
struct Finisher {
  DType dtype;
  void (*run)(Planes work, int64_t count, int64_t terms, const Arguments&, int result,
              std::byte* to);
};

class Tile;

/// An operator for one kind of input (ops/operator.hpp).
struct Operator {
  int inputs;
  std::array<DType, 2> source;  ///< What its folds read. Other dtypes are converted in staging.
  int64_t lane_bytes;
  int work_planes;
  int64_t max_terms;
  int64_t max_chain;
  bool rereads;
  bool is_light;  ///< It takes no longer than reading its input, although its lanes are wider.
  const Algebra* algebra;
  /// Runs its folds over a tile, and leaves their sums in `work`.
  void (*scan)(Tile& tile, Planes work);
  /// Turns `work` into states.
  void (*close)(Planes work, int64_t count, int64_t terms, Planes state);
  Finisher wide;    ///< Writes the algebra's lanes.
  Finisher narrow;  ///< Writes the input's own float type, where that is narrower.
  /// Scans and finishes at once (loops/short_columns.hpp). Null if the operator has no such way.
  bool (*short_columns)(const Lines& lines, std::byte* to);
};

/// One axis of a copy, with strides in bytes.
struct CopyAxis {
  int64_t size;
  int64_t to;
  int64_t from;
};

/// Batch norm's elementwise pass (api/batch_norm.hpp) on row-major [outer, channels, inner].
struct Affine {
  DType dtype;
  int64_t outer;
  int64_t channels;
  int64_t inner;
  const std::byte* x;
  const std::byte* dy;  ///< Null in the forward pass.
  const std::byte* coefficients;
  std::byte* out;
};

using Convert = void (*)(std::byte* to, const std::byte* from, int64_t count);

using Variants = const Operator& (*)(DType input);

/// Every operator. Each is a function in ops/ that picks the variant for an input's dtype.
// clang-format off
#define AXISFOLD_OPERATORS(X) X(bits_within) X(floats_within) X(wrapping_sum) X(total) \
  X(nan_total) X(moments) X(nan_moments) X(squares) X(squares_about_parameter)         \
  X(squares_about_input) X(centered_dot) X(rough_moments) X(rough_squares)
// clang-format on

/// Everything that is compiled for one instruction set.
struct Target {
  std::string_view name;
  int64_t vector_bytes;
  /// A transposition prefetches `ahead` bytes past what it reads, unless that is 0.
  void (*copy)(int64_t element_bytes, std::byte* to, const std::byte* from, CopyAxis outer,
               CopyAxis inner, int64_t ahead);
  void (*swap_bytes)(int64_t element_bytes, std::byte* data, int64_t count);
  /// Exact where `to` can hold the value. Otherwise floats round once, to even, and integers wrap.
  Convert (*converter)(DType to, DType from);
  /// Lines `first` to `last`, each of `inner` elements or, if that is 1, of `channels`.
  void (*affine)(const Affine& job, int64_t first, int64_t last);
#define AXISFOLD_MEMBER(name) Variants name;
  AXISFOLD_OPERATORS(AXISFOLD_MEMBER)
#undef AXISFOLD_MEMBER
};

/// The best target that this CPU runs, or the one that AXISFOLD_TARGET names.
const Target& active_target();

}  // namespace axisfold::cpu
