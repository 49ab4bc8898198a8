#include "cann/kernels.hpp"

#include <string>

#include "acl/acl.h"
#include "ascend/host/backend.hpp"
#include "cann/failure.hpp"

namespace axisfold::cann {
namespace {

/// `kernel<<<...>>>` returns nothing, so the thread's last error is the only sign of a refusal.
void check_launch() {
  const aclError status = aclrtGetLastError(ACL_RT_THREAD_LEVEL);
  if (status == ACL_SUCCESS) return;
  const char* reason = aclGetRecentErrMsg();
  fail(Fault::internal, {"the runtime refused a launch with ", status,
                         reason != nullptr ? ": " : "", reason != nullptr ? reason : ""});
}

ascend::Recipe recipe_for_gathering(const Call& call) {
  ascend::Recipe recipe{.op = {}, .tensors = {}, .momentum = call.momentum, .eps = call.eps};
  recipe.tensors.reserve(call.inputs.size() + call.outputs.size());
  for (const std::vector<Tensor>* tensors : {&call.inputs, &call.outputs}) {
    for (const Tensor& tensor : *tensors) {
      recipe.tensors.push_back({tensor.data, tensor.dtype, tensor.shape, tensor.strides});
    }
  }
  return recipe;
}

}  // namespace

const core::Prepared& prepare_for_kernels(const Call& call, const ascend::Platform& platform,
                                          Launcher launcher, core::Arena& arena) {
  const ascend::Backend backend(
      platform, [launcher](const ascend::Platform& chip, const ascend::Program& program,
                           void* workspace, void* stream) {
        aclrtGetLastError(ACL_RT_THREAD_LEVEL);  // An older error is not this call's.
        launcher(chip, program, workspace, stream, check_launch);
      });
  if (call.is_only_a_reduction()) return backend.prepare(Reduction(call).problem(), arena);
  if (call.op == Operator::gather_stats) return backend.prepare(recipe_for_gathering(call), arena);
  if (call.op == Operator::mean && !core::is_float(call.outputs[0].dtype)) {
    throw ascend::NoKernel(platform, "Mean of " + std::string(name_of(call.inputs[0].dtype)));
  }
  const ascend::Conventions conventions{call.fixed_result, call.mean_dtype};
  return backend.prepare(recipe_for(platform, Reduction(call).problem(), conventions), arena);
}

}  // namespace axisfold::cann
