#include "cpu/quantiles/job.hpp"

#include <algorithm>
#include <array>
#include <chrono>

#include "core/dtype_kinds.hpp"

namespace axisfold::cpu::quantiles {
namespace {

// The operands of the fused axes.
constexpr int kInput = 0;
constexpr int kMask = 1;
constexpr int kOutput = 2;

using CopyAxes = std::array<CopyAxis, kMaxRank + 1>;

/// A dtype with a kernel, which holds every value of `dtype`.
DType staged_dtype_of(DType dtype) {
  if (size_of(dtype) == 8) return dtype;
  return size_of(dtype) < 4 || core::is_float(dtype) ? DType::float32 : DType::float64;
}

core::Fused fuse_operands(const core::QuantileProblem& problem, const MutableView& output) {
  const int rank = problem.x.rank();
  const Dims* const mask_strides = problem.where ? &problem.where->byte_strides() : nullptr;
  const Dims& all = output.byte_strides();
  const Dims output_strides =
      core::spread_strides(std::span(all.begin() + (problem.levels.have_axis ? 1 : 0), all.end()),
                           rank, problem.reduced);
  return core::fuse(
      problem.x.shape(), problem.reduced,
      std::array<const Dims*, 3>{&problem.x.byte_strides(), mask_strides, &output_strides});
}

}  // namespace

Job::Job(const core::QuantileProblem& checked, const MutableView& output, const Tuning& table)
    : problem(checked),
      out(output),
      tuning(table),
      staged_dtype(staged_dtype_of(checked.x.dtype())),
      key_bytes(size_of(staged_dtype)),
      kernel(target.quantiles->choose(staged_dtype)),
      levels(std::ssize(checked.levels.q)),
      seed(std::chrono::steady_clock::now().time_since_epoch().count()),
      fused_(fuse_operands(checked, output)),
      ahead_(table.min_prefetch_bytes) {
  slice_count = fused_.outputs;
  term_count = fused_.terms;
  // The kept axes move to the front, and both kinds keep their order.
  core::Axis* const begin = fused_.storage.data();
  core::Axis* const end = begin + fused_.rank;
  core::Axis* middle = begin;
  for (core::Axis* axis = begin; axis != end; ++axis) {
    if (!axis->reduced) std::rotate(middle++, axis, axis + 1);
  }
  kept = {begin, middle};
  reduced = {middle, term_count == 0 ? middle : end};
  if (!kept.empty() && !reduced.empty()) {
    const int64_t row = std::max(kept.back().stride[kInput], reduced.back().stride[kInput]);
    ahead_ = std::max(ahead_, row * tuning.prefetched_rows);
  }
}

int64_t Job::padded(int64_t count) const {
  return Planes::pitch_for(count * key_bytes + kSlackBytes - kMaxVectorBytes) / key_bytes;
}

Staged Job::make_staged(int64_t count, core::Arena& arena) const {
  const int64_t room = padded(count);
  const DType dtype = problem.x.dtype();
  return {arena.take_bytes(room * key_bytes), problem.where ? arena.take_bytes(room) : nullptr,
          dtype != staged_dtype ? arena.take_bytes(room * size_of(dtype)) : nullptr};
}

int64_t Job::interleaved_slices() const {
  int64_t widest = 0;
  for (const core::Axis& axis : reduced) widest = std::max(widest, axis.stride[kInput]);
  int64_t count = 1;
  for (const core::Axis& axis : kept) count *= axis.stride[kInput] < widest ? axis.size : 1;
  return count;
}

void Job::read(const Placed& slices, const Placed& terms, const Staged& to) const {
  const auto gather = [&](const View& tensor, int operand, DType dtype, std::byte* buffer) {
    CopyAxes axes;
    Transfer transfer(target, Transfer::Direction::gather, tensor.dtype(), tensor.byte_order(),
                      dtype, axes.data());
    const bool slices_are_outer = slices.step > terms.step;
    for (const Placed* placed :
         {slices_are_outer ? &slices : &terms, slices_are_outer ? &terms : &slices}) {
      placed->boxes.add_axes(transfer, placed->box, operand, placed->step);
    }
    transfer.prepare((slices.box.size - 1) * slices.step + (terms.box.size - 1) * terms.step + 1);
    const int64_t offset =
        fused_.offset[operand] + slices.box.offset[operand] + terms.box.offset[operand];
    transfer.gather(buffer, static_cast<const std::byte*>(tensor.data()) + offset, to.spare,
                    operand == kInput ? ahead_ : 0);
  };
  gather(problem.x, kInput, staged_dtype, to.elements);
  if (problem.where) gather(*problem.where, kMask, DType::boolean, to.mask);
}

void Job::read_at(const Placed& slices, std::span<const int64_t> positions,
                  const Staged& to) const {
  const int64_t count = std::ssize(positions);
  const auto gather = [&](const View& tensor, int operand, std::byte* buffer) {
    const int64_t bytes = size_of(tensor.dtype());
    CopyAxes axes;
    Transfer transfer(target, Transfer::Direction::gather, tensor.dtype(), std::endian::native,
                      tensor.dtype(), axes.data());
    slices.boxes.add_axes(transfer, slices.box, operand, slices.step);
    transfer.prepare(slices.box.size * slices.step);
    const std::byte* const first = static_cast<const std::byte*>(tensor.data()) +
                                   (fused_.offset[operand] + slices.box.offset[operand]);
    const auto address = [&](int64_t i) {
      int64_t position = positions[i];
      int64_t offset = 0;
      for (std::size_t axis = reduced.size() - 1; axis > 0; --axis) {
        offset += position % reduced[axis].size * reduced[axis].stride[operand];
        position /= reduced[axis].size;
      }
      return first + (offset + position * reduced[0].stride[operand]);
    };
    for (int64_t i = 0; i < count; ++i) {
      __builtin_prefetch(address(std::min(i + tuning.prefetched_rows, count - 1)));
      transfer.gather(buffer + i * bytes, address(i), nullptr);
    }
  };
  const int64_t span = (slices.box.size - 1) * slices.step + count;
  const View& x = problem.x;
  std::byte* const copied = to.spare != nullptr ? to.spare : to.elements;
  gather(x, kInput, copied);
  if (x.byte_order() != std::endian::native) target.swap_bytes(size_of(x.dtype()), copied, span);
  if (to.spare != nullptr) target.converter(staged_dtype, x.dtype())(to.elements, copied, span);
  if (problem.where) gather(*problem.where, kMask, to.mask);
}

void Job::write(const Placed& slices, const std::byte* results, DType dtype,
                std::byte* spare) const {
  CopyAxes axes;
  Transfer transfer(target, Transfer::Direction::scatter, out.dtype(), out.byte_order(), dtype,
                    axes.data());
  if (levels > 1) transfer.add_axis(levels, out.byte_strides()[0], slices.box.size);
  slices.boxes.add_axes(transfer, slices.box, kOutput, 1);
  transfer.prepare(levels * slices.box.size);
  const int64_t offset = fused_.offset[kOutput] + slices.box.offset[kOutput];
  transfer.scatter(static_cast<std::byte*>(out.data()) + offset, results, spare);
}

}  // namespace axisfold::cpu::quantiles
