#pragma once

// The seam between the C interfaces and whatever does the work.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "cann/backend/call.hpp"

namespace axisfold::cann {

/// One object serves one call, which may be run again at other addresses.
class Backend {
 public:
  virtual ~Backend() = default;

  /// Bytes of scratch memory that `run` needs. Addresses may change before then, so they must not
  /// matter. A back end that cannot serve the call fails here, with `Fault::no_kernel`.
  [[nodiscard]] virtual std::uint64_t workspace_size(const Call& call) const = 0;

  /// `workspace` has at least that size, any alignment and any contents. Tensors may be empty.
  /// On return the work may still be waiting on `stream`.
  virtual void run(const Call& call, std::span<std::byte> workspace, void* stream) = 0;
};

std::unique_ptr<Backend> cpu_backend();

}  // namespace axisfold::cann
