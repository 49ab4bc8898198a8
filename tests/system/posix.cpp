#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <new>

#include "system/system.hpp"

namespace axisfold::test {

std::int64_t page_bytes() { return sysconf(_SC_PAGESIZE); }

std::byte* map_pages(std::int64_t bytes) {
  void* pages = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  return static_cast<std::byte*>(pages);
}

void unmap_pages(std::byte* pages, std::int64_t bytes) { munmap(pages, bytes); }

void allow_access(std::byte* pages, std::int64_t bytes, bool is_allowed) {
  if (mprotect(pages, bytes, is_allowed ? PROT_READ | PROT_WRITE : PROT_NONE) != 0) {
    throw std::bad_alloc();
  }
}

void handle_faults(void (*handler)(const std::byte* address)) {
  static decltype(handler) active = nullptr;
  static struct sigaction earlier{};
  active = handler;
  struct sigaction action{};
  action.sa_flags = SA_SIGINFO;
  action.sa_sigaction = [](int, siginfo_t* fault, void*) {
    active(static_cast<std::byte*>(fault->si_addr));
  };
  if (handler != nullptr) {
    sigaction(SIGSEGV, &action, &earlier);
  } else {
    sigaction(SIGSEGV, &earlier, nullptr);
  }
}

int threads_alive() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

}  // namespace axisfold::test
