#pragma once

#include <functional>
#include <utility>

#include "ascend/host/recipe.hpp"
#include "core/backend.hpp"

namespace axisfold::ascend {

/// The Ascend C kernels behind the seam. Every `prepare` throws `NoKernel` for what they cannot
/// run. So may a run, for an address that a kernel cannot read.
class Backend final : public core::Backend {
 public:
  /// Puts a program's launches on a stream, of a card or of the model.
  using Queue = std::function<void(const Platform&, const Program&, void* workspace, void* stream)>;

  Backend(const Platform& platform, Queue queue) : platform_(platform), queue_(std::move(queue)) {}

  const core::Prepared& prepare(const core::Problem& problem, core::Arena& arena) const override;
  /// For the parts of CANN's operators that a `Problem` cannot express.
  const core::Prepared& prepare(Recipe recipe, core::Arena& arena) const;

 private:
  Platform platform_;
  Queue queue_;
};

}  // namespace axisfold::ascend
