#include "cpu/driver.hpp"

#include <algorithm>
#include <atomic>

#include "cpu/float_environment.hpp"
#include "cpu/threads/threads.hpp"

namespace axisfold::cpu {
namespace {

/// The `index`th of `pieces` nearly equal runs of `count` tiles.
TileRange share(int64_t count, int64_t pieces, int64_t index) {
  if (pieces == 1) return {0, count};
  const int64_t begin = count / pieces * index + std::min(index, count % pieces);
  return {begin, begin + count / pieces + (index < count % pieces ? 1 : 0)};
}

int64_t scratch_bytes(const Walk& walk, int threads) {
  return std::min<int64_t>(threads, walk.schedule.tasks) * walk.scratch.bytes;
}

int64_t part_bytes(const Walk& walk) {
  return walk.kernel.algebra->fields * walk.scratch.state.pitch;
}

}  // namespace

int64_t Driver::memory_needed(const Walk& walk, int threads) {
  const Schedule& schedule = walk.schedule;
  return scratch_bytes(walk, threads) +
         (schedule.parts > 1 ? schedule.tasks * part_bytes(walk) : 0);
}

Driver::Driver(const Run& run, std::byte* memory, int threads)
    : run_(run), walk_(run.plan.walk()), memory_(memory), threads_(threads) {}

Worker Driver::worker(int thread) const { return {run_, memory_ + thread * walk_.scratch.bytes}; }

States Driver::part(int64_t output_tile, int64_t index) const {
  std::byte* start = memory_ + scratch_bytes(walk_, threads_) +
                     (output_tile * walk_.schedule.parts + index) * part_bytes(walk_);
  return states_in({start, walk_.scratch.state.pitch}, walk_.kernel.algebra->fields);
}

void Driver::run() const {
  const Schedule& schedule = walk_.schedule;
  if (schedule.parts > 1) return run_in_parts();
  parallel_for(schedule.tasks, threads_, [&](int64_t task, int thread) {
    const Worker own = worker(thread);
    const TileRange tiles = share(schedule.output_tiles, schedule.tasks, task);
    for (int64_t tile = tiles.begin; tile < tiles.end; ++tile) own.reduce_whole(tile);
  });
}

void Driver::run_in_parts() const {
  const Schedule& schedule = walk_.schedule;
  // An answer in the first tile is found sooner than a thread wakes.
  if (run_.plan.probes_first_tile_) {
    const DefaultFloatEnvironment environment;
    if (worker(0).probe()) return;
  }
  std::array<std::atomic<bool>, kTuning.max_tasks> settled{};
  // Neighbouring tasks read neighbouring memory.
  const bool terms_outermost = schedule.fused.storage[0].reduced;
  parallel_for(schedule.tasks, threads_, [&](int64_t task, int thread) {
    const int64_t tile = terms_outermost ? task % schedule.output_tiles : task / schedule.parts;
    const int64_t index = terms_outermost ? task / schedule.output_tiles : task % schedule.parts;
    worker(thread).reduce(tile, share(schedule.term_tiles, schedule.parts, index),
                          part(tile, index), &settled.at(tile));
  });
  parallel_for(schedule.output_tiles, threads_, [&](int64_t tile, int thread) {
    const TileCursor cursor(walk_, tile, 0);
    const States merged = part(tile, 0);
    for (int64_t index = 1; index < schedule.parts; ++index) {
      walk_.kernel.algebra->merge(merged, part(tile, index), cursor.layout->outputs);
    }
    worker(thread).deliver(cursor, merged);
  });
}

}  // namespace axisfold::cpu
