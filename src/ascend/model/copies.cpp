// DataCopy and DataCopyPad, and the atomic modes of a copy to global memory.

#include <algorithm>
#include <cstring>
#include <utility>

#include "ascend/model/core.hpp"
#include "ascend/model/expansions.hpp"
#include "ascend/model/numbers.hpp"
#include "ascend/model/violation.hpp"
#include "ascend/tiling/cycles.hpp"

namespace axisfold::ascend::model {
namespace {

constexpr std::int64_t kMaxLength = 2'097'151;
constexpr std::int64_t kMaxShort = 65'535;

void check_padded_burst(const Local& local, const Burst& burst, std::int64_t local_gap,
                        std::int64_t global_gap, std::int64_t least_global_gap) {
  const bool arch35 = on_arch35();
  check_range(local, "blockCount", burst.count, 0, kMaxCopyRows);
  check_range(local, "blockLen", burst.length, 0, kMaxLength);
  check_range(local, "the stride in UB", local_gap, 0, arch35 ? kMaxShort : UINT32_MAX);
  check_range(local, "the stride in global memory", global_gap, least_global_gap,
              arch35 ? (std::int64_t{1} << 40) - 1 : UINT32_MAX);
  if (burst.length % size_of(local.type) != 0) {
    violate(5, buffer_of(local).name, "blockLen is not a whole number of elements");
  }
}

Bytes touch_for_copy(const Global& at, std::int64_t offset, std::int64_t size, Use use) {
  Allocation& allocation = allocation_of(at);
  const Bytes bytes = allocation.touch(at.offset + offset, size, use);
  check_lines_for_copy(allocation, bytes, use);
  return bytes;
}

// The filler is defined only where the caller asked for a padding and gave its value.
void pad(const Bytes& filler, const Padding& padding, std::int64_t element) {
  const bool defined = padding.is_set && padding.left + padding.right > 0;
  filler.set_poison(!defined);
  if (!defined) return;
  const auto* value = static_cast<const std::uint8_t*>(padding.value);
  for (std::int64_t at = 0; at < filler.size; ++at) filler.data[at] = value[at & (element - 1)];
}

void merge_atomically(const Atomic& atomic, const Bytes& target, const Bytes& source) {
  std::vector<float> old(target.size / size_of(atomic.type));
  std::vector<float> given(old.size());
  decode(atomic.type, target.data, old);
  decode(atomic.type, source.data, given);
  for (std::size_t i = 0; i < old.size(); ++i) {
    old[i] = atomic.op == Op::min ? std::min(old[i], given[i]) : std::max(old[i], given[i]);
  }
  encode(atomic.type, old, target.data);
}

void store_row(const Global& target, std::int64_t offset, const Bytes& row) {
  const Region& region = allocation_of(target).region;
  const std::optional<Atomic>& atomic = core().atomic;
  if (row.poisoned() && (atomic || region.role != Role::workspace)) {
    violate(6, region.name, "receives bytes that nothing defined");
  }
  if (!atomic) return touch_for_copy(target, offset, row.size, Use::write).copy_from(row);
  if (atomic->type != target.type) {
    violate(13, region.name,
            std::string("a copy of ") + name_of(target.type) + " under an atomic mode of " +
                name_of(atomic->type));
  }
  const Use use = atomic->op == Op::min ? Use::atomic_min : Use::atomic_max;
  const Bytes bytes = touch_for_copy(target, offset, row.size, use);
  if (bytes.poisoned()) violate(13, region.name, "an atomic's target is not initialised");
  merge_atomically(*atomic, bytes, row);
}

bool rows_overlap(std::int64_t a, std::int64_t a_step, std::int64_t b, std::int64_t b_step,
                  std::int64_t rows, std::int64_t length) {
  for (std::int64_t i = 0, j = 0; i < rows && j < rows;) {
    const std::int64_t distance = (a + i * a_step) - (b + j * b_step);
    if (std::abs(distance) < length) return true;
    ++(distance < 0 ? i : j);
  }
  return false;
}

}  // namespace

void check_range(const Local& subject, const char* parameter, std::int64_t value,
                 std::int64_t least, std::int64_t most) {
  if (value >= least && value <= most) return;
  violate(5, buffer_of(subject).name,
          std::string(parameter) + " is " + std::to_string(value) + ", outside " +
              std::to_string(least) + " to " + std::to_string(most));
}

Global locate(const void* address) {
  // Tensors may interleave, and inputs may overlap. Take the nearest origin, and then the longest.
  const auto rank = [](const Allocation& allocation) {
    return std::pair(allocation.region.begin, allocation.region.bytes);
  };
  Allocation* found = nullptr;
  for (Allocation& allocation : core().grid.allocations) {
    if (!allocation.contains(address)) continue;
    if (found == nullptr || rank(allocation) > rank(*found)) found = &allocation;
  }
  if (found == nullptr) return {};
  return {found, static_cast<const std::uint8_t*>(address) - found->region.begin};
}

void copy_in(const Local& target, const Global& source, const Burst& burst,
             const Padding& padding) {
  Core& self = core();
  const std::int64_t element = size_of(target.type);
  // arch35 can step back by up to a row, and so read rows that overlap.
  check_padded_burst(target, burst, burst.target_gap, burst.source_gap,
                     on_arch35() ? -burst.length : 0);
  check_range(target, "leftPadding", padding.left, 0, kBlockBytes / element);
  check_range(target, "rightPadding", padding.right, 0, kBlockBytes / element);
  self.pipes.issue(Pipe::MTE2);
  self.pipes.timeline.copy(Pipe::MTE2, burst.count, burst.length);
  ++self.grid.report.copies;
  if (burst.length == 0) return;
  self.count_read(burst.count * burst.length);
  const std::int64_t left = padding.left * element;
  const std::int64_t padded = round_up(left + burst.length + padding.right * element, kBlockBytes);
  for (std::int64_t i = 0; i < burst.count; ++i) {
    const Bytes from =
        touch_for_copy(source, i * (burst.length + burst.source_gap), burst.length, Use::read);
    const Bytes row =
        write_local(advance(target, i * (padded + burst.target_gap * kBlockBytes)), padded);
    const Bytes data = row.part(left, burst.length);
    if (from.poison != nullptr) {
      data.copy_from(from);
    } else {
      std::memcpy(data.data, from.data, data.size);
      data.set_poison(false);
    }
    if (left > 0) pad(row.part(0, left), padding, element);
    pad(row.part(left + data.size, padded - left - data.size), padding, element);
  }
}

void copy_out(const Global& target, const Local& source, const Burst& burst) {
  Core& self = core();
  check_padded_burst(source, burst, burst.source_gap, burst.target_gap, 0);
  self.pipes.issue(Pipe::MTE3);
  self.pipes.timeline.copy(Pipe::MTE3, burst.count, burst.length);
  ++self.grid.report.copies;
  self.grid.report.gm_written += burst.count * burst.length;
  const std::int64_t pitch = round_up(burst.length, kBlockBytes) + burst.source_gap * kBlockBytes;
  for (std::int64_t i = 0; i < burst.count; ++i) {
    store_row(target, i * (burst.length + burst.target_gap),
              read_local(advance(source, i * pitch), burst.length));
  }
}

void copy_local(const Local& target, const Local& source, const Burst& burst) {
  check_range(target, "blockCount", burst.count, 1, kMaxCopyRows);
  check_range(target, "blockLen", burst.length, 1, kMaxShort);
  check_range(target, "srcGap", burst.source_gap, 0, kMaxShort);
  check_range(target, "dstGap", burst.target_gap, 0, kMaxShort);
  core().pipes.issue(Pipe::V);
  ++core().grid.report.vector_calls;
  core().grid.report.vector_elements +=
      burst.count * burst.length * kBlockBytes / size_of(target.type);
  const std::int64_t length = burst.length * kBlockBytes;
  charge(cycles::kOneSource, burst.count * round_up(length, kRepeatBytes));
  const std::int64_t source_step = length + burst.source_gap * kBlockBytes;
  const std::int64_t target_step = length + burst.target_gap * kBlockBytes;
  if (target.buffer == source.buffer &&
      rows_overlap(target.offset, target_step, source.offset, source_step, burst.count, length)) {
    violate(5, buffer_of(target).name, "a copy's source and destination overlap");
  }
  for (std::int64_t i = 0; i < burst.count; ++i) {
    const Bytes row = read_local(advance(source, i * source_step), length);
    write_local(advance(target, i * target_step), length).copy_from(row);
  }
}

void copy_local(const Local& target, const Local& source, std::int64_t count) {
  const std::int64_t bytes = count * size_of(target.type);
  if (bytes % kBlockBytes != 0) {
    violate(5, buffer_of(target).name,
            "a DataCopy of " + std::to_string(bytes) + " bytes would be rounded down");
  }
  copy_local(target, source, Burst{1, bytes / kBlockBytes, 0, 0});
}

void set_atomic(Op op, Type type) {
  if (type == Type::uint8 || type == Type::uint16 || type == Type::uint32) {
    violate(1, "the atomic mode", std::string("there is none for ") + name_of(type));
  }
  core().atomic = {op, type};
}

void disable_atomic() { core().atomic.reset(); }

}  // namespace axisfold::ascend::model
