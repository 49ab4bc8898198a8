// The vector calls that move elements without changing them, and the comparisons that steer them.

#include <algorithm>
#include <cstring>
#include <vector>

#include "ascend/model/lanes.hpp"

namespace axisfold::ascend::model {

void broadcast_to_blocks(const Local& target, const Local& source, std::int64_t repeats) {
  check_range(target, "repeatTime", repeats, 1, kMaxRepeats);
  const std::int64_t count = repeats * (kRepeatBytes / kBlockBytes);
  const std::int64_t per_block = kBlockBytes / size_of(target.type);
  begin_arithmetic(target, count);
  charge(cycles::kOneSource, count * kBlockBytes);
  check_apart(target, count * per_block, source, count);
  const Lanes given = load(1, source, count);
  Lanes result = lanes(0, count * per_block);
  for (std::int64_t i = 0; i < count * per_block; ++i) {
    result.values[i] = given.values[i / per_block];
    if (given.any_poison(i / per_block, 1, 1)) result.spoil(i);
  }
  store(target, result);
}

void gather(const Local& target, const Local& source, const Local& offsets, std::int64_t base,
            std::int64_t count) {
  const std::int64_t size = size_of(target.type);
  begin_arithmetic(target, count);
  charge_gather(target.type, count);
  if (!on_arch35()) {
    // The vendor's header keeps the number of whole repeats in 8 bits.
    check_range(target, "count", count, 0, (kMaxRepeats + 1) * kRepeatBytes / size - 1);
  }
  if (count == 0) return;
  const Bytes table = read_local(offsets, count * 4);
  if (table.poisoned()) violate(6, buffer_of(offsets).name, "offsets that nothing defined");
  std::vector<std::uint32_t> places(count);
  std::memcpy(places.data(), table.data, table.size);
  const std::int64_t furthest = base + std::ranges::max(places);
  if (on_arch35() && size == 2) check_range(target, "an offset", furthest, 0, (1 << 17) - 1);
  check_apart(target, count, source, furthest / size + 1);
  const Bytes given = read_local(source, furthest + size);
  const Bytes result = write_local(target, count * size);
  for (std::int64_t i = 0; i < count; ++i) {
    if (base % size != 0 || places[i] % size != 0) {
      violate(5, buffer_of(source).name, "an offset is not a whole number of elements");
    }
    result.part(i * size, size).copy_from(given.part(base + places[i], size));
  }
}

void compare(const Local& bits, const Local& source, float bound, Comparison comparison,
             std::int64_t count) {
  begin_arithmetic(source, count);
  charge(cycles::kOneSource, count * size_of(source.type));
  if (count * size_of(source.type) % kRepeatBytes != 0) {
    violate(5, buffer_of(source).name, "a comparison would be rounded down to whole repeats");
  }
  check_apart(bits, count / 8, source, count);
  const Lanes given = load(0, source, count);
  const Bytes result = write_local(bits, count / 8);
  for (std::int64_t byte = 0; byte < result.size; ++byte) {
    result.data[byte] = 0;
    for (int bit = 0; bit < 8; ++bit) {
      const float value = given.values[8 * byte + bit];
      if (comparison == Comparison::LT ? value < bound : value >= bound) {
        result.data[byte] |= 1U << bit;
      }
    }
    result.part(byte, 1).set_poison(given.any_poison(8 * byte, 8, 1));
  }
}

void select(const Local& target, const Local& bits, const Local& a, const Local* b, float scalar,
            std::int64_t count) {
  begin_arithmetic(target, count);
  charge_select(count * size_of(target.type));
  check_apart(target, count, bits, ceil_div(count, 8));
  check_same_or_apart(target, a, count);
  if (b != nullptr) check_same_or_apart(target, *b, count);
  const Bytes mask = read_local(bits, ceil_div(count, 8));
  Lanes result = load(0, a, count);
  const Lanes other = b != nullptr ? load(1, *b, count) : Lanes{};
  for (std::int64_t i = 0; i < count; ++i) {
    const bool keeps = (mask.data[i / 8] >> i % 8 & 1U) != 0;
    if (!keeps) result.values[i] = b != nullptr ? other.values[i] : scalar;
    if (mask.poison[i / 8] != 0 || other.any_poison(i, 1, 1)) result.spoil(i);
  }
  store(target, result);
}

}  // namespace axisfold::ascend::model
