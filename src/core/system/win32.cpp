#include <process.h>
#include <windows.h>

#include <algorithm>
#include <array>
#include <bit>

#include "core/system/system.hpp"

namespace axisfold::core {
namespace {

void* find_in_module(HMODULE module, const char* symbol) {
  return module != nullptr ? reinterpret_cast<void*>(GetProcAddress(module, symbol)) : nullptr;
}

}  // namespace

bool start_thread(ThreadStart& start) {
  const auto entry = [](void* argument) -> unsigned {
    const auto& given = *static_cast<const ThreadStart*>(argument);
    given.run(given.data);
    return 0;
  };
  // The thread outlives any FreeLibrary, and so must its code.
  HMODULE module = nullptr;
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS,
                     reinterpret_cast<LPCWSTR>(&start_thread), &module);
  const std::uintptr_t thread = _beginthreadex(nullptr, start.stack_bytes, entry, &start,
                                               STACK_SIZE_PARAM_IS_A_RESERVATION, nullptr);
  if (thread != 0) CloseHandle(reinterpret_cast<HANDLE>(thread));
  return thread != 0;
}

// A new thread has the affinity of its process, and not that of the thread that starts it.
int allowed_cpus() {
  // A mask covers one group of at most 64 CPUs. Since Windows 11, a process may span several.
  std::array<USHORT, 64> groups{};
  USHORT group_count = groups.size();
  if (GetProcessGroupAffinity(GetCurrentProcess(), &group_count, groups.data()) &&
      group_count > 1) {
    DWORD count = 0;
    for (int i = 0; i < group_count; ++i) count += GetActiveProcessorCount(groups[i]);
    return static_cast<int>(count);
  }
  DWORD_PTR allowed = 0;
  DWORD_PTR present = 0;
  GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present);
  return std::max(std::popcount(allowed), 1);
}

// A container is a job, whose cap is in ten-thousandths of all the machine's CPUs.
std::optional<int> cpu_quota() {
  constexpr DWORD kCapped =
      JOB_OBJECT_CPU_RATE_CONTROL_ENABLE | JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP;
  JOBOBJECT_CPU_RATE_CONTROL_INFORMATION rate{};
  if (!QueryInformationJobObject(nullptr, JobObjectCpuRateControlInformation, &rate, sizeof(rate),
                                 nullptr) ||
      (rate.ControlFlags & kCapped) != kCapped) {
    return std::nullopt;
  }
  // The cap was rounded down when it was set: 2 CPUs of 12 are 1,666.
  const DWORD cpus = (rate.CpuRate + 1) * GetActiveProcessorCount(ALL_PROCESSOR_GROUPS) / 10000;
  return std::max(static_cast<int>(cpus), 1);
}

void on_fork(void (* /*before*/)(), void (* /*in_parent*/)(), void (* /*in_child*/)()) {}

bool was_forked() { return false; }

// Only the program's own imports count. What a plug-in has loaded is that plug-in's affair.
void* find_in_program(const char* symbol) {
  const HMODULE program = GetModuleHandleW(nullptr);
  const auto* base = reinterpret_cast<const char*>(program);
  const auto* headers = reinterpret_cast<const IMAGE_NT_HEADERS*>(
      base + reinterpret_cast<const IMAGE_DOS_HEADER*>(base)->e_lfanew);
  const auto& table = headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IMPORT];
  const auto* entry = reinterpret_cast<const IMAGE_IMPORT_DESCRIPTOR*>(base + table.VirtualAddress);
  void* found = find_in_module(program, symbol);
  for (; found == nullptr && table.Size != 0 && entry->Name != 0; ++entry) {
    found = find_in_library(base + entry->Name, symbol);
  }
  return found;
}

void* find_in_library(const char* library, const char* symbol) {
  return find_in_module(GetModuleHandleA(library), symbol);
}

}  // namespace axisfold::core
