// SIMT functions (M16). Their UB accesses are raw pointers, which the model cannot watch. So it
// runs each function twice from the same UB, threads ascending and descending: every pair of
// threads then has had both orders, and a race shows as a difference.

#include <algorithm>
#include <cstring>
#include <vector>

#include "ascend/model/core.hpp"
#include "ascend/model/violation.hpp"

namespace axisfold::ascend::model {
namespace {

// A quiet NaN. Float arithmetic keeps its payload, and so spreads the poison.
constexpr std::uint32_t kPoisonWord = 0x7FD5A5A5;

struct Threads {
  Fibers& fibers;
  std::uint32_t count;
  bool counts_reads;
  std::uint32_t running = 0;
};

thread_local Threads* threads = nullptr;

void run_once(std::uint32_t count, bool ascending, Body body) {
  Fibers fibers(static_cast<int>(count), body);
  Threads group{fibers, count, ascending};
  threads = &group;
  for (bool at_barrier = true; at_barrier;) {
    for (std::uint32_t turn = 0; turn < count; ++turn) {
      group.running = ascending ? turn : count - 1 - turn;
      const bool waits = fibers.resume(static_cast<int>(group.running));
      if (turn == 0) at_barrier = waits;
      if (waits != at_barrier) violate(16, "asc_syncthreads", "not every thread reaches it");
    }
  }
  threads = nullptr;
}

/// A buffer that the function was given a pointer into.
struct Shared {
  Buffer* buffer;
  std::vector<std::uint8_t> other_run;
};

Shared share(Buffer& buffer) {
  const Bytes bytes = write_local({&buffer, 0, buffer.lease}, buffer.whole().size);
  for (std::int64_t at = 0; at < bytes.size; at += 4) {
    if (bytes.part(at, 4).poisoned()) std::memcpy(bytes.data + at, &kPoisonWord, 4);
  }
  return {&buffer, {bytes.data, bytes.data + bytes.size}};
}

void check_and_release(const Shared& shared) {
  const Bytes bytes = shared.buffer->whole();
  if (!shared.buffer->margins_intact()) violate(3, shared.buffer->name, "a thread writes outside");
  if (!std::equal(bytes.data, bytes.data + bytes.size, shared.other_run.begin())) {
    violate(16, shared.buffer->name, "its contents depend on the order of threads");
  }
  for (std::int64_t at = 0; at < bytes.size; at += 4) {
    bytes.part(at, 4).set_poison(std::memcmp(bytes.data + at, &kPoisonWord, 4) == 0);
  }
}

Buffer* buffer_holding(const void* pointer) {
  for (Buffer& buffer : core().buffers) {
    const Bytes bytes = buffer.whole();
    if (!std::less<const void*>()(pointer, bytes.data) &&
        std::less<const void*>()(pointer, bytes.data + bytes.size)) {
      return &buffer;
    }
  }
  return nullptr;
}

}  // namespace

std::uint64_t address_of(const Local& tensor) {
  return reinterpret_cast<std::uintptr_t>(buffer_of(tensor).whole().data + tensor.offset);
}

void run_threads(std::int64_t count, std::initializer_list<const void*> pointers, Body body) {
  Core& self = core();
  if (count < 1 || count > kMaxThreads) {
    violate(16, "asc_vf_call", std::to_string(count) + " threads are outside 1 to 2048");
  }
  if (self.grid.ub_declared > self.grid.platform.ub_bytes - kSimtCacheBytes) {
    violate(16, "asc_vf_call", "less than 32 KiB of UB is left as its cache");
  }
  self.pipes.issue(Pipe::V);
  ++self.grid.report.vector_calls;
  std::vector<Shared> shared;
  for (const void* pointer : pointers) {
    if (Buffer* buffer = buffer_holding(pointer)) {
      if (std::ranges::count(shared, buffer, &Shared::buffer) == 0) {
        shared.push_back(share(*buffer));
      }
    } else if (pointer != nullptr && locate(pointer).allocation == nullptr) {
      violate(16, "asc_vf_call", "a pointer is neither to UB nor to global memory");
    }
  }
  run_once(static_cast<std::uint32_t>(count), false, body);
  for (Shared& each : shared) {
    std::swap_ranges(each.other_run.begin(), each.other_run.end(), each.buffer->whole().data);
  }
  run_once(static_cast<std::uint32_t>(count), true, body);
  for (const Shared& each : shared) check_and_release(each);
}

std::uint32_t thread_index() { return threads->running; }
std::uint32_t thread_count() { return threads->count; }
void sync_threads() { threads->fibers.suspend(); }

float thread_load(const float* address) {
  const Global at = locate(address);
  Allocation& allocation = allocation_of(at);
  const Bytes bytes = allocation.touch(at.offset, sizeof(float), Use::read);
  if (!allocation.read_only() && bytes.poisoned()) {
    violate(6, allocation.region.name, "a thread loads bytes that nothing defined");
  }
  if (threads->counts_reads) core().count_read(bytes.size);
  return *address;
}

}  // namespace axisfold::ascend::model
