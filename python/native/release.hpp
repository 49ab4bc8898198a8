#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <optional>

namespace axisfold::python {

/// Lets other threads run during a call that is long enough to be worth the handover.
class ReleaseIfLarge {
 public:
  static constexpr std::int64_t kMinElements = std::int64_t{1} << 16;

  explicit ReleaseIfLarge(std::int64_t elements) { release_if_large(elements); }

  void release_if_large(std::int64_t elements) {
    if (elements >= kMinElements) release();
  }

  /// For a small call that must wait.
  void release() {
    if (!released_) released_.emplace();
  }

 private:
  std::optional<nanobind::gil_scoped_release> released_;
};

}  // namespace axisfold::python
