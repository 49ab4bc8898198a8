// The vector unit's calls on integers, which floats could not hold exactly.

#include <cstring>
#include <string>

#include "ascend/model/lanes.hpp"

namespace axisfold::ascend::model {
namespace {

/// target[i] = change(source[i]), on the elements' bits.
template <class Change>
void change_each(const Local& target, const Local& source, std::int64_t count,
                 const Change& change) {
  begin(target, count);
  charge(cycles::kOneSource, count * size_of(target.type));
  check_same_or_apart(target, source, count);
  const std::int64_t size = size_of(target.type);
  const Bytes given = read_local(source, count * size);
  const Bytes result = write_local(target, count * size);
  result.copy_from(given);
  for (std::int64_t at = 0; at < result.size; at += size) {
    std::uint32_t bits = 0;
    std::memcpy(&bits, result.data + at, size);
    bits = change(bits);
    std::memcpy(result.data + at, &bits, size);
  }
}

}  // namespace

void count_from(const Local& target, std::int32_t first, std::int64_t count) {
  if (!on_arch35()) {
    // arch22 writes the first block on the scalar pipe, and makes only the vector pipe wait for it.
    Pipes& pipes = core().pipes;
    pipes.issue(Pipe::S);
    write_local(target, kBlockBytes);
    pipes.await(Pipe::V, pipes.signal(Pipe::S));
  }
  begin(target, count);
  charge_index(count);
  const Bytes result = write_local(target, count * std::int64_t{sizeof first});
  for (std::int64_t at = 0; at < result.size; at += sizeof first, ++first) {
    std::memcpy(result.data + at, &first, sizeof first);
  }
  result.set_poison(false);
}

void add_integers(const Local& target, const Local& source, std::int32_t term, std::int64_t count) {
  change_each(target, source, count,
              [&](std::uint32_t bits) { return bits + static_cast<std::uint32_t>(term); });
}

void multiply_integers(const Local& target, const Local& source, std::int32_t factor,
                       std::int64_t count) {
  change_each(target, source, count,
              [&](std::uint32_t bits) { return bits * static_cast<std::uint32_t>(factor); });
}

void shift_left(const Local& target, const Local& source, std::int64_t bits, std::int64_t count) {
  // A signed shift would keep the sign.
  if (target.type != Type::uint16 && target.type != Type::uint32) {
    violate(1, buffer_of(target).name, std::string("no logical shift of ") + name_of(target.type));
  }
  check_range(target, "scalarValue", bits, 0, 8 * size_of(target.type) - 1);
  change_each(target, source, count, [&](std::uint32_t value) { return value << bits; });
}

}  // namespace axisfold::ascend::model
