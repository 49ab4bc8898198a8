#pragma once

// One call as a list of launches and the memory that they use. Building it touches no device.

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "ascend/kernels/launchers.hpp"
#include "ascend/tiling/tensor.hpp"

namespace axisfold::ascend {

enum class Role : std::uint8_t { input, output, updated, workspace };

struct Region {
  std::string name;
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
  using Step = std::function<void(const Context&)>;

  Operand use(const char* name, const Tensor& tensor, Role role);
  /// A row-major tensor in the workspace.
  Operand allocate(const char* name, DType dtype, const Dims& shape);
  void add(Step step) { steps_.push_back(std::move(step)); }

  [[nodiscard]] std::int64_t workspace_bytes() const { return workspace_bytes_; }
  [[nodiscard]] std::vector<Region> regions(void* workspace) const;
  /// Queues the launches. `workspace` is device memory of any alignment and contents.
  void run(const Launchers& launchers, void* workspace, void* stream) const;

 private:
  std::vector<Region> regions_;
  std::vector<Step> steps_;
  std::int64_t workspace_bytes_ = 0;
};

}  // namespace axisfold::ascend
