#include <dlfcn.h>
#include <pthread.h>
#if defined(__APPLE__)
#include <mach-o/dyld.h>
#else
#include <sched.h>
#endif

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <string>
#include <string_view>
#include <thread>

#include "core/system/proc_files.hpp"
#include "core/system/system.hpp"

namespace axisfold::core {
namespace {

#if defined(__APPLE__)

void name_this_thread() { pthread_setname_np("axisfold"); }

/// A bare name would be searched for in folders, and not among the libraries that are loaded.
std::string loaded_name(const std::string& library) {
  std::string file = "/lib" + library + ".dylib";
  for (std::uint32_t i = 0; const char* path = _dyld_get_image_name(i); ++i) {
    if (std::string_view(path).ends_with(file)) return path;
  }
  return file;
}

#else

void name_this_thread() { pthread_setname_np(pthread_self(), "axisfold"); }

std::string loaded_name(const std::string& library) { return "lib" + library + ".so"; }

#endif

}  // namespace

bool start_thread(ThreadStart& start) {
  const auto entry = [](void* argument) -> void* {
    name_this_thread();
    const auto& given = *static_cast<const ThreadStart*>(argument);
    given.run(given.data);
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_attr_setstacksize(&attributes, start.stack_bytes);
  // The new thread inherits this mask.
  sigset_t blocked;
  sigset_t callers;
  sigfillset(&blocked);
  for (const int own : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGSYS, SIGTRAP, SIGPROF}) {
    sigdelset(&blocked, own);
  }
  pthread_sigmask(SIG_BLOCK, &blocked, &callers);
  pthread_t thread;
  // The thread-local data of a program may need more room than the stack that is asked for.
  int error = pthread_create(&thread, &attributes, entry, &start);
  if (error == EINVAL) {
    error = pthread_create(&thread, nullptr, entry, &start);
    if (error == 0) pthread_detach(thread);
  }
  pthread_sigmask(SIG_SETMASK, &callers, nullptr);
  pthread_attr_destroy(&attributes);
  return error == 0;
}

int allowed_cpus() {
#if defined(__APPLE__)
  return static_cast<int>(std::max(std::thread::hardware_concurrency(), 1U));
#else
  // Linux refuses a mask with fewer bits than it has CPUs, and can be built for up to 8192.
  std::array<cpu_set_t, 8192 / CPU_SETSIZE> mask{};
  if (sched_getaffinity(0, sizeof(mask), mask.data()) != 0) return 1;
  return CPU_COUNT_S(sizeof(mask), mask.data());
#endif
}

std::optional<int> cpu_quota() { return control_group_quota("/"); }

void on_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  pthread_atfork(before, in_parent, in_child);
}

bool was_forked() { return forked_without_exec("/"); }

void* find_in_program(const char* symbol) { return dlsym(RTLD_DEFAULT, symbol); }

void* find_in_library(const char* library, const char* symbol) {
  void* const handle = dlopen(loaded_name(library).c_str(), RTLD_LAZY | RTLD_NOLOAD);
  return handle != nullptr ? dlsym(handle, symbol) : nullptr;
}

}  // namespace axisfold::core
