#include "ascend/model/device.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <memory>
#include <numeric>
#include <random>

#include "ascend/model/core.hpp"
#include "ascend/model/violation.hpp"
#include "ascend/tiling/cycles.hpp"
#include "axisfold/error.hpp"

namespace axisfold::ascend::model {
namespace {

constexpr int kMaxBlocks = 65535;

const Launchers& launchers_of(Arch arch) {
  if (arch == Arch::arch20) return arch20::launchers();
  return arch == Arch::arch22 ? arch22::launchers() : arch35::launchers();
}

void check_exit() {
  check_queues_at_exit();
  core().pipes.check_exit();
  check_cache_at_exit();
  if (core().atomic) violate(13, "the atomic mode", "still on at exit");
}

}  // namespace

thread_local constinit Core* running_core = nullptr;

void violate(int rule, const std::string& subject, const std::string& fault) {
  throw Violation(rule, "rule M" + std::to_string(rule) + " broken by " +
                            core().grid.report.kernel + " on core " + std::to_string(core().index) +
                            ": " + subject + ": " + fault);
}

std::string describe(const Report& report) {
  const auto field = [](const char* name, std::int64_t value) {
    return std::string(" ") + name + "=" + std::to_string(value);
  };
  std::string line = "kernel=" + report.kernel + field("key", report.key) +
                     field("blocks", report.blocks) + field("ub_peak", report.ub_peak) +
                     field("gm_read", report.gm_read) + field("gm_written", report.gm_written) +
                     field("scalar_gm", report.scalar_gm) +
                     field("vector_calls", report.vector_calls) + field("copies", report.copies);
  if (!report.estimate) return line;
  const auto& [total, busy, instructions] = *report.estimate;
  line += field("instructions", instructions) + field("cycles", std::llround(total));
  for (const Pipe pipe : {Pipe::S, Pipe::V, Pipe::MTE2, Pipe::MTE3}) {
    line += field(name_of(pipe), std::llround(busy[slot(pipe)]));
  }
  return line;
}

Program::Context Device::load(const Program& program, void* workspace) {
  Program::Context context{launchers_of(platform_.arch), this, program.regions(workspace)};
  allocations_.clear();
  for (const Region& region : context.regions) declare(region);
  return context;
}

void Device::run(const Program& program, void* workspace) {
  const Program::Context context = load(program, workspace);
  for (const auto& step : program.steps()) step->queue(context);
}

std::vector<int> Device::turns(int blocks) const {
  std::vector<int> order(blocks);
  std::iota(order.begin(), order.end(), 0);
  if (order_ == BlockOrder::reversed) std::reverse(order.begin(), order.end());
  if (order_ == BlockOrder::shuffled) {
    std::shuffle(order.begin(), order.end(), std::minstd_rand(epoch_));
  }
  return order;
}

void Device::launch(const char* name, const Launch& setup, Body kernel) {
  if (setup.blocks < 1 || setup.blocks > kMaxBlocks) {
    throw Violation(5, std::string("rule M5 broken by the launch of ") + name + ": " +
                           std::to_string(setup.blocks) + " blocks");
  }
  Report report{.kernel = name, .key = setup.key, .blocks = setup.blocks};
  report.read_by_block.resize(setup.blocks);
  Fibers fibers(setup.blocks, [&] {
    kernel();
    check_exit();
  });
  Grid grid{platform_, allocations_, setup.ub_bytes, fibers, report};
  std::vector<std::unique_ptr<Core>> cores(setup.blocks);
  Cycles slowest;
  for (bool at_barrier = true; at_barrier;) {
    ++epoch_;
    const double released = slowest.total + cycles::kSyncAll;
    const std::vector<int> order = turns(setup.blocks);
    for (const int block : order) {
      if (cores[block] == nullptr) {
        cores[block] = std::make_unique<Core>(grid, block);
      } else {
        cores[block]->pipes.timeline.wait(Pipe::S, released);
      }
      running_core = cores[block].get();
      running_core->epoch = epoch_;
      const bool waits = fibers.resume(block);
      if (block == order.front()) at_barrier = waits;
      if (waits != at_barrier) {
        violate(14, "SyncAll",
                "only one of this core and core " + std::to_string(order.front()) + " reaches it");
      }
      const Cycles so_far = running_core->pipes.timeline.cycles();
      if (so_far.total > slowest.total) slowest = so_far;
      if (!waits) cores[block].reset();
    }
  }
  running_core = nullptr;
  if (platform_.arch == Arch::arch22) report.estimate = slowest;
  reports_.push_back(report);
}

std::optional<Platform> chosen_chip() {
  const char* soc = std::getenv("AXISFOLD_SOC");
  if (soc == nullptr || *soc == '\0') return std::nullopt;
  if (const std::optional<Platform> platform = find_platform(soc)) return platform;
  throw Error(Error::Kind::value,
              std::string("AXISFOLD_SOC = \"") + soc +
                  "\", but must be ascend310p, ascend910b, ascend910_93, "
                  "ascend950, one of their chips such as Ascend910B3, or unset");
}

void launch(void* stream, const char* name, int key, int blocks, int ub_bytes, Body body) {
  static_cast<Device*>(stream)->launch(name, {blocks, key, ub_bytes}, body);
}

int tiling_key() { return core().grid.report.key; }

void allow_barriers(bool allowed) { core().may_sync = allowed; }

void sync_all() {
  Core& self = core();
  ++self.grid.report.barriers;
  if (!self.may_sync) violate(14, "SyncAll", "the kernel's type has no barrier");
  if (self.grid.report.blocks > self.grid.platform.cores) {
    violate(14, "SyncAll", "it hangs with more blocks than cores");
  }
  if (!self.pipes.drained(Pipe::MTE2) || !self.pipes.drained(Pipe::MTE3)) {
    violate(13, "SyncAll", "a copy may still be under way");
  }
  self.grid.fibers.suspend();
}

}  // namespace axisfold::ascend::model
