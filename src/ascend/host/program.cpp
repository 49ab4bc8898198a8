#include "ascend/host/program.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "ascend/tiling/arithmetic.hpp"
#include "axisfold/error.hpp"

namespace axisfold::ascend {
namespace {

constexpr std::int64_t kMaxWorkspaceBytes = std::int64_t{1} << 48;

}  // namespace

Operand Program::use(const char* name, const Tensor& tensor, Role role) {
  if (tensor.strides.size() != tensor.shape.size() ||
      std::ranges::any_of(tensor.strides, [](std::int64_t stride) { return stride < 0; })) {
    throw Error(Error::Kind::value,
                std::string(name) + " needs one stride for each axis, and none negative");
  }
  regions_.push_back({name, static_cast<std::uint8_t*>(tensor.data), tensor.reach(), role});
  return {tensor, static_cast<int>(regions_.size()) - 1};
}

Operand Program::allocate(const char* name, DType dtype, const Dims& shape) {
  const Tensor tensor = row_major(nullptr, dtype, shape);
  if (tensor.size() > (kMaxWorkspaceBytes - workspace_bytes_) / size_of(dtype)) {
    throw Error(Error::Kind::value, std::string("the workspace overflows with ") + name + " of " +
                                        std::to_string(tensor.size()) + " elements");
  }
  workspace_bytes_ += round_up(tensor.reach(), kCacheLineBytes);
  return use(name, tensor, Role::workspace);
}

void Program::add(const Launch& launch, std::function<void(const Context&)> queue) {
  steps_.push_back(std::make_shared<const Step>(Step{launch, std::move(queue)}));
}

Program Program::moved_to(std::span<std::byte* const> addresses) const {
  Program moved = *this;
  auto address = addresses.begin();
  for (Region& region : moved.regions_) {
    if (region.role != Role::workspace) region.begin = reinterpret_cast<std::uint8_t*>(*address++);
  }
  return moved;
}

std::vector<Region> Program::regions(void* workspace) const {
  std::vector<Region> placed = regions_;
  auto* next = static_cast<std::uint8_t*>(workspace);
  for (Region& region : placed) {
    if (region.role != Role::workspace) continue;
    region.begin = next;
    next += round_up(region.bytes, kCacheLineBytes);
  }
  return placed;
}

void Program::run(const Launchers& launchers, void* workspace, void* stream,
                  LaunchCheck check) const {
  const Context context{launchers, stream, regions(workspace)};
  for (const auto& step : steps_) {
    step->queue(context);
    check();
  }
}

}  // namespace axisfold::ascend
