// Copies two axes of elements between any strides.

#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "cpu/schedule/loop_shape.hpp"
#include "cpu/simd/transpose.hpp"

AXISFOLD_TARGET_BEGIN
namespace {

/// Constant steps, in elements, let the compiler vectorise the copy.
template <class T, int64_t kToStep, int64_t kFromStep>
void copy_stepped(std::byte* HWY_RESTRICT to, const std::byte* HWY_RESTRICT from, CopyAxis outer,
                  int64_t count) {
  constexpr int64_t kSize = sizeof(T);
  constexpr int64_t kRun = 128 / kSize;
  for (int64_t row = 0; row < outer.size; ++row) {
    std::byte* target = to + row * outer.to;
    const std::byte* source = from + row * outer.from;
    const auto copy_one = [&](int64_t i) HWY_ATTR {
      T value;
      std::memcpy(&value, source + i * kFromStep * kSize, kSize);
      std::memcpy(target + i * kToStep * kSize, &value, kSize);
    };
    int64_t i = 0;
    if constexpr (kFromStep > 1) {
      for (; i + kRun < count; i += kRun) {
        prefetch<kRun * kFromStep * kSize>(
            source, i * kFromStep * kSize + LoopShape::staging_prefetch_bytes);
        for (int64_t j = 0; j < kRun; ++j) copy_one(i + j);
      }
    }
    for (; i < count; ++i) copy_one(i);
  }
}

/// Copies runs of at least `kChunk` bytes. The last chunk of a run overlaps the one before it.
template <int64_t kChunk>
void copy_runs(std::byte* to, const std::byte* from, CopyAxis outer, int64_t bytes) {
  if constexpr (kChunk > 1) {
    if (bytes < kChunk) return copy_runs<kChunk / 2>(to, from, outer, bytes);
  }
  const hn::CappedTag<std::uint8_t, kChunk> d;
  for (int64_t row = 0; row < outer.size; ++row) {
    std::byte* target = to + row * outer.to;
    const std::byte* source = from + row * outer.from;
    for (int64_t i = 0; i < bytes - kChunk; i += kChunk) {
      store_bytes(load_bytes(d, source + i), d, target + i);
    }
    store_bytes(load_bytes(d, source + bytes - kChunk), d, target + bytes - kChunk);
  }
}

/// Writes each of `count` adjacent elements `times` times in a row, as a broadcast along a short
/// axis needs. Returns how many it has done, which is all but the last few.
template <class T>
int64_t repeat(std::byte* HWY_RESTRICT to, const std::byte* HWY_RESTRICT from, int64_t count,
               int64_t times) {
  // Shuffles move 4-byte lanes across a whole vector, but bytes only within 16 of them.
  using Lane = std::conditional_t<sizeof(T) >= 4, std::uint32_t, std::uint8_t>;
  const hn::CappedTag<Lane, 16> d;
  constexpr int64_t kVector = kLanes<decltype(d)>;
  constexpr int64_t kParts = sizeof(T) >= 4 ? sizeof(T) / 4 : sizeof(T);
  constexpr int64_t kElements = kVector / kParts;
  if (times > LoopShape::max_shuffled_repeats || count < 4 * kElements) return 0;
  Lane order[LoopShape::max_shuffled_repeats * kVector];
  Lane* next = order;
  for (int64_t element = 0; element < kElements; ++element) {
    for (int64_t i = 0; i < times * kParts; ++i) {
      *next++ = static_cast<Lane>(element * kParts + i % kParts);
    }
  }
  const int64_t whole = count / kElements * kElements;
  for (int64_t done = 0; done < whole; done += kElements) {
    const auto elements = load_bytes(d, from + done * sizeof(T));
    for (int64_t i = 0; i < times; ++i, to += kVector * sizeof(Lane)) {
      const auto indices = hn::LoadU(d, order + i * kVector);
      if constexpr (sizeof(Lane) == 1) {
        store_bytes(hn::TableLookupBytes(elements, indices), d, to);
      } else {
        store_bytes(hn::TableLookupLanes(elements, hn::IndicesFromVec(d, indices)), d, to);
      }
    }
  }
  return whole;
}

template <class T>
void copy_elements(std::byte* to, const std::byte* from, CopyAxis outer, CopyAxis inner,
                   int64_t ahead) {
  constexpr int64_t kSize = sizeof(T);
  if (inner.to == kSize && inner.from == kSize) {
    return copy_runs<HWY_MAX_BYTES>(to, from, outer, inner.size * kSize);
  }
  if (inner.to == kSize && inner.from == 0 && outer.from == kSize &&
      outer.to == inner.size * kSize) {
    const int64_t done = repeat<T>(to, from, outer.size, inner.size);
    to += done * outer.to;
    from += done * kSize;
    outer.size -= done;
  } else if (inner.to == kSize && outer.from == kSize &&
             transpose<T>(to, outer.to, from, inner.from, inner.size, outer.size, ahead)) {
    return;
  }
  if (inner.size < LoopShape::min_copy_run && outer.size > inner.size) std::swap(inner, outer);
  if (inner.to == -kSize && inner.from == kSize) {
    return copy_stepped<T, -1, 1>(to, from, outer, inner.size);
  }
  if (inner.to == kSize) {
    if (inner.from == 0) return copy_stepped<T, 1, 0>(to, from, outer, inner.size);
    if (inner.from == -kSize) return copy_stepped<T, 1, -1>(to, from, outer, inner.size);
    if (inner.from == 2 * kSize) return copy_stepped<T, 1, 2>(to, from, outer, inner.size);
    if (inner.from == 3 * kSize) return copy_stepped<T, 1, 3>(to, from, outer, inner.size);
    if (inner.from == 4 * kSize) return copy_stepped<T, 1, 4>(to, from, outer, inner.size);
  }
  for (int64_t row = 0; row < outer.size; ++row) {
    std::byte* target = to + row * outer.to;
    const std::byte* source = from + row * outer.from;
#pragma GCC unroll 4
    for (int64_t i = 0; i < inner.size; ++i) {
      std::memcpy(target + i * inner.to, source + i * inner.from, kSize);
    }
  }
}

}  // namespace

void copy(int64_t element_bytes, std::byte* to, const std::byte* from, CopyAxis outer,
          CopyAxis inner, int64_t ahead) {
  if (element_bytes == 1) return copy_elements<std::uint8_t>(to, from, outer, inner, ahead);
  if (element_bytes == 2) return copy_elements<std::uint16_t>(to, from, outer, inner, ahead);
  if (element_bytes == 4) return copy_elements<std::uint32_t>(to, from, outer, inner, ahead);
  copy_elements<std::uint64_t>(to, from, outer, inner, ahead);
}

AXISFOLD_TARGET_END
