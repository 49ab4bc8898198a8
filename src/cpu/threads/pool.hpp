#pragma once

// axisfold's own workers. They are built to share a machine:
//
// - The caller works too. It only *offers* its job to idle workers, and takes back the offers that
//   are still there when it is done, so it never waits for a worker that has not started.
// - A worker spins briefly after a job, in case another follows, and then sleeps.
// - There is one set of workers for all callers, and each caller takes the place of one.
// - A worker that cannot be started is done without.
// - A child after `fork` starts workers of its own.

namespace axisfold::cpu {

struct SharedWork {
  /// Returns when nothing is left to start. Calls that overlap have different `thread`s.
  void (*run)(void* data, int thread);
  void* data;
  int threads;  ///< `thread` is below this. The caller's is 0.
  int budget;   ///< The most threads that all callers together should keep busy.
  bool is_worth_waking_for;
};

/// Calls `work.run` on this thread, and on as many workers as are free to help.
void share_with_workers(const SharedWork& work);

/// Makes the next call forget the workers. For a child after `fork`, which has none of them.
void abandon_workers();

}  // namespace axisfold::cpu
