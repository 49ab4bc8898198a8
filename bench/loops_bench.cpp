// Each loop with each kind of operator, on one thread and in cache, for profiling.

#include <benchmark/benchmark.h>

#include <cstdint>
#include <string>
#include <vector>

#include "axisfold/axisfold.hpp"
#include "core/operators.hpp"

namespace {

using axisfold::Dims;
using axisfold::DType;

struct Shape {
  const char* name;
  std::int64_t inner;
  int axis;
};

void time_one(benchmark::State& state, const char* op, DType dtype, Shape loop) {
  constexpr std::int64_t kBytes = 4 << 20;
  // 0x3C in every byte is a modest, non-zero number in every dtype.
  const std::vector<std::uint8_t> bytes(kBytes, 0x3C);
  const axisfold::View input(bytes.data(), dtype,
                             {kBytes / axisfold::size_of(dtype) / loop.inner, loop.inner});
  const Dims kept{input.shape()[1 - loop.axis]};
  std::vector<double> results(kept[0]);
  const auto statistic = axisfold::core::row_of(axisfold::core::op_named(op)).results[0];
  const axisfold::MutableView output(results.data(),
                                     axisfold::core::default_dtype(statistic, dtype), kept);
  const axisfold::Plan plan(op, input, output, {.axes = loop.axis});
  while (state.KeepRunning()) plan.run(input, output);
  state.SetBytesProcessed(state.iterations() * kBytes);
}

}  // namespace

int main(int argc, char** argv) {
  axisfold::set_num_threads(1);
  const std::vector<Shape> loops{
      {"rows", 1024, 1}, {"columns", 1024, 0}, {"joined_rows", 3, 0}, {"transposed", 3, 1}};
  for (const char* op : {"all", "sum", "var", "nanvar", "norm", "min"}) {
    for (const DType dtype : {DType::uint8, DType::bfloat16, DType::float32, DType::float64}) {
      for (const Shape& loop : loops) {
        const std::string name = op + ("/" + std::string(name_of(dtype))) + "/" + loop.name;
        benchmark::RegisterBenchmark(name.c_str(), time_one, op, dtype, loop);
      }
    }
  }
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
