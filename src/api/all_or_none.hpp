#pragma once

// A context's poll may stop a call by throwing. The caller's outputs must then be as they were.

#include <atomic>
#include <functional>
#include <optional>
#include <span>

#include "axisfold/context.hpp"
#include "axisfold/view.hpp"
#include "cpu/threads/threads.hpp"

namespace axisfold::api {

/// While it lives, the context's poll can stop this thread's call until `pass`, and not afterwards.
class PointOfNoReturn {
 public:
  PointOfNoReturn();

  /// Call before the first write, from any thread.
  void pass() { is_passed_ = true; }

 private:
  std::atomic<bool> is_passed_ = false;
  std::optional<ContextScope> scope_;
};

/// `write_all_or_none` in a context that has a poll.
void write_beside_poll(const View& x, std::span<const MutableView* const> outputs,
                       const std::function<void()>& write);

/// Calls `write`, which reads x and fills the `outputs` that are not null. They have been checked.
///
/// Outputs that are tiny beside x are copied first, and put back if `write` throws. Larger ones
/// would cost memory, so `write` is then not stopped. Its time is in proportion to their size.
template <class Write>
void write_all_or_none(const View& x, std::span<const MutableView* const> outputs,
                       const Write& write) {
  if (!cpu::has_poll()) return write();
  write_beside_poll(x, outputs, std::cref(write));
}

template <class Write>
void write_all_or_none(const View& x, const MutableView& output, const Write& write) {
  const MutableView* const only = &output;
  write_all_or_none(x, {&only, 1}, write);
}

}  // namespace axisfold::api
