// Serves calls with the Ascend C kernels, on the checking model.

#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "ascend/host/operators.hpp"
#include "ascend/model/device.hpp"
#include "cann/backend/backend.hpp"
#include "cann/failure.hpp"

namespace axisfold::cann {
namespace {

ascend::Tensor on_device(const Tensor& tensor) {
  return {tensor.data, tensor.dtype, tensor.shape, tensor.strides};
}

ascend::Program program_for(const ascend::Platform& platform, const Call& call) {
  const auto input = [&](int place) { return on_device(call.inputs[place]); };
  const auto output = [&](int place) { return on_device(call.outputs[place]); };
  const ascend::Reduction reduction{input(0), output(0), call.axes(), /*keepdim=*/true};
  const ascend::Spread spread{call.correction, call.root, call.fixed_result};
  switch (call.op) {
    case Operator::all:
      return ascend::reduce_all(platform, reduction);
    case Operator::any:
      return ascend::reduce_any(platform, reduction);
    case Operator::mean:
      return ascend::reduce_mean(platform, reduction, call.mean_dtype);
    case Operator::variance:
      if (call.outputs.size() == 1) return ascend::reduce_variance(platform, reduction, spread);
      return ascend::reduce_variance(platform, reduction, spread, output(1));
    case Operator::given_mean_variance:
      return ascend::reduce_std_v2_update(platform, reduction, input(1), spread);
    case Operator::nrm2:
      return ascend::nrm2(platform, input(0), output(0).data);
    case Operator::gather_stats:
      break;
  }
  return ascend::gather_stats(platform, {input(0),
                                         input(1),
                                         input(2),
                                         {output(0), output(1), output(2), output(3)},
                                         call.momentum,
                                         call.eps});
}

class AscendBackend final : public Backend {
 public:
  constexpr explicit AscendBackend(const ascend::Platform& platform) : platform_(platform) {}

  [[nodiscard]] std::string_view soc() const { return platform_.soc; }

  [[nodiscard]] std::uint64_t workspace_size(const Call& call) const override {
    return program(call).workspace_bytes();
  }

  void run(const Call& call, std::span<std::byte> workspace) const override {
    ascend::model::Device device(platform_);
    device.run(program(call), workspace.data());
    const char* trace = std::getenv("AXISFOLD_TRACE");
    if (trace == nullptr || std::string_view(trace) != "1") return;
    for (const ascend::model::Report& report : device.reports()) {
      std::fprintf(stderr, "%s\n", describe(report).c_str());
    }
  }

 private:
  [[nodiscard]] ascend::Program program(const Call& call) const {
    try {
      return program_for(platform_, call);
    } catch (const ascend::NoKernel& lack) {
      fail(Fault::no_kernel, {lack.what(), "; unset AXISFOLD_SOC to use the CPU engine"});
    }
  }

  ascend::Platform platform_;
};

constexpr AscendBackend kChips[] = {AscendBackend(ascend::kAscend310P),
                                    AscendBackend(ascend::kAscend910B),
                                    AscendBackend(ascend::kAscend950)};
static_assert(std::size(kChips) == ascend::kPlatforms.size());

}  // namespace

const Backend& select_backend() {
  const char* soc = std::getenv("AXISFOLD_SOC");
  if (soc == nullptr || *soc == '\0') return cpu_backend();
  for (const AscendBackend& chip : kChips) {
    if (chip.soc() == soc) return chip;
  }
  refuse(
      {"AXISFOLD_SOC = \"", soc, "\", but must be ascend310p, ascend910b or ascend950, or unset"});
}

}  // namespace axisfold::cann
