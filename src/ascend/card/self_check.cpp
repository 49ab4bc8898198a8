// Runs each kernel on device 0 and compares it with a plain loop.
//
// Usage: axisfold_self_check [CORES]
// CORES is the card's number of vector cores; the default of 8 is safe on every card.

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "acl/acl.h"
#include "ascend/card/card.hpp"
#include "ascend/host/operators.hpp"

namespace axisfold::ascend {
namespace {

void require(aclError status, const char* call) {
  if (status == ACL_SUCCESS) return;
  throw std::runtime_error(std::string(call) + " returned " + std::to_string(status));
}

/// Device memory and a stream, for one check.
class Bench {
 public:
  explicit Bench(const Platform& card) : platform(card) {
    aclrtStream stream = nullptr;
    require(aclrtCreateStream(&stream), "aclrtCreateStream");
    stream_.reset(stream);
  }

  template <class T>
  Tensor upload(const std::vector<T>& values, const Dims& shape) {
    const std::size_t bytes = values.size() * sizeof(T);
    void* data = allocate(bytes);
    require(aclrtMemcpy(data, bytes, values.data(), bytes, ACL_MEMCPY_HOST_TO_DEVICE),
            "aclrtMemcpy");
    return row_major(data, dtype_of<T>(), shape);
  }

  void run(const Program& program) {
    run_on_card(platform, program, allocate(program.workspace_bytes() + 1), stream_.get());
    require(aclrtSynchronizeStream(stream_.get()), "aclrtSynchronizeStream");
  }

  /// Throws unless each element is within CANN's tolerance for float32.
  template <class T>
  void expect(const Tensor& tensor, const std::function<double(std::int64_t)>& exact) const {
    std::vector<T> values(tensor.size());
    require(aclrtMemcpy(values.data(), tensor.reach(), tensor.data, tensor.reach(),
                        ACL_MEMCPY_DEVICE_TO_HOST),
            "aclrtMemcpy");
    for (std::int64_t i = 0; i < tensor.size(); ++i) {
      if (std::abs(values[i] - exact(i)) <= 0x1p-13 * (1 + std::abs(exact(i)))) continue;
      throw std::runtime_error("element " + std::to_string(i) + " is " + std::to_string(values[i]) +
                               ", not " + std::to_string(exact(i)));
    }
  }

  Platform platform;

 private:
  using Owner = std::unique_ptr<void, aclError (*)(void*)>;

  void* allocate(std::size_t bytes) {
    void* data = nullptr;
    require(aclrtMalloc(&data, bytes, ACL_MEM_MALLOC_HUGE_FIRST), "aclrtMalloc");
    return blocks_.emplace_back(data, aclrtFree).get();
  }

  Owner stream_{nullptr, aclrtDestroyStream};
  std::vector<Owner> blocks_;
};

std::vector<float> waves(std::int64_t count, float offset) {
  std::vector<float> values(count);
  for (std::int64_t i = 0; i < count; ++i) {
    values[i] = offset + static_cast<float>(i * 37 % 101) / 32;
  }
  return values;
}

/// A reduction of [outer, terms, inner] over its middle axis.
struct Middle {
  std::int64_t outer, terms, inner;

  [[nodiscard]] std::int64_t size() const { return outer * terms * inner; }
  [[nodiscard]] double average(std::int64_t output,
                               const std::function<double(std::int64_t)>& term) const {
    double sum = 0;
    for (std::int64_t i = 0; i < terms; ++i) {
      sum += term((output / inner * terms + i) * inner + output % inner);
    }
    return sum / static_cast<double>(terms);
  }
};

void check_reduce_all(Bench& bench, const Middle& shape) {
  std::vector<std::int8_t> x(shape.size(), -7);
  x[shape.size() * 2 / 3] = 0;
  const Tensor y = bench.upload(std::vector<std::int8_t>(shape.outer * shape.inner, 9),
                                {shape.outer, shape.inner});
  bench.run(reduce_all(bench.platform,
                       {bench.upload(x, {shape.outer, shape.terms, shape.inner}), y, {1}}));
  bench.expect<std::int8_t>(y, [&](std::int64_t output) {
    return shape.average(output, [&](std::int64_t i) { return x[i] == 0; }) == 0;
  });
}

void check_variance(Bench& bench, const Middle& shape) {
  const std::vector<float> x = waves(shape.size(), 1000);
  const Tensor y = bench.upload(waves(shape.outer * shape.inner, 0), {shape.outer, shape.inner});
  bench.run(reduce_variance(bench.platform,
                            {bench.upload(x, {shape.outer, shape.terms, shape.inner}), y, {1}},
                            {.correction = 0}));
  bench.expect<float>(y, [&](std::int64_t output) {
    const double mean = shape.average(output, [&](std::int64_t i) { return x[i]; });
    return shape.average(output, [&](std::int64_t i) { return (x[i] - mean) * (x[i] - mean); });
  });
}

void check_nrm2(Bench& bench, std::int64_t stride) {
  constexpr std::int64_t kCount = 20'011;
  std::vector<float> x = waves(kCount * stride, -1);
  for (float& value : x) value *= 1e30F;
  const Tensor result = bench.upload(waves(1, 0), {1});
  const Tensor vector{bench.upload(x, {kCount * stride}).data, DType::float32, {kCount}, {stride}};
  bench.run(nrm2(bench.platform, vector, result.data));
  const double mean_square =
      Middle{1, kCount, stride}.average(0, [&](std::int64_t i) { return std::pow(x[i], 2); });
  bench.expect<float>(result, [&](std::int64_t) { return std::sqrt(mean_square * kCount); });
}

void check_gather_stats(Bench& bench, const Middle& shape) {
  const std::vector<float> sums = waves(shape.size(), 0);
  const std::vector<float> squares = waves(shape.size(), 20);
  const std::vector<float> running = waves(shape.inner, 1);
  GatherStatsProblem problem{bench.upload(sums, {shape.terms, shape.inner}),
                             bench.upload(squares, {shape.terms, shape.inner}),
                             bench.upload(std::vector<std::int32_t>(shape.terms, 1), {shape.terms}),
                             {}};
  for (Tensor& output : problem.outputs) output = bench.upload(running, {shape.inner});
  bench.run(gather_stats(bench.platform, problem));
  const auto mean = [&](std::int64_t c) {
    return shape.average(c, [&](std::int64_t i) { return sums[i]; });
  };
  const auto variance = [&](std::int64_t c) {
    return shape.average(c, [&](std::int64_t i) { return squares[i]; }) - mean(c) * mean(c);
  };
  const auto count = static_cast<double>(shape.terms);
  bench.expect<float>(problem.outputs[kRunningMean],
                      [&](std::int64_t c) { return 0.9 * running[c] + 0.1 * mean(c); });
  bench.expect<float>(problem.outputs[kRunningVariance], [&](std::int64_t c) {
    return 0.9 * running[c] + 0.1 * variance(c) * count / (count - 1);
  });
  bench.expect<float>(problem.outputs[kBatchMean], mean);
  bench.expect<float>(problem.outputs[kBatchInvstd],
                      [&](std::int64_t c) { return 1 / std::sqrt(variance(c) + 1e-5); });
}

int count_failures(const Platform& platform) {
  int failures = 0;
  const auto attempt = [&](const std::string& name, const auto& check, const auto& argument) {
    try {
      Bench bench(platform);
      check(bench, argument);
      std::printf("ok       %s\n", name.c_str());
    } catch (const NoKernel& reason) {
      std::printf("skipped  %s: %s\n", name.c_str(), reason.what());
    } catch (const std::exception& error) {
      std::printf("FAILED   %s: %s\n", name.c_str(), error.what());
      ++failures;
    }
  };
  for (const auto& [name, shape] :
       {std::pair{"whole", Middle{1, 200'003, 1}}, std::pair{"short rows", Middle{1001, 21, 1}},
        std::pair{"long rows", Middle{3, 30'001, 1}},
        std::pair{"short columns", Middle{2, 5, 3001}},
        std::pair{"long columns", Middle{2, 5001, 7}}}) {
    attempt(std::string("ReduceAll, ") + name, check_reduce_all, shape);
    attempt(std::string("ReduceStdV2Update, ") + name, check_variance, shape);
  }
  attempt("Nrm2, stride 1", check_nrm2, 1);
  attempt("Nrm2, stride 3", check_nrm2, 3);
  attempt("SyncBatchNormGatherStats, few rows", check_gather_stats, Middle{1, 8, 1001});
  attempt("SyncBatchNormGatherStats, many rows", check_gather_stats, Middle{1, 2500, 20});
  return failures;
}

}  // namespace
}  // namespace axisfold::ascend

int main(int argc, char** argv) {
  using namespace axisfold::ascend;
  try {
    Platform platform = kPlatforms[static_cast<int>(card_arch())];
    platform.cores = argc > 1 ? std::atoi(argv[1]) : 8;
    check_platform(platform);
    require(aclInit(nullptr), "aclInit");
    require(aclrtSetDevice(0), "aclrtSetDevice");
    const int failures = count_failures(platform);
    require(aclrtResetDevice(0), "aclrtResetDevice");
    require(aclFinalize(), "aclFinalize");
    std::printf("%d failed on %s\n", failures, platform.soc);
    return failures == 0 ? 0 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "axisfold_self_check: %s\n", error.what());
    return 2;
  }
}
