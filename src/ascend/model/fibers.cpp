#include "ascend/model/fibers.hpp"

#include <ucontext.h>

#include <array>
#include <cstddef>
#include <mutex>
#include <utility>

// AddressSanitizer must be told of each change of stack. Without it these are null.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
[[gnu::weak, gnu::visibility("default")]] void __sanitizer_start_switch_fiber(void** saved,
                                                                              const void* bottom,
                                                                              std::size_t size);
[[gnu::weak, gnu::visibility("default")]] void __sanitizer_finish_switch_fiber(
    void* saved, const void** old_bottom, std::size_t* old_size);
}
// NOLINTEND(bugprone-reserved-identifier)

namespace axisfold::ascend::model {

struct Context {
  ucontext_t registers;
  const void* stack = nullptr;
  std::size_t stack_bytes = 0;
};

struct Fiber {
  std::array<std::byte, std::size_t{96} * 1024> stack;
  Context own;
  Context caller;
  bool finished = false;
};

namespace {

void arrive(void* saved, Context& from) {
  if (__sanitizer_finish_switch_fiber == nullptr) return;
  __sanitizer_finish_switch_fiber(saved, &from.stack, &from.stack_bytes);
}

/// Returns when `to` switches back, unless `for_good`.
void switch_context(Context& from, Context& to, bool for_good = false) {
  void* saved = nullptr;
  if (__sanitizer_start_switch_fiber != nullptr) {
    __sanitizer_start_switch_fiber(for_good ? nullptr : &saved, to.stack, to.stack_bytes);
  }
  swapcontext(&from.registers, &to.registers);
  arrive(saved, to);
}

thread_local Fibers* entering = nullptr;

// Stacks are reused because touching fresh pages costs more than a small kernel does. They are not
// kept for each thread, whose storage is gone before a client's exit handlers run.
std::mutex spare_mutex;
std::vector<std::unique_ptr<Fiber>> spare_fibers;

std::unique_ptr<Fiber> take_fiber() {
  const std::lock_guard lock(spare_mutex);
  if (spare_fibers.empty()) return std::make_unique_for_overwrite<Fiber>();
  std::unique_ptr<Fiber> fiber = std::move(spare_fibers.back());
  spare_fibers.pop_back();
  return fiber;
}

void return_fiber(std::unique_ptr<Fiber> fiber) {
  const std::lock_guard lock(spare_mutex);
  spare_fibers.push_back(std::move(fiber));
}

}  // namespace

Fibers::Fibers(int count, std::function<void()> body) : body_(std::move(body)), fibers_(count) {}

Fibers::~Fibers() = default;

void Fibers::enter() {
  Fibers& self = *entering;
  Fiber& fiber = *self.running_;
  arrive(nullptr, fiber.caller);
  try {
    self.body_();
  } catch (...) {
    self.failure_ = std::current_exception();
  }
  fiber.finished = true;
  switch_context(fiber.own, fiber.caller, true);
}

bool Fibers::resume(int index) {
  std::unique_ptr<Fiber>& fiber = fibers_[index];
  if (fiber == nullptr) {
    fiber = take_fiber();
    fiber->finished = false;
    fiber->own.stack = fiber->stack.data();
    fiber->own.stack_bytes = fiber->stack.size();
    fiber->caller.registers.uc_stack = {};
    getcontext(&fiber->own.registers);
    fiber->own.registers.uc_stack = {fiber->stack.data(), 0, fiber->stack.size()};
    fiber->own.registers.uc_link = nullptr;
    makecontext(&fiber->own.registers, enter, 0);
    entering = this;
  }
  running_ = fiber.get();
  switch_context(fiber->caller, fiber->own);
  if (!fiber->finished) return true;
  return_fiber(std::move(fiber));
  if (failure_) std::rethrow_exception(failure_);
  return false;
}

void Fibers::suspend() { switch_context(running_->own, running_->caller); }

}  // namespace axisfold::ascend::model
