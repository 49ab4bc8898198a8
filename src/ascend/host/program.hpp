#pragma once

// One call as a list of launches and the memory that they use. Building it touches no device.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "ascend/kernels/launchers.hpp"
#include "ascend/tiling/tensor.hpp"

namespace axisfold::ascend {

enum class Role : std::uint8_t { input, output, updated, workspace };

struct Region {
  const char* name;
  std::uint8_t* begin;
  std::int64_t bytes;
  Role role;
};

/// For a pointer that a launch does not use.
inline constexpr int kNoRegion = -1;

/// A tensor of a program. One in the workspace has no address until the program runs.
struct Operand {
  Tensor tensor;
  int region;
};

class Program {
 public:
  /// What a step has when it runs.
  struct Context {
    const Launchers& launch;
    void* stream;
    std::vector<Region> regions;

    [[nodiscard]] std::uint8_t* at(int region) const {
      return region == kNoRegion ? nullptr : regions[region].begin;
    }
  };
  /// One launch.
  struct Step {
    Launch launch;
    std::function<void(const Context&)> queue;
  };
  using Steps = std::vector<std::shared_ptr<const Step>>;
  /// Called after each launch. It throws to keep the later ones from being queued.
  using LaunchCheck = void (*)();

  /// Adds one of the caller's tensors. Add them in argument order, which `moved_to` relies on.
  Operand use(const char* name, const Tensor& tensor, Role role);
  /// A row-major tensor in the workspace.
  Operand allocate(const char* name, DType dtype, const Dims& shape);
  void add(const Launch& launch, std::function<void(const Context&)> queue);
  /// Ties the program to its tensors' addresses, because they were checked or shaped the tiling.
  void pin() { pinned_ = true; }

  [[nodiscard]] bool is_pinned() const { return pinned_; }
  /// The same launches on tensors at other addresses. Not for a pinned program.
  [[nodiscard]] Program moved_to(std::span<std::byte* const> addresses) const;

  [[nodiscard]] std::int64_t workspace_bytes() const { return workspace_bytes_; }
  [[nodiscard]] std::vector<Region> regions(void* workspace) const;
  [[nodiscard]] const Steps& steps() const { return steps_; }
  /// Queues the launches. `workspace` is device memory of any alignment and contents.
  void run(
      const Launchers& launchers, void* workspace, void* stream, LaunchCheck check = [] {}) const;

 private:
  std::vector<Region> regions_;
  Steps steps_;
  std::int64_t workspace_bytes_ = 0;
  bool pinned_ = false;
};

}  // namespace axisfold::ascend
