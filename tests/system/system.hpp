#pragma once

// What the tests ask of the operating system. A build takes posix.cpp or win32.cpp.

#include <cstddef>
#include <cstdint>

namespace axisfold::test {

std::int64_t page_bytes();

/// Zeros, which may be neither read nor written until `allow_access`.
std::byte* map_pages(std::int64_t bytes);
void unmap_pages(std::byte* pages, std::int64_t bytes);
void allow_access(std::byte* pages, std::int64_t bytes, bool is_allowed);

/// Has each forbidden access call `handler` and then try again. Null ends that.
void handle_faults(void (*handler)(const std::byte* address));

int threads_alive();

}  // namespace axisfold::test
