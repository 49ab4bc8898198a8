// Each loop with each kind of operator, on one thread and in cache, for profiling.

#include <benchmark/benchmark.h>

#include <cstdint>
#include <string>
#include <vector>

#include "api/reduction.hpp"
#include "axisfold/axisfold.hpp"

namespace {

using axisfold::Dims;
using axisfold::DType;
using axisfold::api::Reduction;

struct Shape {
  const char* name;
  std::int64_t inner;
  int axis;
};

void time_one(benchmark::State& state, Reduction reduction, DType dtype, Shape loop) {
  constexpr std::int64_t kBytes = 4 << 20;
  // 0x3C in every byte is a modest, non-zero number in every dtype.
  const std::vector<std::uint8_t> bytes(kBytes, 0x3C);
  const axisfold::View input(bytes.data(), dtype,
                             {kBytes / axisfold::size_of(dtype) / loop.inner, loop.inner});
  const Dims kept{input.shape()[1 - loop.axis]};
  std::vector<double> results(kept[0]);
  const axisfold::MutableView output(results.data(),
                                     axisfold::api::default_result(reduction, dtype), kept);
  while (state.KeepRunning()) {
    axisfold::api::reduce({reduction, input, axisfold::core::AxisMask{1} << loop.axis}, output);
  }
  state.SetBytesProcessed(state.iterations() * kBytes);
}

}  // namespace

int main(int argc, char** argv) {
  axisfold::set_num_threads(1);
  const std::vector<Shape> loops{
      {"rows", 1024, 1}, {"columns", 1024, 0}, {"wide_rows", 3, 0}, {"transposed", 3, 1}};
  for (const char* op : {"all", "sum", "var", "nanvar", "norm"}) {
    for (const DType dtype : {DType::uint8, DType::bfloat16, DType::float32, DType::float64}) {
      for (const Shape& loop : loops) {
        const std::string name = op + ("/" + std::string(name_of(dtype))) + "/" + loop.name;
        benchmark::RegisterBenchmark(name.c_str(), time_one, axisfold::api::reduction_named(op),
                                     dtype, loop);
      }
    }
  }
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
