#include "axisfold/threads.hpp"

#include <atomic>
#include <exception>
#include <mutex>
#include <string>
#include <utility>

#include "api/threads.hpp"
#include "axisfold/context.hpp"
#include "core/checks.hpp"
#include "cpu/threads/count.hpp"
#include "cpu/threads/in_rounds.hpp"
#include "cpu/threads/threads.hpp"

namespace axisfold {
namespace {

void check_thread_count(int count, int least) {
  if (count >= least && count <= cpu::kMaxThreads) return;
  core::fail_number("the thread count", count,
                    "be from " + std::to_string(least) + " to " + std::to_string(cpu::kMaxThreads));
}

}  // namespace

void set_num_threads(int count) {
  check_thread_count(count, 1);
  cpu::choose_thread_count(count);
}

int get_num_threads() { return cpu::thread_count(); }

ContextScope::ContextScope(Context context) : context_(std::move(context)) {
  check_thread_count(context_.threads, 0);
  outer_ = std::exchange(cpu::current_context(), &context_);
}

ContextScope::~ContextScope() { cpu::current_context() = outer_; }

Context ContextScope::current() {
  const Context* context = cpu::current_context();
  return context != nullptr ? *context : Context();
}

int api::default_thread_count() { return cpu::default_thread_count(); }
void api::set_default_thread_count(int count) { cpu::set_default_thread_count(count); }
void api::follow_thread_limit(int (*limit)()) { cpu::follow_thread_limit(limit); }
int api::requested_thread_count() { return cpu::requested_thread_count(); }
bool api::is_forked_child() { return cpu::is_forked_child(); }

void api::for_each_item(std::int64_t items, std::int64_t bytes,
                        const std::function<void(std::int64_t)>& body) {
  std::mutex mutex;
  std::exception_ptr error;
  std::atomic<std::int64_t> failed = items;  // The items after it need not run.
  const auto run = [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
    const ContextScope alone({.threads = 1});
    for (std::int64_t item = begin; item < end && item < failed; ++item) {
      try {
        body(item);
      } catch (...) {
        const std::scoped_lock lock(mutex);
        if (item > failed) return;
        failed = item;
        error = std::current_exception();
      }
    }
  };
  cpu::parallel_in_rounds(items, bytes, cpu::useful_threads(items, bytes), run);
  if (error) std::rethrow_exception(error);
}

}  // namespace axisfold
