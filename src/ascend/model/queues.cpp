// TPipe, TQue and TBuf: the UB budget (M2), a buffer's life (M7) and the order it brings (M9).

#include <algorithm>
#include <array>

#include "ascend/model/core.hpp"
#include "ascend/model/violation.hpp"

namespace axisfold::ascend::model {
namespace {

using State = Buffer::State;

constexpr std::int64_t kMaxBuffers = 64;
constexpr std::int64_t kMaxBuffersPerPosition = 8;

Pipe producer(const Queue& queue) {
  return queue.position == Position::VECIN ? Pipe::MTE2 : Pipe::V;
}

Pipe consumer(const Queue& queue) {
  return queue.position == Position::VECIN ? Pipe::V : Pipe::MTE3;
}

Queue& queue_at(int index) {
  if (index < 0) violate(2, "a TQue or TBuf", "used before InitBuffer");
  return core().queues[index];
}

Buffer& own_buffer(const Queue& queue, const Local& tensor, State expected, const char* call) {
  Buffer& buffer = buffer_of(tensor);
  if (std::ranges::count(queue.buffers, &buffer) == 0) {
    violate(7, buffer.name, std::string(call) + " on " + queue.name + ", which does not own it");
  }
  if (buffer.state != expected || buffer.lease != tensor.lease) {
    violate(7, buffer.name, std::string(call) + " is out of the order Alloc, EnQue, DeQue, Free");
  }
  return buffer;
}

void check_budget(const Queue& queue, std::int64_t count) {
  const Core& self = core();
  std::int64_t in_position = count;
  for (const Queue& other : self.queues) {
    if (other.position == queue.position) in_position += std::ssize(other.buffers);
  }
  if (queue.position != Position::VECCALC && in_position > kMaxBuffersPerPosition) {
    violate(2, queue.name, "more than 8 buffers in one position");
  }
  if (std::ssize(self.buffers) + count > kMaxBuffers) {
    violate(2, queue.name, "more than 64 buffers");
  }
  const auto check_bytes = [&](std::int64_t limit, const char* whose) {
    if (self.ub_used <= limit) return;
    violate(
        2, queue.name,
        std::to_string(self.ub_used) + " bytes of UB pass the " + std::to_string(limit) + whose);
  };
  check_bytes(self.grid.platform.ub_bytes, " that a core has");
  check_bytes(self.grid.ub_declared, " that the launch asked for");
}

}  // namespace

void open_pipe(void* pipe) {
  if (core().pipe != nullptr) violate(2, "a TPipe", "another is still alive");
  core().pipe = pipe;
}

void close_pipe() noexcept { core().pipe = nullptr; }

void* current_pipe() {
  if (core().pipe == nullptr) violate(2, "GetTPipePtr", "no TPipe is alive");
  return core().pipe;
}

int init_buffers(Position position, int depth, std::int64_t count, std::int64_t bytes) {
  Core& self = core();
  const auto index = static_cast<int>(self.queues.size());
  constexpr std::array kKinds{"VECIN queue ", "VECOUT queue ", "VECCALC scratch "};
  Queue queue{kKinds[static_cast<int>(position)] + std::to_string(index), position, depth, {}};
  if (count < 1 || bytes < 1) violate(2, queue.name, "InitBuffer of nothing");
  bytes = round_up(bytes, kBlockBytes);
  self.ub_used += count * bytes;
  check_budget(queue, count);
  self.grid.report.ub_peak = std::max(self.grid.report.ub_peak, self.ub_used);
  for (std::int64_t i = 0; i < count; ++i) {
    const std::string suffix = count > 1 ? ", buffer " + std::to_string(i) : "";
    Buffer& buffer = self.buffers.emplace_back(queue.name + suffix, bytes);
    if (position == Position::VECCALC) buffer.state = State::filling;
    queue.buffers.push_back(&buffer);
  }
  self.queues.push_back(std::move(queue));
  return index;
}

Local alloc_tensor(int index) {
  Queue& queue = queue_at(index);
  for (std::size_t tries = 0; tries < queue.buffers.size(); ++tries) {
    Buffer& buffer = *queue.buffers[queue.next++ % queue.buffers.size()];
    if (buffer.state != State::free) continue;
    buffer.state = State::filling;
    buffer.whole().set_poison(true);
    core().pipes.await(producer(queue), buffer.handed_over);
    return {&buffer, 0, ++buffer.lease};
  }
  violate(7, queue.name, "AllocTensor with every buffer in use");
}

void enqueue(int index, const Local& tensor) {
  Queue& queue = queue_at(index);
  Buffer& buffer = own_buffer(queue, tensor, State::filling, "EnQue");
  if (std::ssize(queue.waiting) == queue.depth) violate(7, queue.name, "EnQue past its depth");
  if (queue.position == Position::VECIN && !queue.waiting.empty()) {
    ++core().grid.report.copies_ahead;
  }
  buffer.state = State::queued;
  buffer.handed_over = core().pipes.signal(producer(queue));
  queue.waiting.push_back(&buffer);
}

Local dequeue(int index) {
  Queue& queue = queue_at(index);
  if (queue.waiting.empty()) violate(7, queue.name, "DeQue while it is empty");
  Buffer& buffer = *queue.waiting.front();
  queue.waiting.erase(queue.waiting.begin());
  buffer.state = State::draining;
  core().pipes.await(consumer(queue), buffer.handed_over);
  return {&buffer, 0, buffer.lease};
}

void free_tensor(int index, const Local& tensor) {
  const Queue& queue = queue_at(index);
  Buffer& buffer = own_buffer(queue, tensor, State::draining, "FreeTensor");
  buffer.state = State::free;
  buffer.handed_over = core().pipes.signal(consumer(queue));
}

Local scratch_tensor(int index) { return {queue_at(index).buffers.front()}; }

void check_queues_at_exit() {
  for (const Queue& queue : core().queues) {
    if (queue.position == Position::VECCALC) continue;
    for (const Buffer* buffer : queue.buffers) {
      if (buffer->state != State::free) violate(7, buffer->name, "still held at exit");
    }
  }
}

}  // namespace axisfold::ascend::model
