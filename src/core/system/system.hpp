#pragma once

// What axisfold asks of the operating system. A build takes posix.cpp or win32.cpp.

#include <cstddef>
#include <optional>

namespace axisfold::core {

struct ThreadStart {
  void (*run)(void* data);
  void* data;
  std::size_t stack_bytes;
};

/// Starts a thread that is never joined, and that takes no signal meant for the program. `start`
/// must outlive it. Returns false if the system refuses.
bool start_thread(ThreadStart& start);

/// How many CPUs the threads that this one starts may run on.
int allowed_cpus();

/// The CPU time that the process's container allows, in whole CPUs, rounded down but at least 1.
std::optional<int> cpu_quota();

/// Has the functions called around every `fork`. Any may be null. Windows has no `fork`.
void on_fork(void (*before)(), void (*in_parent)(), void (*in_child)());

/// Whether this process is a copy made by `fork`. Only Linux can tell.
bool was_forked();

/// A function of the program or of a library that it is linked with, or null.
void* find_in_program(const char* symbol);

/// A function of a library that is already loaded, or null. "m" names libm.so, libm.dylib or m.dll.
void* find_in_library(const char* library, const char* symbol);

}  // namespace axisfold::core
