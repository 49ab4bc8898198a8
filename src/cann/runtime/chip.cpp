// The chip that AXISFOLD_SOC names, which the stand-in runtime's one device then models.

#include "cann/runtime/chip.hpp"

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <memory>
#include <optional>

#include "ascend/model/device.hpp"
#include "cann/kernels.hpp"
#include "cann/runtime/engine.hpp"
#include "cann/runtime/runtime.hpp"

namespace axisfold::cann {
namespace {

/// The CPU engine, in its turn among the other work of a late stream.
class QueuedEngine final : public core::Prepared {
 public:
  explicit QueuedEngine(const Call& call) : plan_(prepare_for_engine(call, *arena_)) {}

  [[nodiscard]] std::int64_t workspace_bytes() const override { return plan_.workspace_bytes(); }

  void run(const core::Addresses& addresses, const core::Resources& resources) const override {
    submit(resources.stream,
           [addresses, workspace = resources.workspace, plan = &plan_, keeps_plan = arena_] {
             core::Arena scratch(core::Arena::Lifetime::call);
             plan->run(addresses, {scratch, workspace});
           });
  }

  [[nodiscard]] std::string describe() const override { return plan_.describe(); }

 private:
  /// Shared with the waiting work, which may outlive the executor.
  const std::shared_ptr<core::Arena> arena_ =
      std::make_shared<core::Arena>(core::Arena::Lifetime::any);
  const core::Prepared& plan_;
};

/// The most UB that the runtime lets a launch ask for.
int ub_for_launches(const ascend::Platform& chip) {
  const std::string_view given = setting("AXISFOLD_LAUNCH_UB");
  if (given.empty()) return chip.ub_bytes;
  int bytes = 0;
  const auto [end, error] = std::from_chars(given.data(), given.data() + given.size(), bytes);
  if (error != std::errc() || end != given.data() + given.size() || bytes < 0) {
    refuse({"AXISFOLD_LAUNCH_UB = \"", std::string(given), "\", but must be a number of bytes"});
  }
  return std::min(bytes, chip.ub_bytes);
}

aclError admit(const ascend::Launch& launch, const ascend::Platform& chip, aclrtStream stream) {
  return runtime_call("launch", [&] {
    check_stream(stream, ACL_ERROR_RT_STREAM_CONTEXT);
    if (const int most = ub_for_launches(chip); launch.ub_bytes > most) {
      refuse({"the kernel asks for ", launch.ub_bytes, " bytes of UB, past the limit of ", most});
    }
  });
}

}  // namespace

void run_on_model(const ascend::Platform& chip, const ascend::Program& program, void* workspace,
                  void* stream, ascend::Program::LaunchCheck check) {
  const auto device = std::make_shared<ascend::model::Device>(chip);
  const ascend::Program::Context context = device->load(program, workspace);
  for (const auto& step : program.steps()) {
    if (admit(step->launch, chip, stream) == ACL_SUCCESS) {
      submit(stream, [device, context, step] {
        step->queue(context);
        if (setting("AXISFOLD_TRACE") != "1") return;
        std::fprintf(stderr, "%s\n", describe(device->reports().back()).c_str());
      });
    }
    check();
  }
}

const core::Prepared& prepare_call(const Call& call, core::Arena& arena) {
  if (std::optional<ascend::Platform> chip = ascend::model::chosen_chip()) {
    chip->cores = cores_of_thread(chip->cores);
    return prepare_for_kernels(call, *chip, run_on_model, arena);
  }
  if (streams_are_late()) return arena.make<QueuedEngine>(call);
  return prepare_for_engine(call, arena);
}

const char* advice_without_kernel() { return "; unset AXISFOLD_SOC to use the CPU engine"; }

int vector_cores(aclrtDevResLimitType type) {
  if (type != ACL_RT_DEV_RES_VECTOR_CORE) {
    fail(Fault::no_kernel,
         {"type = ", static_cast<int>(type), ", but only vector cores are modelled"});
  }
  const std::optional<ascend::Platform> chip = ascend::model::chosen_chip();
  if (!chip) fail(Fault::no_kernel, {"AXISFOLD_SOC names no chip"});
  return chip->cores;
}

}  // namespace axisfold::cann
