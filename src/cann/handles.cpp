#include "cann/handles.hpp"

#include <bit>
#include <cstdint>
#include <map>
#include <mutex>
#include <utility>

namespace axisfold::cann {
namespace {

// Handles look like aligned pointers, for clients that tag them, in a range that no process maps.
constexpr std::uintptr_t kFirstHandle = 0x00ac'0000'0000'0000;
constexpr std::uintptr_t kHandleStep = 16;

// At namespace scope, these outlive a client's static objects, whose destructors may close handles.
std::mutex table_mutex;
std::map<const void*, std::shared_ptr<Object>> open_objects;
std::uintptr_t next_handle = kFirstHandle;

}  // namespace

void* open_handle(std::shared_ptr<Object> object) {
  const std::lock_guard lock(table_mutex);
  void* handle = std::bit_cast<void*>(next_handle);
  next_handle += kHandleStep;
  open_objects.emplace(handle, std::move(object));
  return handle;
}

void close_handle(const void* handle) {
  const std::lock_guard lock(table_mutex);
  open_objects.erase(handle);
}

std::shared_ptr<Object> find_object(const void* handle) {
  const std::lock_guard lock(table_mutex);
  const auto found = open_objects.find(handle);
  return found == open_objects.end() ? nullptr : found->second;
}

}  // namespace axisfold::cann
