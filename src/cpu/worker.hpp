#pragma once

#include <algorithm>
#include <atomic>

#include "cpu/plan.hpp"
#include "cpu/walk/box_tile.hpp"
#include "cpu/walk/cursor.hpp"

namespace axisfold::cpu {

/// A plan with the memory that it is to work on.
struct Run {
  const Plan& plan;
  const core::Addresses& addresses;
  const StoredStates* stored = nullptr;  ///< Takes the states, in place of any results.
  bool merges = false;                   ///< Into `stored`.
  bool may_stop = false;                 ///< Whether the context is polled.
};

/// The term tiles from this one on cannot change any output of a tile. It starts past the last.
using Settled = std::atomic<int64_t>;

struct TileRange {
  int64_t begin;
  int64_t end;
};

/// One thread's share of a run: it scans tiles, merges their states in order, and stores the
/// results.
class Worker {
 public:
  Worker(const Run& run, std::byte* scratch)
      : run_(run),
        walk_(run.plan.walk()),
        kernel_(walk_.kernel),
        algebra_(*kernel_.algebra),
        scratch_(scratch) {}

  /// Takes an output tile from its first term to its results.
  void reduce_whole(int64_t output_tile) const {
    const TileCursor cursor(walk_, output_tile, 0);
    if (walk_.has_lone_tiles) return reduce_lone(cursor);
    const States states = states_of(walk_.scratch.state);
    reduce(output_tile, {0, walk_.schedule.term_tiles}, true, states, nullptr);
    deliver(cursor, states);
  }

  /// Takes some term tiles into `states`, which hold nothing yet if `fresh`. Stops once the outputs
  /// are settled, here or, through `settled`, in another thread.
  void reduce(int64_t output_tile, TileRange term_tiles, bool fresh, const States& states,
              Settled* settled) const {
    const Planes work = walk_.scratch.work.in(scratch_);
    const States newest = states_of(walk_.scratch.other_state);
    for (int64_t term_tile = term_tiles.begin; term_tile < term_tiles.end; ++term_tile) {
      const bool is_first = fresh && term_tile == term_tiles.begin;
      if (settled != nullptr && term_tile >= settled->load(std::memory_order_relaxed)) {
        if (is_first) algebra_.clear(states, walk_.schedule.tile_outputs);
        return;
      }
      const TileCursor cursor(walk_, output_tile, term_tile);
      BoxTile tile(walk_, cursor, run_.addresses, scratch_);
      kernel_.scan(tile, work);
      kernel_.close({work, tile.terms()}, tile.outputs(), is_first ? states : newest);
      if (!is_first) algebra_.merge(states, newest, tile.outputs());
      if (run_.plan.settles_ && algebra_.settled(states, tile.outputs(), walk_.choice.arguments)) {
        // An index still depends on the earlier terms, which other threads may be reading.
        const int64_t end = walk_.bindings.position_input >= 0 ? term_tile + 1 : 0;
        if (settled != nullptr) settled->store(end, std::memory_order_relaxed);
        return;
      }
    }
  }

  /// Whether the first tile alone gave every result, which is then delivered.
  [[nodiscard]] bool probe() const {
    const States states = states_of(walk_.scratch.state);
    reduce(0, {0, 1}, true, states, nullptr);
    if (!algebra_.settled(states, walk_.schedule.tile_outputs, walk_.choice.arguments)) {
      return false;
    }
    deliver(TileCursor(walk_, 0, 0), states);
    return true;
  }

  /// Turns the final states of an output tile into results, or stores them.
  void deliver(const TileCursor& cursor, const States& states) const {
    if (run_.stored != nullptr) return store(cursor, states);
    finish(cursor, run_.plan.from_state_, states);
  }

 private:
  [[nodiscard]] States states_of(const Region& region) const {
    return states_in(region.in(scratch_), algebra_.fields);
  }

  void reduce_lone(const TileCursor& cursor) const {
    BoxTile tile(walk_, cursor, run_.addresses, scratch_);
    if (run_.plan.tries_short_columns_ && write_result(cursor, 0, [&](std::byte* to) {
          return kernel_.short_columns(tile.lines({}, {}), walk_.statistics[0], to);
        })) {
      return;
    }
    const Planes work = walk_.scratch.work.in(scratch_);
    kernel_.scan(tile, work);
    finish(cursor, run_.plan.from_tile_, Scanned{work, tile.terms()});
  }

  template <class From>
  void finish(const TileCursor& cursor, const std::array<Finisher<From>, kMaxResults>& finishers,
              const From& from) const {
    for (int i = 0; i < walk_.bindings.result_count; ++i) {
      write_result(cursor, i, [&](std::byte* to) {
        finishers[i].run(from, cursor.layout->outputs, walk_.choice.arguments, to);
        return true;
      });
    }
  }

  /// `write` makes a lane for each output, straight in the output tensor if that is dense and of
  /// the lanes' dtype. It returns false if it declines the tile, and then so does this.
  template <class Write>
  bool write_result(const TileCursor& cursor, int result, const Write& write) const {
    const int slot = walk_.bindings.results[result].slot;
    std::byte* output = run_.addresses[slot] + cursor.offset[slot];
    const Transfer& transfer = *cursor.layout->results[result];
    if (transfer.is_plain_copy()) return write(output);
    std::byte* lanes = walk_.scratch.result.in(scratch_).base;
    if (!write(lanes)) return false;
    transfer.scatter(output, lanes, walk_.scratch.spare.in(scratch_).base);
    return true;
  }

  void store(const TileCursor& cursor, States states) const {
    const StoredStates& stored = *run_.stored;
    const TileLayout& layout = *cursor.layout;
    const States place = stored.from(cursor.offset[walk_.bindings.state_slot]);
    if (run_.merges) {
      // A last vector that is not full would reach into the next tile's states.
      const bool in_place =
          layout.store_fields[0]->is_plain_copy() && layout.outputs % algebra_.lanes == 0;
      States earlier = states_of(walk_.scratch.other_state);
      for (int i = 0; i < algebra_.fields; ++i) {
        if (place[i] == nullptr) {
          stored.spell_out(i, earlier[i], layout.outputs);
        } else if (in_place) {
          earlier[i] = place[i];
        } else {
          layout.load_fields[i]->gather(earlier[i], place[i], nullptr);
        }
      }
      algebra_.merge(earlier, states, layout.outputs);
      if (in_place) return;
      states = earlier;
    }
    for (int i = 0; i < algebra_.fields; ++i) {
      if (place[i] != nullptr) layout.store_fields[i]->scatter(place[i], states[i], nullptr);
    }
  }

  const Run& run_;
  const Walk& walk_;
  const Kernel& kernel_;
  const Algebra& algebra_;
  std::byte* const scratch_;
};

}  // namespace axisfold::cpu
