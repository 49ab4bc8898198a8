#include "api/all_or_none.hpp"

#include <cstddef>
#include <cstring>
#include <utility>
#include <vector>

namespace axisfold::api {
namespace {

/// A copy then takes 0.2% of the input's memory, for which the contract has room beside the states
/// of a reduction that follows the order of a file.
constexpr double kInputBytesPerCopiedByte = 512;
/// A call of this many elements is polled once even if it cannot be stopped later, so that a loop
/// of such calls can be.
constexpr std::int64_t kMinPolledElements = std::int64_t{1} << 20;

double bytes_in(const View& view) {
  return static_cast<double>(view.size()) * size_of(view.dtype());
}

/// Calls `visit(address, bytes)` for runs of memory that hold each element of the outputs once.
template <class Visit>
void for_each_run(std::span<const MutableView* const> outputs, const Visit& visit) {
  for (const MutableView* output : outputs) {
    if (output == nullptr || output->size() == 0) continue;
    const Dims& shape = output->shape();
    const Dims& strides = output->byte_strides();
    int outer_rank = output->rank();
    std::int64_t run = size_of(output->dtype());
    while (outer_rank > 0 && (shape[outer_rank - 1] == 1 || strides[outer_rank - 1] == run)) {
      run *= shape[--outer_rank];
    }
    const std::int64_t runs = output->size() * size_of(output->dtype()) / run;
    for (std::int64_t i = 0; i < runs; ++i) {
      auto* address = static_cast<std::byte*>(output->data());
      std::int64_t rest = i;
      for (int axis = outer_rank - 1; axis >= 0; rest /= shape[axis--]) {
        address += rest % shape[axis] * strides[axis];
      }
      visit(address, run);
    }
  }
}

}  // namespace

PointOfNoReturn::PointOfNoReturn() {
  if (!cpu::has_poll()) return;
  Context context = ContextScope::current();
  context.poll = [this, outer = cpu::current_context()] {
    if (!is_passed_) outer->poll();
  };
  scope_.emplace(std::move(context));
}

void write_beside_poll(const View& x, std::span<const MutableView* const> outputs,
                       const std::function<void()>& write) {
  double bytes = 0;
  for (const MutableView* output : outputs) bytes += output != nullptr ? bytes_in(*output) : 0;
  if (bytes * kInputBytesPerCopiedByte > bytes_in(x)) {
    if (x.size() >= kMinPolledElements) cpu::poll_context();
    PointOfNoReturn point;
    point.pass();
    return write();
  }
  std::vector<std::byte> before;
  before.reserve(static_cast<std::size_t>(bytes));
  for_each_run(outputs, [&](const std::byte* address, std::int64_t run) {
    before.insert(before.end(), address, address + run);
  });
  try {
    write();
  } catch (...) {
    const std::byte* next = before.data();
    for_each_run(outputs, [&](std::byte* address, std::int64_t run) {
      std::memcpy(address, std::exchange(next, next + run), run);
    });
    throw;
  }
}

}  // namespace axisfold::api
