#include "cann/backend/kernel_backend.hpp"

#include <utility>

#include "ascend/host/operators.hpp"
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

}  // namespace

std::uint64_t KernelBackend::workspace_size(const Call& call) const {
  return program(call).workspace_bytes();
}

void KernelBackend::run(const Call& call, std::span<std::byte> workspace, void* stream) {
  std::vector<void*> addresses;
  for (const std::vector<Tensor>* tensors : {&call.inputs, &call.outputs}) {
    for (const Tensor& tensor : *tensors) addresses.push_back(tensor.data);
  }
  if (!last_program_ || addresses != last_addresses_) {
    last_program_ = program(call);
    last_addresses_ = std::move(addresses);
  }
  launch_(platform_, *last_program_, workspace.data(), stream);
}

ascend::Program KernelBackend::program(const Call& call) const {
  try {
    return program_for(platform_, call);
  } catch (const ascend::NoKernel& lack) {
    fail(Fault::no_kernel, {lack.what(), advice_});
  }
}

}  // namespace axisfold::cann
