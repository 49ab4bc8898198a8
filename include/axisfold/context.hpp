#pragma once

#include <functional>

#include "axisfold/export.hpp"

namespace axisfold {

/// Threads that the program supplies, such as those of its own pool.
class AXISFOLD_API Executor {
 public:
  virtual ~Executor() = default;

  /// How many calls of `work` are worth running at once, the calling thread's included.
  [[nodiscard]] virtual int threads() const = 0;

  /// Calls `work(data, i)` once for each i below `count`, and returns when all have returned. They
  /// may run on any threads, in any order, at once or in turn: none waits for another, and one that
  /// starts late finds little left to do. `work` never throws.
  virtual void run(int count, void (*work)(void* data, int index), void* data) = 0;
};

/// Where calls run. No result depends on it.
struct Context {
  /// The most threads for a call, up to 1024. With 0, that is the executor's count or, without
  /// one, the process's (threads.hpp).
  int threads = 0;
  Executor* executor = nullptr;  ///< Takes the place of axisfold's own workers.
  /// A long call runs this on the calling thread, between stretches of its work. If it throws, the
  /// call ends with that exception, and its outputs and any `Moments` are as they were before it.
  /// So a call whose outputs are too large to keep a copy of polls only until it starts to write.
  std::function<void()> poll = nullptr;
};

/// While it lives, every call that this thread makes runs in `context`. Scopes may nest.
class AXISFOLD_API ContextScope {
 public:
  explicit ContextScope(Context context);
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope();

  /// The context of this thread's innermost scope, or the default one.
  static Context current();

 private:
  Context context_;
  const Context* outer_;
};

}  // namespace axisfold
