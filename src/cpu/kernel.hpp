#pragma once

// What a kernel shows to the code that is compiled once for all instruction sets. Only plain data
// and function pointers cross that boundary. docs/internals/architecture.md defines the words used
// here.

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <type_traits>

#include "core/backend.hpp"
#include "core/dtype_kinds.hpp"

namespace axisfold::cpu {

using core::kMaxInputs, core::kMaxResults, core::Role, core::Signature, core::Statistic;
using std::int64_t;

/// The longest vector of any target. A plane can be read and written this far past its last lane.
inline constexpr int64_t kMaxVectorBytes = 64;
inline constexpr int64_t kCacheLineBytes = 64;

/// Equal arrays with a lane for each output, such as a plane of sums and a plane of squares.
struct Planes {
  std::byte* base = nullptr;
  int64_t pitch = 0;

  /// A pitch for `bytes` of lanes, with the slack that whole-vector access needs.
  static constexpr int64_t pitch_for(int64_t bytes) {
    return (bytes + 2 * kMaxVectorBytes - 1) & -kMaxVectorBytes;
  }
  // Unless forced, GCC inlines these into another instruction set's code late, and slowly.
  template <class Lane = std::byte>
  [[nodiscard, gnu::always_inline]] Lane* at(int plane) const {
    return reinterpret_cast<Lane*>(base + plane * pitch);
  }
  [[nodiscard, gnu::always_inline]] Planes from(int plane) const {
    return {base + plane * pitch, pitch};
  }
};

inline constexpr int kMaxFields = core::kMaxStateFields;

/// The states of some outputs: a plane for each field, in that field's dtype.
using States = std::array<std::byte*, kMaxFields>;

/// What a kernel is told of a call's scalars. It is worked out once, when the kernel is chosen.
struct Arguments {
  double correction = 0;
  /// A power of two whose square brings a huge divisor near 1, so that no quotient underflows.
  double divisor_scale = 1;
  /// A negative correction leaves a positive divisor, whose inverse must be finite. It can be less
  /// than this only with nothing selected, and the sum that it divides is then 0.
  double least_divisor = 0;
  double min_count = 0;
  bool skips_nan = false;
  bool inverts_where = false;
  std::array<std::uint64_t, 4> own = {};  ///< A small struct that only one kernel knows.

  static Arguments of(const Signature& signature);

  template <class T>
    requires(sizeof(T) <= sizeof(own) && std::is_trivially_copyable_v<T>)
  static Arguments of(const Signature& signature, const T& value) {
    Arguments arguments = of(signature);
    std::memcpy(arguments.own.data(), &value, sizeof(T));
    return arguments;
  }
  template <class T>
  [[nodiscard]] T own_as() const {
    T value;
    std::memcpy(static_cast<void*>(&value), own.data(), sizeof(T));
    return value;
  }
};

/// Where one input's lines are: one at each sum of a kept and a reduced offset, in bytes.
struct InputLines {
  const std::byte* data;
  const int64_t* kept;
  const int64_t* reduced;
  int64_t prefetch;  ///< While a loop reads an address, it asks for the one this far past it.
  /// All ones, or 0 for an input that is constant along a line, and holds one vector for each.
  /// x always moves.
  int64_t moves;
};

/// A tile as the loops see it: `sheets` times `rows` lines of `length` elements, in every input.
struct Lines {
  InputLines input[kMaxInputs];
  int64_t sheets;  ///< The number of kept offsets.
  int64_t rows;    ///< The number of reduced offsets.
  int64_t length;
  int64_t lanes_per_sheet;  ///< From one sheet's sums and context to the next one's.
  Planes context;
  Planes sums;
  bool fresh;  ///< Start from the identity, not from `sums`.
  const Arguments* arguments;
  int64_t rows_per_visit;
  int64_t max_chain;
  /// From this column on, x's prefetch would pass the end of its line. The columns loop then takes
  /// the other distance, which reaches the start of its next visit.
  int64_t turning_column;
  int64_t turned_prefetch;
  bool reads_neighbours;  ///< The rows loop reads adjacent sheets together, not distant ones.
};

/// One pass of a kernel over a tile, joined to each loop (loops/fold.hpp).
struct Fold {
  int64_t lane_bytes;
  int contexts;  ///< Planes that it reads.
  void (*rows)(const Lines& lines);
  void (*columns)(const Lines& lines);
  /// Combines the sums along the middle axis of `from`, seen as [outer, count, inner].
  void (*collapse)(Planes to, Planes from, int64_t outer, int64_t count, int64_t inner);
};

inline constexpr int kMaxFoldContexts = 3;
/// A fold that keeps more says `kHasManySums`, and its kernel how many.
inline constexpr int kUsualFoldSums = 5;

/// Writes one statistic of exactly `count` outputs, in `dtype`. `From` is what it is made of.
template <class From>
struct Finisher {
  DType dtype;
  void (*run)(const From& from, int64_t count, const Arguments& arguments, std::byte* to);
};

/// The state of an output, and what can be done with it.
struct Algebra {
  int fields;
  std::array<DType, kMaxFields> field_dtypes;
  int64_t state_bytes;  ///< Of one output.
  int64_t max_field_bytes;
  int64_t lanes;  ///< Its functions touch whole vectors of this many outputs.
  bool counts;    ///< Field 0 is the number of selected terms, as a double.
  void (*clear)(const States& states, int64_t count);
  void (*merge)(const States& into, const States& from, int64_t count);
  /// Whether no later term can change any of the outputs. Null if that never happens.
  bool (*settled)(const States& states, int64_t count, const Arguments& arguments);
  Finisher<States> (*finisher)(Statistic statistic);
};

/// A reduced axis of a tile, as an index counts it.
struct IndexAxis {
  int64_t extent;
  int64_t stride;  ///< Positive.
};

/// The loops see a term's position within its tile, which fits a short lane. It is the row-major
/// index into `axes`, which are listed from the innermost out.
struct TilePositions {
  int64_t first;  ///< The index of position 0.
  std::span<const IndexAxis> axes;
  bool ascend;  ///< Each lane of the loops meets them in their order.
};

/// What a kernel's scan of one tile has left.
struct Scanned {
  Planes work;
  int64_t terms;
};

/// A row of the operator table names a kernel that lacks one of its results.
[[noreturn]] void fail_for_missing_result();

struct KernelInput {
  Role role;
  DType source;  ///< What the folds read. Another dtype is converted in staging.
};

class Tile;

/// The code of an operator for one kind of input (kernels/assemble.hpp).
struct Kernel {
  int input_count;
  std::array<KernelInput, kMaxInputs> inputs;  ///< Those that are read element by element.
  bool reads_first;                            ///< It calls `Tile::first`.
  bool reads_mean_per_output;                  ///< It calls `Tile::mean`.
  int64_t lane_bytes;
  int work_planes;
  int fold_sums;      ///< The most that one of its folds keeps.
  int64_t max_terms;  ///< For one output in one tile.
  int64_t max_chain;  ///< Additions in a row to one sum.
  bool rereads;       ///< It may pass over a tile twice, so the tile must fit in cache.
  bool is_light;      ///< It keeps up with memory, so its work counts input bytes, not lane bytes.
  const Algebra* algebra;
  /// Runs its folds over a tile, and leaves their sums in `work`.
  void (*scan)(Tile& tile, Planes work);
  /// Turns those sums into states.
  void (*close)(const Scanned& scanned, int64_t count, const States& states);
  /// Closes and finishes at once, for a lone tile. It writes `wanted` if it can. May be null.
  Finisher<Scanned> (*finisher)(Statistic statistic, DType wanted);
  /// Scans and finishes at once (loops/short_columns.hpp). Null if the kernel has no such way.
  bool (*short_columns)(const Lines& lines, Statistic statistic, std::byte* to);

  /// The bytes that could be read in the time that it takes for one element.
  [[nodiscard]] int64_t work_bytes() const {
    return is_light ? size_of(inputs[0].source) : lane_bytes;
  }
};

/// A further input that no fold reads. It is staged beside one that they do, and changes that in
/// place. Rare pairs of inputs thus need no loops of their own.
struct Screen {
  KernelInput input;
  int changes;  ///< Among the kernel's inputs.
  void (*apply)(std::byte* changed, const std::byte* input, int64_t count);
};

struct Choice {
  const Kernel* kernel;
  Arguments arguments;
  bool needs_states = false;  ///< Only the algebra can finish the results, even of a lone tile.
  int screen_count = 0;
  std::array<Screen, 2> screens = {};
};

}  // namespace axisfold::cpu
