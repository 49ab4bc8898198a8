#pragma once

#include <optional>
#include <vector>

#include "ascend/host/program.hpp"
#include "ascend/tiling/platform.hpp"
#include "cann/backend/backend.hpp"

namespace axisfold::cann {

/// Serves a call with the Ascend C kernels.
class KernelBackend final : public Backend {
 public:
  /// Queues a program's launches, on a card or on the model.
  using Launch = void (*)(const ascend::Platform&, const ascend::Program&, void* workspace,
                          void* stream);

  /// `advice` follows the message for a call that has no kernel.
  KernelBackend(const ascend::Platform& platform, Launch launch, const char* advice = "")
      : platform_(platform), launch_(launch), advice_(advice) {}

  [[nodiscard]] std::uint64_t workspace_size(const Call& call) const override;
  void run(const Call& call, std::span<std::byte> workspace, void* stream) override;

 private:
  [[nodiscard]] ascend::Program program(const Call& call) const;

  ascend::Platform platform_;
  Launch launch_;
  const char* advice_;
  // Tiling can take longer than a small kernel, so a call that is repeated in place keeps it.
  std::optional<ascend::Program> last_program_;
  std::vector<void*> last_addresses_;
};

}  // namespace axisfold::cann
