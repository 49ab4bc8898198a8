#include "cpu/windows/staging.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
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

template <class Word>
void fill_with_gaps(std::byte* data, const Patch& patch, Range stretches, Range rows) {
  Word* const lanes = reinterpret_cast<Word*>(data);
  if (stretches.size() == patch.stretches) {
    std::memset(lanes + rows.begin * patch.lanes, 0xFF, rows.size() * patch.lanes * sizeof(Word));
    return;
  }
  for (int64_t line = 0; line < patch.lines.size; ++line) {
    for (int64_t stretch = stretches.begin; stretch < stretches.end; ++stretch) {
      Word* const lane = lanes + line * patch.stretches + stretch;
      for (int64_t row = rows.begin; row < rows.end; ++row) lane[row * patch.lanes] = ~Word{0};
    }
  }
}

/// Moves the elements of one line at `order[0]` to `order[count - 1]`, which lie `pitch` lanes
/// apart in `rows`.
template <class Word>
void move_words(Transfer::Direction direction, std::byte* rows, int64_t pitch, std::byte* line,
                int64_t stride, const int64_t* order, int64_t count) {
  if (direction == Transfer::Direction::gather) {
    for (int64_t i = 0; i < count; ++i) {
      std::memcpy(rows + i * pitch * sizeof(Word), line + order[i] * stride, sizeof(Word));
    }
  } else {
    for (int64_t i = 0; i < count; ++i) {
      std::memcpy(line + order[i] * stride, rows + i * pitch * sizeof(Word), sizeof(Word));
    }
  }
}

}  // namespace

const std::byte* converted(const Operands::Tensor& tensor, DType dtype, std::byte* copied,
                           std::byte* buffer, int64_t count) {
  if (tensor.byte_order != std::endian::native) {
    active_target().swap_bytes(size_of(tensor.dtype), copied, count);
  }
  if (dtype != tensor.dtype) active_target().converter(dtype, tensor.dtype)(buffer, copied, count);
  return buffer;
}

std::byte* as_stored(const Operands::Tensor& tensor, DType dtype, std::byte* rows, std::byte* spare,
                     int64_t count) {
  if (size_of(dtype) != size_of(tensor.dtype)) {
    active_target().converter(tensor.dtype, dtype)(spare, rows, count);
    rows = spare;
  }
  if (tensor.byte_order != std::endian::native) {
    active_target().swap_bytes(size_of(tensor.dtype), rows, count);
  }
  return rows;
}

void Stager::copy_in_order(Transfer::Direction direction, Operand operand, std::byte* rows) const {
  constexpr std::array kMovers{move_words<std::uint8_t>, move_words<std::uint16_t>,
                               move_words<std::uint32_t>, move_words<std::uint64_t>};
  const DType dtype = call_.operands.tensors[operand].dtype;
  const int64_t bytes = size_of(dtype);
  std::byte* const tensor = call_.operands.address(operand, call_.addresses) +
                            (offset(operand) - patch_.start * stride(operand));
  std::array<CopyAxis, kMaxRank + 1> axes;
  Transfer row(call_.target, direction, dtype, std::endian::native, dtype, axes.data());
  boxes_.add_axes(row, patch_.lines, operand, patch_.stretches);
  row.prepare(patch_.lanes);
  // Rows in the order of their groups lie anywhere, so the hardware cannot foresee them.
  constexpr int64_t kRowsAhead = 8;
  const int64_t row_bytes = patch_.lines.size * bytes + kCacheLineBytes - 1;
  for_each_run(patch_, call_.operands.along.size, [&](Range stretches, Range inside) {
    for (int64_t stretch = stretches.begin; stretch < stretches.end && inside.size() > 0;
         ++stretch) {
      const int64_t* const elements =
          order() + (patch_.start + stretch * patch_.step + inside.begin);
      std::byte* buffer = rows + (inside.begin * patch_.lanes + stretch) * bytes;
      if (patch_.lines.size == 1) {
        kMovers[std::countr_zero<std::uint64_t>(bytes)](direction, buffer, patch_.lanes, tensor,
                                                        stride(operand), elements, inside.size());
        continue;
      }
      for (int64_t i = 0; i < inside.size(); ++i, buffer += patch_.lanes * bytes) {
        std::byte* const element = tensor + elements[i] * stride(operand);
        const std::byte* const later =
            tensor + elements[std::min(i + kRowsAhead, inside.size() - 1)] * stride(operand);
        for (int64_t at = 0; at < row_bytes; at += kCacheLineBytes) __builtin_prefetch(later + at);
        direction == Transfer::Direction::gather ? row.gather(buffer, element, nullptr)
                                                 : row.scatter(element, buffer, nullptr);
      }
    }
  });
}

void Stager::write_steps(double* to, double factor) const {
  const core::Sequence* const sequence = call_.operands.sequence;
  const bool is_timed = sequence != nullptr && sequence->is_timed();
  std::fill_n(to, patch_.rows * patch_.stretches, is_timed ? 0 : factor);
  if (sequence == nullptr) return;
  const std::span<const int64_t> runs = sequence->runs();
  for (int64_t stretch = 0; stretch < patch_.stretches; ++stretch) {
    const int64_t start = patch_.start + stretch * patch_.step;
    const int64_t first = std::max<int64_t>(start, 1);
    const int64_t end = std::min(start + patch_.rows, runs.back());
    const auto step_at = [&](int64_t place) -> double& {
      return to[(place - start) * patch_.stretches + stretch];
    };
    if (const int64_t* const ticks = sequence->ticks()) {
      for (int64_t place = first; place < end; ++place) {
        step_at(place) = static_cast<double>(core::elapsed(ticks[place - 1], ticks[place]));
      }
    } else if (const double* const reals = sequence->reals()) {
      for (int64_t place = first; place < end; ++place) {
        step_at(place) = core::elapsed(reals[place - 1], reals[place]);
      }
    }
    for (auto run = std::ranges::lower_bound(runs, first); run != runs.end() && *run < end; ++run) {
      step_at(*run) = -1;
    }
  }
}

void Stager::spread_steps(double* steps) const {
  const int64_t stretches = patch_.stretches;
  const int64_t lanes = patch_.lanes;
  for (int64_t row = lanes > stretches ? patch_.rows - 1 : -1; row >= 0; --row) {
    double* const to = steps + row * lanes;
    if (stretches == 1) {
      std::fill_n(to, lanes, double{steps[row]});
      continue;
    }
    std::memmove(to, steps + row * stretches, stretches * sizeof(double));
    for (int64_t lane = stretches; lane < lanes; ++lane) to[lane] = to[lane - stretches];
  }
}

bool Stager::is_inside() const {
  const int64_t end = patch_.start + (patch_.stretches - 1) * patch_.step + patch_.rows;
  return patch_.start >= 0 && end <= call_.operands.along.size;
}

void Stager::copy(Transfer::Direction direction, Operand operand, std::byte* rows) const {
  if (order() != nullptr) return copy_in_order(direction, operand, rows);
  const DType dtype = call_.operands.tensors[operand].dtype;
  for_each_run(patch_, call_.operands.along.size, [&](Range stretches, Range inside) {
    if (inside.size() == 0) return;
    std::array<CopyAxis, kMaxRank + 1> axes;
    Transfer transfer(call_.target, direction, dtype, std::endian::native, dtype, axes.data());
    transfer.add_axis(inside.size(), stride(operand), patch_.lanes);
    boxes_.add_axes(transfer, patch_.lines, operand, patch_.stretches);
    transfer.add_axis(stretches.size(), patch_.step * stride(operand), 1);
    transfer.prepare(patch_.rows * patch_.lanes);
    std::byte* const buffer =
        rows + (inside.begin * patch_.lanes + stretches.begin) * size_of(dtype);
    std::byte* const tensor =
        call_.operands.address(operand, call_.addresses) +
        (offset(operand) + (stretches.begin * patch_.step + inside.begin) * stride(operand));
    if (direction == Transfer::Direction::gather) {
      transfer.gather(buffer, tensor, nullptr);
    } else {
      transfer.scatter(tensor, buffer, nullptr);
    }
  });
}

const std::byte* Stager::read(Operand operand, DType dtype, std::byte* buffer,
                              std::byte* spare) const {
  if (const std::byte* found = in_place(operand, dtype)) return found;
  const Operands::Tensor& tensor = call_.operands.tensors[operand];
  const int64_t count = patch_.rows * patch_.lanes;
  std::byte* const copied = dtype != tensor.dtype ? spare : buffer;
  // Stale bits could be slow to compute with, or pass for terms that need a scale.
  if (patch_.lanes > patch_.lines.size * patch_.stretches || (call_.clears_edges && !is_inside())) {
    std::memset(copied, 0, count * size_of(tensor.dtype));
  }
  copy(Transfer::Direction::gather, operand, copied);
  return converted(tensor, dtype, copied, buffer, count);
}

void Stager::write_positions(int64_t* to) const {
  if (order() != nullptr) {  // Only a ragged patch has both, and it has one stretch.
    const int64_t first = offset(kPosition) - patch_.start;
    for (int64_t row = 0; row < patch_.rows; ++row) {
      std::fill_n(to + row * patch_.lanes, patch_.lanes, first + order()[patch_.start + row]);
    }
    return;
  }
  if (patch_.rows == 0) return;
  for (int64_t lane = 0; lane < patch_.lanes; ++lane) {
    to[lane] = offset(kPosition) + lane % patch_.stretches * patch_.step * stride(kPosition);
  }
  const int64_t step = stride(kPosition);
  const int64_t lanes = patch_.lanes;
  for (int64_t row = 1; row < patch_.rows; ++row) {
    for (int64_t lane = 0; lane < lanes; ++lane) to[row * lanes + lane] = to[lane] + row * step;
  }
}

void Stager::mark_edges(DType dtype, std::byte* rows) const {
  if (is_inside()) return;
  const auto fill =
      dtype == DType::float32 ? fill_with_gaps<std::uint32_t> : fill_with_gaps<std::uint64_t>;
  for_each_run(patch_, call_.operands.along.size, [&](Range stretches, Range inside) {
    if (inside.begin > 0) fill(rows, patch_, stretches, {0, inside.begin});
    if (inside.end < patch_.rows) fill(rows, patch_, stretches, {inside.end, patch_.rows});
  });
}

void Stager::write(Operand operand, DType dtype, std::byte* rows, std::byte* spare) const {
  copy(Transfer::Direction::scatter, operand,
       as_stored(call_.operands.tensors[operand], dtype, rows, spare, count()));
}

std::uintptr_t Stager::start(Operand operand) const {
  return reinterpret_cast<std::uintptr_t>(call_.operands.address(operand, call_.addresses)) +
         offset(operand);
}

std::byte* Stager::in_place(Operand operand, DType dtype) const {
  const bool is_ready = patch_.lanes == 1 && order() == nullptr &&
                        call_.operands.is_stored_as(operand, dtype) &&
                        stride(operand) == size_of(dtype) && is_inside();
  return is_ready ? call_.operands.address(operand, call_.addresses) + offset(operand) : nullptr;
}

Lookahead Stager::lookahead(Operand operand) const {
  struct Span {
    int64_t size;
    int64_t stride;
  };
  const std::span<const core::Axis> axes = call_.operands.kept.axes();
  Span inner{(patch_.stretches - 1) * patch_.step + patch_.rows, stride(operand)};
  Span outer{patch_.lines.size, axes.empty() ? 0 : axes.back().stride[operand]};
  const std::uintptr_t first = start(operand);
  if (order() != nullptr) return {.at = first};
  const bool is_regular = outer.size == 1 || (outer.size <= axes.back().size && outer.stride > 0);
  if (outer.size > 1 && outer.stride < inner.stride) std::swap(inner, outer);
  if (!is_regular || inner.stride <= 0 || inner.stride > kCacheLineBytes) return {.at = first};

  int64_t run = inner.size * inner.stride;
  if (outer.size == 1 || outer.stride <= run) {
    run += (outer.size - 1) * outer.stride;
    outer = {1, run};
  }
  run += kCacheLineBytes / 2;  // It may end in one more cache line.
  const int64_t vectors =
      patch_.rows * patch_.lanes * size_of(DType::float64) / call_.target.vector_bytes;
  return {first, first + run, run, outer.stride,
          std::min(ceil_div(run * outer.size, std::max<int64_t>(vectors, 1)), kCacheLineBytes)};
}

}  // namespace axisfold::cpu::windows
