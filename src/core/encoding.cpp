#include "core/encoding.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/arena.hpp"
#include "core/checks.hpp"
#include "core/memory.hpp"

namespace axisfold::core {
namespace {

using std::int64_t, std::uint64_t;

/// Keys within this range, or within their own number, are looked up without hashing.
constexpr uint64_t kSmallRange = 1 << 16;
/// Enough keys to cover the latency of memory.
constexpr int64_t kLookahead = 16;

/// A key that occurs, and its first element.
struct Found {
  uint64_t key;
  int64_t element;
};

/// Numbers the keys in the order in which they first appear. It stays at most half full.
class KeyTable {
 public:
  void prefetch(uint64_t key) const { __builtin_prefetch(&slots_[place_of(key)]); }

  int64_t number_of(uint64_t key, int64_t element) {
    Slot& slot = find(key);
    if (slot.number > 0) return slot.number - 1;
    found.push_back({key, element});
    slot = {key, std::ssize(found)};
    if (2 * found.size() > slots_.size()) grow();
    return std::ssize(found) - 1;
  }

  std::vector<Found> found;

 private:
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
  Slot& find(uint64_t key) {
    uint64_t place = place_of(key);
    while (slots_[place].key != key && slots_[place].number > 0) {
      place = (place + 1) & (slots_.size() - 1);
    }
    return slots_[place];
  }
  void grow() {
    // While it is small, a sparser table costs nothing and mispredicts less.
    bits_ += bits_ < 16 ? 3 : 1;
    slots_ = zeros<Slot>(int64_t{1} << bits_);
    for (int64_t i = 0; i < std::ssize(found); ++i) {
      if (i + kLookahead < std::ssize(found)) prefetch(found[i + kLookahead].key);
      find(found[i].key) = {found[i].key, i + 1};
    }
  }

  int bits_ = 10;
  std::vector<Slot> slots_ = zeros<Slot>(int64_t{1} << bits_);
};

/// The keys in rising order, each with its index in place of its element. One pass deals them into
/// buckets by their leading bits, which leaves little to compare unless they are bunched.
std::vector<Found> sorted(const std::vector<Found>& found, uint64_t least, uint64_t range) {
  const int bits = static_cast<int>(std::bit_width(found.size() / 512));
  const int shift = std::clamp(static_cast<int>(std::bit_width(range)) - bits, 0, 63);
  std::vector<int64_t> ends = zeros<int64_t>(static_cast<int64_t>(range >> shift) + 2);
  for (const Found& each : found) ++ends[((each.key - least) >> shift) + 1];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<Found> dealt = zeros<Found>(std::ssize(found));
  for (int64_t i = 0; i < std::ssize(found); ++i) {
    dealt[ends[(found[i].key - least) >> shift]++] = {found[i].key, i};
  }
  for (int64_t first = 0; const int64_t end : ends) {
    std::sort(dealt.begin() + first, dealt.begin() + end,
              [](const Found& a, const Found& b) { return a.key < b.key; });
    first = end;
  }
  return dealt;
}

/// `key_at(i)` is an unsigned number in the keys' order, and is asked before `codes[i]` is written.
template <class KeyAt, class IsPresent>
std::vector<int64_t> rank(std::span<int64_t> codes, const KeyAt& key_at,
                          const IsPresent& is_present) {
  const int64_t size = std::ssize(codes);
  uint64_t least = std::numeric_limits<uint64_t>::max();
  uint64_t greatest = 0;
  for (int64_t i = 0; i < size; ++i) {
    if (!is_present(i)) continue;
    least = std::min(least, key_at(i));
    greatest = std::max(greatest, key_at(i));
  }
  const uint64_t range = greatest - std::min(least, greatest);
  std::vector<int64_t> ranks;  // For each number that the first pass leaves in `codes`.
  std::vector<int64_t> elements;
  if (range < std::max<uint64_t>(std::min<uint64_t>(kSmallRange, 16 * size), size)) {
    ranks = zeros<int64_t>(static_cast<int64_t>(range) + 1);
    for (int64_t i = 0; i < size; ++i) {
      codes[i] = is_present(i) ? static_cast<int64_t>(key_at(i) - least) : -1;
      if (codes[i] >= 0) ranks[codes[i]] = i + 1;
    }
    for (int64_t& entry : ranks) {
      if (entry > 0) elements.push_back(entry - 1);
      entry = std::ssize(elements) - 1;
    }
    if (elements.size() == ranks.size()) return elements;
  } else {
    KeyTable table;
    for (int64_t i = 0; i < size; ++i) {
      if (i + kLookahead < size) table.prefetch(key_at(i + kLookahead));
      codes[i] = is_present(i) ? table.number_of(key_at(i), i) : -1;
    }
    ranks = zeros<int64_t>(std::ssize(table.found));
    for (const auto& [key, number] : sorted(table.found, least, range)) {
      ranks[number] = std::ssize(elements);
      elements.push_back(table.found[number].element);
    }
  }
  for (int64_t& code : codes) code = code < 0 ? -1 : ranks[code];
  return elements;
}

}  // namespace

std::vector<int64_t> encode(std::span<int64_t> keys, KeyKind kind, const std::uint8_t* present) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  const auto is_given = [present](int64_t i) { return present == nullptr || present[i] != 0; };
  if (kind != KeyKind::real) {
    const uint64_t flip = kind == KeyKind::signed_integer ? kSign : 0;
    return rank(keys, [&](int64_t i) { return static_cast<uint64_t>(keys[i]) ^ flip; }, is_given);
  }
  constexpr int64_t kMagnitude = std::numeric_limits<int64_t>::max();
  constexpr auto kInfinityBits = std::bit_cast<int64_t>(std::numeric_limits<double>::infinity());
  return rank(
      keys,
      [&](int64_t i) {
        const auto magnitude = static_cast<uint64_t>(keys[i] & kMagnitude);
        return keys[i] < 0 ? kSign - magnitude : kSign + magnitude;
      },
      [&](int64_t i) { return is_given(i) && (keys[i] & kMagnitude) <= kInfinityBits; });
}

std::vector<int64_t> refine(std::span<int64_t> codes, const int64_t* more, int64_t count) {
  const int64_t most = codes.empty() ? 0 : std::ranges::max(codes);
  if (int64_t pairs = 0; __builtin_mul_overflow(most + 1, count, &pairs)) {
    fail("the keys have over 2^63 combinations of their values");
  }
  return rank(
      codes, [&](int64_t i) { return static_cast<uint64_t>(codes[i] * count + more[i]); },
      [&](int64_t i) { return (codes[i] | more[i]) >= 0; });
}

}  // namespace axisfold::core
