#include "ascend/host/backend.hpp"

#include <string>

#include "ascend/host/program_cache.hpp"
#include "core/checks.hpp"

namespace axisfold::ascend {
namespace {

// At namespace scope, it outlives a client's static objects, whose destructors may make calls.
ProgramCache kept_programs(1024);

class KernelPlan final : public core::Prepared {
 public:
  KernelPlan(const Platform& platform, Backend::Queue queue, Recipe recipe)
      : platform_(platform),
        queue_(std::move(queue)),
        recipe_(std::move(recipe)),
        program_(kept_programs.find(platform_, recipe_,
                                    [this] { return program_for(platform_, recipe_); })) {}

  [[nodiscard]] std::int64_t workspace_bytes() const override {
    return program_->workspace_bytes();
  }

  void run(const core::Addresses& addresses, const core::Resources& resources) const override {
    if (std::ssize(resources.workspace) < workspace_bytes()) {
      core::fail("the workspace has " + std::to_string(resources.workspace.size()) +
                 " bytes, but the plan needs " + std::to_string(workspace_bytes()));
    }
    queue_(platform_, program_at(addresses), resources.workspace.data(), resources.stream);
  }

  [[nodiscard]] std::string describe() const override {
    return "launches: " + std::to_string(program_->steps().size()) +
           "\nworkspace: " + std::to_string(workspace_bytes()) + " bytes\nchip: " + platform_.soc;
  }

 private:
  [[nodiscard]] Program program_at(const core::Addresses& addresses) const {
    if (!program_->is_pinned()) return program_->moved_to(addresses);
    Recipe moved = recipe_;
    for (std::size_t i = 0; i < moved.tensors.size(); ++i) moved.tensors[i].data = addresses[i];
    return program_for(platform_, moved);
  }

  const Platform platform_;
  const Backend::Queue queue_;
  const Recipe recipe_;
  const ProgramCache::Shared program_;  // Outlasts its place in the cache.
};

}  // namespace

const core::Prepared& Backend::prepare(const core::Problem& problem, core::Arena& arena) const {
  return prepare(recipe_for(platform_, problem, {}), arena);
}

const core::Prepared& Backend::prepare(Recipe recipe, core::Arena& arena) const {
  return arena.make<KernelPlan>(platform_, queue_, std::move(recipe));
}

}  // namespace axisfold::ascend
