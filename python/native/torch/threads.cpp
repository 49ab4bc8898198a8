#include "threads.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <stdexcept>

#include "api/threads.hpp"
#include "library.hpp"

namespace axisfold::python {
namespace {

/// Kept here because `find_torch_library` may need the GIL, which the engine does not hold when it
/// asks for threads.
std::atomic<const TorchLibrary*> noticed_torch{nullptr};

int torch_thread_count() {
  std::uint32_t count = 1;
  noticed_torch.load()->get_num_threads(&count);
  return static_cast<int>(count);
}

}  // namespace

void notice_torch() {
  if (noticed_torch != nullptr) return;
  if (const TorchLibrary* library = find_torch_library()) {
    noticed_torch = library;
    api::follow_thread_limit(torch_thread_count);
  }
}

// PyTorch's workers do not survive a fork, and a child that waits for them hangs. axisfold's do.
OnTorchThreads::OnTorchThreads()
    : scope_({.executor = api::is_forked_child() ? nullptr : static_cast<Executor*>(this)}) {
  torch_library();
  notice_torch();
}

// The caller's affinity sets no limit here: OMP_PROC_BIND may bind it to one CPU, and each of
// PyTorch's workers to another.
int OnTorchThreads::threads() const {
  return std::min(torch_thread_count(), api::requested_thread_count());
}

void OnTorchThreads::run(int count, void (*work)(void*, int), void* data) {
  struct Work {
    void (*run)(void*, int);
    void* data;
  } given{work, data};
  const TorchLibrary::RangeBody body = [](std::int64_t begin, std::int64_t end, void* erased) {
    const Work& each = *static_cast<const Work*>(erased);
    for (std::int64_t i = begin; i < end; ++i) each.run(each.data, static_cast<int>(i));
  };
  if (noticed_torch.load()->parallel_for(0, count, 1, body, &given) != 0) {
    throw std::runtime_error("PyTorch could not run axisfold's work on its threads");
  }
}

}  // namespace axisfold::python
