#pragma once

#include <cstddef>
#include <memory>
#include <new>

#include "cpu/kernels.hpp"
#include "cpu/tuning.hpp"

namespace axisfold::cpu {

/// Uninitialised, vector-aligned memory: on the stack if it is small, so that small calls do not
/// allocate.
class Buffer {
 public:
  explicit Buffer(int64_t bytes) {
    if (bytes > kStackScratchBytes) heap_.reset(new (kAlignment) std::byte[bytes]);
  }

  [[nodiscard]] std::byte* data() { return heap_ ? heap_.get() : stack_; }

 private:
  static constexpr std::align_val_t kAlignment{kMaxVectorBytes};
  struct Release {
    void operator()(std::byte* memory) const { ::operator delete[](memory, kAlignment); }
  };

  std::unique_ptr<std::byte[], Release> heap_;
  alignas(kMaxVectorBytes) std::byte stack_[kStackScratchBytes];
};

}  // namespace axisfold::cpu
