#include "forks.hpp"

#include <chrono>
#include <memory>
#include <thread>
#include <utility>

#include "core/system/system.hpp"

namespace axisfold::python {
namespace {

/// How many forks lie between the process that imported the module and this one.
std::atomic<unsigned> generation{0};

std::atomic<int> changes_under_way{0};
std::atomic<bool> is_forking{false};
/// Held for as long as `is_forking` is set. Threads wait on it for the end of the fork.
std::mutex fork_mutex;

void begin_change() {
  // Either the forking thread sees the count, or this one sees the flag.
  for (++changes_under_way; is_forking; ++changes_under_way) {
    --changes_under_way;
    const std::scoped_lock wait(fork_mutex);
  }
}

void end_change() { --changes_under_way; }

void before_fork() {
  fork_mutex.lock();
  is_forking = true;
  while (changes_under_way > 0) std::this_thread::sleep_for(std::chrono::microseconds(100));
}

void after_fork() {
  is_forking = false;
  fork_mutex.unlock();
}

void after_fork_in_child() {
  ++generation;
  changes_under_way = 0;  // A thread may have counted itself, and not yet seen the flag.
  after_fork();
}

}  // namespace

void prepare_for_forks() { core::on_fork(before_fork, after_fork, after_fork_in_child); }

NoFork::NoFork() { begin_change(); }

NoFork::~NoFork() { end_change(); }

void NoFork::allow_at_polls() {
  Context context = ContextScope::current();
  context.poll = [outer = std::move(context.poll)] {
    end_change();
    try {
      if (outer) outer();
    } catch (...) {
      begin_change();
      throw;
    }
    begin_change();
  };
  polling_.emplace(std::move(context));
}

struct MutexPerProcess::Slot {
  unsigned made_in = generation;
  std::recursive_mutex mutex;
};

MutexPerProcess::MutexPerProcess() : slot_(new Slot) {}

// The mutex of an earlier process may be locked for good, so it is never destroyed.
MutexPerProcess::~MutexPerProcess() {
  if (slot_.load()->made_in == generation) delete slot_.load();
}

std::recursive_mutex& MutexPerProcess::get() {
  Slot* slot = slot_;
  if (slot->made_in == generation) return slot->mutex;
  auto fresh = std::make_unique<Slot>();
  return slot_.compare_exchange_strong(slot, fresh.get()) ? fresh.release()->mutex : slot->mutex;
}

}  // namespace axisfold::python
