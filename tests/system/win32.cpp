#include <windows.h>
// It needs the types of the header above.
#include <tlhelp32.h>

#include <new>

#include "system/system.hpp"

namespace axisfold::test {

std::int64_t page_bytes() { return 4096; }

std::byte* map_pages(std::int64_t bytes) {
  void* pages = VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_NOACCESS);
  if (pages == nullptr) throw std::bad_alloc();
  return static_cast<std::byte*>(pages);
}

void unmap_pages(std::byte* pages, std::int64_t /*bytes*/) { VirtualFree(pages, 0, MEM_RELEASE); }

void allow_access(std::byte* pages, std::int64_t bytes, bool is_allowed) {
  DWORD earlier = 0;
  if (!VirtualProtect(pages, bytes, is_allowed ? PAGE_READWRITE : PAGE_NOACCESS, &earlier)) {
    throw std::bad_alloc();
  }
}

void handle_faults(void (*handler)(const std::byte* address)) {
  static decltype(handler) active = nullptr;
  static void* registration = nullptr;
  active = handler;
  if (handler == nullptr) {
    RemoveVectoredExceptionHandler(registration);
    return;
  }
  registration = AddVectoredExceptionHandler(1, [](EXCEPTION_POINTERS* fault) -> LONG {
    const EXCEPTION_RECORD& record = *fault->ExceptionRecord;
    if (record.ExceptionCode != EXCEPTION_ACCESS_VIOLATION) return EXCEPTION_CONTINUE_SEARCH;
    active(reinterpret_cast<const std::byte*>(record.ExceptionInformation[1]));
    return EXCEPTION_CONTINUE_EXECUTION;
  });
}

int threads_alive() {
  const HANDLE snapshot = CreateToolhelp32Snapshot(TH32CS_SNAPTHREAD, 0);
  THREADENTRY32 thread{};
  thread.dwSize = sizeof(thread);
  int count = 0;
  for (BOOL found = Thread32First(snapshot, &thread); found;
       found = Thread32Next(snapshot, &thread)) {
    count += thread.th32OwnerProcessID == GetCurrentProcessId() ? 1 : 0;
  }
  CloseHandle(snapshot);
  return count;
}

}  // namespace axisfold::test
