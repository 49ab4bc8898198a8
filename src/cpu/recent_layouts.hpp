#pragma once

#include <array>
#include <bit>
#include <cstddef>

#include "cpu/worker.hpp"

namespace axisfold::cpu {

/// Planning and laying out a tile take a third of a small call, and depend on no data. This runs
/// jobs and keeps that work for the next job of the same layout. It is for one thread at a time.
class RecentLayouts {
 public:
  void run(const Job& job);

 private:
  /// All that a plan and a tile take from a tensor, beside its shape.
  struct Form {
    DType dtype;
    std::endian byte_order;
    Dims strides;

    template <class AnyView>
    void copy(const AnyView& view);
    template <class AnyView>
    [[nodiscard]] bool matches(const AnyView& view) const;
  };

  struct Entry {
    [[nodiscard]] bool serves(const Job& next) const;
    void start(const Job& next, const plan::Plan& next_plan);

    Worker* worker = nullptr;  ///< In `memory`. Null if the entry serves no job.
    int64_t output_tiles;
    Job job;  ///< The worker reads it. Between calls, its tensors no longer exist.
    Dims shape;
    Form input;
    Form output;
    alignas(plan::Plan) std::byte plan_storage[sizeof(plan::Plan)];
    alignas(kMaxVectorBytes) std::byte memory[kStackScratchBytes];
  };

  std::array<Entry, kRecentLayouts> entries_;
};

}  // namespace axisfold::cpu
