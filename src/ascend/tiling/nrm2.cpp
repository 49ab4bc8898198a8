#include "ascend/tiling/nrm2.hpp"

#include <algorithm>
#include <bit>
#include <string>

#include "ascend/tiling/arithmetic.hpp"

namespace axisfold::ascend {
namespace {

constexpr std::int64_t kLeastPerCore = 1024;
constexpr std::int64_t kLeastThreads = 128;
// An estimate. With fewer terms for each thread, the tree that merges them would be most of the
// work.
constexpr std::int64_t kTermsPerThread = 16;
constexpr std::int64_t kOutletBytes = std::int64_t{2} * kBlockBytes;

void tile_simd(Nrm2Tiling& tiling, const Platform& platform) {
  // For each 256 floats, two input buffers and one block of ReduceMax's scratch.
  constexpr std::int64_t kStep = 256;
  constexpr std::int64_t kStepBytes = 2 * kStep * 4 + kBlockBytes;
  constexpr std::int64_t kFixed = kOutletBytes + std::int64_t{2} * kBlockBytes;
  const std::int64_t needed = ceil_div(ceil_div(tiling.count, tiling.launch.blocks), kStep);
  const auto steps = std::clamp<std::int64_t>(needed, 1, (platform.ub_bytes - kFixed) / kStepBytes);
  tiling.elements = static_cast<int>(steps * kStep);
  tiling.launch.key = kNrm2Simd;
  tiling.launch.ub_bytes = static_cast<int>(kFixed + steps * kStepBytes);
}

void tile_simt(Nrm2Tiling& tiling, const Platform& platform) {
  constexpr std::int64_t kThreadBytes = std::int64_t{kNrm2Ranges} * 4;
  const std::int64_t fit = (platform.ub_bytes - kSimtCacheBytes - kOutletBytes) / kThreadBytes;
  if (fit < kLeastThreads) {
    throw NoKernel(platform,
                   "a strided norm in a UB of " + std::to_string(platform.ub_bytes) + " bytes");
  }
  const std::int64_t wanted = tiling.count / tiling.launch.blocks / kTermsPerThread;
  tiling.threads = static_cast<int>(std::bit_floor(static_cast<std::uint64_t>(
      std::clamp(wanted, kLeastThreads, std::min<std::int64_t>(fit, kMaxThreads)))));
  tiling.launch.key = kNrm2Simt;
  tiling.launch.ub_bytes = static_cast<int>(kOutletBytes + tiling.threads * kThreadBytes);
}

}  // namespace

Nrm2Tiling tile_nrm2(std::int64_t count, std::int64_t stride, int parts, const Platform& platform) {
  check_platform(platform);
  const bool contiguous = stride == 1 || count <= 1;
  if (!contiguous && platform.arch != Arch::arch35) {
    throw NoKernel(platform, "a norm with incx = " + std::to_string(stride) + ": only with 1");
  }
  Nrm2Tiling tiling{};
  tiling.count = contiguous ? count * parts : count;
  tiling.stride = contiguous ? 1 : stride * parts;
  tiling.parts = contiguous ? 1 : parts;
  const auto blocks = std::clamp<std::int64_t>(tiling.count / kLeastPerCore, 1, platform.cores);
  tiling.launch.blocks = static_cast<int>(blocks);
  tiling.merge = {1, 0, static_cast<int>(2 * blocks * kBlockBytes + kOutletBytes)};
  (contiguous ? tile_simd : tile_simt)(tiling, platform);
  return tiling;
}

}  // namespace axisfold::ascend
