#include "ascend/model/timeline.hpp"

#include <algorithm>

#include "ascend/model/pipes.hpp"
#include "ascend/tiling/cycles.hpp"

namespace axisfold::ascend::model {

void Timeline::occupy(Pipe pipe, double cycles) {
  free_[slot(pipe)] = done(pipe) + cycles;
  cycles_.busy[slot(pipe)] += cycles;
}

void Timeline::vector(double rate, std::int64_t repeats, std::int64_t count) {
  occupy(Pipe::V, count * (cycles::kIssue + std::max(rate * repeats, cycles::kLeastInstruction)));
  occupy(Pipe::S, count * cycles::kIssue);
  cycles_.instructions += count;
}

void Timeline::scalar_access() { occupy(Pipe::S, cycles::kIssue); }

void Timeline::copy(Pipe pipe, std::int64_t bursts, std::int64_t burst_bytes) {
  const double bytes = bursts * cycles::burst_bytes(burst_bytes);
  const double start = done(pipe);
  bus_free_ = std::max(bus_free_, start) + cycles::on_bus(bytes, cores_);
  occupy(pipe, std::max(cycles::on_copy_pipe(1, bytes), bus_free_ - start));
  occupy(Pipe::S, cycles::kIssue);
}

void Timeline::barrier(Pipe pipe, std::int64_t count) { occupy(pipe, count * cycles::kBarrier); }

void Timeline::barrier_all() { free_.fill(std::ranges::max(free_) + cycles::kBarrier); }

double Timeline::done(Pipe pipe) const { return std::max(free_[slot(pipe)], free_[slot(Pipe::S)]); }

void Timeline::wait(Pipe pipe, double time) {
  free_[slot(pipe)] = std::max(free_[slot(pipe)], time + cycles::kBarrier);
}

Cycles Timeline::cycles() const {
  return {std::ranges::max(free_), cycles_.busy, cycles_.instructions};
}

}  // namespace axisfold::ascend::model
