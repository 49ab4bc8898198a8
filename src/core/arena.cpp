#include "core/arena.hpp"

#if defined(__linux__)
#include <sys/mman.h>
#endif

#include <algorithm>
#include <cstring>

#include "core/memory.hpp"

namespace axisfold::core {
namespace {

/// Holds the plan and the scratch of a call on some tens of thousands of elements.
constexpr std::int64_t kThreadBlockBytes = std::int64_t{96} << 10;
constexpr std::int64_t kMinBlockBytes = std::int64_t{16} << 10;
constexpr std::align_val_t kBlockAlignment{Arena::kMaxAlignment};

std::byte* allocate_block(std::int64_t bytes) {
  return claim_memory(bytes, [bytes] { return new (kBlockAlignment) std::byte[bytes]; });
}

void free_block(std::byte* block) { ::operator delete[](block, kBlockAlignment); }

// These two have no destructor, so a call from an exit handler may still read them. The block is
// null while it is lent, and once the thread is ending.
thread_local std::byte* thread_block = nullptr;
thread_local bool has_made_thread_block = false;

void make_thread_block() {
  struct Owner {
    ~Owner() { free_block(std::exchange(thread_block, nullptr)); }
  };
  thread_local const Owner owner;
  thread_block = allocate_block(kThreadBlockBytes);
  has_made_thread_block = true;
}

}  // namespace

Arena::Arena(Lifetime lifetime) {
  if (lifetime != Lifetime::call) return;
  std::byte** lender = &thread_block;
  if (*lender == nullptr) {
    if (has_made_thread_block) return;
    make_thread_block();
  }
  lender_ = lender;
  block_ = borrowed_ = std::exchange(*lender, nullptr);
  capacity_ = kThreadBlockBytes;
}

Arena::~Arena() {
  for (; cleanups_ != nullptr; cleanups_ = cleanups_->older) cleanups_->destroy(cleanups_->object);
  if (lender_ != nullptr) *lender_ = borrowed_;
  while (newest_ != nullptr) {
    std::byte* block = newest_;
    std::memcpy(static_cast<void*>(&newest_), block, sizeof(newest_));
    free_block(block);
  }
}

void Arena::advise_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::int64_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr std::int64_t kLeastBytes = 4 << 20;  // As for a NumPy array.
  constexpr std::int64_t kLargestPage = 64 << 10;
  if (bytes < kLeastBytes) return;
  const std::int64_t skipped = -reinterpret_cast<std::intptr_t>(memory) & (kLargestPage - 1);
  madvise(static_cast<std::byte*>(memory) + skipped, (bytes - skipped) & -kLargestPage,
          MADV_HUGEPAGE);
#endif
}

std::byte* Arena::take_from_new_block(std::int64_t bytes) {
  const std::int64_t size = kMaxAlignment + std::max(bytes, kMinBlockBytes);
  std::byte* block = allocate_block(size);
  std::memcpy(block, static_cast<const void*>(&newest_), sizeof(newest_));
  newest_ = block;
  heap_bytes_ += size;
  // A request that fills its own block leaves the current one in use.
  if (bytes < kMinBlockBytes) {
    block_ = block;
    used_ = kMaxAlignment + bytes;
    capacity_ = size;
  }
  return block + kMaxAlignment;
}

}  // namespace axisfold::core
