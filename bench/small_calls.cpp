// Repeats calls that are too short to be timed from Python one by one. See cliffs.py.

#include <benchmark/benchmark.h>

#include <Eigen/Core>
#include <cstddef>
#include <span>

#include "axisfold/axisfold.hpp"

namespace {

template <class Call>
void repeat(int times, const Call& call) {
  for (int i = 0; i < times; ++i) {
    auto result = call();
    benchmark::DoNotOptimize(result);
  }
}

}  // namespace

extern "C" {

AXISFOLD_API void repeat_var(int times, int n, const float* x) {
  repeat(times, [&] {
    float variance = 0;
    axisfold::var(std::span(x, static_cast<std::size_t>(n)), variance);
    return variance;
  });
}

AXISFOLD_API void repeat_eigen_var(int times, int n, const float* x) {
  const Eigen::Map<const Eigen::ArrayXf> values(x, n);
  repeat(times, [&] { return (values - values.mean()).square().mean(); });
}

AXISFOLD_API void repeat_snrm2(int times, int n, const float* x,
                               float (*nrm2)(int, const float*, int)) {
  repeat(times, [&] { return nrm2(n, x, 1); });
}

AXISFOLD_API void repeat_dnrm2(int times, int n, const double* x,
                               double (*nrm2)(int, const double*, int)) {
  repeat(times, [&] { return nrm2(n, x, 1); });
}

}  // extern "C"
