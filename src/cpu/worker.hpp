#pragma once

#include <atomic>
#include <type_traits>

#include "cpu/job.hpp"
#include "cpu/tile.hpp"

namespace axisfold::cpu {

struct TileRange {
  int64_t begin;
  int64_t end;
};

/// What one thread works with: it moves a tile over the input, merges the states in order, and
/// stores the results.
class Worker {
 public:
  Worker(const Job& job, const plan::Plan& plan, std::byte* memory)
      : job_(job),
        plan_(plan),
        op_(*job.op),
        algebra_(*job.op->algebra),
        scratch_(job, plan, memory),
        tile_(job, plan, scratch_) {}

  void reduce_whole(int64_t output_tile) {
    if (keeps_states(job_, plan_)) {
      reduce(output_tile, {0, plan_.term_tiles}, scratch_.state, nullptr);
      return store(scratch_.state);
    }
    tile_.move_to(output_tile, 0);
    tile_.load();
    if (tile_.needs_only_first_result() && tile_.reduce_in_registers(destination(0))) {
      return deliver(0);
    }
    op_.scan(tile_, scratch_.work);
    for (int i = 0; i < kMaxResults; ++i) {
      if (job_.outputs[i] == nullptr) continue;
      tile_.finisher(i).run(scratch_.work, tile_.outputs(), tile_.terms(), job_.arguments, i,
                            destination(i));
      deliver(i);
    }
  }

  /// Leaves the state of some term tiles in `state`. Stops once the outputs are settled, here or,
  /// through `settled`, in another thread.
  void reduce(int64_t output_tile, TileRange term_tiles, Planes state, std::atomic<bool>* settled) {
    for (int64_t term_tile = term_tiles.begin; term_tile < term_tiles.end; ++term_tile) {
      const bool is_first = term_tile == term_tiles.begin;
      if (settled != nullptr && settled->load(std::memory_order_relaxed)) {
        if (is_first) algebra_.clear(state, plan_.tile_outputs);
        return;
      }
      tile_.move_to(output_tile, term_tile);
      tile_.load();
      op_.scan(tile_, scratch_.work);
      op_.close(scratch_.work, tile_.outputs(), tile_.terms(),
                is_first ? state : scratch_.tile_state);
      if (!is_first) algebra_.merge(state, scratch_.tile_state, tile_.outputs());
      if (algebra_.settled != nullptr && algebra_.settled(state, tile_.outputs())) {
        if (settled != nullptr) settled->store(true, std::memory_order_relaxed);
        return;
      }
    }
  }

  /// Whether the first tile alone gave every result, which is then stored.
  bool probe() {
    reduce(0, {0, 1}, scratch_.state, nullptr);
    if (!algebra_.settled(scratch_.state, tile_.outputs())) return false;
    store(scratch_.state);
    return true;
  }

  /// `parts` holds each part's planes in turn.
  void merge_parts(int64_t output_tile, Planes parts) {
    tile_.move_to(output_tile, 0);
    for (int part = 1; part < plan_.parts; ++part) {
      algebra_.merge(parts, parts.from(part * algebra_.planes), tile_.outputs());
    }
    store(parts);
  }

 private:
  /// Where a lone tile's results go: straight into the output, if they can.
  [[nodiscard]] std::byte* destination(int output) const {
    std::byte* place = tile_.place_of(output);
    return place != nullptr ? place : scratch_.result;
  }
  void deliver(int output) const {
    if (tile_.place_of(output) == nullptr) tile_.store(output, scratch_.result);
  }

  void store(Planes state) {
    if (job_.state_pitch != 0) {
      for (int i = 0; i < algebra_.planes; ++i) tile_.store(0, state.at(i), i * job_.state_pitch);
      return;
    }
    for (int i = 0; i < kMaxResults; ++i) {
      if (job_.outputs[i] == nullptr) continue;
      algebra_.finish(state, tile_.outputs(), job_.arguments, i, scratch_.result);
      tile_.store(i, scratch_.result);
    }
  }

  const Job& job_;
  const plan::Plan& plan_;
  const Operator& op_;
  const Algebra& algebra_;
  const Scratch scratch_;
  Tile tile_;
};

static_assert(std::is_trivially_destructible_v<Worker>);

/// A worker's scratch may start this far after it.
inline constexpr int64_t kWorkerBytes = Planes::pitch_for(sizeof(Worker));

}  // namespace axisfold::cpu
