#pragma once

// A child of `fork` has only the thread that forked. What other threads were doing stays half done
// there, and their locks stay locked.

#include <atomic>
#include <mutex>
#include <optional>

#include "axisfold/context.hpp"

namespace axisfold::python {

/// Call once, while the module is imported.
void prepare_for_forks();

/// While it lives, a fork waits, so that the child sees all of a change or none of it. The forking
/// thread may hold the GIL and any lock, so this thread must not wait for those meanwhile.
class NoFork {
 public:
  NoFork();
  NoFork(const NoFork&) = delete;
  NoFork& operator=(const NoFork&) = delete;
  ~NoFork();

  /// From now on a fork may happen wherever the engine polls, which it does only while the change
  /// has not begun. So a fork waits for one round of a long call, and a poll may take the GIL.
  void allow_at_polls();

 private:
  std::optional<ContextScope> polling_;
};

/// A recursive mutex that every child finds unlocked.
class MutexPerProcess {
 public:
  MutexPerProcess();
  MutexPerProcess(const MutexPerProcess&) = delete;
  MutexPerProcess& operator=(const MutexPerProcess&) = delete;
  ~MutexPerProcess();

  std::recursive_mutex& get();

 private:
  struct Slot;
  std::atomic<Slot*> slot_;
};

}  // namespace axisfold::python
