// The vector calls that move elements without changing them, and the comparisons that steer them.

#include "ascend/model/lanes.hpp"

namespace axisfold::ascend::model {

void broadcast_to_blocks(const Local& target, const Local& source, std::int64_t repeats) {
  check_range(target, "repeatTime", repeats, 1, kMaxRepeats);
  const std::int64_t count = repeats * (kRepeatBytes / kBlockBytes);
  const std::int64_t per_block = kBlockBytes / size_of(target.type);
  begin_arithmetic(target, count);
  check_apart(target, count * per_block, source, count);
  const Lanes given = load(1, source, count);
  Lanes result = lanes(0, count * per_block);
  for (std::int64_t i = 0; i < count * per_block; ++i) {
    result.values[i] = given.values[i / per_block];
    if (given.any_poison(i / per_block, 1, 1)) result.spoil(i);
  }
  store(target, result);
}

}  // namespace axisfold::ascend::model
