#include "axisfold/threads.hpp"

#include <string>

#include "core/checks.hpp"
#include "cpu/threads/threads.hpp"

namespace axisfold {

void set_num_threads(int count) {
  if (count < 1 || count > cpu::kMaxThreads) {
    core::fail("the thread count is " + std::to_string(count) + ", but must be from 1 to " +
               std::to_string(cpu::kMaxThreads));
  }
  cpu::set_thread_count(count);
}

int get_num_threads() { return cpu::thread_count(); }

}  // namespace axisfold
