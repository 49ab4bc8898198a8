#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "ascend/kernels/tiling_data.hpp"
#include "ascend/model/allocation.hpp"
#include "ascend/model/buffer.hpp"
#include "ascend/model/device.hpp"
#include "ascend/model/fibers.hpp"
#include "ascend/model/pipes.hpp"
#include "ascend/tiling/arithmetic.hpp"

namespace axisfold::ascend::model {

/// A TQue, or a TBuf as a queue of one buffer that never moves.
struct Queue {
  std::string name;
  Position position;
  int depth;
  std::vector<Buffer*> buffers;
  std::size_t next = 0;  ///< AllocTensor takes the buffers in turn.
  std::vector<Buffer*> waiting = {};
};

struct Atomic {
  Op op;
  Type type;
};

/// The last core to write a line through its scalar cache.
struct LineWriter {
  int core;
  std::uint32_t epoch;
  bool dirty;
  const Allocation* allocation;
};

/// What the cores of one launch share.
struct Grid {
  const Platform& platform;
  std::deque<Allocation>& allocations;
  int ub_declared;
  Fibers& fibers;
  Report& report;
  std::unordered_map<std::uintptr_t, LineWriter> line_writers = {};
  std::array<std::vector<float>, 2> operand_rooms = {};  ///< For the running vector instruction.
};

struct Core {
  Core(Grid& launched, int block)
      : grid(launched),
        index(block),
        pipes(launched.platform.arch == Arch::arch35, launched.platform.cores) {}

  Grid& grid;
  int index;
  std::uint32_t epoch = 0;  ///< Changes at each launch and each SyncAll. Never 0 while running.
  Pipes pipes;
  std::deque<Buffer> buffers;
  std::vector<Queue> queues;
  std::int64_t ub_used = 0;
  bool may_sync = true;
  void* pipe = nullptr;  ///< The kernel's TPipe.
  std::optional<Atomic> atomic;
  /// The writable lines in the scalar cache, as they were when it fetched them.
  std::unordered_map<std::uintptr_t, std::array<std::uint8_t, kCacheLineBytes>> cache;

  void count_read(std::int64_t bytes) const {
    grid.report.gm_read += bytes;
    grid.report.read_by_block[index] += bytes;
  }
};

extern thread_local constinit Core* running_core;

inline Core& core() { return *running_core; }
inline bool on_arch35() { return core().grid.platform.arch == Arch::arch35; }

/// M12: a copy must not meet a line that a scalar cache may yet write back.
void check_lines_for_copy(const Allocation& allocation, const Bytes& bytes, Use use);
void check_cache_at_exit();
void check_queues_at_exit();

}  // namespace axisfold::ascend::model
