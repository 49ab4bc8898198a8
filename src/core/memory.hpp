#pragma once

// Memory whose size follows the caller's data. Running out of it is reported with the size.

#include <array>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <new>
#include <vector>

namespace axisfold::core {

/// Holds its message in place, since there may be no memory left for a string.
class OutOfMemory : public std::bad_alloc {
 public:
  explicit OutOfMemory(std::int64_t bytes) {
    std::snprintf(message_.data(), message_.size(),
                  "out of memory: axisfold could not allocate %" PRId64 " bytes (%.1f MiB)", bytes,
                  static_cast<double>(bytes) / (1 << 20));
  }

  [[nodiscard]] const char* what() const noexcept override { return message_.data(); }

 private:
  std::array<char, 112> message_{};
};

/// Returns what `allocate` does, which takes `bytes` from the heap.
template <class Allocate>
auto claim_memory(std::int64_t bytes, const Allocate& allocate) {
  try {
    return allocate();
  } catch (const std::bad_alloc&) {
    throw OutOfMemory(bytes);
  }
}

template <class T>
std::vector<T> zeros(std::int64_t count) {
  return claim_memory(count * std::int64_t{sizeof(T)}, [count] { return std::vector<T>(count); });
}

}  // namespace axisfold::core
