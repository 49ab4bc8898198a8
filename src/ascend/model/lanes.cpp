#include "ascend/model/lanes.hpp"

#include <string>

namespace axisfold::ascend::model {

Lanes lanes(int operand, std::int64_t count) {
  std::vector<float>& room = core().grid.operand_rooms[operand];
  if (std::ssize(room) < count) room.resize(count);
  return {std::span(room).first(count)};
}

Lanes load(int operand, const Local& source, std::int64_t count) {
  const std::int64_t size = size_of(source.type);
  const Bytes bytes = read_local(source, count * size);
  Lanes loaded = lanes(operand, count);
  decode(source.type, bytes.data, loaded.values);
  if (bytes.poisoned()) {
    loaded.poison.resize(count);
    for (std::int64_t i = 0; i < count; ++i) {
      loaded.poison[i] = bytes.poison[i * size] | bytes.poison[i * size + size - 1];
    }
  }
  return loaded;
}

void store(const Local& target, const Lanes& result, std::int64_t alignment) {
  const std::int64_t size = size_of(target.type);
  const Bytes bytes = write_local(target, std::ssize(result.values) * size, alignment);
  encode(target.type, result.values, bytes.data);
  bytes.set_poison(false);
  for (std::int64_t i = 0; i < std::ssize(result.poison); ++i) {
    if (result.poison[i] != 0) bytes.part(i * size, size).set_poison(true);
  }
}

void begin(const Local& target, std::int64_t count) {
  Core& self = core();
  check_range(target, "count", count, on_arch35() ? 1 : 0, self.grid.platform.ub_bytes);
  self.pipes.issue(Pipe::V);
  ++self.grid.report.vector_calls;
  self.grid.report.vector_elements += count;
}

void begin_arithmetic(const Local& target, std::int64_t count) {
  if (target.type != Type::half && target.type != Type::float32) {
    violate(1, buffer_of(target).name, std::string("no arithmetic on ") + name_of(target.type));
  }
  begin(target, count);
}

void check_apart(const Local& a, std::int64_t a_count, const Local& b, std::int64_t b_count) {
  if (a.buffer == b.buffer && a.offset < b.offset + b_count * size_of(b.type) &&
      b.offset < a.offset + a_count * size_of(a.type)) {
    violate(5, buffer_of(a).name, "operands overlap");
  }
}

void check_same_or_apart(const Local& target, const Local& source, std::int64_t count) {
  if (target.offset != source.offset) check_apart(target, count, source, count);
}

}  // namespace axisfold::ascend::model
