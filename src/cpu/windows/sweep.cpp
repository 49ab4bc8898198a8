// Prefixes and decays in one sweep along the axis, with running sums for each group. The groups
// need no sorting, and the next block of the axis can go on from where this one ends.

#include <algorithm>
#include <bit>
#include <cstring>
#include <string>

#include "core/checks.hpp"
#include "core/memory.hpp"
#include "cpu/schedule/schedule.hpp"
#include "cpu/threads/in_rounds.hpp"
#include "cpu/windows/pass.hpp"
#include "cpu/windows/tuning.hpp"

namespace axisfold::cpu::windows {
namespace {

/// What a sweep knows of a group beside its sums.
struct Progress {
  int64_t rows;  ///< Taken since its cell last spilled.
  int64_t is_started;
  int64_t time;  ///< The bits of its latest coordinate.
};
constexpr int64_t kProgressWords = sizeof(Progress) / kWord;

/// How the lines are cut, and what a table of their cells takes. The thread count plays no part.
struct SweepTiling {
  explicit SweepTiling(const Pass& pass)
      : length(pass.operands.along.size),
        groups(pass.operands.sequence != nullptr ? pass.operands.sequence->groups() : 1),
        fields(pass.accumulation.algebra->fields),
        sums(pass.accumulator.sums),
        cell_planes(pass.loops.spills ? 2 * sums : sums),
        boxes(pass.operands.kept.axes(), width_for(pass.operands.kept.outputs), vector_lanes()),
        lanes(boxes.largest() == 1 ? 1
                                   : ceil_div(boxes.largest(), vector_lanes()) * vector_lanes()),
        rows(std::min(std::clamp<int64_t>(kSweptSumsBytes / (lanes * sums * kWord), 8, kSweptChain),
                      length)) {}

  const int64_t length;
  const int64_t groups;
  const int fields;
  const int sums;
  const int cell_planes;
  const Boxes boxes;
  const int64_t lanes;
  const int64_t rows;  ///< Of a patch.

 private:
  [[nodiscard]] int64_t width_for(int64_t lines) const {
    const int64_t room = kMaxSweptTableBytes / kWord / (cell_planes + fields) / (groups + 1);
    if (room < vector_lanes()) return 1;
    return std::min(room, std::clamp(ceil_div(lines, 2), kMinSweptLines, kMaxSweptLines));
  }
};

/// A carry holds whether it is scaled, each group's `Progress`, and the states as [field, group,
/// line].
class CarryView {
 public:
  CarryView(core::Carry& carry, const SweepTiling& tiling, int64_t lines)
      : words_(carry.data()), groups_(tiling.groups), lines_(lines) {}

  static int64_t size_for(const SweepTiling& tiling, int64_t lines) {
    return 1 + tiling.groups * (kProgressWords + tiling.fields * lines);
  }
  [[nodiscard]] double* progress() const { return words_ + 1; }
  [[nodiscard]] Planes states(int64_t group) const {
    return {reinterpret_cast<std::byte*>(progress() + groups_ * kProgressWords + group * lines_),
            groups_ * lines_ * kWord};
  }

 private:
  double* words_;
  int64_t groups_;
  int64_t lines_;
};

/// The running sums of one box of lines. One more group takes the elements that have none.
class Table {
 public:
  Table(const Pass& pass, const SweepTiling& tiling)
      : loops_(pass.loops),
        tiling_(tiling),
        cell_words_(tiling.cell_planes * tiling.lanes),
        state_words_(loops_.spills ? tiling.fields * tiling.lanes : 0),
        cells_(pass.arena.take_large<double>((tiling.groups + 1) * cell_words_)),
        spilled_(pass.arena.take_large<double>((tiling.groups + 1) * state_words_)),
        sums_(take_planes(pass.arena, tiling.sums, tiling.lanes)),
        // A carry takes every field, even one that only the scaling pass writes.
        state_(take_zeroed_planes(pass.arena, tiling.fields, tiling.lanes)),
        earlier_(take_planes(pass.arena, tiling.fields, tiling.lanes)),
        progress(pass.arena.take_large<Progress>(tiling.groups + 1)) {}

  [[nodiscard]] double* cell(int64_t group) const { return cells_ + group * cell_words_; }

  /// The state of no terms, for the caller to change. It is lost at the next call.
  [[nodiscard]] Planes blank() const {
    loops_.clear(sums_, tiling_.lanes);
    loops_.close(state_, sums_, tiling_.lanes);
    loops_.close(earlier_, sums_, tiling_.lanes);
    return state_;
  }
  void clear() const {
    restart(0, blank());
    for (int64_t group = 1; group <= tiling_.groups; ++group) {
      std::copy_n(cell(0), cell_words_, cell(group));
      std::copy_n(spilled_, state_words_, spilled_ + group * state_words_);
    }
    std::fill_n(progress, tiling_.groups + 1, Progress{});
  }
  /// The group goes on from this state.
  void restart(int64_t group, Planes state) const {
    const int sums = tiling_.sums;
    const Planes own = planes_at(cell(group));
    loops_.open(sums_, state, tiling_.lanes);
    copy_entries(own, sums_, sums, tiling_.lanes);
    if (!loops_.spills) return;
    copy_entries(planes_at(spilled_ + group * state_words_), state, tiling_.fields, tiling_.lanes);
    copy_entries(own.from(sums), sums_, sums, tiling_.lanes);
    std::fill_n(cell(group), (sums - loops_.pivots) * tiling_.lanes, 0);
  }
  /// Of all the group's terms so far. It is lost at the next call.
  [[nodiscard]] Planes state_of(int64_t group) const {
    copy_entries(sums_, planes_at(cell(group)), tiling_.sums, tiling_.lanes);
    loops_.close(state_, sums_, tiling_.lanes);
    if (!loops_.spills) return state_;
    copy_entries(earlier_, planes_at(spilled_ + group * state_words_), tiling_.fields,
                 tiling_.lanes);
    loops_.merge(earlier_, state_, tiling_.lanes);
    return earlier_;
  }

 private:
  [[nodiscard]] Planes planes_at(double* words) const {
    return {reinterpret_cast<std::byte*>(words), tiling_.lanes * kWord};
  }

  const Loops& loops_;
  const SweepTiling& tiling_;
  const int64_t cell_words_;
  const int64_t state_words_;
  double* const cells_;
  double* const spilled_;  ///< The states of what each cell has spilled.
  // The loops touch whole vectors, which a cell of one lane is not. So they work on these.
  const Planes sums_;
  const Planes state_;
  const Planes earlier_;

 public:
  Progress* const progress;
};

class SweepJob {
 public:
  SweepJob(Pass& pass, core::Carry* carry)
      : pass_(pass),
        tiling_(pass),
        sequence_(pass.operands.sequence),
        row_work_(std::max(tiling_.lanes, vector_lanes()) * kOutputWork),
        threads_(useful_threads(tiling_.boxes.count(), tiling_.length * row_work_)),
        carry_(carry) {
    const int64_t outputs = tiling_.rows * tiling_.lanes + vector_lanes();
    buffers_ = pass.make_buffers(threads_, {outputs, outputs, 0, 0});
    workers_ = pass.arena.take<Worker>(threads_);
    for (int i = 0; i < threads_; ++i) {
      workers_[i] = {&pass.arena.make<Table>(pass, tiling_), pass.arena.take<double*>(tiling_.rows),
                     pass.arena.take<int64_t>(tiling_.rows),
                     take_planes(pass.arena, tiling_.sums, outputs)};
    }
    if (carry == nullptr) return;
    next_ = core::zeros<double>(CarryView::size_for(tiling_, pass.operands.kept.outputs));
    next_[0] = pass.kind == Pass::Kind::usual ? 0 : 1;
    if (!carry->empty() && carry->size() != next_.size()) {
      core::fail("the carry is of another call");
    }
  }

  bool run() {
    const int64_t boxes = tiling_.boxes.count();
    const int64_t stint =
        std::max(kTuning.round_bytes / row_work_ / tiling_.rows, int64_t{1}) * tiling_.rows;
    if (tiling_.length <= stint) {
      parallel_in_rounds(boxes, tiling_.length * row_work_, threads_,
                         [&](int64_t box, int64_t end, int thread) {
                           for (; box < end; ++box) sweep(box, 0, tiling_.length, thread);
                         });
    }
    // Long lines pause after each stint, so that the context can stop the call.
    for (int64_t box = 0; tiling_.length > stint && box < boxes; box += threads_) {
      for (int64_t row = 0; row < tiling_.length; row += stint) {
        poll_context();
        parallel_for(
            std::min<int64_t>(threads_, boxes - box), threads_, [&](int64_t task, int /*thread*/) {
              sweep(box + task, row, std::min(row + stint, tiling_.length), static_cast<int>(task));
            });
      }
    }
    if (!pass_.finish(buffers_)) return false;
    if (carry_ != nullptr) carry_->swap(next_);
    return true;
  }

 private:
  struct Worker {
    const Table* table;
    double** cells;  ///< Of a patch's rows.
    int64_t* full;   ///< The groups that must spill after it.
    Planes sums;
  };

  [[nodiscard]] int64_t element_at(int64_t row) const {
    return pass_.operands.signature.extent.is_reversed ? tiling_.length - 1 - row : row;
  }
  [[nodiscard]] int64_t group_at(int64_t row) const {
    return sequence_ != nullptr ? sequence_->group_of(element_at(row)) : 0;
  }

  void sweep(int64_t box, int64_t first, int64_t end, int worker) {
    const Boxes::Box lines = tiling_.boxes[box];
    const Table& table = *workers_[worker].table;
    if (first == 0) {
      table.clear();
      if (carry_ != nullptr && !carry_->empty()) {
        move_states(Transfer::Direction::gather, *carry_, lines, table);
      }
    }
    for (int64_t row = first; row < end; row += tiling_.rows) {
      sweep_patch({lines, 1, 0, row, std::min(tiling_.rows, end - row), tiling_.lanes},
                  workers_[worker], buffers_[worker]);
    }
    if (end == tiling_.length && carry_ != nullptr) {
      move_states(Transfer::Direction::scatter, next_, lines, table);
    }
  }

  void move_states(Transfer::Direction direction, core::Carry& carry, const Boxes::Box& lines,
                   const Table& table) const {
    const bool restarts = direction == Transfer::Direction::gather;
    const CarryView view(carry, tiling_, pass_.operands.kept.outputs);
    std::array<CopyAxis, kMaxRank + 1> axes;
    Transfer transfer(active_target(), direction, DType::float64, std::endian::native,
                      DType::float64, axes.data());
    tiling_.boxes.add_axes(transfer, lines, kLine, 1);
    transfer.prepare(lines.size);
    const int64_t offset = pass_.operands.kept.offset[kLine] + lines.offset[kLine];
    for (int64_t group = 0; group < tiling_.groups; ++group) {
      const Planes state = restarts ? table.blank() : table.state_of(group);
      for (int field = 0; field < tiling_.fields; ++field) {
        std::byte* const carried = view.states(group).at(field) + offset;
        restarts ? transfer.gather(state.at(field), carried, nullptr)
                 : transfer.scatter(carried, state.at(field), nullptr);
      }
      if (restarts) table.restart(group, state);
    }
    const std::size_t bytes = tiling_.groups * sizeof(Progress);
    if (restarts) std::memcpy(table.progress, view.progress(), bytes);
    for (Progress& each : std::span(table.progress, tiling_.groups)) each.rows = 0;
    if (!restarts && lines.first == 0) std::memcpy(view.progress(), table.progress, bytes);
  }

  void sweep_patch(const Patch& patch, const Worker& worker, const Buffers& buffers) {
    const Table& table = *worker.table;
    const Stager stager = pass_.stager(tiling_.boxes, patch);
    const Planes terms = pass_.stage_terms(stager, stager.count(), buffers.staging);
    int64_t full = 0;
    const bool spills = pass_.loops.spills;
    for (int64_t row = 0; row < patch.rows; ++row) {
      const int64_t group = group_at(patch.start + row);
      __builtin_prefetch(worker.cells[row] = table.cell(group), 1);
      if (spills && ++table.progress[group].rows == kSweptChain) worker.full[full++] = group;
    }
    const int64_t row_bytes = patch.lanes * size_of(pass_.dtype);
    for_each_groupless(
        patch, [&](int64_t row) { std::memset(terms.base + row * row_bytes, 0xFF, row_bytes); });
    if (form_of_x(pass_.accumulator.form) == Form::timed) {
      auto* const steps = terms.at<double>(2);
      write_steps(patch, table, steps);
      pass_.fade(steps, patch.rows);
      stager.spread_steps(steps);
    }
    pass_.loops.sweep(
        {{terms, patch.lanes, pass_.terms.intake()},
         patch.rows,
         worker.cells,
         worker.sums,
         pass_.stager(tiling_.boxes, patch.shifted(patch.rows, patch.rows)).lookahead(kX),
         stager.lookahead(kOutput)});
    pass_.finish_sums(worker.sums, stager, buffers);
    for_each_groupless(
        patch, [&](int64_t row) { pass_.shorten(row * patch.lanes, patch.lanes, buffers); });
    pass_.write(stager, buffers);
    for (const int64_t group : std::span(worker.full, full)) {
      table.restart(group, table.state_of(group));
      table.progress[group].rows = 0;
    }
  }

  template <class Visit>
  void for_each_groupless(const Patch& patch, const Visit& visit) const {
    if (!pass_.operands.signature.extent.has_groupless) return;
    for (int64_t row = 0; row < patch.rows; ++row) {
      if (group_at(patch.start + row) == tiling_.groups) visit(row);
    }
  }

  /// As `Stager::write_steps`, but since the element before in the same group.
  void write_steps(const Patch& patch, const Table& table, double* steps) const {
    if (!pass_.operands.signature.extent.is_timed) {
      return static_cast<void>(std::fill_n(steps, patch.rows, pass_.accumulation.rule.factor));
    }
    const auto write = [&]<class T>(const T* times) {
      for (int64_t row = 0; row < patch.rows; ++row) {
        const int64_t group = group_at(patch.start + row);
        Progress& progress = table.progress[group];
        const T now = times[patch.start + row];
        const bool follows = progress.is_started != 0 && group < tiling_.groups;
        steps[row] =
            follows ? static_cast<double>(core::elapsed(std::bit_cast<T>(progress.time), now)) : 0;
        progress.is_started = 1;
        progress.time = std::bit_cast<int64_t>(now);
      }
    };
    sequence_->ticks() != nullptr ? write(sequence_->ticks()) : write(sequence_->reals());
  }

  Pass& pass_;
  const SweepTiling tiling_;
  const core::Sequence* const sequence_;
  const int64_t row_work_;
  const int threads_;
  core::Carry* const carry_;
  core::Carry next_;
  std::span<Buffers> buffers_;
  Worker* workers_;
};

}  // namespace

bool is_scaled(const core::Carry& carry) { return !carry.empty() && carry[0] != 0; }

bool run_sweep(Pass& pass, core::Carry* carry) { return SweepJob(pass, carry).run(); }

std::string describe_sweep(const Pass& pass) {
  const SweepTiling tiling(pass);
  return "lines: " + std::to_string(pass.operands.kept.outputs) + " of " +
         std::to_string(tiling.length) + "\nloop: one sweep, with sums for each of " +
         std::to_string(tiling.groups) + " groups\ntasks: " + std::to_string(tiling.boxes.count()) +
         "\n";
}

}  // namespace axisfold::cpu::windows
