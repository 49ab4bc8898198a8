// Windows over several axes. Every element of a tile becomes sums of its own, and a window along
// one axis after the other joins those. docs/internals/windows.md describes the way of a call.

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cpu/schedule/schedule.hpp"
#include "cpu/threads/in_rounds.hpp"
#include "cpu/windows/pass.hpp"
#include "cpu/windows/tuning.hpp"

namespace axisfold::cpu::windows {
namespace {

/// An odd number of vectors, so that the rows of a transposition spread over the cache's sets.
int64_t padded(int64_t lanes) { return (ceil_div(lanes, vector_lanes()) | 1) * vector_lanes(); }

struct Run {
  int64_t first;
  int64_t size;
};
using Runs = std::array<Run, core::kMaxWindowAxes>;

/// One axis of the window.
struct Side {
  [[nodiscard]] int64_t margin() const { return std::max<int64_t>(reach.before + reach.after, 0); }
  [[nodiscard]] int64_t most_covered() const { return std::min(tile + margin() + 1, axis.size); }
  /// The elements that these outputs cover, and their own.
  [[nodiscard]] Run covered(Run outputs) const {
    const int64_t first = std::max<int64_t>(outputs.first - reach.before, 0);
    const int64_t end = outputs.first + outputs.size + std::max<int64_t>(reach.after, 0);
    return {first, std::min(end, axis.size) - first};
  }

  core::Axis axis;
  core::Reach reach;
  int64_t tile = 0;  ///< The outputs of a tile.
};

/// How the outputs are cut. The thread count plays no part.
struct SeparableTiling {
  explicit SeparableTiling(const Pass& pass) {
    const Operands& operands = pass.operands;
    for (int i = 0; const core::Axis& axis : operands.sides) {
      sides.push_back({axis, operands.signature.extent.reach(axis.size, i++)});
    }
    // Each window makes its axis the innermost, so the results end with the last axis outermost.
    std::ranges::sort(sides, {}, [](const Side& side) { return std::abs(side.axis.stride[kX]); });
    const std::span<const core::Axis> kept = operands.kept.axes();
    const bool has_columns =
        !kept.empty() && kept.back().stride[kX] < std::abs(sides[0].axis.stride[kX]);
    int64_t width = has_columns ? std::min(kept.back().size, kMinColumns) : 1;
    const int64_t cells = kSeparableTileBytes / kWord / pass.accumulator.sums / width;
    auto room = static_cast<double>(cells);
    // A short axis goes first, and leaves more room for the others.
    std::vector<Side*> by_length(sides.size());
    std::iota(by_length.begin(), by_length.end(), sides.data());
    std::ranges::sort(by_length, {}, [](const Side* side) { return side->axis.size; });
    for (auto left = static_cast<double>(sides.size()); Side* const side : by_length) {
      const auto share = static_cast<int64_t>(std::pow(room, 1 / left--));
      const int64_t most =
          std::max({share - side->margin(), kMarginsPerTile * side->margin(), vector_lanes()});
      side->tile = ceil_div(side->axis.size, ceil_div(side->axis.size, most));
      room /= static_cast<double>(side->most_covered());
      count *= ceil_div(side->axis.size, side->tile);
      elements *= side->most_covered();
    }
    width *= std::max<int64_t>(static_cast<int64_t>(room), 1);
    boxes = Boxes(kept, width);
    count *= boxes.count();
    elements *= boxes.largest();
    elements +=
        std::ranges::max(sides, {}, &Side::most_covered).most_covered() * 2 * vector_lanes();
  }

  std::vector<Side> sides;  ///< In the order in which their windows run.
  Boxes boxes;
  int64_t count = 1;     ///< Of the tiles.
  int64_t elements = 1;  ///< The most that a tile takes in any layout.
};

/// A box of the tensors as dense rows. Those lie along one side. Within a row come the later sides,
/// the lines, and the earlier sides.
class Region final : public Outputs {
 public:
  Region(const Pass& pass, const SeparableTiling& tiling, const Boxes::Box& lines, const Runs& runs,
         int outermost)
      : pass_(pass), tiling_(tiling), lines_(lines), runs_(runs), outermost_(outermost) {}

  [[nodiscard]] int64_t rows() const { return runs_.at(outermost_).size; }
  [[nodiscard]] int64_t row_length() const {
    int64_t length = lines_.size;
    for (int i = 0; i < sides(); ++i) length *= i == outermost_ ? 1 : runs_.at(i).size;
    return length;
  }
  [[nodiscard]] int64_t pitch() const { return padded(row_length()); }
  [[nodiscard]] int64_t count() const override { return rows() * pitch(); }

  const std::byte* read(Operand operand, DType dtype, std::byte* buffer,
                        std::byte* spare) const override {
    const Operands::Tensor& tensor = pass_.operands.tensors[operand];
    std::byte* const copied = dtype != tensor.dtype ? spare : buffer;
    if (pitch() > row_length()) std::memset(copied, 0, count() * size_of(tensor.dtype));
    copy(Transfer::Direction::gather, operand, copied);
    return converted(tensor, dtype, copied, buffer, count());
  }
  void write(Operand operand, DType dtype, std::byte* rows, std::byte* spare) const override {
    copy(Transfer::Direction::scatter, operand,
         as_stored(pass_.operands.tensors[operand], dtype, rows, spare, count()));
  }
  /// Only of a region whose first side is the outermost.
  void write_positions(int64_t* to) const override {
    std::fill_n(to, lines_.size, offset(kPosition));
    int64_t known = lines_.size;
    for (int i = sides() - 1; i >= 0; --i) {
      if (i == 0) std::fill(to + std::exchange(known, pitch()), to + pitch(), 0);
      const int64_t step = tiling_.sides[i].axis.stride[kPosition];
      const int64_t end = known * runs_.at(i).size;
      for (int64_t at = known; at < end; ++at) to[at] = to[at - known] + step;
      known = end;
    }
  }

 private:
  [[nodiscard]] int sides() const { return static_cast<int>(tiling_.sides.size()); }
  [[nodiscard]] int64_t offset(Operand operand) const {
    int64_t offset = pass_.operands.kept.offset[operand] + lines_.offset[operand];
    for (int i = 0; i < sides(); ++i) {
      offset += runs_.at(i).first * tiling_.sides[i].axis.stride[operand];
    }
    return offset;
  }
  void copy(Transfer::Direction direction, Operand operand, std::byte* dense) const {
    const DType dtype = pass_.operands.tensors[operand].dtype;
    std::array<CopyAxis, kMaxRank + 1> axes;
    Transfer transfer(active_target(), direction, dtype, std::endian::native, dtype, axes.data());
    int64_t step = row_length();
    const auto add_side = [&](int i) {
      const int64_t size = runs_.at(i).size;
      transfer.add_axis(size, tiling_.sides[i].axis.stride[operand],
                        i == outermost_ ? pitch() : step /= size);
    };
    for (int i = outermost_; i < sides(); ++i) add_side(i);
    tiling_.boxes.add_axes(transfer, lines_, operand, step /= lines_.size);
    for (int i = 0; i < outermost_; ++i) add_side(i);
    transfer.prepare(count());
    std::byte* const tensor = pass_.operands.address(operand, pass_.addresses) + offset(operand);
    direction == Transfer::Direction::gather ? transfer.gather(dense, tensor, nullptr)
                                             : transfer.scatter(tensor, dense, nullptr);
  }

  const Pass& pass_;
  const SeparableTiling& tiling_;
  const Boxes::Box& lines_;
  const Runs runs_;
  const int outermost_;
};

class SeparableJob {
 public:
  explicit SeparableJob(Pass& pass)
      : pass_(pass),
        tiling_(pass),
        sums_(pass.accumulator.sums),
        tile_work_(tiling_.elements * kOutputWork),
        threads_(useful_threads(tiling_.count, tile_work_)),
        buffers_(pass.make_buffers(threads_, {tiling_.elements, tiling_.elements, 0, 0})),
        planes_(take_planes(pass.arena, 2 * sums_ * threads_, tiling_.elements)) {}

  bool run() {
    parallel_in_rounds(tiling_.count, tile_work_, threads_,
                       [&](int64_t tile, int64_t end, int thread) {
                         for (; tile < end; ++tile) run_tile(tile, thread);
                       });
    return pass_.finish(buffers_);
  }

 private:
  void run_tile(int64_t index, int thread) {
    const Buffers& buffers = buffers_[thread];
    const Planes covered = planes_.from(2 * sums_ * thread);
    const Planes joined = covered.from(sums_);
    const int sides = static_cast<int>(tiling_.sides.size());
    Runs outputs{};
    Runs held{};
    for (int i = 0; i < sides; ++i) {
      const Side& side = tiling_.sides[i];
      const int64_t tiles = ceil_div(side.axis.size, side.tile);
      const int64_t first = std::exchange(index, index / tiles) % tiles * side.tile;
      outputs.at(i) = {first, std::min(side.tile, side.axis.size - first)};
      held.at(i) = side.covered(outputs.at(i));
    }
    const Boxes::Box lines = tiling_.boxes[index];
    const Region elements(pass_, tiling_, lines, held, 0);
    const Planes terms = pass_.stage_terms(elements, elements.count(), buffers.staging);
    pass_.loops.sweep({{terms, elements.count(), pass_.terms.intake()}, 1, nullptr, covered});
    for (int i = 0; i < sides; ++i) {
      const Run rows = std::exchange(held.at(i), outputs.at(i));
      const Region done(pass_, tiling_, lines, held, i);
      slide(tiling_.sides[i].reach, rows, outputs.at(i), done.pitch(), covered, joined);
      if (i + 1 < sides) {
        turn(done, joined, Region(pass_, tiling_, lines, held, i + 1), covered);
      } else {
        pass_.finish_sums(joined, done, buffers);
        pass_.write(done, buffers);
      }
    }
  }

  /// The two scans of kernels.hpp, a whole row at a time. `from` holds `rows`, and is used up.
  void slide(core::Reach reach, Run rows, Run outputs, int64_t pitch, Planes from,
             Planes to) const {
    const Loops& loops = pass_.loops;
    const int64_t window = reach.before + 1 + reach.after;
    const auto row = [&](int64_t at) { return from_entry(from, (at - rows.first) * pitch); };
    const auto output = [&](int64_t i) { return from_entry(to, i * pitch); };
    const int64_t end = rows.first + rows.size;
    if (window <= 0) return loops.clear(to, outputs.size * pitch);
    // The last segment comes first, so that a head can be summed in place: its rows are the next
    // segment's tail.
    for (int64_t first = (outputs.size - 1) / window * window; first >= 0; first -= window) {
      const int64_t count = std::min(window, outputs.size - first);
      const int64_t top = outputs.first + first - reach.before;
      const int64_t split = top + window;
      std::optional<Planes> suffix;
      for (int64_t at = std::min(split, end) - 1; at >= top; --at) {
        // Suffixes past the last output wait in its place.
        const Planes place = output(first + std::min(at - top, count - 1));
        if (suffix && at >= 0) {
          loops.join(place, *suffix, row(at), pitch);
        } else if (at < 0 && !suffix) {
          loops.clear(place, pitch);
        } else if (!suffix || suffix->base != place.base) {
          copy_entries(place, suffix ? *suffix : row(at), sums_, pitch);
        }
        suffix = place;
      }
      for (int64_t i = 1; i < count && split < end; ++i) {
        const int64_t last = std::min(split + i, end) - 1;
        if (i > 1 && last == split + i - 1) loops.join(row(split), row(split), row(last), pitch);
        loops.join(output(first + i), output(first + i), row(split), pitch);
      }
    }
  }

  /// Makes the outermost axis the innermost, and so the next side the outermost.
  void turn(const Region& before, Planes from, const Region& after, Planes to) const {
    const int64_t inner = before.row_length() / after.rows();
    const int64_t pitch = after.pitch();
    const int64_t length = after.row_length();
    for (int sum = 0; sum < sums_; ++sum) {
      std::array<CopyAxis, 3> axes;
      Transfer transfer(active_target(), Transfer::Direction::gather, DType::float64,
                        std::endian::native, DType::float64, axes.data());
      transfer.add_axis(after.rows(), inner * kWord, pitch);
      transfer.add_axis(inner, kWord, before.rows());
      transfer.add_axis(before.rows(), before.pitch() * kWord, 1);
      transfer.prepare(after.count());
      transfer.gather(to.at(sum), from.at(sum), nullptr);
      for (int64_t row = 0; row < after.rows() && pitch > length; ++row) {
        std::fill_n(to.at<double>(sum) + row * pitch + length, pitch - length, 0);
      }
    }
  }

  Pass& pass_;
  const SeparableTiling tiling_;
  const int sums_;
  const int64_t tile_work_;
  const int threads_;
  const std::span<Buffers> buffers_;
  const Planes planes_;  ///< For each thread, two sets of sums.
};

}  // namespace

bool run_separable(Pass& pass) { return SeparableJob(pass).run(); }

std::string describe_separable(const Pass& pass) {
  const SeparableTiling tiling(pass);
  std::string text =
      "loop: two scans along each axis\ntile: " + std::to_string(tiling.boxes.largest()) + " lines";
  for (const Side& side : tiling.sides) text += " by " + std::to_string(side.tile);
  return text + "\ntasks: " + std::to_string(tiling.count) + "\n";
}

}  // namespace axisfold::cpu::windows
