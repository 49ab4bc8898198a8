#include "ascend/model/allocation.hpp"

#include <algorithm>
#include <new>

#include "ascend/model/core.hpp"
#include "ascend/model/violation.hpp"

namespace axisfold::ascend::model {
namespace {

constexpr std::uint16_t kSeveralCores = 0xFFFF;

}  // namespace

Allocation::Allocation(const Region& declared) : region(declared) {
  if (read_only()) return;
  history_.reset(static_cast<History*>(std::calloc(region.bytes + 1, sizeof(History))));
  poison_.reset(static_cast<std::uint8_t*>(std::calloc(region.bytes + 1, 1)));
  if (history_ == nullptr || poison_ == nullptr) throw std::bad_alloc();
}

bool Allocation::contains(const void* address) const {
  const auto offset =
      reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(region.begin);
  return offset < static_cast<std::uintptr_t>(region.bytes);
}

Bytes Allocation::touch(std::int64_t offset, std::int64_t size, Use use) {
  if (offset < 0 || offset + size > region.bytes) {
    violate(4, region.name,
            "bytes " + std::to_string(offset) + " to " + std::to_string(offset + size) +
                " are outside its " + std::to_string(region.bytes));
  }
  if (read_only()) {
    if (use != Use::read) violate(4, region.name, "an input is written");
    return {region.begin + offset, nullptr, size};
  }
  for (std::int64_t at = offset; at < offset + size; ++at) record(at, use);
  return {region.begin + offset, &poison_[offset], size};
}

void Allocation::record(std::int64_t offset, Use use) {
  const Core& self = core();
  const auto bit = static_cast<std::uint8_t>(use);
  History& past = history_[offset];
  if (past.epoch == 0) poison_[offset] = region.role == Role::updated ? 0 : 1;
  if (past.epoch != self.epoch) {
    past = {self.epoch, 0, static_cast<std::uint16_t>(self.index), 0, Pipe::S};
  } else if (past.uses == bit && use != Use::write) {
    if (past.core != self.index) past.core = kSeveralCores;
  } else if (past.core != self.index) {
    violate(13, region.name,
            "byte " + std::to_string(offset) + " is also used by " +
                (past.core == kSeveralCores ? "other cores" : "core " + std::to_string(past.core)) +
                " with no SyncAll between");
  } else if (!self.pipes.follows(past.pipe, past.tick)) {
    self.pipes.report_race(past.pipe, region.name);
  }
  past.uses |= bit;
  past.pipe = self.pipes.current();
  past.tick = self.pipes.tick();
}

bool Allocation::copied_by_another(std::int64_t offset, std::int64_t size) const {
  const Core& self = core();
  const History* first = &history_[std::max<std::int64_t>(offset, 0)];
  const History* end = &history_[std::min(offset + size, region.bytes)];
  return std::any_of(first, end, [&](const History& past) {
    return past.epoch == self.epoch && past.pipe == Pipe::MTE3 && past.core != self.index;
  });
}

Allocation& allocation_of(const Global& at) {
  if (at.allocation == nullptr) violate(4, "a GlobalTensor", "it lies in no allocation");
  return *at.allocation;
}

}  // namespace axisfold::ascend::model
