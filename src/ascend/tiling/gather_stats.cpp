#include "ascend/tiling/gather_stats.hpp"

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include "ascend/tiling/arithmetic.hpp"
#include "ascend/tiling/infer.hpp"
#include "axisfold/error.hpp"

namespace axisfold::ascend {
namespace {

constexpr std::int64_t kFineGranule = 16;  // Channels for each core, where lines leave too few.
constexpr int kFewCores = 4;
constexpr std::int64_t kChannelStep = 16;    // One block of 16-bit elements.
constexpr std::int64_t kNarrowestTile = 64;  // Rather than copy shorter rows, stream them.
constexpr std::int64_t kStreamedRows = 16;   // A streamed tile leaves room for this many.
constexpr std::int64_t kWideTile = 256;      // From here, streamed float32 rows are added directly.

std::uintptr_t address_of(const Tensor& tensor) {
  return reinterpret_cast<std::uintptr_t>(tensor.data);
}

/// Cuts at each `granule` channels, counted from `lead` before the first. Remainders go to the
/// first cores.
void deal_channels(GatherStatsTiling& tiling, std::int64_t channels, std::int64_t granule,
                   std::int64_t lead, std::int64_t cores) {
  const std::int64_t granules = std::max<std::int64_t>(ceil_div(channels + lead, granule), 1);
  const std::int64_t blocks = std::min(granules, cores);
  tiling.launch.blocks = static_cast<int>(blocks);
  for (std::int64_t block = 0; block <= blocks; ++block) {
    const std::int64_t first = block * (granules / blocks) + std::min(block, granules % blocks);
    tiling.first_channel[block] = std::clamp<std::int64_t>(first * granule - lead, 0, channels);
  }
}

void split_channels(GatherStatsTiling& tiling, const GatherStatsProblem& problem,
                    const Platform& platform) {
  const std::int64_t channels = problem.sum.shape[1];
  const Tensor& narrowest = *std::ranges::min_element(
      problem.outputs, {}, [](const Tensor& output) { return size_of(output.dtype); });
  const std::int64_t line = kCacheLineBytes / size_of(narrowest.dtype);
  const bool through_cache = platform.arch == Arch::arch20 && channels > 0;
  const auto try_split = [&](std::int64_t granule, std::int64_t lead) {
    deal_channels(tiling, channels, granule, lead, platform.cores);
    return !through_cache || !cores_share_a_line(tiling, problem.outputs);
  };
  if (ceil_div(channels, line) < kFewCores && try_split(kFineGranule, 0)) return;
  if (try_split(line, 0)) return;
  const auto misalignment = static_cast<std::int64_t>(address_of(narrowest) % kCacheLineBytes);
  if (try_split(line, misalignment / size_of(narrowest.dtype))) return;
  // The outputs cross line boundaries at different channels, or share lines with each other.
  if (!try_split(channels, 0)) throw std::logic_error("tiling gave one cache line to two cores");
}

void size_tiles(GatherStatsTiling& tiling, std::int64_t size, const Platform& platform) {
  // Two input buffers, and for 16-bit input its floats. Then two output buffers, the mean, the
  // variance and two scratch rows, each a float for every channel.
  const std::int64_t per_element = 2 * size + (size == 4 ? 0 : 4);
  constexpr std::int64_t kPerChannel = 24;
  constexpr std::int64_t kFixed = kBlockBytes + 3 * kCountBytes;
  const std::int64_t room = platform.ub_bytes - kFixed;
  const auto channels_that_fit = [&](std::int64_t rows) {
    return round_down(room / (rows * per_element + kPerChannel), kChannelStep);
  };
  std::int64_t widest = 1;
  for (int block = 0; block < tiling.launch.blocks; ++block) {
    widest = std::max(widest, tiling.first_channel[block + 1] - tiling.first_channel[block]);
  }
  widest = round_up(widest, kChannelStep);
  const bool resident = tiling.rows <= kMaxCopyRows &&
                        channels_that_fit(tiling.rows) >= std::min(widest, kNarrowestTile);
  const std::int64_t channels =
      std::min(widest, channels_that_fit(resident ? tiling.rows : kStreamedRows));
  const std::int64_t rows = std::min<std::int64_t>(
      {tiling.rows, kMaxCopyRows, (room / channels - kPerChannel) / per_element});
  tiling.tile_channels = static_cast<int>(channels);
  tiling.tile_rows = static_cast<int>(rows);
  tiling.row_adds = rows < tiling.rows && size == 4 && channels >= kWideTile;
  tiling.launch.key = rows == tiling.rows ? kKeyRowsResident : kKeyRowsStreamed;
  tiling.launch.ub_bytes = static_cast<int>(kFixed + channels * (rows * per_element + kPerChannel));
}

}  // namespace

void check_gather_stats(const GatherStatsProblem& problem) {
  constexpr std::array kOutputs{"mean", "variance", "batch_mean", "batch_invstd"};
  const TensorType running =
      infer_gather_stats(problem.sum.type(), problem.square_sum.type(), problem.count.type());
  // The batch's two outputs may have a float type of their own.
  const DType batch = problem.outputs[kBatchMean].dtype;
  for (int i = 0; i < 4; ++i) {
    require_type(kOutputs[i], problem.outputs[i].type(),
                 {i >= kBatchMean && is_float(batch) ? batch : running.dtype, running.shape});
  }
  if (!(problem.momentum >= 0 && problem.momentum <= 1 && problem.eps > 0)) {
    throw Error(Error::Kind::value,
                "momentum = " + std::to_string(problem.momentum) +
                    " must be from 0 to 1, and eps = " + std::to_string(problem.eps) + " above 0");
  }
}

bool cores_share_a_line(const GatherStatsTiling& tiling, const std::array<Tensor, 4>& outputs) {
  struct Lines {
    std::uintptr_t first, last;
    int block;
  };
  std::vector<Lines> written;
  for (const Tensor& output : outputs) {
    const auto line_of = [&](std::int64_t channel) {
      return (address_of(output) + channel * output.byte_strides()[0]) / kCacheLineBytes;
    };
    for (int block = 0; block < tiling.launch.blocks; ++block) {
      const Lines lines{line_of(tiling.first_channel[block]),
                        line_of(tiling.first_channel[block + 1] - 1), block};
      const auto meets = [&](const Lines& other) {
        return other.block != block && other.first <= lines.last && lines.first <= other.last;
      };
      if (std::ranges::any_of(written, meets)) return true;
      written.push_back(lines);
    }
  }
  return false;
}

GatherStatsTiling tile_gather_stats(const GatherStatsProblem& problem, const Platform& platform) {
  check_platform(platform);
  const auto stride = [](const Tensor& tensor, int axis) {
    return tensor.shape[axis] > 1 ? tensor.strides[axis] : 0;
  };
  GatherStatsTiling tiling{};
  tiling.rows = problem.sum.shape[0];
  for (int axis = 0; axis < 2; ++axis) {
    tiling.strides.sum[axis] = stride(problem.sum, axis);
    tiling.strides.square_sum[axis] = stride(problem.square_sum, axis);
  }
  tiling.strides.count = stride(problem.count, 0);
  for (int i = 0; i < 4; ++i) tiling.strides.output[i] = stride(problem.outputs[i], 0);
  tiling.values = element_of(problem.sum.dtype);
  tiling.counts = element_of(problem.count.dtype);
  tiling.batch = element_of(problem.outputs[kBatchMean].dtype);
  tiling.momentum = problem.momentum;
  tiling.eps = problem.eps;
  split_channels(tiling, problem, platform);
  if (platform.arch == Arch::arch20) {
    tiling.launch.key = kKeyRowsStreamed;  // The scalar kernel keeps no row in UB.
  } else {
    size_tiles(tiling, size_of(problem.sum.dtype), platform);
  }
  return tiling;
}

}  // namespace axisfold::ascend
