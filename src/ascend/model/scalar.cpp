// The scalar pipe: single values in UB, the cache between it and global memory (M12), and flags.
// A write lands in memory at once; the cache is kept only to tell when the hardware's would not do.

#include <algorithm>
#include <cstring>

#include "ascend/model/core.hpp"
#include "ascend/model/numbers.hpp"
#include "ascend/model/violation.hpp"

namespace axisfold::ascend::model {
namespace {

std::uintptr_t line_of(const std::uint8_t* byte) {
  return reinterpret_cast<std::uintptr_t>(byte) / kCacheLineBytes;
}

std::int64_t place_in_line(const std::uint8_t* byte) {
  return static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(byte) % kCacheLineBytes);
}

Bytes touch_global(const Global& at, Use use) {
  Core& self = core();
  self.pipes.issue(Pipe::S);
  self.pipes.timeline.scalar_access();
  ++self.grid.report.scalar_gm;
  Allocation& allocation = allocation_of(at);
  const Bytes bytes = allocation.touch(at.offset, size_of(at.type), use);
  if (place_in_line(bytes.data) % bytes.size != 0) {
    violate(5, allocation.region.name, "a scalar access is not aligned to its element");
  }
  return bytes;
}

/// This core's copy of the byte, fetching its line if need be.
std::uint8_t* cached(const std::uint8_t* byte) {
  const auto [entry, fetched] = core().cache.try_emplace(line_of(byte));
  if (fetched) {
    const auto start = static_cast<std::intptr_t>(line_of(byte) * kCacheLineBytes);
    for (const Allocation& allocation : core().grid.allocations) {
      const Region& region = allocation.region;
      const std::int64_t shift = start - reinterpret_cast<std::intptr_t>(region.begin);
      const std::int64_t first = std::max<std::int64_t>(shift, 0);
      const std::int64_t end = std::min(shift + kCacheLineBytes, region.bytes);
      if (first < end) {
        std::memcpy(&entry->second[first - shift], region.begin + first, end - first);
      }
    }
  }
  return &entry->second[place_in_line(byte)];
}

bool may_clobber(const LineWriter& writer) {
  return writer.core != core().index && (writer.dirty || writer.epoch == core().epoch);
}

}  // namespace

void read_scalar(const Local& source, void* value) {
  core().pipes.issue(Pipe::S);
  core().pipes.timeline.scalar_access();
  const Bytes bytes = read_local(source, size_of(source.type), size_of(source.type));
  if (bytes.poisoned()) violate(6, source.buffer->name, "GetValue of bytes that nothing defined");
  std::memcpy(value, bytes.data, bytes.size);
}

void write_scalar(const Local& target, const void* value) {
  core().pipes.issue(Pipe::S);
  core().pipes.timeline.scalar_access();
  const Bytes bytes = write_local(target, size_of(target.type), size_of(target.type));
  std::memcpy(bytes.data, value, bytes.size);
  bytes.set_poison(false);
}

void read_scalar(const Global& source, void* value) {
  const Bytes bytes = touch_global(source, Use::read);
  core().count_read(bytes.size);
  std::memcpy(value, bytes.data, bytes.size);
  if (source.allocation->read_only()) return;
  const char* name = source.allocation->region.name;
  if (bytes.poisoned()) violate(6, name, "GetValue of bytes that nothing defined");
  if (std::memcmp(cached(bytes.data), bytes.data, bytes.size) != 0) {
    violate(12, name, "GetValue returns a stale value from this core's cache");
  }
}

void write_scalar(const Global& target, const void* value) {
  Core& self = core();
  const Bytes bytes = touch_global(target, Use::write);
  const Allocation& allocation = *target.allocation;
  const LineWriter mine{self.index, self.epoch, true, &allocation};
  LineWriter& writer = self.grid.line_writers.try_emplace(line_of(bytes.data), mine).first->second;
  if (may_clobber(writer)) {
    violate(12, allocation.region.name,
            "core " + std::to_string(writer.core) + " writes in the same 64-byte line");
  }
  if (allocation.copied_by_another(target.offset - place_in_line(bytes.data), kCacheLineBytes)) {
    violate(12, allocation.region.name, "another core copies into the same 64-byte line");
  }
  writer = mine;
  self.grid.report.gm_written += bytes.size;
  std::memcpy(cached(bytes.data), value, bytes.size);
  std::memcpy(bytes.data, value, bytes.size);
  bytes.set_poison(false);
}

void clean_cache() {
  Core& self = core();
  for (auto& [line, writer] : self.grid.line_writers) {
    if (writer.core == self.index) writer.dirty = false;
  }
  self.cache.clear();
}

void check_lines_for_copy(const Allocation& allocation, const Bytes& bytes, Use use) {
  const auto& writers = core().grid.line_writers;
  if (writers.empty() || allocation.read_only()) return;
  for (auto line = line_of(bytes.data); line <= line_of(bytes.data + bytes.size - 1); ++line) {
    const auto writer = writers.find(line);
    if (writer == writers.end()) continue;
    if (writer->second.dirty || (use != Use::read && may_clobber(writer->second))) {
      violate(12, allocation.region.name, "a copy meets a line written through a scalar cache");
    }
  }
}

void check_cache_at_exit() {
  for (const auto& [line, writer] : core().grid.line_writers) {
    if (writer.core == core().index && writer.dirty) {
      violate(12, writer.allocation->region.name, "a dirty line is not cleaned before exit");
    }
  }
}

std::int64_t block_index() { return core().index; }
std::int64_t block_count() { return core().grid.report.blocks; }

void set_flag(Pipe from, Pipe to, int id) { core().pipes.set_flag(from, to, id); }
void wait_flag(Pipe from, Pipe to, int id) { core().pipes.wait_flag(from, to, id); }
void barrier(Pipe pipe) { core().pipes.barrier(pipe); }
void barrier_all() { core().pipes.barrier_all(); }

}  // namespace axisfold::ascend::model
