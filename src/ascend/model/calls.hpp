#pragma once

// What the vendor-shaped headers in include/ forward to: the model's instructions, with the element
// type as a value. Device code sees this header, so it is C++17.

#include <cstdint>
#include <initializer_list>

namespace axisfold::ascend::model {

class Allocation;
class Buffer;

enum class Type : std::uint8_t {
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  half,
  bfloat16,
  float32
};
enum class Pipe : std::uint8_t { S, V, MTE2, MTE3 };
enum class Position : std::uint8_t { VECIN, VECOUT, VECCALC };
enum class Op : std::uint8_t { add, sub, mul, div, min, max, abs, sqrt };
enum class Comparison : std::uint8_t { LT, GE };
enum class Rounding : std::uint8_t { CAST_NONE, CAST_RINT };

/// The head of an operator's workspace, which the vendor's calls may use.
inline constexpr std::uint32_t kSystemWorkspaceBytes = 256;

/// A place in the Unified Buffer.
struct Local {
  Buffer* buffer = nullptr;
  std::int64_t offset = 0;
  std::uint32_t lease = 0;  ///< Which AllocTensor it came from, so that a stale one is noticed.
  Type type = Type::int8;
};

/// A place in global memory.
struct Global {
  Allocation* allocation = nullptr;
  std::int64_t offset = 0;
  Type type = Type::int8;
};

/// A copy's parameters, wide enough to be checked before the vendor's fields narrow them.
struct Burst {
  std::int64_t count, length, source_gap, target_gap;
};

struct Padding {
  bool is_set;
  std::int64_t left, right;
  const void* value;
};

/// The source of a pattern reduction.
struct Matrix {
  bool along_rows;
  std::int64_t rows, columns;
  bool padded;
};

float widen_half(std::uint16_t bits);
std::uint16_t round_to_half(float value);

/// M5, for a parameter of the call that uses `subject`.
void check_range(const Local& subject, const char* parameter, std::int64_t value,
                 std::int64_t least, std::int64_t most);

// queues.cpp. A queue is an index into the running core's table; -1 is one never initialised.
void open_pipe(void* pipe);
void close_pipe() noexcept;
void* current_pipe();
int init_buffers(Position position, int depth, std::int64_t count, std::int64_t bytes);
Local alloc_tensor(int queue);
void enqueue(int queue, const Local& tensor);
Local dequeue(int queue);
void free_tensor(int queue, const Local& tensor);
Local scratch_tensor(int queue);

// copies.cpp
Global locate(const void* address);
void copy_in(const Local& target, const Global& source, const Burst& burst, const Padding& padding);
void copy_out(const Global& target, const Local& source, const Burst& burst);
void copy_local(const Local& target, const Local& source, const Burst& burst);
void copy_local(const Local& target, const Local& source, std::int64_t count);
void set_atomic(Op op, Type type);
void disable_atomic();

// vector.cpp
void binary(Op op, const Local& target, const Local& a, const Local& b, std::int64_t count);
void with_scalar(Op op, const Local& target, const Local& a, float b, std::int64_t count);
void unary(Op op, const Local& target, const Local& source, std::int64_t count);
void duplicate(const Local& target, float value, std::int64_t count);
void cast(const Local& target, const Local& source, Rounding rounding, std::int64_t count);
void duplicate_masked(const Local& target, float value, std::uint64_t mask, std::int64_t repeats,
                      std::int64_t blocks_apart);

// integers.cpp
void count_from(const Local& target, std::int32_t first, std::int64_t count);
void add_integers(const Local& target, const Local& source, std::int32_t term, std::int64_t count);
void multiply_integers(const Local& target, const Local& source, std::int32_t factor,
                       std::int64_t count);
void shift_left(const Local& target, const Local& source, std::int64_t bits, std::int64_t count);

// selection.cpp
void broadcast_to_blocks(const Local& target, const Local& source, std::int64_t repeats);
void gather(const Local& target, const Local& source, const Local& offsets, std::int64_t base,
            std::int64_t count);
void compare(const Local& bits, const Local& source, float bound, Comparison comparison,
             std::int64_t count);
/// Takes `a` where a bit is set, and otherwise `b`, or `scalar` if `b` is null.
void select(const Local& target, const Local& bits, const Local& a, const Local* b, float scalar,
            std::int64_t count);

// reductions.cpp
void reduce(Op op, const Local& target, const Local& source, const Local& scratch,
            std::int64_t count);
void sum_blocks(const Local& target, const Local& source, std::int64_t repeats);
void reduce_matrix(Op op, const Matrix& matrix, const Local& target, const Local& source,
                   const Local& scratch);

// scalar.cpp
void read_scalar(const Local& source, void* value);
void write_scalar(const Local& target, const void* value);
void read_scalar(const Global& source, void* value);
void write_scalar(const Global& target, const void* value);
void clean_cache();
std::int64_t block_index();
std::int64_t block_count();
void set_flag(Pipe from, Pipe to, int id);
void wait_flag(Pipe from, Pipe to, int id);
void barrier(Pipe pipe);
void barrier_all();

/// A borrowed callable.
struct Body {
  void (*call)(const void* closure);
  const void* closure;

  template <class Function>
  static Body of(const Function& function) {
    return {[](const void* self) { (*static_cast<const Function*>(self))(); }, &function};
  }
  void operator()() const { call(closure); }
};

// simt.cpp
std::uint64_t address_of(const Local& tensor);
void run_threads(std::int64_t threads, std::initializer_list<const void*> pointers, Body body);
std::uint32_t thread_index();
std::uint32_t thread_count();
void sync_threads();
float thread_load(const float* address);

// device.cpp. `stream` is the Device.
void launch(void* stream, const char* name, int key, int blocks, int ub_bytes, Body body);
int tiling_key();
/// For a kernel that states its type in its body.
void allow_barriers(bool allowed);
void sync_all();

}  // namespace axisfold::ascend::model
