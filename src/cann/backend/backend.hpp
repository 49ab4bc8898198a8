#pragma once

// The seam between the C interfaces and whatever does the work.

#include <cstddef>
#include <cstdint>
#include <span>

#include "cann/backend/call.hpp"

namespace axisfold::cann {

class Backend {
 public:
  /// Bytes of scratch memory that `run` needs. Addresses may change before then, so they must not
  /// matter. A back end that cannot serve the call fails here, with `Fault::no_kernel`.
  [[nodiscard]] virtual std::uint64_t workspace_size(const Call& call) const = 0;

  /// `workspace` has at least that size, any alignment and any contents. Tensors may be empty.
  virtual void run(const Call& call, std::span<std::byte> workspace) const = 0;

 protected:
  // Trivial, so that a back end still serves the calls that a client makes as it exits.
  ~Backend() = default;
};

const Backend& cpu_backend();

/// The back end for a call that starts now: the chip that AXISFOLD_SOC names, or the CPU engine.
const Backend& select_backend();

}  // namespace axisfold::cann
