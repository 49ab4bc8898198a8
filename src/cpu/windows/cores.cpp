#include "cpu/windows/cores.hpp"

#include <cstring>

#include "cpu/schedule/schedule.hpp"
#include "cpu/windows/pass.hpp"

namespace axisfold::cpu::windows {

Cores::Cores(const Target& target, const Loops& loops, int fields, const Tiling& tiling,
             core::Arena& arena)
    : target_(target),
      loops_(loops),
      fields_(fields),
      tiling_(tiling),
      lead_(ceil_div(tiling.reach.after, tiling.segment)),
      first_position_(tiling.reach.after - (lead_ + 1) * tiling.segment),
      chunks_(lead_ + ceil_div(tiling.length, tiling.segment)) {
  const int64_t bytes = chunks_ * tiling.lines.outputs * kWord;
  for (Planes* planes : {&runs_, &cores_}) {
    *planes = take_planes(arena, fields_, chunks_ * tiling.lines.outputs);
    for (int field = 0; field < fields_; ++field) {
      std::memset(planes->at(field) + bytes, 0, planes->pitch - bytes);
    }
  }
}

void Cores::put_chunks(const Patch& patch, Planes summaries, int64_t step) const {
  const int64_t lines = tiling_.lines.outputs;
  const Planes to = from_entry(runs_, patch.start / tiling_.segment * lines + patch.lines.first);
  for (int field = 0; field < fields_; ++field) {
    target_.copy(kWord, to.at(field), summaries.at(field),
                 {patch.lines.size, kWord, patch.stretches * step * kWord},
                 {patch.stretches, lines * kWord, step * kWord}, 0);
  }
}

void Cores::merge_chunks() const {
  const int64_t lines = tiling_.lines.outputs;
  const auto extend = [&](Planes runs, int64_t run_chunks) {
    if (run_chunks >= chunks_) return;
    loops_.merge(from_entry(runs, run_chunks * lines), runs_, (chunks_ - run_chunks) * lines);
  };
  // Runs double in length, and a core takes one for each set bit of `core_chunks`. So a summary
  // goes through at most two merges for each bit of that number.
  int64_t taken = 0;
  for (int64_t run = 1; taken < tiling_.core_chunks; run *= 2) {
    if (run > 1) extend(runs_, run / 2);
    if ((tiling_.core_chunks & run) == 0) continue;
    if (taken == 0) {
      std::memcpy(cores_.base, runs_.base, runs_.pitch * fields_);
    } else {
      extend(cores_, taken);
    }
    taken += run;
  }
}

void Cores::get_cores(const Patch& patch, Planes summaries) const {
  const int64_t lines = tiling_.lines.outputs;
  const int64_t chunk = lead_ + patch.start / tiling_.segment;
  const Planes from = from_entry(cores_, chunk * lines + patch.lines.first);
  for (int field = 0; field < fields_; ++field) {
    std::memset(summaries.at(field), 0, patch.lanes * kWord);
    target_.copy(kWord, summaries.at(field), from.at(field),
                 {patch.lines.size, patch.stretches * kWord, kWord},
                 {patch.stretches, kWord, lines * kWord}, 0);
  }
}

}  // namespace axisfold::cpu::windows
