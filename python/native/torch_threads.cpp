#include "torch_threads.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <stdexcept>

#include "api/threads.hpp"
#include "axisfold/context.hpp"

namespace axisfold::python {
namespace {

// Both return 0 for success.
using GetNumThreads = std::int32_t (*)(std::uint32_t* count);
using RangeBody = void (*)(std::int64_t begin, std::int64_t end, void* data);
using ParallelFor = std::int32_t (*)(std::int64_t begin, std::int64_t end, std::int64_t grain,
                                     RangeBody body, void* data);

std::atomic<GetNumThreads> torch_get_num_threads{nullptr};
std::atomic<ParallelFor> torch_parallel_for{nullptr};
std::atomic<bool> has_looked_for_library{false};

int torch_thread_count() {
  std::uint32_t count = 1;
  torch_get_num_threads.load()(&count);
  return static_cast<int>(count);
}

class TorchExecutor final : public Executor {
 public:
  /// The caller's affinity says nothing here: OMP_PROC_BIND gives each worker a CPU of its own.
  [[nodiscard]] int threads() const override {
    return std::min(torch_thread_count(), api::requested_thread_count());
  }

  void run(int count, void (*work)(void*, int), void* data) override {
    struct Work {
      void (*run)(void*, int);
      void* data;
    } given{work, data};
    const RangeBody body = [](std::int64_t begin, std::int64_t end, void* erased) {
      const Work& each = *static_cast<const Work*>(erased);
      for (std::int64_t i = begin; i < end; ++i) each.run(each.data, static_cast<int>(i));
    };
    if (torch_parallel_for.load()(0, count, 1, body, &given) != 0) {
      throw std::runtime_error("PyTorch could not run axisfold's work on its threads");
    }
  }
};

nanobind::object on_torch_threads(const nanobind::callable& function, const nanobind::args& args,
                                  const nanobind::kwargs& kwargs) {
  notice_torch();
  if (torch_parallel_for == nullptr) {
    throw std::runtime_error(
        "axisfold.torch needs PyTorch 2.10 or later, and found no torch_parallel_for in "
        "libtorch_cpu");
  }
  TorchExecutor executor;
  // PyTorch's workers do not survive a fork, and a child that waits for them hangs. axisfold's do.
  const ContextScope scope({.executor = api::is_forked_child() ? nullptr : &executor});
  PyObject* result = PyObject_Call(function.ptr(), args.ptr(), kwargs.ptr());
  if (result == nullptr) throw nanobind::python_error();
  return nanobind::steal(result);
}

}  // namespace

void notice_torch() {
  static PyObject* const extension = PyUnicode_InternFromString("torch._C");
  if (has_looked_for_library || PyDict_Contains(PyImport_GetModuleDict(), extension) != 1) return;
  if (void* library = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD)) {
    torch_get_num_threads =
        reinterpret_cast<GetNumThreads>(dlsym(library, "torch_get_num_threads"));
    if (torch_get_num_threads != nullptr) {
      torch_parallel_for = reinterpret_cast<ParallelFor>(dlsym(library, "torch_parallel_for"));
      api::follow_thread_limit(torch_thread_count);
    }
  }
  has_looked_for_library = true;
}

void bind_torch_threads(nanobind::module_& module) {
  module.def("on_torch_threads", on_torch_threads);
}

}  // namespace axisfold::python
