#include "cpu/rescale.hpp"

#include <algorithm>
#include <limits>

#include "core/arena.hpp"
#include "cpu/schedule/schedule.hpp"
#include "cpu/threads/threads.hpp"
#include "cpu/walk/transfer.hpp"

namespace axisfold::cpu {
namespace {

/// Goes through x a box at a time. Whatever is not dense in a box is moved through a buffer.
class Rescaler {
 public:
  Rescaler(const View& x, const std::array<const View*, 4>& coefficients, const MutableView& out,
           const View* codes, int axis, core::Arena& arena)
      : x_(x),
        coefficients_(coefficients),
        out_(out),
        codes_(codes),
        group_stride_(codes != nullptr ? coefficients[0]->byte_strides()[axis] : 0),
        fused_(fuse(axis)) {
    if (fused_.rank == 0) fused_.storage[fused_.rank++] = {1, false, {}};
    choose_box();
    const int64_t size = fused_.storage[cut_].size;
    moves_ = {moves_for(extent_, arena), moves_for(size - (pieces_ - 1) * extent_, arena)};
  }

  void run(core::Arena& arena) const {
    int64_t boxes = pieces_;
    for (int i = 0; i < cut_; ++i) boxes *= fused_.storage[i].size;
    const int64_t box_work = moves_[0].count * int64_t{sizeof(double)};
    const int64_t tasks =
        std::clamp<int64_t>(boxes * box_work / kTuning.min_task_work, 1, kTuning.max_tasks);
    const int threads = tasks > 1 ? thread_count() : 1;
    const int64_t pitch = Planes::pitch_for(box_work);
    std::byte* const scratch =
        arena.take_bytes(std::min<int64_t>(tasks, threads) * kPlanes * pitch);
    const int64_t round = threads * (kTuning.round_bytes / box_work);
    for (int64_t first = 0; first < boxes; first += round) {
      if (first > 0) poll_context();
      const int64_t count = std::min(round, boxes - first);
      parallel_for(tasks, threads, [&](int64_t task, int thread) {
        run_boxes(first + count * task / tasks, first + count * (task + 1) / tasks,
                  {scratch + thread * kPlanes * pitch, pitch});
      });
    }
  }

 private:
  enum Operand : int { kX, kCoefficient, kOut, kCodes, kOperands };
  using Offsets = std::array<int64_t, kOperands>;
  /// The first four planes hold the coefficients.
  enum Plane : int { kStaged = 4, kResult, kSpare, kPlanes };

  /// For boxes of one size.
  struct Moves {
    int64_t count;
    const Transfer* x;
    const Transfer* coefficient;
    const Transfer* out;
    // Only where the codes vary within a box: those, and where each element's coefficients lie.
    const Transfer* codes = nullptr;
    const int64_t* places = nullptr;
  };

  [[nodiscard]] core::Fused fuse(int group_axis) const {
    const View& coefficient = *coefficients_[0];
    Dims strides = coefficient.byte_strides();
    for (int i = 0; i < x_.rank(); ++i) {
      if (coefficient.shape()[i] == 1 || (codes_ != nullptr && i == group_axis)) strides[i] = 0;
    }
    return core::fuse(
        x_.shape(), 0,
        std::array<const Dims*, kOperands>{&x_.byte_strides(), &strides, &out_.byte_strides(),
                                           codes_ != nullptr ? &codes_->byte_strides() : nullptr});
  }

  /// A box is `extent_` long on the axis `cut_`, and holds all of the axes inside that.
  void choose_box() {
    cut_ = fused_.rank - 1;
    const bool is_one_line = fused_.storage[cut_].size >= Tuning::min_rescaled_line;
    gathers_ = codes_ != nullptr && (!is_one_line || fused_.storage[cut_].stride[kCodes] != 0);
    are_constant_ = is_one_line && !gathers_ && fused_.storage[cut_].stride[kCoefficient] == 0;
    int64_t room = Tuning::rescaled_elements;
    while (!is_one_line && cut_ > 0 && fused_.storage[cut_].size <= room) {
      room /= fused_.storage[cut_--].size;
    }
    // Round down to a multiple of 8, which fills whole vectors, unless the box is tiny.
    extent_ = std::min(fused_.storage[cut_].size, room < 16 ? room : room & -8);
    pieces_ = ceil_div(fused_.storage[cut_].size, extent_);
  }

  [[nodiscard]] DType source() const {
    const DType x = x_.dtype();
    if (size_of(x) == 8) return x;
    return x == DType::float32 || size_of(x) <= 2 ? DType::float32 : DType::float64;
  }
  [[nodiscard]] DType result() const {
    return out_.dtype() == DType::float32 ? DType::float32 : DType::float64;
  }

  Moves moves_for(int64_t extent, core::Arena& arena) const {
    int64_t count = extent;
    for (int i = cut_ + 1; i < fused_.rank; ++i) count *= fused_.storage[i].size;
    const auto transfer = [&](Operand operand, DType dtype, std::endian order, DType lanes) {
      auto& made = arena.make<Transfer>(
          active_target(),
          operand == kOut ? Transfer::Direction::scatter : Transfer::Direction::gather, dtype,
          order, lanes, arena.take<CopyAxis>(fused_.rank));
      int64_t step = count;
      for (int i = cut_; i < fused_.rank; ++i) {
        const int64_t size = i == cut_ ? extent : fused_.storage[i].size;
        made.add_axis(size, fused_.storage[i].stride[operand], step /= size);
      }
      made.prepare(count);
      return &made;
    };
    Moves moves{count, transfer(kX, x_.dtype(), x_.byte_order(), source()),
                transfer(kCoefficient, DType::float64, std::endian::native, DType::float64),
                transfer(kOut, out_.dtype(), out_.byte_order(), result())};
    if (!gathers_) return moves;
    moves.codes = transfer(kCodes, codes_->dtype(), std::endian::native, DType::int64);
    auto* const places = arena.take<int64_t>(count);
    places[0] = 0;
    for (int64_t i = fused_.rank - 1, known = 1; i >= cut_; --i) {
      const int64_t end = known * (i == cut_ ? extent : fused_.storage[i].size);
      for (int64_t at = known; at < end; ++at) {
        places[at] = places[at - known] + fused_.storage[i].stride[kCoefficient];
      }
      known = end;
    }
    moves.places = places;
    return moves;
  }

  void run_boxes(int64_t begin, int64_t end, Planes planes) const {
    const Target& target = active_target();
    Rescaling run{.source = source(),
                  .result = result(),
                  .count = 0,
                  .x = nullptr,
                  .coefficients = {},
                  .are_constant = are_constant_,
                  .out = nullptr};
    constexpr int64_t kNowhere = std::numeric_limits<int64_t>::min();
    int64_t coefficients_at = kNowhere;
    for (int64_t box = begin; box < end; ++box) {
      const Offsets offset = offsets_of(box);
      const Moves& moves = moves_[box % pieces_ == pieces_ - 1 ? 1 : 0];
      const int64_t code = code_at(offset[kCodes]);
      const int64_t at = offset[kCoefficient] + code * group_stride_;
      if (gathers_ || code < 0) {
        gather_coefficients(run, moves, offset, planes);
        coefficients_at = kNowhere;
      } else if (moves.count != run.count || at != coefficients_at) {
        // Boxes along a reduced axis have the same coefficients.
        find_coefficients(run, *moves.coefficient, coefficients_at = at, planes);
      }
      run.count = moves.count;
      run.x = static_cast<const std::byte*>(x_.data()) + offset[kX];
      if (!moves.x->is_plain_copy()) {
        moves.x->gather(planes.at(kStaged), run.x, planes.at(kSpare));
        run.x = planes.at(kStaged);
      }
      std::byte* const out = static_cast<std::byte*>(out_.data()) + offset[kOut];
      run.out = moves.out->is_plain_copy() ? out : planes.at(kResult);
      target.rescale(run);
      if (run.out != out) moves.out->scatter(out, run.out, planes.at(kSpare));
    }
  }

  [[nodiscard]] const std::byte* codes_from(int64_t offset) const {
    return static_cast<const std::byte*>(codes_->data()) + offset;
  }
  [[nodiscard]] int64_t code_at(int64_t offset) const {
    if (codes_ == nullptr) return 0;
    const void* const code = codes_from(offset);
    if (codes_->dtype() == DType::int16) return *static_cast<const std::int16_t*>(code);
    if (codes_->dtype() == DType::int32) return *static_cast<const std::int32_t*>(code);
    return *static_cast<const int64_t*>(code);
  }

  /// Element by element. It also serves a box whose one code is negative.
  void gather_coefficients(Rescaling& run, const Moves& moves, const Offsets& offset,
                           Planes planes) const {
    constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
    const auto* const codes = planes.at<int64_t>(kStaged);
    if (gathers_) {
      moves.codes->gather(planes.at(kStaged), codes_from(offset[kCodes]), planes.at(kSpare));
    }
    const int64_t group_stride = group_stride_;
    const int64_t* const places = moves.places;
    for (int i = run.source == DType::float64 ? 0 : 1; i < 4; ++i) {
      const auto* from = static_cast<const std::byte*>(coefficients_[i]->data());
      const int64_t first = offset[kCoefficient];
      auto* const to = planes.at<double>(i);
      run.coefficients[i] = planes.at(i);
      if (!gathers_) std::fill_n(to, moves.count, kNan);
      for (int64_t at = 0; gathers_ && at < moves.count; ++at) {
        to[at] = codes[at] < 0 ? kNan
                               : *reinterpret_cast<const double*>(
                                     from + (first + places[at] + codes[at] * group_stride));
      }
    }
  }

  [[nodiscard]] Offsets offsets_of(int64_t box) const {
    Offsets offset;
    std::copy_n(fused_.offset.begin(), kOperands, offset.begin());
    for (int i = cut_; box != 0; --i) {
      const core::Axis& axis = fused_.storage[i];
      const int64_t steps = i == cut_ ? pieces_ : axis.size;
      const int64_t index = box % steps * (i == cut_ ? extent_ : 1);
      box /= steps;
      for (int operand = 0; operand < kOperands; ++operand) {
        offset[operand] += index * axis.stride[operand];
      }
    }
    return offset;
  }

  void find_coefficients(Rescaling& run, const Transfer& transfer, int64_t offset,
                         Planes planes) const {
    // Coefficient 0 is the scale, which only float64 has.
    for (int i = run.source == DType::float64 ? 0 : 1; i < 4; ++i) {
      run.coefficients[i] = static_cast<const std::byte*>(coefficients_[i]->data()) + offset;
      if (are_constant_ || transfer.is_plain_copy()) continue;
      transfer.gather(planes.at(i), run.coefficients[i], nullptr);
      run.coefficients[i] = planes.at(i);
    }
  }

  const View& x_;
  const std::array<const View*, 4>& coefficients_;
  const MutableView& out_;
  const View* const codes_;
  const int64_t group_stride_;
  core::Fused fused_;
  int cut_ = 0;
  int64_t extent_ = 0;
  int64_t pieces_ = 0;
  bool gathers_ = false;             ///< The codes vary within a box.
  bool are_constant_ = false;        ///< Within a box.
  std::array<Moves, 2> moves_ = {};  ///< For a whole box, and for the last one along `cut_`.
};

}  // namespace

void rescale(const View& x, const std::array<const View*, 4>& coefficients, const MutableView& out,
             const View* codes, int axis) {
  if (x.size() == 0) return;
  core::Arena arena(core::Arena::Lifetime::call);
  arena.make<Rescaler>(x, coefficients, out, codes, axis, arena).run(arena);
}

}  // namespace axisfold::cpu
