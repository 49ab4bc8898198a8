#include "release.hpp"

#include <atomic>
#include <chrono>
#include <thread>
#include <utility>

#include "core/system/system.hpp"
#include "torch/threads.hpp"

namespace axisfold::python {
namespace {

/// Getting the GIL back can take 5 ms beside a busy Python thread, so it is not asked for often.
constexpr std::int64_t kPollMilliseconds = 100;

std::atomic<unsigned long> main_thread{0};

std::int64_t milliseconds_now() {
  using namespace std::chrono;
  return duration_cast<milliseconds>(steady_clock::now().time_since_epoch()).count();
}

}  // namespace

void note_main_thread() {
  main_thread = nanobind::cast<unsigned long>(
      nanobind::module_::import_("threading").attr("main_thread")().attr("ident"));
  core::on_fork(nullptr, nullptr, [] { main_thread = PyThread_get_thread_ident(); });
}

void ReleaseIfLarge::release() {
  if (released_ != nullptr) return;
  notice_torch();
  if (PyThread_get_thread_ident() == main_thread) {
    Context context = ContextScope::current();
    context.poll = [this] { run_signal_handlers(); };
    polling_.emplace(std::move(context));
  }
  released_ = PyEval_SaveThread();
}

void ReleaseIfLarge::acquire() {
  try {
    PyEval_RestoreThread(std::exchange(released_, nullptr));
  } catch (...) {
    // Before 3.14, an exiting Python ends a daemon thread here, by unwinding its stack. That would
    // abort in the first destructor, so the thread waits for the end of the process, as in 3.14.
    for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
  }
}

void ReleaseIfLarge::run_signal_handlers() {
  const std::int64_t now = milliseconds_now();
  if (next_poll_ == 0) next_poll_ = now + kPollMilliseconds;
  if (now < next_poll_) return;
  acquire();
  {
    // A handler that calls axisfold is not inside this call.
    const ContextScope handlers({});
    if (PyErr_CheckSignals() != 0) throw nanobind::python_error();
  }
  released_ = PyEval_SaveThread();
  next_poll_ = milliseconds_now() + kPollMilliseconds;
}

}  // namespace axisfold::python
