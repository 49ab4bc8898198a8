#include "card/self_check/times.hpp"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>

#include "card/published_shapes.hpp"
#include "card/self_check/bench.hpp"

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

/// Only the last element is false, so that no early exit shortens a run.
std::vector<std::int8_t> mask_with_one_false(const PublishedShape& shape) {
  std::vector<std::int8_t> mask(size_of(shape.sizes), 1);
  mask.back() = 0;
  return mask;
}

/// Then no tile can be skipped.
std::vector<std::int8_t> with_scattered_falses(std::vector<std::int8_t> mask) {
  constexpr std::size_t kApart = 997;
  for (std::size_t i = kApart - 1; i < mask.size(); i += kApart) mask[i] = 0;
  return mask;
}

/// In milliseconds. Those of the device are the mean of several in a row, after one that is not
/// timed.
struct Times {
  double loop;
  double launch;  ///< Stage 2 of one repeatable executor.
  double call;    ///< Both stages.
};

Times measure(const PublishedShape& shape, const std::vector<std::int8_t>& mask, int runs) {
  std::vector<std::int8_t> exact;
  const double loop = milliseconds_of([&] { exact = plain_loop(shape, mask); });

  Bench bench;
  const Tensor x = bench.upload(ACL_BOOL, shape.sizes, [&](std::int64_t i) { return mask[i]; });
  const axisfoldCardAxes dim{shape.axes.data(), shape.axes.size()};
  std::uint64_t bytes = 0;
  const auto prepare = [&](const Tensor& y) {
    axisfoldCardExecutor* executor = nullptr;
    require(
        axisfoldCardReduceAllGetWorkspaceSize(x.handle, &dim, false, y.handle, &bytes, &executor),
        "stage 1");
    return executor;
  };
  const Tensor launched = bench.blank(ACL_BOOL, output_shape(shape));
  const Tensor called = bench.blank(ACL_BOOL, output_shape(shape));
  const std::unique_ptr<axisfoldCardExecutor, aclnnStatus (*)(axisfoldCardExecutor*)> repeatable(
      prepare(launched), axisfoldCardDestroyExecutor);
  require(axisfoldCardSetExecutorRepeatable(repeatable.get()), "axisfoldCardSetExecutorRepeatable");
  void* workspace = bench.allocate(bytes);
  const auto mean_time = [&](const auto& next_executor) {
    const auto queue = [&](int count) {
      for (int run = 0; run < count; ++run) {
        axisfoldCardExecutor* executor = next_executor();
        require(axisfoldCardReduceAll(workspace, bytes, executor, bench.stream()), "stage 2");
      }
      bench.wait();
    };
    queue(1);
    return milliseconds_of([&] { queue(runs); }) / runs;
  };
  const Times times{loop, mean_time([&] { return repeatable.get(); }),
                    mean_time([&] { return prepare(called); })};
  for (const Tensor& y : {launched, called}) {
    bench.expect(y, [&](std::int64_t i) { return exact[i]; });
  }
  return times;
}

}  // namespace

int print_reduce_all_times(bool on_model) {
  std::printf(
      "\n| Input | Axes | Output | CPU loop (ms) | Launch (ms) | Whole call (ms) | "
      "Whole call, scattered falses (ms) | Speed-up | Result |\n"
      "| --- | --- | --- | --- | --- | --- | --- | --- | --- |\n");
  int failures = 0;
  for (const PublishedShape& shape : published_shapes()) {
    std::printf("| %s | %s | %s | ", text_of(shape.sizes).c_str(), text_of(shape.axes).c_str(),
                text_of(output_shape(shape)).c_str());
    if (on_model && size_of(shape.sizes) > kMostOnModel) {
      std::printf("| | | | | left for a card |\n");
      continue;
    }
    try {
      const int runs = on_model ? 1 : kTimedRuns;
      const std::vector<std::int8_t> mask = mask_with_one_false(shape);
      const Times one = measure(shape, mask, runs);
      const Times scattered = measure(shape, with_scattered_falses(mask), runs);
      if (on_model) {
        std::printf("| | | | | right on the model |\n");
      } else {
        std::printf("%.3f | %.3f | %.3f | %.3f | %.2f | right |\n", one.loop, one.launch, one.call,
                    scattered.call, one.loop / one.call);
      }
    } catch (const NoKernel&) {
      std::printf("| | | | | no kernel |\n");
    } catch (const std::exception& error) {
      std::printf("| | | | | FAILED: %s |\n", error.what());
      ++failures;
    }
  }
  return failures;
}

}  // namespace axisfold::self_check
