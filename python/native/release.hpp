#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <optional>

#include "axisfold/context.hpp"

namespace axisfold::python {

/// Lets other threads run during a call that is long enough to be worth the handover. On the main
/// thread, signal handlers then run now and then, and one that raises ends the call.
class ReleaseIfLarge {
 public:
  static constexpr std::int64_t kMinElements = std::int64_t{1} << 16;

  explicit ReleaseIfLarge(std::int64_t elements) { release_if_large(elements); }
  ReleaseIfLarge(const ReleaseIfLarge&) = delete;
  ReleaseIfLarge& operator=(const ReleaseIfLarge&) = delete;
  ~ReleaseIfLarge() {
    if (released_ != nullptr) acquire();
  }

  void release_if_large(std::int64_t elements) {
    if (elements >= kMinElements) release();
  }
  /// Whatever the call's size, for one that must wait for a lock.
  void release();

 private:
  void acquire();
  void run_signal_handlers();

  PyThreadState* released_ = nullptr;
  std::optional<ContextScope> polling_;
  std::int64_t next_poll_ = 0;
};

/// Call once, while the module is imported.
void note_main_thread();

}  // namespace axisfold::python
