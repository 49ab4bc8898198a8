// Each slice has a table with a *slot* for each bin, or for each pattern of 8 or 16 bits. What is
// left out goes to slot 0.

#include <algorithm>
#include <cmath>
#include <type_traits>

#include "core/bounds.hpp"
#include "cpu/float_environment.hpp"
#include "cpu/order/batches.hpp"
#include "cpu/order/bins.hpp"
#include "cpu/order/robust.hpp"
#include "cpu/order/routes.hpp"
#include "cpu/order/sums.hpp"
#include "cpu/order/team.hpp"
#include "cpu/schedule/schedule.hpp"

namespace axisfold::cpu::order {
namespace {

int64_t slots_of(const Setup& setup) {
  if (setup.finds(Statistic::frequency)) return std::ssize(setup.arguments.edges) + 1;
  return (int64_t{1} << 8 * size_of(setup.x.dtype)) + 1;
}

/// Makes the results of the counts of a slice's patterns.
class Patterns {
 public:
  Patterns(const Job& job, const Results& results, core::Arena& arena)
      : job_(job),
        results_(results),
        answers_(job, job.levels, results, arena),
        size_(slots_of(job) - 1),
        staged_(job.make_staged(size_, arena)),
        patterns_(arena.take_bytes(size_ * size_of(job.x.dtype))),
        keys_(arena.take<int64_t>(size_)),
        starts_(arena.take<int64_t>(size_ + 1)),
        values_(arena.take<double>(size_)) {}

  void answer(const int64_t* counts, int64_t at, int64_t pitch) const {
    const auto [keys, nans] = collect(counts);
    if (!job_.finds(Statistic::quantile)) {
      return summarize(job_, keys, starts_, values_, results_, at);
    }
    const int64_t numbers = starts_[keys.size()];
    const auto key_of = [this, all = keys](int64_t rank) {
      return all[std::upper_bound(starts_, starts_ + all.size(), rank) - starts_ - 1];
    };
    for (int64_t level = 0; level < job_.levels; ++level) {
      answers_.set_short(0);
      if (job_.has_answer({numbers, nans})) {
        const auto [rank, fraction] = job_.position_of(level, numbers);
        answers_.set(0, key_of(rank), key_of(fraction > 0 ? rank + 1 : rank), fraction);
      }
      answers_.finish(0, 1, level * pitch + at);
    }
  }

 private:
  /// The keys of the numbers that occur, which rise, and how many terms are NaN.
  [[nodiscard]] std::pair<std::span<const int64_t>, int64_t> collect(const int64_t* counts) const {
    const DType dtype = job_.x.dtype;
    const int64_t sign = core::is_float(dtype) || core::is_signed_integer(dtype) ? size_ / 2 : 0;
    const int64_t falling = core::is_float(dtype) ? sign : 0;  // The patterns of negative floats.
    int64_t found = 0;
    with_integer_of(size_of(dtype), [&](auto element) {
      for (int64_t i = 0; i < size_; ++i) {
        const int64_t pattern = i < falling ? size_ - 1 - i : i ^ sign;
        reinterpret_cast<decltype(element)*>(patterns_)[found] =
            static_cast<decltype(element)>(pattern);
        keys_[found] = counts[pattern];
        found += counts[pattern] > 0 ? 1 : 0;
      }
    });
    job_.target.converter(DType::float32, dtype)(staged_.elements, patterns_, found);
    job_.kernel.encode(staged_.elements, nullptr, found);
    int64_t numbers = 0;
    int64_t nans = 0;
    starts_[0] = 0;
    for (int64_t i = 0; i < found; ++i) {
      const int64_t count = keys_[i];
      keys_[numbers] = job_.key_at(staged_.elements, i);
      starts_[numbers + 1] = starts_[numbers] + count;
      keys_[numbers] == job_.greatest_key() ? nans += count : ++numbers;
    }
    return {std::span(keys_, numbers), nans};
  }

  const Job& job_;
  const Results& results_;
  const Answers answers_;
  const int64_t size_;
  const Staged staged_;
  std::byte* const patterns_;
  int64_t* const keys_;
  int64_t* const starts_;
  double* const values_;
};

/// How the lines and their terms are cut. It depends on the shape alone, if there are weights.
struct Tables {
  explicit Tables(const Job& job) : slots(slots_of(job)), size(slots * job.slices_per_line()) {
    const Tuning& tuning = job.tuning;
    // A run of equal elements would wait for one counter, so they take turns among several.
    copies =
        job.term_count >= tuning.terms_per_slot * size && size <= tuning.table_slots ? kCopies : 1;
    const int64_t wanted = std::max(std::min(job.interleaved_lines(), tuning.counted_lines),
                                    tuning.piece_terms / (job.term_count + 1));
    const int64_t room = std::max<int64_t>(tuning.table_slots / (size * copies), 1);
    boxes = Boxes(job.kept, std::min(wanted, room));
    pieces = Boxes(job.reduced, std::max<int64_t>(tuning.piece_terms / boxes.largest(), 1));
    work = boxes.largest() * (job.term_count + size) * tuning.pass_work;
    shares = work >= kTuning.round_bytes ||
             (boxes.count() < kTuning.max_tasks &&
              boxes.largest() * job.term_count >= tuning.min_shared_terms);
    const int64_t useful =
        std::min(job.term_count / (tuning.terms_per_slot / kCopies * size), pieces.count());
    if (shares) {
      parts = std::clamp<int64_t>(useful, 1, job.weights ? kTuning.min_tasks * 2 : thread_count());
    }
  }

  static constexpr int64_t kCopies = 4;

  int64_t slots;  ///< Of a slice.
  int64_t size;   ///< The slots of a line.
  int64_t copies;
  int64_t parts = 1;  ///< Of the terms. Each has its own tables.
  Boxes boxes;
  Boxes pieces;
  int64_t work;
  bool shares;
};

/// Takes one box of lines at a time.
template <class Cell>
class alignas(kCacheLineBytes) Counter {
 public:
  Counter(const Job& job, const Tables& tables, const Bins* bins, Team team, core::Arena& arena)
      : job_(job),
        tables_(tables),
        bins_(bins),
        team_(team),
        pitch_(tables.boxes.largest() * tables.size + kCacheLineBytes),
        cells_(arena.take_large<Cell>(tables.parts * tables.copies * pitch_)),
        locals_(arena.take<Local>(team.size())),
        results_(
            job,
            bins != nullptr ? pitch_ : tables.boxes.largest() * job.slices_per_line() * job.levels,
            arena),
        patterns_(bins == nullptr ? &arena.make<Patterns>(job, results_, arena) : nullptr) {
    const int64_t terms = tables.pieces.largest();
    for (Local& local : std::span(locals_, team.size())) {
      local = {job.make_staged(tables.boxes.largest() * terms, arena),
               arena.take<int64_t>(tables.boxes.largest() * terms),
               arena.take<int64_t>(job.codes ? 2 * terms : 0)};
    }
  }

  void run(int64_t index) {
    box_ = tables_.boxes[index];
    const int64_t parts = tables_.parts;
    const int64_t pieces = job_.term_count > 0 ? tables_.pieces.count() : 0;
    const int64_t piece_work = box_.size * tables_.pieces.largest() * job_.tuning.pass_work;
    const int64_t round = parts * std::max<int64_t>(kTuning.round_bytes / piece_work, 1);
    std::fill_n(cells_, parts * tables_.copies * pitch_, Cell());
    for (int64_t first = 0; first < pieces; first += round) {
      const int64_t count = std::min(round, pieces - first);
      team_.for_each(parts, ceil_div(count, parts) * piece_work + piece_work,
                     [&](int64_t part, int thread) {
                       for (int64_t i = count * part / parts; i < count * (part + 1) / parts; ++i) {
                         add(tables_.pieces[first + i], cells_ + part * tables_.copies * pitch_,
                             locals_[thread]);
                       }
                     });
    }
    const int64_t used = box_.size * tables_.size;
    for (int64_t table = 1; table < parts * tables_.copies; ++table) {
      for (int64_t i = 0; i < used; ++i) cells_[i] += cells_[table * pitch_ + i];
    }
    finish();
  }

 private:
  /// One thread's buffers.
  struct Local {
    Staged staged;
    int64_t* slots;
    int64_t* codes;
  };

  void add(const Boxes::Box& piece, Cell* cells, const Local& local) const {
    const int64_t terms = piece.size;
    const int64_t count = box_.size * terms;
    const Staged& staged = local.staged;
    int64_t* const slots = local.slots;
    job_.read(Region().add(tables_.boxes, box_, terms).add(tables_.pieces, piece, 1), staged);
    if (bins_ != nullptr) {
      bins_->find(staged.elements, count, slots);
    } else {
      with_integer_of(size_of(job_.x.dtype), [=](auto element) {
        const auto* const patterns =
            reinterpret_cast<std::make_unsigned_t<decltype(element)>*>(staged.elements);
        std::transform(patterns, patterns + count, slots,
                       [](int64_t pattern) { return pattern + 1; });
      });
    }
    for (int64_t i = 0; staged.mask != nullptr && i < count; ++i) {
      slots[i] &= -int64_t{staged.mask[i] != std::byte{0}};
    }
    if (job_.codes) {
      const int64_t* const codes = local.codes;
      job_.read(job_.codes, Region().add(tables_.pieces, piece, 1), DType::int64,
                reinterpret_cast<std::byte*>(local.codes),
                reinterpret_cast<std::byte*>(local.codes + terms));
      for (int64_t *own = slots, size = tables_.slots; own < slots + count; own += terms) {
        for (int64_t i = 0; i < terms; ++i) own[i] = codes[i] < 0 ? 0 : own[i] + codes[i] * size;
      }
    }
    const int64_t copy_pitch = tables_.copies > 1 ? pitch_ : 0;
    const double* const weights = staged.weights;
    for (int64_t first = 0, size = tables_.size; first < count; first += terms, cells += size) {
      const auto cell_of = [=](int64_t i) {
        return cells + (i & (Tables::kCopies - 1)) * copy_pitch + slots[first + i];
      };
      in_batches(0, terms, cell_of,
                 [=](int64_t i, Cell* cell) { *cell += term_of(weights, first + i); });
    }
  }

  static auto term_of([[maybe_unused]] const double* weights, [[maybe_unused]] int64_t i) {
    if constexpr (std::is_integral_v<Cell>) {
      return 1;
    } else {
      return weights[i];
    }
  }

  void finish() const {
    const int64_t slices = job_.slices_per_line();
    const int64_t outputs = box_.size * slices;
    const int64_t width = bins_ != nullptr ? tables_.slots - 2 : 1;
    for (int64_t at = 0; at < outputs; ++at) {
      const Cell* const own = cells_ + at * tables_.slots + 1;
      if constexpr (!std::is_integral_v<Cell>) {
        std::transform(own, own + width, results_.plane() + at * width,
                       [](const Cell& sum) { return sum.rounded(); });
      } else if (bins_ != nullptr) {
        std::copy_n(own, width, results_.plane<int64_t>() + at * width);
      } else {
        patterns_->answer(own, at, outputs);
      }
    }
    results_.write(
        Region().add(tables_.boxes, box_, slices * width).add(job_.groups, 0, slices, width),
        bins_ != nullptr ? 1 : outputs);
  }

  const Job& job_;
  const Tables& tables_;
  const Bins* const bins_;  ///< Null for patterns.
  const Team team_;
  const int64_t pitch_;  ///< From one copy of a box's tables to the next.
  Cell* const cells_;
  Local* const locals_;
  const Results results_;
  const Patterns* const patterns_;
  Boxes::Box box_{};
};

}  // namespace

bool suits_counting(const Setup& setup) {
  if (setup.finds(Statistic::frequency)) return true;
  return size_of(setup.x.dtype) <= 2 && !setup.weights && !setup.finds(Statistic::rank) &&
         setup.term_count / slots_of(setup) >=
             setup.tuning.counted_terms_per_slot * std::max<int64_t>(setup.slices_per_line(), 1);
}

DType counted_dtype(const Setup& setup) {
  if (!setup.finds(Statistic::frequency)) return setup.x.dtype;
  // Rounding takes no integer across an edge below 2^53, so x may be read as doubles. Integer
  // thresholds would make narrow bins uneven, and their slots would have to be searched for.
  const bool suits_doubles = std::ranges::all_of(setup.arguments.edges, [](const Bound& edge) {
    return std::abs(core::nearest_double(edge)) < 0x1p53;
  });
  return core::is_long_integer(setup.x.dtype) && suits_doubles ? DType::float64
                                                               : setup.staged_dtype;
}

void run_counted(const Job& job, core::Arena& arena) {
  const DefaultFloatEnvironment environment;
  const Tables tables(job);
  const Bins* const bins = job.finds(Statistic::frequency) ? &Bins::make(job, arena) : nullptr;
  const int64_t count = tables.boxes.count();
  job.weights
      ? run_workers<Counter<WeightSum>>(count, tables.work, tables.shares, arena, job, tables, bins)
      : run_workers<Counter<int64_t>>(count, tables.work, tables.shares, arena, job, tables, bins);
}

}  // namespace axisfold::cpu::order
