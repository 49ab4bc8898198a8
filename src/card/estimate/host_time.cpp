#include "card/estimate/host_time.hpp"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <stdexcept>
#include <vector>

#include "axisfold/card.h"
#include "cann/failure.hpp"
#include "card/card.hpp"
#include "card/estimate/kernel_time.hpp"

namespace axisfold::ascend {

// This program's card takes every launch, and does nothing with it.

bool card_is_model() { return true; }

bool card_has_kernels_for(Arch /*arch*/) { return true; }

void run_on_card(const Platform& /*platform*/, const Program& program, void* workspace,
                 void* stream, Program::LaunchCheck check) {
  constexpr auto kIgnore = []<class Tiling, class... Pointers>(const Tiling&, Pointers...) {};
  program.run({.moments = kIgnore, .restride = kIgnore}, workspace, stream, check);
}

namespace estimate {
namespace {

using Shape = std::vector<std::int64_t>;
using Owner = std::unique_ptr<aclTensor, aclnnStatus (*)(const aclTensor*)>;

constexpr int kCalls = 201;
constexpr std::size_t kRoom = 32 << 20;  // For each of input, output and workspace.

Owner floats_at(void* data, const Shape& shape) {
  return {aclCreateTensor(shape.data(), shape.size(), ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND,
                          shape.data(), shape.size(), data),
          aclDestroyTensor};
}

double microseconds_of_var(std::int64_t rows, std::int64_t columns, char* memory) {
  const Owner x = floats_at(memory, {rows, columns});
  const Owner y = floats_at(memory + kRoom, {rows});
  const std::int64_t axis = 1;
  const axisfoldCardAxes dim{&axis, 1};
  std::uint64_t bytes = 0;
  axisfoldCardExecutor* executor = nullptr;
  const auto start = std::chrono::steady_clock::now();
  if (axisfoldCardVarGetWorkspaceSize(x.get(), &dim, true, false, y.get(), &bytes, &executor) !=
          0 ||
      axisfoldCardVar(memory + 2 * kRoom, bytes, executor, nullptr) != 0) {
    throw std::runtime_error(cann::take_recent_message());
  }
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start)
      .count();
}

template <class Measure>
double median_of(const Measure& measure) {
  std::vector<double> times(kCalls);
  for (int call = 0; call < kCalls; ++call) times[call] = measure(call);
  std::ranges::sort(times);
  return times[kCalls / 2];
}

}  // namespace

void print_host_times() {
  setenv("AXISFOLD_SOC", kChip, 1);
  std::vector<char> memory(3 * kRoom + kCalls * 64);
  std::printf(
      "\nHost time of both stages of Var over the last axis, in µs, measured on this CPU\n\n"
      "| Input | A new layout | The same layout at new addresses |\n| --- | --- | --- |\n");
  for (const auto& shape : {std::pair{4096, 1024}, {512, 256}}) {
    const double fresh = median_of([&](int call) {
      return microseconds_of_var(shape.first + 1 + call, shape.second, memory.data());
    });
    const double repeated = median_of([&](int call) {
      return microseconds_of_var(shape.first, shape.second, &memory[call * 64]);
    });
    std::printf("| [%d, %d] | %.1f | %.1f |\n", shape.first, shape.second, fresh, repeated);
  }
}

}  // namespace estimate
}  // namespace axisfold::ascend
