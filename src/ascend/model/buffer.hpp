#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "ascend/model/calls.hpp"
#include "ascend/model/pipes.hpp"

namespace axisfold::ascend::model {

/// Bytes, each with a flag that is non-zero while it holds poison: a value nobody defined (M6).
struct Bytes {
  std::uint8_t* data;
  std::uint8_t* poison;
  std::int64_t size;

  [[nodiscard]] bool poisoned() const;
  [[nodiscard]] Bytes part(std::int64_t offset, std::int64_t count) const {
    return {data + offset, poison + offset, count};
  }
  void set_poison(bool value) const;
  void copy_from(const Bytes& source) const;
};

/// One buffer in a core's Unified Buffer.
class Buffer {
 public:
  /// A queue's buffer goes round these in order. Scratch is always `filling`.
  enum class State : std::uint8_t { free, filling, queued, draining };

  Buffer(std::string label, std::int64_t bytes);

  /// All of it, unchecked.
  Bytes whole();
  /// Checks and records an access by the current instruction.
  Bytes touch(const Local& at, std::int64_t size, bool writes, std::int64_t alignment);
  /// Whether the margins around the bytes are as they were: SIMT code uses raw pointers.
  [[nodiscard]] bool margins_intact() const;

  std::string name;
  State state = State::free;
  std::uint32_t lease = 0;
  Signal handed_over;  ///< By its last EnQue or FreeTensor.

 private:
  struct Block {
    Clock read{};
    std::uint32_t written = 0;
    Pipe writer = Pipe::S;
  };

  void order(std::span<Block> blocks, bool writes) const;

  std::vector<std::uint8_t> data_;
  std::vector<std::uint8_t> poison_;
  std::vector<Block> blocks_;
};

Buffer& buffer_of(const Local& at);
Bytes read_local(const Local& at, std::int64_t size, std::int64_t alignment = 32);
Bytes write_local(const Local& at, std::int64_t size, std::int64_t alignment = 32);

inline Local advance(Local at, std::int64_t bytes) {
  at.offset += bytes;
  return at;
}

}  // namespace axisfold::ascend::model
