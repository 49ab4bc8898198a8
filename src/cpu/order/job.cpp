#include "cpu/order/job.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <memory>
#include <utility>

#include "core/dtype_kinds.hpp"

namespace axisfold::cpu::order {
namespace {

using CopyAxes = std::array<CopyAxis, kMaxRank + 2>;

// The columns of the strides. The outputs follow the inputs. Codes lie only along the reduced axes,
// along which the last of six outputs does not, so those two share a column.
enum Column : int { kXColumn, kWhereColumn, kWeightsColumn, kOutputColumn };
constexpr int kCodesColumn = core::kMaxOperands - 1;
static_assert(kOutputColumn + kMaxResults <= core::kMaxOperands);

/// A dtype with a kernel, which holds every value of `dtype`.
DType staged_dtype_of(DType dtype) {
  if (size_of(dtype) == 8) return dtype;
  return size_of(dtype) < 4 || core::is_float(dtype) ? DType::float32 : DType::float64;
}

template <class T>
std::span<const T> kept_copy(std::span<const T> given, core::Arena& arena) {
  T* const copy = arena.take<T>(std::ssize(given));
  return {copy, std::uninitialized_copy(given.begin(), given.end(), copy)};
}

void add_sides(Transfer& transfer, const Tensor& tensor, const Region& region) {
  for (const auto& [size, stride, step] : region.sides()) {
    transfer.add_axis(size, (*stride)[tensor.column], step);
  }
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
      row(problem.signature().row()),
      extent(problem.signature().extent),
      sequence(problem.request().sequence),
      arguments(*problem.request().order),
      levels(finds(Statistic::quantile) ? std::ssize(arguments.q) : 1),
      inverts_where(problem.signature().scalars.inverts_where),
      staged_dtype(staged_dtype_of(problem.x().dtype())),
      key_bytes(size_of(staged_dtype)),
      kernel(target.order->choose(staged_dtype)),
      prefetch_bytes(table.min_prefetch_bytes) {
  arguments.q = kept_copy(arguments.q, arena);
  arguments.edges = kept_copy(arguments.edges, arena);
  lay_out(problem, arena);
  if (!kept.empty() && !reduced.empty()) {
    const int64_t pitch = std::max(kept.back().stride[kXColumn], reduced.back().stride[kXColumn]);
    prefetch_bytes = std::max(prefetch_bytes, pitch * tuning.prefetched_rows);
  }
}

void Setup::lay_out(const core::Problem& problem, core::Arena& arena) {
  const core::Request& request = problem.request();
  const Dims& shape = problem.x().shape();
  auto* const axes = arena.take<core::Axis>(shape.size() + 1);  // Those of x, and of the groups.
  std::fill_n(axes, shape.size() + 1, core::Axis{});
  const auto take_input = [&](Tensor& tensor, Role role, int column) {
    const View* const view = request.tensors.inputs[role];
    if (view == nullptr) return;
    tensor = {problem.slot(role), column, view->dtype(), view->byte_order()};
    for (int i = 0; i < shape.size(); ++i) axes[i].stride[column] += problem.byte_stride(role, i);
  };
  const auto take_output = [&](Tensor& tensor, const MutableView* view, int index) {
    if (view == nullptr) return;
    const bool has_leading = arguments.leading_size().has_value();
    tensor = {problem.first_output_slot() + index,
              kOutputColumn + index,
              view->dtype(),
              view->byte_order(),
              0,
              has_leading ? view->byte_strides()[0] : 0};
    const Dims strides = request.spread_output(view->byte_strides(), has_leading ? 1 : 0);
    for (int i = 0; i < strides.size(); ++i) axes[i].stride[tensor.column] += strides[i];
  };
  take_input(x, Role::x, kXColumn);
  take_input(where, Role::where, kWhereColumn);
  take_input(weights, Role::weights, kWeightsColumn);
  take_input(codes, Role::codes, kCodesColumn);
  for (int i = 0; i < row.results.size(); ++i) {
    take_output(outputs.at(i), request.tensors.outputs.at(i), i);
  }
  take_output(has_value, request.tensors.has_value, 1);
  groups = {extent.size, false, axes[shape.size()].stride};

  // On the heap, because a call must do with a small stack.
  core::Fused& lines = *new (arena.take<core::Fused>(1)) core::Fused;
  core::Fused& terms = *new (arena.take<core::Fused>(1)) core::Fused;
  lines.operands = terms.operands = core::kMaxOperands;
  const bool keeps_order = extent.moves() || arguments.ties == RankMethod::ordinal;
  for (int i = 0; i < shape.size(); ++i) {
    const bool is_reduced = core::is_reduced(request.reduced, i);
    if (is_reduced && keeps_order) {
      terms.storage[terms.rank++] = {shape[i], true, axes[i].stride};
      terms.terms *= shape[i];
    } else {
      (is_reduced ? terms : lines).add(shape[i], is_reduced, [&](core::PerOperand& stride) {
        stride = axes[i].stride;
      });
    }
  }
  lines.join();
  if (!extent.moves()) terms.join();
  // A step costs a window's cross-section, so it moves along its longest side, which goes last.
  const auto side_of = [&](int i) {
    const core::Axis& axis = terms.storage[i];
    return std::pair(std::min(extent.sides.at(i), axis.size), -std::abs(axis.stride[kXColumn]));
  };
  for (int i = 0, last = terms.rank - 1; extent.has_several_axes() && i < last; ++i) {
    if (side_of(i) <= side_of(last)) continue;
    std::swap(terms.storage[i], terms.storage[last]);
    std::swap(extent.sides.at(i), extent.sides.at(last));
  }
  line_count = lines.outputs;
  term_count = terms.terms;
  kept = lines.axes();
  if (term_count > 0) reduced = terms.axes();
  for (Tensor* each : {&x, &where, &weights, &has_value}) {
    each->start = lines.offset[each->column] + terms.offset[each->column];
  }
  for (Tensor& each : outputs) {
    each.start =
        lines.offset[each.column] + (row.has(core::kPerElement) ? terms.offset[each.column] : 0);
  }
  codes.start = terms.offset[kCodesColumn];
}

Job::Job(const Setup& setup, const core::Addresses& addresses)
    : Setup(setup), seed(next_seed()), addresses_(addresses) {}

int64_t Job::padded(int64_t count) const {
  return Planes::pitch_for(count * key_bytes + kSlackBytes - kMaxVectorBytes) / key_bytes;
}

Staged Job::make_staged(int64_t count, core::Arena& arena) const {
  const int64_t room = padded(count);
  const int64_t converted =
      std::max(x.dtype != staged_dtype ? size_of(x.dtype) : 0,
               weights && weights.dtype != DType::float64 ? size_of(weights.dtype) : 0);
  return {arena.take_large<std::byte>(room * key_bytes),
          has_mask() ? arena.take_large<std::byte>(room) : nullptr,
          weights ? arena.take_large<double>(room) : nullptr, arena.take_bytes(room * converted)};
}

int64_t Job::interleaved_lines() const {
  int64_t widest = 0;
  for (const core::Axis& axis : reduced) widest = std::max(widest, std::abs(axis.stride[kXColumn]));
  int64_t count = 1;
  for (const core::Axis& axis : kept) count *= axis.stride[kXColumn] < widest ? axis.size : 1;
  return count;
}

RankRule Job::rank_rule() const {
  const RankMethod ties = arguments.ties;
  return {ties == RankMethod::average ? 0.5
          : ties == RankMethod::max   ? 0.0
                                      : 1.0,
          arguments.pct, std::max<int64_t>(extent.min_count, 1)};
}

void Job::read(const Region& region, const Staged& to) const {
  read(x, region, staged_dtype, to.elements, to.spare);
  if (!has_mask()) return;
  auto* const mask = reinterpret_cast<std::uint8_t*>(to.mask);
  const int64_t span = region.span;
  if (where) {
    read(where, region, DType::boolean, to.mask, nullptr);
    for (int64_t i = 0; inverts_where && i < span; ++i) mask[i] = mask[i] == 0 ? 1 : 0;
  } else {
    std::fill_n(mask, span, 1);
  }
  if (!weights) return;
  const double* const factors = to.weights;
  read(weights, region, DType::float64, reinterpret_cast<std::byte*>(to.weights), to.spare);
  for (int64_t i = 0; i < span; ++i) mask[i] &= factors[i] > 0 ? 0xFF : 0;
}

void Job::read(const Tensor& tensor, const Region& region, DType dtype, std::byte* to,
               std::byte* spare) const {
  if (region.listed.empty()) {
    CopyAxes axes;
    Transfer transfer(target, Transfer::Direction::gather, tensor.dtype, tensor.byte_order, dtype,
                      axes.data());
    add_sides(transfer, tensor, region);
    transfer.prepare(region.span);
    return transfer.gather(to, start_of(tensor, region), spare, &tensor == &x ? prefetch_bytes : 0);
  }
  std::byte* const copied = tensor.dtype != dtype ? spare : to;
  copy(Transfer::Direction::gather, tensor, region, copied, 0);
  if (tensor.byte_order != std::endian::native) {
    target.swap_bytes(size_of(tensor.dtype), copied, region.span);
  }
  if (copied != to) target.converter(dtype, tensor.dtype)(to, copied, region.span);
}

void Job::write(const Tensor& tensor, const Region& region, DType dtype, std::byte* from,
                std::byte* spare, int64_t leading_step) const {
  if (tensor.dtype != dtype) {
    target.converter(tensor.dtype, dtype)(spare, from, region.span);
    from = spare;
  }
  if (tensor.byte_order != std::endian::native) {
    const int64_t span = region.span + (arguments.leading_size().value_or(1) - 1) * leading_step;
    target.swap_bytes(size_of(tensor.dtype), from, span);
  }
  copy(Transfer::Direction::scatter, tensor, region, from, leading_step);
}

void Job::copy(Transfer::Direction direction, const Tensor& tensor, const Region& region,
               std::byte* buffer, int64_t leading_step) const {
  const bool gathers = direction == Transfer::Direction::gather;
  const int64_t leading = gathers ? 1 : arguments.leading_size().value_or(1);
  CopyAxes axes;
  Transfer transfer(target, direction, tensor.dtype, std::endian::native, tensor.dtype,
                    axes.data());
  transfer.add_axis(leading, tensor.leading_stride, leading_step);
  add_sides(transfer, tensor, region);
  transfer.prepare(region.span);
  std::byte* const first = start_of(tensor, region);
  const std::span<const int64_t> listed = region.listed;
  if (listed.empty()) return transfer.scatter(first, buffer, nullptr);

  const std::span<const core::Axis> along = region.listed_axes;
  const auto address = [along, listed, first, column = tensor.column](int64_t i) {
    int64_t index = listed[i];
    int64_t offset = 0;
    for (std::size_t axis = along.size() - 1; axis > 0; --axis) {
      offset += index % along[axis].size * along[axis].stride[column];
      index /= along[axis].size;
    }
    return first + (offset + index * along[0].stride[column]);
  };
  const bool is_one_element = leading == 1 && region.sides().empty();
  const int64_t ahead = tuning.prefetched_rows;
  const int64_t step = region.listed_step;
  with_integer_of(size_of(tensor.dtype), [&](auto element) {
    for (int64_t i = 0, count = std::ssize(listed); i < count; ++i) {
      __builtin_prefetch(address(std::min(i + ahead, count - 1)));
      std::byte* const own = buffer + i * step * sizeof(element);
      if (is_one_element) {
        std::memcpy(gathers ? own : address(i), gathers ? address(i) : own, sizeof(element));
      } else {
        gathers ? transfer.gather(own, address(i), nullptr)
                : transfer.scatter(address(i), own, nullptr);
      }
    }
  });
}

}  // namespace axisfold::cpu::order
