#pragma once

#include <exception>
#include <functional>
#include <memory>
#include <vector>

namespace axisfold::ascend::model {

struct Fiber;

/// Copies of one function that take turns on the calling thread, in an order that the caller picks.
/// They stand for cores between SyncAll calls, and for threads between asc_syncthreads calls.
class Fibers {
 public:
  /// A fiber that is still suspended at destruction is dropped without unwinding.
  Fibers(int count, std::function<void()> body);
  Fibers(const Fibers&) = delete;
  Fibers& operator=(const Fibers&) = delete;
  ~Fibers();

  /// Runs a fiber until it suspends (true) or returns (false). Rethrows what it throws.
  bool resume(int index);
  /// Called by the running fiber.
  void suspend();

 private:
  static void enter();

  std::function<void()> body_;
  std::vector<std::unique_ptr<Fiber>> fibers_;
  Fiber* running_ = nullptr;
  std::exception_ptr failure_;
};

}  // namespace axisfold::ascend::model
