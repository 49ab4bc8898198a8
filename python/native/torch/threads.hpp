#pragma once

#include "axisfold/context.hpp"

namespace axisfold::python {

/// From the time that PyTorch is imported, the default thread count stays within its own.
void notice_torch();

/// While it lives, this thread's calls run on PyTorch's workers.
class OnTorchThreads final : Executor {
 public:
  OnTorchThreads();

 private:
  [[nodiscard]] int threads() const override;
  void run(int count, void (*work)(void*, int), void* data) override;

  const ContextScope scope_;
};

}  // namespace axisfold::python
