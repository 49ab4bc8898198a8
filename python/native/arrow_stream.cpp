// Stands between the producer of an Arrow stream and nanoarrow, for two reasons.
//
// Its calls let go of the GIL. nanoarrow keeps it while it waits for a batch, and so would wait for
// ever on a producer whose threads need it, such as pyarrow's reader of a CSV file object, or a
// query with a Python function in it.
//
// It copies small batches together. Python takes tens of microseconds for each column of a batch,
// which is far longer than a few hundred rows take to reduce.

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "arrays.hpp"
#include "bindings.hpp"
#include "core/checks.hpp"

namespace axisfold::python {
namespace {

namespace nb = nanobind;
using std::int64_t, std::uint8_t;

constexpr const char* kStreamCapsule = "arrow_array_stream";

/// The most batches that are held to be joined. Each takes some hundred bytes beside its rows.
constexpr std::size_t kMostJoinedBatches = 1024;

// Arrow's C interface fixes these three. In each, `release` is null once it is released or moved.

struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  int64_t flags;
  int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  int64_t length;
  int64_t null_count;
  int64_t offset;
  int64_t n_buffers;
  int64_t n_children;
  const void** buffers;  ///< The bitmap of the rows that are present, and then any values.
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

struct ArrowStream {
  int (*get_schema)(ArrowStream*, ArrowSchema*);
  int (*get_next)(ArrowStream*, ArrowArray*);
  const char* (*get_last_error)(ArrowStream*);
  void (*release)(ArrowStream*);
  void* private_data;
};

/// One of the three, which is released with this object unless it has been handed on.
template <class Struct>
struct ArrowOwner {
  Struct held{};

  ArrowOwner() = default;
  ArrowOwner(ArrowOwner&& other) noexcept : held(other.hand_on()) {}
  ~ArrowOwner() {
    if (!is_empty()) held.release(&held);
  }
  bool is_empty() const { return held.release == nullptr; }
  Struct hand_on() { return std::exchange(held, Struct{}); }
};

/// An Arrow type whose rows all have one size, so that joining arrays only joins their buffers.
struct FixedType {
  int64_t buffers = 1;
  int64_t value_bits = 0;
  int64_t child_rows = 1;  ///< For each row of its own.
  std::vector<FixedType> children;

  int64_t row_bits() const {
    int64_t bits = 0;
    for (const FixedType& child : children) bits += child.row_bits();
    return value_bits + child_rows * bits;
  }
};

/// Of a bool, a number or a time, by its format string. 0 for any other type.
int64_t arrow_value_bits(std::string_view format) {
  if (format == "b") return 1;
  if (format == "c" || format == "C") return 8;
  if (format == "s" || format == "S" || format == "e") return 16;
  if (format == "i" || format == "I" || format == "f") return 32;
  if (format == "l" || format == "L" || format == "g") return 64;
  if (format == "tdD" || format == "tts" || format == "ttm") return 32;
  if (format == "tdm" || format == "ttu" || format == "ttn") return 64;
  if (format.starts_with("ts") || format.starts_with("tD")) return 64;
  if (!format.starts_with("d:")) return 0;
  // A decimal is "d:precision,scale", with its bits as a third number unless they are 128.
  const std::size_t last = format.rfind(',');
  return last == format.find(',') ? 128 : std::strtoll(&format[last + 1], nullptr, 10);
}

/// None for dictionaries, runs and whatever axisfold does not read.
std::optional<FixedType> fixed_type_of(const ArrowSchema& schema) {
  const std::string_view format = schema.format;
  if (schema.dictionary != nullptr) return std::nullopt;
  FixedType type;
  type.value_bits = arrow_value_bits(format);
  if (type.value_bits > 0) {
    type.buffers = 2;
  } else if (format == "n") {
    type.buffers = 0;
  } else if (format.starts_with("+w:")) {
    type.child_rows = std::strtoll(schema.format + 3, nullptr, 10);
  } else if (format != "+s") {
    return std::nullopt;
  }
  for (int64_t i = 0; i < schema.n_children; ++i) {
    std::optional<FixedType> child = fixed_type_of(*schema.children[i]);
    if (!child) return std::nullopt;
    type.children.push_back(std::move(*child));
  }
  return type;
}

/// Some rows of an array. `first` counts from the start of its buffers.
struct ArrowRows {
  const ArrowArray* array;
  int64_t first;
  int64_t count;

  const uint8_t* buffer(int index) const {
    return static_cast<const uint8_t*>(array->buffers[index]);
  }
  bool has_nulls() const { return array->null_count != 0 && buffer(0) != nullptr; }
};

/// Into bits that are 0. Without a source, they become 1.
void copy_bits(const uint8_t* source, int64_t from, int64_t count, uint8_t* target, int64_t to) {
  if (source != nullptr && count > 0 && (from | to | count) % 8 == 0) {
    std::memcpy(target + to / 8, source + from / 8, count / 8);
    return;
  }
  while (count > 0) {
    const int64_t step = std::min({count, 8 - from % 8, 8 - to % 8});
    const unsigned bits = source == nullptr ? 0xFF : source[from / 8] >> (from % 8);
    target[to / 8] |= (bits & ((1U << step) - 1)) << (to % 8);
    from += step;
    to += step;
    count -= step;
  }
}

/// What an array owns that was joined from others.
struct JoinedMemory {
  std::array<std::vector<uint8_t>, 2> bytes;
  std::array<const void*, 2> buffers{};
  std::vector<ArrowOwner<ArrowArray>> children;
  std::vector<ArrowArray*> child_pointers;
};

ArrowOwner<ArrowArray> joined_array(const FixedType& type, const std::vector<ArrowRows>& parts) {
  int64_t rows = 0;
  for (const ArrowRows& part : parts) rows += part.count;
  auto memory = std::make_unique<JoinedMemory>();
  const auto join_buffer = [&](int index, int64_t bits) {
    std::vector<uint8_t>& bytes = memory->bytes[index];
    bytes.resize((rows * bits + 7) / 8);
    int64_t row = 0;
    for (const ArrowRows& part : parts) {
      const uint8_t* source = index == 0 && !part.has_nulls() ? nullptr : part.buffer(index);
      copy_bits(source, part.first * bits, part.count * bits, bytes.data(), row * bits);
      row += part.count;
    }
    memory->buffers[index] = bytes.data();
  };
  const bool has_nulls = type.buffers > 0 && std::ranges::any_of(parts, &ArrowRows::has_nulls);
  if (has_nulls) join_buffer(0, 1);
  if (type.value_bits > 0) join_buffer(1, type.value_bits);

  for (std::size_t i = 0; i < type.children.size(); ++i) {
    std::vector<ArrowRows> items;
    items.reserve(parts.size());
    for (const auto& [array, first, count] : parts) {
      const ArrowArray* child = array->children[i];
      items.push_back({child, child->offset + first * type.child_rows, count * type.child_rows});
    }
    memory->children.push_back(joined_array(type.children[i], items));
  }
  for (auto& child : memory->children) memory->child_pointers.push_back(&child.held);

  ArrowOwner<ArrowArray> joined;
  joined.held.length = rows;
  joined.held.null_count = has_nulls || type.buffers == 0 ? -1 : 0;  // -1 means not counted.
  joined.held.n_buffers = type.buffers;
  joined.held.n_children = std::ssize(type.children);
  joined.held.buffers = memory->buffers.data();
  joined.held.children = memory->child_pointers.data();
  joined.held.private_data = memory.release();
  joined.held.release = [](ArrowArray* array) {
    delete static_cast<JoinedMemory*>(array->private_data);
    array->release = nullptr;
  };
  return joined;
}

/// Its functions return an `errno` code, as those of a stream do.
class BatchJoiner {
 public:
  BatchJoiner(ArrowStream& producer, int64_t small_rows, int64_t joined_bytes)
      : small_rows_(small_rows), joined_bytes_(joined_bytes) {
    producer_.held = std::exchange(producer, ArrowStream{});
  }

  /// Batches are joined only once this has shown their type.
  int schema(ArrowSchema* result) {
    const int error = producer_.held.get_schema(&producer_.held, result);
    if (error == 0) type_ = fixed_type_of(*result);
    return error;
  }

  int next(ArrowArray* result) {
    const int64_t most_rows =
        type_ ? 8 * joined_bytes_ / std::max<int64_t>(type_->row_bits(), 1) : 0;
    std::vector<ArrowOwner<ArrowArray>> small;
    for (int64_t rows = 0; small.size() < kMostJoinedBatches;) {
      if (const int error = look_ahead()) return error;
      rows += ahead_.held.length;
      if (has_ended_ || ahead_.held.length >= small_rows_ || rows > most_rows || !type_) break;
      small.push_back(std::move(ahead_));
    }
    if (small.size() <= 1 || !type_) {
      *result = (small.empty() ? ahead_ : small.front()).hand_on();
      return 0;
    }
    std::vector<ArrowRows> parts;
    parts.reserve(small.size());
    for (const auto& batch : small) {
      parts.push_back({&batch.held, batch.held.offset, batch.held.length});
    }
    *result = joined_array(*type_, parts).hand_on();
    return 0;
  }

  const char* last_error() {
    if (lacks_memory) return "there is not enough memory to join the stream's small batches";
    return producer_.held.get_last_error(&producer_.held);
  }

  bool lacks_memory = false;

 private:
  int look_ahead() {
    if (has_ended_ || !ahead_.is_empty()) return 0;
    ArrowArray batch{};
    if (const int error = producer_.held.get_next(&producer_.held, &batch)) return error;
    ahead_.held = batch;
    has_ended_ = ahead_.is_empty();
    return 0;
  }

  ArrowOwner<ArrowStream> producer_;
  ArrowOwner<ArrowArray> ahead_;  ///< Taken from the producer, and not yet passed on.
  bool has_ended_ = false;
  std::optional<FixedType> type_;
  int64_t small_rows_;
  int64_t joined_bytes_;
};

BatchJoiner* joiner_of(ArrowStream* stream) {
  return static_cast<BatchJoiner*>(stream->private_data);
}

/// The GIL is taken first, since the interface does not say whether a consumer holds it.
template <class Step>
auto without_gil(const Step& step) {
  const nb::gil_scoped_acquire held;
  const nb::gil_scoped_release released;
  return step();
}

template <auto kMethod, class Result>
int ask_joiner(ArrowStream* stream, Result* result) {
  try {
    return without_gil([&] { return (joiner_of(stream)->*kMethod)(result); });
  } catch (const std::bad_alloc&) {  // The caller is C.
    joiner_of(stream)->lacks_memory = true;
    return ENOMEM;
  }
}

/// Moves the stream out of `capsule`. Consecutive batches of fewer than `small_rows` rows become
/// one, of at most `joined_bytes`.
nb::capsule joined_stream(nb::handle capsule, int64_t small_rows, int64_t joined_bytes) {
  auto* given = static_cast<ArrowStream*>(PyCapsule_GetPointer(capsule.ptr(), kStreamCapsule));
  if (given == nullptr) throw nb::python_error();
  if (given->release == nullptr) core::fail("the Arrow stream has been consumed already");
  auto joined = std::make_unique<ArrowStream>();
  joined->get_schema = ask_joiner<&BatchJoiner::schema>;
  joined->get_next = ask_joiner<&BatchJoiner::next>;
  joined->get_last_error = [](ArrowStream* stream) { return joiner_of(stream)->last_error(); };
  joined->private_data = new BatchJoiner(*given, small_rows, joined_bytes);
  joined->release = [](ArrowStream* stream) {
    without_gil([&] { delete joiner_of(stream); });
    stream->release = nullptr;
  };
  return {joined.release(), kStreamCapsule, [](void* pointer) noexcept {
            const std::unique_ptr<ArrowStream> stream(static_cast<ArrowStream*>(pointer));
            if (stream->release != nullptr) stream->release(stream.get());
          }};
}

}  // namespace

void bind_arrow_stream(nb::module_& module) {
  module.def("joined_stream", joined_stream);
  module.def("borrowed", borrowed);
}

}  // namespace axisfold::python
