// The chip that AXISFOLD_SOC names, which the stand-in runtime's one device then models.

#include <optional>

#include "ascend/model/device.hpp"
#include "cann/backend/kernel_backend.hpp"
#include "cann/runtime/runtime.hpp"

namespace axisfold::cann {
namespace {

void run_on_model(const ascend::Platform& platform, const ascend::Program& program, void* workspace,
                  void* /*stream*/) {
  ascend::model::run_and_trace(platform, program, workspace);
}

}  // namespace

std::unique_ptr<Backend> select_backend() {
  const std::optional<ascend::Platform> chip = ascend::model::chosen_chip();
  if (!chip) return cpu_backend();
  return std::make_unique<KernelBackend>(*chip, run_on_model,
                                         "; unset AXISFOLD_SOC to use the CPU engine");
}

}  // namespace axisfold::cann

using namespace axisfold::cann;

aclError aclrtGetResInCurrentThread(aclrtDevResLimitType type, uint32_t* value) {
  return guard(__func__, kRuntimeCodes, [&] {
    require(value, "value");
    if (type != ACL_RT_DEV_RES_VECTOR_CORE) {
      fail(Fault::no_kernel,
           {"type = ", static_cast<int>(type), ", but only vector cores are modelled"});
    }
    const auto chip = axisfold::ascend::model::chosen_chip();
    if (!chip) fail(Fault::no_kernel, {"AXISFOLD_SOC names no chip"});
    *value = chip->cores;
  });
}
