#include "card/estimate/kernel_time.hpp"

#include <random>
#include <utility>
#include <vector>

#include "ascend/host/operators.hpp"
#include "ascend/model/device.hpp"
#include "ascend/model/numbers.hpp"
#include "ascend/model/pipes.hpp"
#include "ascend/tiling/cycles.hpp"
#include "ascend/tiling/infer.hpp"

namespace axisfold::ascend::estimate {
namespace {

using Memory = std::vector<std::uint8_t>;

Platform chip() { return find_platform(kChip).value_or(Platform{}); }

Tensor input_at(void* data, const Workload& workload) {
  Tensor x = row_major(data, workload.dtype, workload.shape);
  if (!workload.strides.empty()) x.strides = workload.strides;
  return x;
}

Memory random_floats(const Workload& workload) {
  const std::int64_t size = size_of(workload.dtype);
  model::Type type = model::Type::float32;
  if (workload.dtype == DType::float16) type = model::Type::half;
  if (workload.dtype == DType::bfloat16) type = model::Type::bfloat16;
  std::minstd_rand engine;
  std::vector<float> values(input_bytes(workload) / size);
  for (float& value : values) value = 1 + static_cast<float>(engine()) * 0x1p-31F;
  Memory memory(input_bytes(workload));
  model::encode(type, values, memory.data());
  return memory;
}

Time time_of(const Program& program) {
  Memory workspace(program.workspace_bytes());
  model::Device device(chip());
  device.run(program, workspace.data());
  Time time;
  for (const model::Report& report : device.reports()) {
    const model::Cycles launch = report.estimate.value_or(model::Cycles{});
    time.total += launch.total / cycles::kPerMicrosecond;
    time.vector += launch.busy[slot(model::Pipe::V)] / cycles::kPerMicrosecond;
    time.copy_in += launch.busy[slot(model::Pipe::MTE2)] / cycles::kPerMicrosecond;
  }
  return time;
}

template <class MakeProgram>
Time time_reduction(const Workload& workload, Memory input, const MakeProgram& make_program) {
  Tensor y = row_major(nullptr, workload.dtype, reduced_shape(workload.shape, workload.axes, true));
  Memory output(y.reach());
  y.data = output.data();
  return time_of(make_program(Reduction{input_at(input.data(), workload), y, workload.axes, true}));
}

}  // namespace

std::int64_t input_bytes(const Workload& workload) { return input_at(nullptr, workload).reach(); }

double memory_floor(const Workload& workload) {
  return cycles::on_bus(input_bytes(workload), 1) / cycles::kPerMicrosecond;
}

Time time_reduce_all(const Workload& workload, Falses falses) {
  Memory mask(input_bytes(workload), 1);
  mask.back() = 0;
  for (std::size_t i = 996; falses == Falses::one_in_997 && i < mask.size(); i += 997) mask[i] = 0;
  return time_reduction(workload, std::move(mask),
                        [](const Reduction& call) { return reduce_all(chip(), call); });
}

Time time_variance(const Workload& workload) {
  return time_reduction(workload, random_floats(workload),
                        [](const Reduction& call) { return reduce_variance(chip(), call, {}); });
}

Time time_norm(const Workload& workload) {
  Memory input = random_floats(workload);
  float norm = 0;
  return time_of(nrm2(chip(), input_at(input.data(), workload), &norm));
}

}  // namespace axisfold::ascend::estimate
