#pragma once

#include <cstddef>
#include <cstdint>
#include <new>
#include <type_traits>
#include <utility>

namespace axisfold::core {

/// Hands out uninitialised memory, and frees all of it at once.
class Arena {
 public:
  /// The size of a cache line, and of the longest vector.
  static constexpr std::int64_t kMaxAlignment = 64;

  enum class Lifetime {
    /// It may outlive the call, as a kept plan's does, and so takes all its memory from the heap.
    any,
    /// It ends before the call that made it returns. It starts in a block that the thread keeps,
    /// so a small call neither allocates nor needs a large stack.
    call,
  };

  explicit Arena(Lifetime lifetime);
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena();

  template <class T>
  [[nodiscard]] T* take(std::int64_t count) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): T may be a pointer
    return reinterpret_cast<T*>(take_bytes(count * std::int64_t{sizeof(T)}, alignof(T)));
  }

  /// For what may be megabytes. It asks for huge pages, which spare most page faults and misses of
  /// the TLB. A refusal only costs time.
  template <class T>
  [[nodiscard]] T* take_large(std::int64_t count) {
    T* const memory = reinterpret_cast<T*>(take_bytes(count * std::int64_t{sizeof(T)}));
    advise_huge_pages(memory, count * std::int64_t{sizeof(T)});
    return memory;
  }

  /// The objects end with the arena, the newest first.
  template <class T, class... Arguments>
  T& make(Arguments&&... arguments) {
    if constexpr (std::is_trivially_destructible_v<T>) {
      return *new (take<T>(1)) T(std::forward<Arguments>(arguments)...);
    } else {
      auto* cleanup = take<Cleanup>(1);  // Taken first, so that nothing can fail once T exists.
      T* object = new (take<T>(1)) T(std::forward<Arguments>(arguments)...);
      cleanups_ = new (cleanup)
          Cleanup{[](void* ended) { static_cast<T*>(ended)->~T(); }, object, cleanups_};
      return *object;
    }
  }

  [[nodiscard]] std::byte* take_bytes(std::int64_t bytes, std::int64_t alignment = kMaxAlignment) {
    const std::int64_t start = (used_ + alignment - 1) & -alignment;
    if (start + bytes > capacity_) return take_from_new_block(bytes);
    used_ = start + bytes;
    return block_ + start;
  }

  /// What it has taken from the heap, beside the thread's block.
  [[nodiscard]] std::int64_t heap_bytes() const { return heap_bytes_; }

 private:
  struct Cleanup {
    void (*destroy)(void*);
    void* object;
    const Cleanup* older;
  };

  static void advise_huge_pages(void* memory, std::int64_t bytes);
  std::byte* take_from_new_block(std::int64_t bytes);

  std::byte* block_ = nullptr;
  std::int64_t used_ = 0;
  std::int64_t capacity_ = 0;
  std::byte** lender_ = nullptr;   ///< Where the thread's block goes back to.
  std::byte* borrowed_ = nullptr;  ///< The thread's block.
  std::byte* newest_ = nullptr;    ///< Each heap block starts with a link to the one before.
  std::int64_t heap_bytes_ = 0;
  const Cleanup* cleanups_ = nullptr;
};

}  // namespace axisfold::core
