#pragma once

// The checking model of an Ascend device. It runs kernels on the host, one core at a time, and
// throws a Violation for what the hardware would get wrong, or might.

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "ascend/host/program.hpp"
#include "ascend/model/allocation.hpp"
#include "ascend/model/calls.hpp"
#include "ascend/model/timeline.hpp"
#include "ascend/tiling/platform.hpp"

namespace axisfold::ascend::model {

/// The order in which blocks take their turns between barriers. No result may depend on it (M14).
enum class BlockOrder : std::uint8_t { forward, reversed, shuffled };

/// What one launch did.
struct Report {
  std::string kernel;
  int key = 0;
  int blocks = 0;
  std::int64_t ub_peak = 0;
  std::int64_t gm_read = 0;
  std::int64_t gm_written = 0;
  std::int64_t scalar_gm = 0;  ///< Calls of GetValue and SetValue on global memory.
  std::int64_t vector_calls = 0;
  std::int64_t vector_elements = 0;  ///< That those calls went over, padding included.
  std::int64_t copies = 0;           ///< To and from global memory.
  /// Buffers that were filled while an earlier one still awaited its arithmetic.
  std::int64_t copies_ahead = 0;
  std::int64_t barriers = 0;  ///< Calls of SyncAll, over all cores.
  std::vector<std::int64_t> read_by_block = {};
  /// Of the core that would finish last. Only on arch22, whose costs are published.
  std::optional<Cycles> estimate = std::nullopt;
};

/// One line of `name=value` pairs.
std::string describe(const Report& report);

/// Its address is the stream that launchers take. Launches run at once.
class Device {
 public:
  explicit Device(const Platform& platform, BlockOrder order = BlockOrder::forward)
      : platform_(platform), order_(order) {}

  /// Lets kernels use these bytes, in the way that their role allows.
  void declare(const Region& region) { allocations_.emplace_back(region); }
  /// Declares a program's regions, and returns what its steps need to run here.
  Program::Context load(const Program& program, void* workspace);
  /// Loads a program and runs its launches.
  void run(const Program& program, void* workspace);
  void launch(const char* name, const Launch& setup, Body kernel);

  [[nodiscard]] const std::vector<Report>& reports() const { return reports_; }

 private:
  [[nodiscard]] std::vector<int> turns(int blocks) const;

  Platform platform_;
  BlockOrder order_;
  std::uint32_t epoch_ = 0;
  std::deque<Allocation> allocations_;
  std::vector<Report> reports_;
};

/// The chip that AXISFOLD_SOC names, if it is set. Throws `Error` for an unknown name.
std::optional<Platform> chosen_chip();

}  // namespace axisfold::ascend::model
