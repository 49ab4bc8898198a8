#include "cpu/driver.hpp"

#include <algorithm>
#include <new>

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

int64_t field_bytes(const Walk& walk, int field) {
  return Planes::pitch_for(walk.schedule.tile_outputs *
                           size_of(walk.kernel.algebra->field_dtypes[field]));
}

/// A part's planes come after a cache line that holds its output tile's `Settled`.
int64_t part_bytes(const Walk& walk) {
  int64_t bytes = kCacheLineBytes;
  for (int i = 0; i < walk.kernel.algebra->fields; ++i) bytes += field_bytes(walk, i);
  return bytes;
}

}  // namespace

int64_t Driver::memory_needed(const Walk& walk, int threads) {
  const int64_t parts = walk.schedule.open_tiles * walk.schedule.parts;
  return scratch_bytes(walk, threads) + (parts > 0 ? parts * part_bytes(walk) : 0);
}

Driver::Driver(const Run& run, std::byte* memory, int threads)
    : run_(run), walk_(run.plan.walk()), memory_(memory), threads_(threads) {}

Worker Driver::worker(int thread) const { return {run_, memory_ + thread * walk_.scratch.bytes}; }

std::byte* Driver::part_start(int64_t open_tile, int64_t index) const {
  return memory_ + scratch_bytes(walk_, threads_) +
         (open_tile * walk_.schedule.parts + index) * part_bytes(walk_);
}

States Driver::part(int64_t open_tile, int64_t index) const {
  States states;
  std::byte* next = part_start(open_tile, index) + kCacheLineBytes;
  for (int i = 0; i < walk_.kernel.algebra->fields; ++i) {
    states[i] = next;
    next += field_bytes(walk_, i);
  }
  return states;
}

void Driver::poll() const {
  if (run_.may_stop) poll_context();
}

/// Calls `step(index, thread)` for each index, a round at a time, in order.
template <class Step>
void Driver::in_rounds(int64_t steps, const Step& step) const {
  const int64_t round =
      threads_ * std::max(walk_.schedule.steps_per_round, Tuning::min_steps_per_round);
  for (int64_t first = 0; first < steps; first += round) {
    if (first > 0) poll();
    const int64_t count = std::min(round, steps - first);
    const int64_t tasks = std::min(count, walk_.schedule.tasks);
    parallel_for(tasks, threads_, [&](int64_t task, int thread) {
      const TileRange own = share(count, tasks, task);
      for (int64_t i = own.begin; i < own.end; ++i) step(first + i, thread);
    });
  }
}

void Driver::run() const {
  const Schedule& schedule = walk_.schedule;
  if (schedule.open_tiles == 0) {
    return in_rounds(schedule.output_tiles,
                     [&](int64_t tile, int thread) { worker(thread).reduce_whole(tile); });
  }
  // An answer in the first tile is found sooner than a thread wakes.
  if (run_.plan.probes_first_tile_) {
    const DefaultFloatEnvironment environment;
    if (worker(0).probe()) return;
  }
  for (int64_t first = 0; first < schedule.output_tiles; first += schedule.open_tiles) {
    if (first > 0) poll();
    run_open_tiles({first, std::min(first + schedule.open_tiles, schedule.output_tiles)});
  }
}

void Driver::run_open_tiles(TileRange tiles) const {
  const Schedule& schedule = walk_.schedule;
  const int64_t open = tiles.end - tiles.begin;
  const auto settled = [&](int64_t tile) {
    return std::launder(reinterpret_cast<Settled*>(part_start(tile, 0)));
  };
  for (int64_t tile = 0; tile < open; ++tile)
    new (part_start(tile, 0)) Settled(schedule.term_tiles);

  // Neighbouring steps read neighbouring memory.
  const int64_t woven = std::min(schedule.interwoven_tiles, open);
  const int64_t longest_part = ceil_div(schedule.term_tiles, schedule.parts);
  for (int64_t done = 0; done < longest_part; done += schedule.round_tiles) {
    if (done > 0) poll();
    in_rounds(open * schedule.parts, [&](int64_t step, int thread) {
      const int64_t tile = step / (woven * schedule.parts) * woven + step % woven;
      const int64_t index = step / woven % schedule.parts;
      const TileRange whole = share(schedule.term_tiles, schedule.parts, index);
      const TileRange next{whole.begin + done,
                           std::min(whole.begin + done + schedule.round_tiles, whole.end)};
      worker(thread).reduce(tiles.begin + tile, next, done == 0, part(tile, index), settled(tile));
    });
    int64_t unsettled = 0;
    while (unsettled < open && *settled(unsettled) <= done + schedule.round_tiles) ++unsettled;
    if (unsettled == open) break;
  }

  const int64_t tasks = std::min(open, schedule.tasks);
  parallel_for(tasks, threads_, [&](int64_t task, int thread) {
    const TileRange own = share(open, tasks, task);
    for (int64_t tile = own.begin; tile < own.end; ++tile) {
      const TileCursor cursor(walk_, tiles.begin + tile, 0);
      const States merged = part(tile, 0);
      for (int64_t index = 1; index < schedule.parts; ++index) {
        walk_.kernel.algebra->merge(merged, part(tile, index), cursor.layout->outputs);
      }
      worker(thread).deliver(cursor, merged);
    }
  });
}

}  // namespace axisfold::cpu
