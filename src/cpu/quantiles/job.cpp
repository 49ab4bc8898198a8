#include "cpu/quantiles/job.hpp"

#include <algorithm>
#include <array>
#include <chrono>

#include "core/dtype_kinds.hpp"

namespace axisfold::cpu::quantiles {
namespace {

using CopyAxes = std::array<CopyAxis, kMaxRank + 1>;

/// A dtype with a kernel, which holds every value of `dtype`.
DType staged_dtype_of(DType dtype) {
  if (size_of(dtype) == 8) return dtype;
  return size_of(dtype) < 4 || core::is_float(dtype) ? DType::float32 : DType::float64;
}

/// Reading the clock would be a tenth of a small call, so each thread does it only once.
std::uint64_t next_seed() {
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  thread_local std::uint64_t seed = 0;
  if (seed == 0) seed = std::chrono::steady_clock::now().time_since_epoch().count();
  return seed += kGoldenRatio;
}

}  // namespace

Setup::Setup(const core::Problem& problem, core::Arena& arena, const Tuning& table)
    : tuning(table),
      x{problem.slot(Role::x), problem.x().dtype(), problem.x().byte_order()},
      mask{problem.slot(Role::where), DType::boolean, std::endian::native},
      out{problem.first_output_slot(), problem.signature().result, std::endian::native},
      staged_dtype(staged_dtype_of(x.dtype)),
      key_bytes(size_of(staged_dtype)),
      kernel(target.quantiles->choose(staged_dtype)),
      skips_nan(problem.signature().row().skips_nan),
      method(problem.request().levels->method),
      levels(std::ssize(problem.request().levels->q)),
      prefetch_bytes(table.min_prefetch_bytes) {
  const core::Levels& given = *problem.request().levels;
  auto* const kept_levels = arena.take<double>(levels);
  std::ranges::copy(given.q, kept_levels);
  q = kept_levels;
  if (const MutableView* output = problem.tensors().outputs[0]) {
    out.byte_order = output->byte_order();
    if (given.have_axis) level_stride = output->byte_strides()[0];
  }
  core::Fused& fused = *new (arena.take<core::Fused>(1)) core::Fused(problem.fuse());
  first_offsets = fused.offset.data();
  slice_count = fused.outputs;
  term_count = fused.terms;
  // The kept axes move to the front, and both kinds keep their order.
  core::Axis* const begin = fused.storage.data();
  core::Axis* const end = begin + fused.rank;
  core::Axis* middle = begin;
  for (core::Axis* axis = begin; axis != end; ++axis) {
    if (!axis->reduced) std::rotate(middle++, axis, axis + 1);
  }
  kept = {begin, middle};
  reduced = {middle, term_count == 0 ? middle : end};
  if (!kept.empty() && !reduced.empty()) {
    const int64_t row = std::max(kept.back().stride[x.slot], reduced.back().stride[x.slot]);
    prefetch_bytes = std::max(prefetch_bytes, row * tuning.prefetched_rows);
  }
}

Job::Job(const Setup& setup, const core::Addresses& addresses)
    : Setup(setup), seed(next_seed()), addresses_(addresses) {}

int64_t Job::padded(int64_t count) const {
  return Planes::pitch_for(count * key_bytes + kSlackBytes - kMaxVectorBytes) / key_bytes;
}

Staged Job::make_staged(int64_t count, core::Arena& arena) const {
  const int64_t room = padded(count);
  return {arena.take_bytes(room * key_bytes), has_mask() ? arena.take_bytes(room) : nullptr,
          x.dtype != staged_dtype ? arena.take_bytes(room * size_of(x.dtype)) : nullptr};
}

int64_t Job::interleaved_slices() const {
  int64_t widest = 0;
  for (const core::Axis& axis : reduced) widest = std::max(widest, axis.stride[x.slot]);
  int64_t count = 1;
  for (const core::Axis& axis : kept) count *= axis.stride[x.slot] < widest ? axis.size : 1;
  return count;
}

void Job::read(const Placed& slices, const Placed& terms, const Staged& to) const {
  const auto gather = [&](const Operand& operand, DType dtype, std::byte* buffer, int64_t ahead) {
    CopyAxes axes;
    Transfer transfer(target, Transfer::Direction::gather, operand.dtype, operand.byte_order, dtype,
                      axes.data());
    const bool slices_are_outer = slices.step > terms.step;
    for (const Placed* placed :
         {slices_are_outer ? &slices : &terms, slices_are_outer ? &terms : &slices}) {
      placed->boxes.add_axes(transfer, placed->box, operand.slot, placed->step);
    }
    transfer.prepare((slices.box.size - 1) * slices.step + (terms.box.size - 1) * terms.step + 1);
    transfer.gather(buffer, start_of(operand, slices) + terms.box.offset[operand.slot], to.spare,
                    ahead);
  };
  gather(x, staged_dtype, to.elements, prefetch_bytes);
  if (has_mask()) gather(mask, DType::boolean, to.mask, 0);
}

void Job::read_at(const Placed& slices, std::span<const int64_t> positions,
                  const Staged& to) const {
  const int64_t count = std::ssize(positions);
  const auto gather = [&](const Operand& operand, std::byte* buffer) {
    const int64_t bytes = size_of(operand.dtype);
    CopyAxes axes;
    Transfer transfer(target, Transfer::Direction::gather, operand.dtype, std::endian::native,
                      operand.dtype, axes.data());
    slices.boxes.add_axes(transfer, slices.box, operand.slot, slices.step);
    transfer.prepare(slices.box.size * slices.step);
    const std::byte* const first = start_of(operand, slices);
    const auto address = [&](int64_t i) {
      int64_t position = positions[i];
      int64_t offset = 0;
      for (std::size_t axis = reduced.size() - 1; axis > 0; --axis) {
        offset += position % reduced[axis].size * reduced[axis].stride[operand.slot];
        position /= reduced[axis].size;
      }
      return first + (offset + position * reduced[0].stride[operand.slot]);
    };
    for (int64_t i = 0; i < count; ++i) {
      __builtin_prefetch(address(std::min(i + tuning.prefetched_rows, count - 1)));
      transfer.gather(buffer + i * bytes, address(i), nullptr);
    }
  };
  const int64_t span = (slices.box.size - 1) * slices.step + count;
  std::byte* const copied = to.spare != nullptr ? to.spare : to.elements;
  gather(x, copied);
  if (x.byte_order != std::endian::native) target.swap_bytes(size_of(x.dtype), copied, span);
  if (to.spare != nullptr) target.converter(staged_dtype, x.dtype)(to.elements, copied, span);
  if (has_mask()) gather(mask, to.mask);
}

void Job::write(const Placed& slices, const std::byte* results, DType dtype,
                std::byte* spare) const {
  CopyAxes axes;
  Transfer transfer(target, Transfer::Direction::scatter, out.dtype, out.byte_order, dtype,
                    axes.data());
  if (levels > 1) transfer.add_axis(levels, level_stride, slices.box.size);
  slices.boxes.add_axes(transfer, slices.box, out.slot, 1);
  transfer.prepare(levels * slices.box.size);
  transfer.scatter(start_of(out, slices), results, spare);
}

}  // namespace axisfold::cpu::quantiles
