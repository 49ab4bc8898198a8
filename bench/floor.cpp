// The read floor: the least that any reduction must do. It reads its input with the widest vectors
// on every core, and writes its output.

#include <omp.h>

#include <cstdint>
#include <cstring>

namespace {

template <int kBytes>
using Bytes [[gnu::vector_size(kBytes)]] = std::uint8_t;

template <int kBytes>
[[gnu::always_inline]] inline std::uint8_t read_vectors(const std::uint8_t* data,
                                                        std::int64_t size) {
  using Vector = Bytes<kBytes>;
  std::uint8_t result = 0;
  std::int64_t i = 0;
  for (; i < size && reinterpret_cast<std::uintptr_t>(data + i) % 64 != 0; ++i) result |= data[i];
  Vector seen[4] = {};
  for (; i + 4 * kBytes <= size; i += 4 * kBytes) {
    for (int u = 0; u < 4; ++u) {
      Vector loaded;
      std::memcpy(&loaded, data + i + u * kBytes, kBytes);
      seen[u] |= loaded;
    }
  }
  for (; i < size; ++i) result |= data[i];
  const Vector all = seen[0] | seen[1] | seen[2] | seen[3];
  for (int lane = 0; lane < kBytes; ++lane) result |= all[lane];
  return result;
}

#if defined(__x86_64__)
[[gnu::target("avx512bw")]] std::uint8_t read_512(const std::uint8_t* data, std::int64_t size) {
  return read_vectors<64>(data, size);
}
[[gnu::target("avx2")]] std::uint8_t read_256(const std::uint8_t* data, std::int64_t size) {
  return read_vectors<32>(data, size);
}
#endif

std::uint8_t read_bytes(const std::uint8_t* data, std::int64_t size) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx512bw")) return read_512(data, size);
  if (__builtin_cpu_supports("avx2")) return read_256(data, size);
#endif
  return read_vectors<16>(data, size);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] int read_and_write(const std::uint8_t* input,
                                                             std::int64_t input_bytes,
                                                             std::uint8_t* output,
                                                             std::int64_t output_bytes) {
  int seen = 0;
#pragma omp parallel reduction(| : seen) if (input_bytes >= 128 << 10)
  {
    const std::int64_t threads = omp_get_num_threads();
    const std::int64_t thread = omp_get_thread_num();
    const auto cut = [&](std::int64_t bytes, std::int64_t at) { return bytes * at / threads; };
    const std::int64_t from = cut(input_bytes, thread);
    seen = read_bytes(input + from, cut(input_bytes, thread + 1) - from);
    const std::int64_t to = cut(output_bytes, thread);
    std::memset(output + to, seen, cut(output_bytes, thread + 1) - to);
  }
  return seen;
}
