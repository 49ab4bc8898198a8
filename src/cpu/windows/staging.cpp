#include "cpu/windows/staging.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <utility>

#include "cpu/schedule/schedule.hpp"

namespace axisfold::cpu::windows {
namespace {

struct Range {
  int64_t begin;
  int64_t end;

  [[nodiscard]] int64_t size() const { return end - begin; }
  bool operator==(const Range&) const = default;
};

/// Calls `visit(stretches, rows)` for each run of stretches that have the same rows within an axis
/// of `length`.
template <class Visit>
void for_each_run(const Patch& patch, int64_t length, const Visit& visit) {
  const auto rows_inside = [&](int64_t stretch) {
    const int64_t start = patch.start + stretch * patch.step;
    const int64_t begin = std::clamp<int64_t>(-start, 0, patch.rows);
    return Range{begin, std::clamp(length - start, begin, patch.rows)};
  };
  for (Range run{0, 0}; run.end < patch.stretches; run.begin = run.end) {
    const Range rows = rows_inside(run.begin);
    while (run.end < patch.stretches && rows_inside(run.end) == rows) ++run.end;
    visit(run, rows);
  }
}

template <class T>
void fill_with_nan(std::byte* data, const Patch& patch, Range stretches, Range rows) {
  T* const lanes = reinterpret_cast<T*>(data);
  constexpr T kGap = std::numeric_limits<T>::quiet_NaN();
  if (stretches.size() == patch.stretches) {
    // All ones is a NaN too.
    std::memset(lanes + rows.begin * patch.lanes, 0xFF, rows.size() * patch.lanes * sizeof(T));
    return;
  }
  for (int64_t line = 0; line < patch.lines.size; ++line) {
    for (int64_t stretch = stretches.begin; stretch < stretches.end; ++stretch) {
      T* const lane = lanes + line * patch.stretches + stretch;
      for (int64_t row = rows.begin; row < rows.end; ++row) lane[row * patch.lanes] = kGap;
    }
  }
}

}  // namespace

Stager::Stager(const Target& target, const Tiling& tiling, const View& tensor, int operand,
               int axis, DType dtype, bool paired)
    : target_(target),
      tiling_(tiling),
      data_(static_cast<std::byte*>(const_cast<void*>(tensor.data())) +
            tiling.lines.offset[operand]),
      operand_(operand),
      stride_(tensor.byte_strides()[axis]),
      tensor_dtype_(tensor.dtype()),
      dtype_(dtype),
      swaps_(tensor.byte_order() != std::endian::native),
      paired_(paired) {}

void Stager::copy(Transfer::Direction direction, const Patch& patch, std::byte* rows) const {
  for_each_run(patch, tiling_.length, [&](Range stretches, Range inside) {
    if (inside.size() == 0) return;
    std::array<CopyAxis, kMaxRank + 1> axes;
    Transfer transfer(target_, direction, tensor_dtype_, std::endian::native, tensor_dtype_,
                      axes.data());
    transfer.add_axis(inside.size(), stride_, patch.lanes);
    tiling_.boxes.add_axes(transfer, patch.lines, operand_, patch.stretches);
    transfer.add_axis(stretches.size(), patch.step * stride_, 1);
    transfer.prepare(patch.rows * patch.lanes);
    std::byte* const buffer =
        rows + (inside.begin * patch.lanes + stretches.begin) * size_of(tensor_dtype_);
    std::byte* const tensor =
        data_ + (offset(patch) + (stretches.begin * patch.step + inside.begin) * stride_);
    if (direction == Transfer::Direction::gather) {
      transfer.gather(buffer, tensor, nullptr);
    } else {
      transfer.scatter(tensor, buffer, nullptr);
    }
  });
}

void Stager::read(const Patch& patch, const Rows& rows, std::byte* spare) const {
  const int64_t count = patch.rows * patch.lanes;
  const bool converts = dtype_ != tensor_dtype_ && !paired_;
  std::byte* const copied = converts ? spare : rows.data;
  // Stale bits in the padding could be slow to compute with, or pass for an overflow.
  if (patch.lanes > patch.lines.size * patch.stretches) {
    std::memset(copied, 0, count * size_of(tensor_dtype_));
  }
  copy(Transfer::Direction::gather, patch, copied);
  if (swaps_) target_.swap_bytes(size_of(tensor_dtype_), copied, count);
  if (converts) target_.converter(dtype_, tensor_dtype_)(rows.data, copied, count);
  if (paired_) target_.windows->pair(rows, patch.rows, tensor_dtype_ == DType::int64);

  const auto fill = dtype_ == DType::float32 ? fill_with_nan<float> : fill_with_nan<double>;
  for_each_run(patch, tiling_.length, [&](Range stretches, Range inside) {
    if (inside.begin > 0) fill(rows.data, patch, stretches, {0, inside.begin});
    if (inside.end < patch.rows) fill(rows.data, patch, stretches, {inside.end, patch.rows});
  });
}

void Stager::write(const Patch& patch, std::byte* rows, std::byte* spare) const {
  const int64_t count = patch.rows * patch.lanes;
  if (dtype_ != tensor_dtype_) {
    target_.converter(tensor_dtype_, dtype_)(spare, rows, count);
    rows = spare;
  }
  if (swaps_) target_.swap_bytes(size_of(tensor_dtype_), rows, count);
  copy(Transfer::Direction::scatter, patch, rows);
}

std::byte* Stager::in_place(const Patch& run) const {
  const bool is_ready = tensor_dtype_ == dtype_ && !swaps_ && stride_ == size_of(dtype_);
  const bool is_inside = run.start >= 0 && run.start + run.rows <= tiling_.length;
  return is_ready && is_inside ? data_ + offset(run) : nullptr;
}

Lookahead Stager::lookahead(const Patch& patch) const {
  struct Extent {
    int64_t size;
    int64_t stride;
  };
  const std::span<const core::Axis> axes = tiling_.lines.axes();
  Extent inner{(patch.stretches - 1) * patch.step + patch.rows, stride_};
  Extent outer{patch.lines.size, axes.empty() ? 0 : axes.back().stride[operand_]};
  const std::uintptr_t start = reinterpret_cast<std::uintptr_t>(data_) + offset(patch);
  const bool is_regular = outer.size == 1 || (outer.size <= axes.back().size && outer.stride > 0);
  if (outer.size > 1 && outer.stride < inner.stride) std::swap(inner, outer);
  if (!is_regular || inner.stride <= 0 || inner.stride > kCacheLineBytes) return {.at = start};

  int64_t run = inner.size * inner.stride;
  if (outer.size == 1 || outer.stride <= run) {
    run += (outer.size - 1) * outer.stride;
    outer = {1, run};
  }
  run += kCacheLineBytes / 2;  // It may end in one more cache line.
  const int64_t vectors = patch.rows * patch.lanes * size_of(DType::float64) / target_.vector_bytes;
  return {start, start + run, run, outer.stride,
          std::min(ceil_div(run * outer.size, vectors), kCacheLineBytes)};
}

}  // namespace axisfold::cpu::windows
