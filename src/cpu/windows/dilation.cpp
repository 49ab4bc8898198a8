// An extreme may count an element twice, so three overlapping windows make one of up to thrice the
// size. A few such passes over a tile serve any window, along any axes, in the elements' own dtype:
// a vector holds eight times as many bytes as it does doubles.

#include "cpu/windows/dilation.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <functional>
#include <limits>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/bounds.hpp"
#include "cpu/schedule/schedule.hpp"
#include "cpu/threads/in_rounds.hpp"
#include "cpu/walk/transfer.hpp"
#include "cpu/windows/tuning.hpp"

namespace axisfold::cpu::windows {
namespace {

/// Along a kept axis, the window has one element.
struct DilatedAxis {
  [[nodiscard]] int64_t margin() const { return reach.before + reach.after; }
  /// How many elements lie in the window of this output.
  [[nodiscard]] int64_t covered(int64_t output) const {
    return std::min(output + reach.after + 1, axis.size) -
           std::max<int64_t>(output - reach.before, 0);
  }

  core::Axis axis;
  core::Reach reach = {0, 0};
  int64_t tile = 1;  ///< The outputs of a tile.
  int64_t step = 0;  ///< In the buffer, in elements.
};

class Dilation final : public core::Prepared {
 public:
  Dilation(const Operands& operands, const Accumulation& accumulation)
      : operands_(operands), accumulation_(accumulation) {
    const core::Extent& window = operands.signature.extent;
    for (const core::Axis& axis : operands.kept.axes()) axes_.push_back({axis});
    for (int i = 0; const core::Axis& axis : operands.sides) {
      axes_.push_back({axis, window.reach(axis.size, i++)});
    }
    if (operands.sides.empty()) {
      axes_.push_back({operands.along, window.reach(operands.along.size)});
    }
    std::ranges::sort(axes_, std::greater(),
                      [](const DilatedAxis& each) { return std::abs(each.axis.stride[kX]); });
    // A tile is at least as long as its margins.
    for (DilatedAxis& each : axes_) {
      each.tile = std::clamp<int64_t>(each.margin(), 1, each.axis.size);
    }
    if (!suits()) return;
    while (grow()) continue;
    for (auto each = axes_.rbegin(); each != axes_.rend(); ++each) {
      const int64_t tiles = ceil_div(each->axis.size, each->tile);
      each->tile = ceil_div(each->axis.size, tiles);
      each->step = elements_;
      elements_ *= each->tile + each->margin();
      tiles_ *= tiles;
    }
  }

  /// Whether every window has room for an element, and a tile for the window.
  [[nodiscard]] bool suits() const {
    return std::ranges::all_of(axes_, [](const DilatedAxis& each) { return each.margin() >= 0; }) &&
           held() <= kMaxDilatedElements;
  }

  void run(const core::Addresses& addresses, const core::Resources& resources) const override {
    const int64_t work = elements_ * size_of(result_);
    const int threads = useful_threads(tiles_, work);
    const int64_t staged = Planes::pitch_for(elements_ * bytes_);
    const int64_t pitch = staged + (result_ != dtype_ ? Planes::pitch_for(work) : 0);
    std::byte* const memory = resources.scratch.take_bytes(threads * pitch);
    parallel_in_rounds(tiles_, work, threads, [&](int64_t tile, int64_t end, int thread) {
      std::byte* const own = memory + thread * pitch;
      for (; tile < end; ++tile) run_tile(tile, addresses, own, own + staged);
    });
  }

  [[nodiscard]] std::string describe() const override {
    std::string text = "loop: overlapping windows\ntile:";
    for (const DilatedAxis& each : axes_) text += " " + std::to_string(each.tile);
    return text + "\ntasks: " + std::to_string(tiles_) + "\ntarget: " + std::string(target_.name);
  }

 private:
  using Index = std::array<int64_t, kMaxRank>;

  /// The elements of a tile with its margins.
  [[nodiscard]] double held() const {
    double count = 1;
    for (const DilatedAxis& each : axes_) count *= static_cast<double>(each.tile + each.margin());
    return count;
  }

  /// Doubles the tile along the axis that wastes most, on margins or on short runs of memory.
  bool grow() {
    DilatedAxis* worst = nullptr;
    double most = -1;
    double overhead = static_cast<double>(kRunOverheadBytes) / static_cast<double>(bytes_);
    for (auto each = axes_.rbegin(); each != axes_.rend(); ++each) {
      const double waste =
          (static_cast<double>(each->margin()) + overhead) / static_cast<double>(each->tile);
      const bool is_whole = each->tile == each->axis.size;
      overhead = is_whole ? overhead / static_cast<double>(each->tile) : 0;
      if (is_whole || waste <= most) continue;
      worst = &*each;
      most = waste;
    }
    const int64_t limit =
        most > kMaxDilatedWaste ? kMaxDilatedElements : kDilatedTileBytes / bytes_;
    if (worst == nullptr) return false;
    const int64_t before = std::exchange(worst->tile, std::min(2 * worst->tile, worst->axis.size));
    if (held() <= static_cast<double>(limit)) return true;
    worst->tile = before;
    return false;
  }

  void run_tile(int64_t tile, const core::Addresses& addresses, std::byte* elements,
                std::byte* converted) const {
    Index first;
    for (std::size_t i = axes_.size(); i-- > 0;) {
      const int64_t tiles = ceil_div(axes_[i].axis.size, axes_[i].tile);
      first[i] = std::exchange(tile, tile / tiles) % tiles * axes_[i].tile;
    }
    copy(kX, first, addresses, elements);
    int64_t count = elements_;
    for (const DilatedAxis& each : axes_) {
      for (int64_t size = 1; size <= each.margin(); size *= 3) {
        const int64_t last = std::min(2 * size, each.margin() + 1 - size);
        count -= last * each.step;
        accumulation_.dilate(elements, last / 2 * each.step, last * each.step, count);
      }
    }
    std::byte* const results = result_ != dtype_ ? converted : elements;
    if (result_ != dtype_) target_.converter(result_, dtype_)(results, elements, count);
    shorten(0, first, 1, results, size_of(result_), short_bits_);
    copy(kOutput, first, addresses, results);
    if (!operands_.has(kHasValue)) return;
    std::memset(elements, 1, count);
    shorten(0, first, 1, elements, 1, 0);
    copy(kHasValue, first, addresses, elements);
  }

  /// Reads the tile with its margins, which are neutral past the ends of x, or writes its results.
  void copy(Operand operand, const Index& first, const core::Addresses& addresses,
            std::byte* buffer) const {
    const bool reads = operand == kX;
    const DType dtype = operands_.tensors[operand].dtype;
    std::array<CopyAxis, kMaxRank> storage;
    Transfer transfer(target_, reads ? Transfer::Direction::gather : Transfer::Direction::scatter,
                      dtype, std::endian::native, dtype, storage.data());
    int64_t offset = operands_.kept.offset[operand];
    int64_t skipped = 0;
    int64_t count = 1;
    for (std::size_t i = 0; const DilatedAxis& each : axes_) {
      const core::Reach reach = reads ? each.reach : core::Reach{0, 0};
      const int64_t start = first[i++] - reach.before;
      const int64_t begin = std::max<int64_t>(start, 0);
      const int64_t end = std::min(start + reach.before + each.tile + reach.after, each.axis.size);
      transfer.add_axis(end - begin, each.axis.stride[operand], each.step);
      offset += begin * each.axis.stride[operand];
      skipped += (begin - start) * each.step;
      count *= end - begin;
    }
    transfer.prepare(count);
    std::byte* const tensor = operands_.address(operand, addresses) + offset;
    if (!reads) return transfer.scatter(tensor, buffer, nullptr);
    if (count < elements_) {
      const auto* const neutral = reinterpret_cast<const std::byte*>(&accumulation_.neutral);
      target_.copy(bytes_, buffer, neutral, {1, 0, 0}, {elements_, bytes_, 0}, 0);
    }
    if (count > 0) transfer.gather(buffer + skipped * bytes_, tensor, nullptr);
  }

  /// Gives `bits` to the outputs that have too few terms, from `axis` inwards. The outer axes
  /// multiply their number by `terms`. Windows are shortest at the ends, so it works from both ends
  /// of the tile. Returns whether there were any.
  bool shorten(std::size_t axis, const Index& first, int64_t terms, std::byte* results,
               int64_t bytes, std::uint64_t bits) const {
    if (axis == axes_.size()) {
      if (terms < min_count_) std::memcpy(results, &bits, bytes);
      return terms < min_count_;
    }
    const DilatedAxis& each = axes_[axis];
    const auto shorten_at = [&](int64_t i) {
      return shorten(axis + 1, first, terms * each.covered(first[axis] + i),
                     results + i * each.step * bytes, bytes, bits);
    };
    int64_t low = 0;
    int64_t high = std::min(each.tile, each.axis.size - first[axis]) - 1;
    const int64_t last = high;
    while (low <= high && shorten_at(low)) ++low;
    while (high > low && shorten_at(high)) --high;
    return low > 0 || high < last;
  }

  const Target& target_ = active_target();
  const Operands& operands_;
  const Accumulation& accumulation_;
  const DType dtype_ = operands_.tensors[kX].dtype;
  const DType result_ = operands_.tensors[kOutput].dtype;
  const int64_t bytes_ = size_of(dtype_);
  const int64_t min_count_ = std::max<int64_t>(operands_.signature.extent.min_count, 1);
  const std::uint64_t short_bits_ =
      result_ != dtype_ ? std::bit_cast<std::uint64_t>(std::numeric_limits<double>::quiet_NaN())
                        : static_cast<std::uint64_t>(core::integer_toward(
                              core::Toward::below, operands_.signature.extent.fill.value_or(0)));
  std::vector<DilatedAxis> axes_;  ///< From the outermost in x to the innermost.
  int64_t elements_ = 1;           ///< Of a tile with its margins.
  int64_t tiles_ = 1;
};

}  // namespace

const core::Prepared* try_dilation(const Operands& operands, const Accumulation& accumulation,
                                   core::Arena& arena) {
  const core::Extent& extent = operands.signature.extent;
  const DType x = operands.signature.x();
  if (accumulation.dilate == nullptr || extent.kind != core::Extent::Kind::window ||
      extent.is_ragged() || operands.has(kWhere) || !operands.is_stored_as(kX, x) ||
      !(operands.is_stored_as(kOutput, x) || operands.is_stored_as(kOutput, DType::float64))) {
    return nullptr;
  }
  const Dilation& plan = arena.make<Dilation>(operands, accumulation);
  return plan.suits() ? &plan : nullptr;
}

}  // namespace axisfold::cpu::windows
