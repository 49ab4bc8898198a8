// Device memory is host memory. Each block's size is remembered, so that overruns can be refused.

#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <map>
#include <memory>
#include <mutex>

#include "cann/runtime/runtime.hpp"

namespace axisfold::cann {
namespace {

constexpr std::size_t kAlignment = 64;

enum class Side { device, host };

struct Block {
  std::size_t size;
  Side side;
};

std::mutex blocks_mutex;
std::map<std::uintptr_t, Block> blocks;  // By first address.

std::uintptr_t number_of(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

void allocate(void** result, const char* name, std::size_t size, Side side) {
  require(static_cast<void*>(result), name);
  if (size == 0) fail(ACL_ERROR_INVALID_PARAM, {"size = 0, but must be positive"});
  // Unlike aligned_alloc, posix_memalign takes the exact size, so a sanitizer sees every overrun.
  void* address = nullptr;
  if (size > std::size_t{std::numeric_limits<std::ptrdiff_t>::max()} ||
      posix_memalign(&address, kAlignment, size) != 0) {
    fail(Fault::no_memory, {"size = ", size, " bytes cannot be allocated"});
  }
  std::unique_ptr<void, void (*)(void*)> owner(address, std::free);
  const std::lock_guard lock(blocks_mutex);
  blocks[number_of(address)] = {size, side};
  *result = owner.release();
}

void release(void* address, const char* name, Side side) {
  require(address, name);
  finish_all_streams();  // Late work may use the block, and would crash the host.
  const std::lock_guard lock(blocks_mutex);
  const auto found = blocks.find(number_of(address));
  if (found == blocks.end() || found->second.side != side) {
    refuse({name, " = ", address, " is not a live block from ",
            side == Side::device ? "aclrtMalloc" : "aclrtMallocHost"});
  }
  blocks.erase(found);
  std::free(address);
}

void check_copy(void* dst, std::size_t capacity, const void* src, std::size_t count, int kind) {
  require(dst, "dst");
  require(src, "src");
  if (kind < ACL_MEMCPY_HOST_TO_HOST || kind > ACL_MEMCPY_INTER_DEVICE_TO_DEVICE) {
    fail(ACL_ERROR_INVALID_PARAM, {"kind = ", kind, " is not an aclrtMemcpyKind"});
  }
  if (count > capacity) refuse({"count = ", count, " exceeds destMax = ", capacity});
  check_allocation(dst, count, "dst");
  check_allocation(src, count, "src");
}

void check_fill(void* address, std::size_t capacity, std::size_t count) {
  require(address, "devPtr");
  if (count > capacity) refuse({"count = ", count, " exceeds maxCount = ", capacity});
  check_allocation(address, count, "devPtr");
}

}  // namespace

// Memory that is not the runtime's has no known end, and passes.
void check_allocation(const void* address, std::uint64_t bytes, const char* name) {
  const std::lock_guard lock(blocks_mutex);
  const auto next = blocks.upper_bound(number_of(address));
  if (next == blocks.begin()) return;
  const auto& [start, block] = *std::prev(next);
  const std::size_t offset = number_of(address) - start;
  if (offset < block.size && bytes > block.size - offset) {
    refuse({name, " = ", address, " needs ", bytes, " bytes, but its allocation ends after ",
            block.size - offset});
  }
}

}  // namespace axisfold::cann

using namespace axisfold::cann;

aclError aclrtMalloc(void** devPtr, size_t size, aclrtMemMallocPolicy /*policy*/) {
  return runtime_call(__func__, [&] { allocate(devPtr, "devPtr", size, Side::device); });
}

aclError aclrtFree(void* devPtr) {
  return runtime_call(__func__, [&] { release(devPtr, "devPtr", Side::device); });
}

aclError aclrtMallocHost(void** hostPtr, size_t size) {
  return runtime_call(__func__, [&] { allocate(hostPtr, "hostPtr", size, Side::host); });
}

aclError aclrtFreeHost(void* hostPtr) {
  return runtime_call(__func__, [&] { release(hostPtr, "hostPtr", Side::host); });
}

aclError aclrtMemcpy(void* dst, size_t destMax, const void* src, size_t count,
                     aclrtMemcpyKind kind) {
  if (count == 0) return ACL_SUCCESS;
  return runtime_call(__func__, [&] {
    check_copy(dst, destMax, src, count, kind);
    std::memmove(dst, src, count);
  });
}

aclError aclrtMemcpyAsync(void* dst, size_t destMax, const void* src, size_t count,
                          aclrtMemcpyKind kind, aclrtStream stream) {
  if (count == 0) return ACL_SUCCESS;
  return runtime_call(__func__, [&] {
    check_stream(stream, ACL_ERROR_RT_STREAM_CONTEXT);
    check_copy(dst, destMax, src, count, kind);
    submit(stream, [=] { std::memmove(dst, src, count); });
  });
}

aclError aclrtMemset(void* devPtr, size_t maxCount, int32_t value, size_t count) {
  return runtime_call(__func__, [&] {
    check_fill(devPtr, maxCount, count);
    std::memset(devPtr, value, count);
  });
}

aclError aclrtMemsetAsync(void* devPtr, size_t maxCount, int32_t value, size_t count,
                          aclrtStream stream) {
  return runtime_call(__func__, [&] {
    check_stream(stream, ACL_ERROR_RT_STREAM_CONTEXT);
    check_fill(devPtr, maxCount, count);
    submit(stream, [=] { std::memset(devPtr, value, count); });
  });
}
