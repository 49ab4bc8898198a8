#include "ascend/card/self_check/times.hpp"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>

#include "ascend/card/published_shapes.hpp"
#include "ascend/card/self_check/bench.hpp"

namespace axisfold::self_check {
namespace {

constexpr std::int64_t kMostOnModel = 100'000;
constexpr int kTimedRuns = 20;

std::string text_of(const Shape& values) {
  std::string text;
  for (const std::int64_t value : values) {
    text += (text.empty() ? "" : ", ") + std::to_string(value);
  }
  return "[" + text + "]";
}

bool is_reduced(const PublishedShape& shape, std::size_t axis) {
  return std::ranges::count(shape.axes, static_cast<std::int64_t>(axis)) > 0;
}

Shape output_shape(const PublishedShape& shape) {
  Shape output;
  for (std::size_t axis = 0; axis < shape.sizes.size(); ++axis) {
    if (!is_reduced(shape, axis)) output.push_back(shape.sizes[axis]);
  }
  return output.empty() ? Shape{1} : output;
}

/// One thread, one element at a time.
std::vector<std::int8_t> plain_loop(const PublishedShape& shape,
                                    const std::vector<std::int8_t>& x) {
  const int rank = static_cast<int>(shape.sizes.size());
  Shape strides(rank);
  std::int64_t outputs = 1;
  for (int axis = rank - 1; axis >= 0; --axis) {
    if (is_reduced(shape, axis)) continue;
    strides[axis] = outputs;
    outputs *= shape.sizes[axis];
  }
  std::vector<std::int8_t> y(outputs, 1);
  Shape index(rank);
  std::int64_t output = 0;
  for (const std::int8_t value : x) {
    if (value == 0) y[output] = 0;
    for (int axis = rank - 1; axis >= 0; --axis) {
      output += strides[axis];
      if (++index[axis] < shape.sizes[axis]) break;
      output -= strides[axis] * shape.sizes[axis];
      index[axis] = 0;
    }
  }
  return y;
}

template <class Work>
double milliseconds_of(const Work& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

struct Times {
  double loop;
  double device;  ///< For each of `runs` launches in a row, after one that is not timed.
};

/// Only the last element is false, so that no early exit shortens a run.
Times measure(const PublishedShape& shape, int runs) {
  std::vector<std::int8_t> mask(size_of(shape.sizes), 1);
  mask.back() = 0;
  std::vector<std::int8_t> exact;
  const double loop = milliseconds_of([&] { exact = plain_loop(shape, mask); });

  Bench bench;
  const Tensor x = bench.upload(ACL_BOOL, shape.sizes, [&](std::int64_t i) { return mask[i]; });
  const Tensor y = bench.blank(ACL_BOOL, output_shape(shape));
  const axisfoldCardAxes dim{shape.axes.data(), shape.axes.size()};
  std::uint64_t bytes = 0;
  axisfoldCardExecutor* executor = nullptr;
  require(axisfoldCardReduceAllGetWorkspaceSize(x.handle, &dim, false, y.handle, &bytes, &executor),
          "stage 1");
  const std::unique_ptr<axisfoldCardExecutor, aclnnStatus (*)(axisfoldCardExecutor*)> owner(
      executor, axisfoldCardDestroyExecutor);
  require(axisfoldCardSetExecutorRepeatable(executor), "axisfoldCardSetExecutorRepeatable");
  void* workspace = bench.allocate(bytes);
  const auto launch = [&](int count) {
    for (int run = 0; run < count; ++run) {
      require(axisfoldCardReduceAll(workspace, bytes, executor, bench.stream()), "stage 2");
    }
    bench.wait();
  };
  launch(1);
  const double device = milliseconds_of([&] { launch(runs); }) / runs;
  bench.expect(y, [&](std::int64_t i) { return exact[i]; });
  return {loop, device};
}

}  // namespace

int print_reduce_all_times(bool on_model) {
  std::printf(
      "\n| Input | Axes | Output | CPU loop (ms) | NPU (ms) | Speed-up | Result |\n"
      "| --- | --- | --- | --- | --- | --- | --- |\n");
  int failures = 0;
  for (const PublishedShape& shape : published_shapes()) {
    std::printf("| %s | %s | %s | ", text_of(shape.sizes).c_str(), text_of(shape.axes).c_str(),
                text_of(output_shape(shape)).c_str());
    if (on_model && size_of(shape.sizes) > kMostOnModel) {
      std::printf("| | | left for a card |\n");
      continue;
    }
    try {
      const auto [loop, device] = measure(shape, on_model ? 1 : kTimedRuns);
      if (on_model) {
        std::printf("| | | right on the model |\n");
      } else {
        std::printf("%.3f | %.3f | %.2f | right |\n", loop, device, loop / device);
      }
    } catch (const NoKernel&) {
      std::printf("| | | no kernel |\n");
    } catch (const std::exception& error) {
      std::printf("| | | FAILED: %s |\n", error.what());
      ++failures;
    }
  }
  return failures;
}

}  // namespace axisfold::self_check
