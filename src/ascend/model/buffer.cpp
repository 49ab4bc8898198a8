#include "ascend/model/buffer.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "ascend/model/core.hpp"
#include "ascend/model/violation.hpp"

namespace axisfold::ascend::model {
namespace {

constexpr std::int64_t kMargin = 256;
constexpr std::uint8_t kFiller = 0xA5;

}  // namespace

bool Bytes::poisoned() const { return std::memchr(poison, 1, size) != nullptr; }

void Bytes::set_poison(bool value) const { std::memset(poison, value ? 1 : 0, size); }

void Bytes::copy_from(const Bytes& source) const {
  std::memmove(data, source.data, size);
  std::memmove(poison, source.poison, size);
}

Buffer::Buffer(std::string label, std::int64_t bytes)
    : name(std::move(label)),
      data_(bytes + 2 * kMargin, kFiller),
      poison_(bytes, 1),
      blocks_(bytes / kBlockBytes) {}

Bytes Buffer::whole() { return {data_.data() + kMargin, poison_.data(), std::ssize(poison_)}; }

bool Buffer::margins_intact() const {
  const auto is_filler = [](std::uint8_t byte) { return byte == kFiller; };
  return std::all_of(data_.begin(), data_.begin() + kMargin, is_filler) &&
         std::all_of(data_.end() - kMargin, data_.end(), is_filler);
}

Bytes Buffer::touch(const Local& at, std::int64_t size, bool writes, std::int64_t alignment) {
  if (state == State::free || at.lease != lease) violate(7, name, "used after FreeTensor");
  if (state == State::queued) violate(7, name, "used while it is queued");
  if (at.offset + size > std::ssize(poison_)) {
    violate(3, name,
            "bytes " + std::to_string(at.offset) + " to " + std::to_string(at.offset + size) +
                " pass its size of " + std::to_string(poison_.size()));
  }
  if (at.offset % alignment != 0) {
    violate(5, name,
            "offset " + std::to_string(at.offset) + " is not a multiple of " +
                std::to_string(alignment));
  }
  const std::int64_t first = at.offset / kBlockBytes;
  const std::int64_t end = (at.offset + size + kBlockBytes - 1) / kBlockBytes;
  order(std::span(blocks_).subspan(first, end - first), writes);
  return whole().part(at.offset, size);
}

void Buffer::order(std::span<Block> blocks, bool writes) const {
  const Pipes& pipes = core().pipes;
  const Pipe pipe = pipes.current();
  const std::uint32_t tick = pipes.tick();
  for (Block& block : blocks) {
    if (!pipes.follows(block.writer, block.written)) pipes.report_race(block.writer, name);
    if (!writes) {
      block.read[slot(pipe)] = tick;
      continue;
    }
    for (const Pipe reader : {Pipe::S, Pipe::V, Pipe::MTE2, Pipe::MTE3}) {
      if (!pipes.follows(reader, block.read[slot(reader)])) pipes.report_race(reader, name);
    }
    block = {{}, tick, pipe};
  }
}

Buffer& buffer_of(const Local& at) {
  if (at.buffer == nullptr) violate(2, "a LocalTensor", "it belongs to no buffer");
  return *at.buffer;
}

Bytes read_local(const Local& at, std::int64_t size, std::int64_t alignment) {
  return buffer_of(at).touch(at, size, false, alignment);
}

Bytes write_local(const Local& at, std::int64_t size, std::int64_t alignment) {
  return buffer_of(at).touch(at, size, true, alignment);
}

}  // namespace axisfold::ascend::model
