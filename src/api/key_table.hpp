#pragma once

#include <cstdint>
#include <vector>

#include "core/memory.hpp"

namespace axisfold::api {

/// Numbers the keys in the order in which they first appear. It stays at most half full.
class KeyTable {
 public:
  using int64_t = std::int64_t;
  using uint64_t = std::uint64_t;

  /// Enough keys to cover the latency of memory.
  static constexpr int64_t kLookahead = 16;

  /// It asks for the slot of the key that lies `kLookahead` further on.
  int64_t number_of(const uint64_t* key, int64_t element) {
    if (keys.size() > kCachedKeys) prefetch(key[kLookahead]);
    Slot& slot = find(*key);
    return slot.number > 0 ? slot.number - 1 : insert(slot, *key, element);
  }

  std::vector<uint64_t> keys;
  std::vector<int64_t> elements;  ///< The first of each key.

 private:
  static constexpr std::size_t kCachedKeys = 4096;

  struct Slot {
    uint64_t key;
    int64_t number;  ///< From 1. An empty slot has 0.
  };

  /// Two rounds, because one product keeps evenly spaced keys evenly spaced, and some then collide.
  [[nodiscard]] uint64_t place_of(uint64_t key) const {
    constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
    key *= kGoldenRatio;
    return (key ^ key >> 32) * kGoldenRatio >> (64 - bits_);
  }
  void prefetch(uint64_t key) const { __builtin_prefetch(&slots_[place_of(key)]); }
  Slot& find(uint64_t key) {
    uint64_t place = place_of(key);
    while (slots_[place].key != key && slots_[place].number > 0) {
      place = (place + 1) & (slots_.size() - 1);
    }
    return slots_[place];
  }
  [[gnu::noinline]] int64_t insert(Slot& slot, uint64_t key, int64_t element) {
    keys.push_back(key);
    elements.push_back(element);
    slot = {key, std::ssize(keys)};
    // While it is small, a sparser table costs nothing and mispredicts less.
    if (keys.size() * (bits_ < 16 ? 64 : 2) > slots_.size()) grow();
    return std::ssize(keys) - 1;
  }
  void grow() {
    bits_ += bits_ < 16 ? 3 : 1;
    slots_ = core::zeros<Slot>(int64_t{1} << bits_);
    for (int64_t i = 0; i < std::ssize(keys); ++i) {
      if (i + kLookahead < std::ssize(keys)) prefetch(keys[i + kLookahead]);
      find(keys[i]) = {keys[i], i + 1};
    }
  }

  int bits_ = 10;
  std::vector<Slot> slots_ = core::zeros<Slot>(int64_t{1} << bits_);
};

}  // namespace axisfold::api
