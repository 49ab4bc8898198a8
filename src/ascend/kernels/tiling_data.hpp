#pragma once

// What the host's tiling hands to each kernel, by value. Both sides compile this, so it is C++17
// and holds no function.

#include <stdint.h>

namespace axisfold::ascend {

// The hardware. UB is the Unified Buffer: a core's own memory, on which its vector unit works.
constexpr int32_t kBlockBytes = 32;    ///< Every operand in UB starts on a block.
constexpr int32_t kRepeatBytes = 256;  ///< What the vector unit takes in one step.
constexpr int32_t kCacheLineBytes = 64;
constexpr int32_t kMaxCopyRows = 4095;
constexpr int32_t kMaxRepeats = 255;
constexpr int32_t kMaxThreads = 2048;
constexpr int32_t kSimtCacheBytes = 32 * 1024;  ///< Of UB, which a SIMT kernel must leave free.
constexpr int32_t kMaxCores = 128;

enum class Element : int32_t { int8, int16, int32, float16, bfloat16, float32 };

struct Launch {
  int32_t blocks;
  int32_t key;
  int32_t ub_bytes;
};

// Tiles: how a strided tensor is cut into boxes that fit UB.

constexpr int32_t kMaxFusedAxes = 8;

struct TiledAxis {
  int64_t size;
  int64_t stride[2];  ///< In bytes, for each of up to two tensors of one shape.
  int64_t extent;     ///< In one tile. The last tile along the axis may have less.
};

/// Outermost first. The inner axes are whole in a tile, then one is split, and the rest have
/// extent 1, so the kept axes of a tile are one run of the dense output.
struct TiledAxes {
  TiledAxis axis[kMaxFusedAxes + 1];
  int32_t rank;
  int64_t tiles;
};

struct Tiles {
  TiledAxes kept;
  TiledAxes reduced;
  bool last_reduced;  ///< Which list ends in the last axis, which runs along a row in UB.
  /// Elements from one step of the last axis to the next. Above 1, a copy brings in all that lies
  /// between them, as one *line*.
  int32_t spacing;
  /// 1 unless the last axis is the one outside a short contiguous axis. It is then the size of that
  /// axis, which ends the other list, and is whole in every tile.
  int32_t packed;
  /// The short axis is kept, and lines are folded as they are. Otherwise they are first unpacked.
  bool interleaved;
  int32_t groups;    ///< How many parts each reduction is split into, for different cores.
  int32_t align;     ///< In UB, rows are padded to a multiple of this many elements.
  int32_t elements;  ///< Room for one tile, as copied or unpacked, padding included.
  int32_t lanes;     ///< Room for one tile's outputs.
  int64_t outputs;
};

// ReduceAll

/// The tiling key. K and R are the kept and reduced axes after fusion.
enum class LogicMode : int32_t { full, kr, rk, rkr, krk, general, empty };

struct ReduceAllTiling {
  Launch launch;
  Tiles tiles;
  Element input;
  bool any;
  bool together;  ///< The cores meet at barriers, to merge their results or to stop early.
};

// Mean and ReduceStdV2Update

// The bits of the tiling key, which selects the kernel.
constexpr int32_t kKeyGroup = 1;        ///< Cores share a reduction, and merge their partial sums.
constexpr int32_t kKeyEmpty = 2;        ///< Nothing is read, and every output is `fill`.
constexpr int32_t kKeyLastReduced = 4;  ///< As `Tiles::last_reduced`.

/// What the deviations are taken from.
enum class Center : int32_t {
  none,      ///< Nothing: the kernel computes the mean itself.
  expanded,  ///< A tensor with the dtype and shape of x, used as given.
  compact,   ///< A float32 estimate of each output's mean, whose error the kernel cancels.
  own,       ///< As `compact`, but the kernel finds it: each tile holds whole reductions.
};

struct MomentsTiling {
  Launch launch;
  Tiles tiles;
  int64_t start;  ///< Where the tiles begin in x, in bytes.
  Element input;
  Element output;  ///< The input's, or float32.
  Center center;
  bool root;
  bool by_rows;      ///< Rows are long, so the mean is subtracted from each as a scalar.
  bool writes_mean;  ///< With `Center::own`.
  Element mean;      ///< The type that it is written in.
  float terms;
  float factor;       ///< 1 / (terms - correction).
  int32_t ranges;     ///< How many of the sums' ranges are kept: plain, shrunk and grown.
  float least_plain;  ///< Below this, a sum of squares may have lost terms to underflow.
  float noise;        ///< The share of a sum of squares that its rounding errors can reach.
  float fill;         ///< What `kKeyEmpty` writes to every output.
};

// Nrm2

constexpr int32_t kNrm2Simd = 0;
constexpr int32_t kNrm2Simt = 1;
/// A core's partial result: its sums of small, medium and large squares.
constexpr int32_t kNrm2Ranges = 3;

struct Nrm2Tiling {
  Launch launch;
  Launch merge;
  int64_t count;     ///< Floats on the SIMD path, and elements on the SIMT path.
  int64_t stride;    ///< SIMT: floats from one element to the next.
  int32_t parts;     ///< SIMT: floats in an element, 2 if it is complex.
  int32_t threads;   ///< SIMT: a power of two.
  int32_t elements;  ///< SIMD: floats in a tile.
};

// SyncBatchNormGatherStats

// The tiling keys: whether one tile holds all the rows of its channels.
constexpr int32_t kKeyRowsResident = 10001;
constexpr int32_t kKeyRowsStreamed = 20001;
/// The sample counts pass through the tile buffers, which have this much to spare for them.
constexpr int32_t kCountBytes = 1024;
static_assert(kCountBytes >= kRepeatBytes, "on arch35, summing a few rows writes a whole register");

// Places in each list of the four outputs.
constexpr int32_t kRunningMean = 0;
constexpr int32_t kRunningVariance = 1;
constexpr int32_t kBatchMean = 2;
constexpr int32_t kBatchInvstd = 3;

/// Strides in elements. Only the scalar kernel takes any but a row stride.
struct GatherStatsStrides {
  int64_t sum[2];
  int64_t square_sum[2];
  int64_t count;
  int64_t output[4];
};

struct GatherStatsTiling {
  Launch launch;
  int64_t rows;
  int64_t first_channel[kMaxCores + 1];  ///< Block i has those up to block i + 1's first.
  GatherStatsStrides strides;
  int32_t tile_rows;
  int32_t tile_channels;
  bool row_adds;  ///< Add rows to each other, in place of the matrix reduction.
  Element values;
  Element counts;
  Element batch;
  float momentum;
  float eps;
};

// A copy between two layouts, which may convert between float types.

struct RestrideTiling {
  Launch launch;
  Tiles tiles;  ///< Every axis is kept. Tensor 0 is read and tensor 1 is written.
  Element from;
  Element to;
};

}  // namespace axisfold::ascend
