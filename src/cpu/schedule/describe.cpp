// The text of `explain`.

#include <string>

#include "cpu/schedule/schedule.hpp"

namespace axisfold::cpu {
namespace {

std::string describe_loop(const Schedule& schedule) {
  switch (schedule.loop) {
    case Loop::rows:
      return "rows";
    case Loop::columns:
      return "columns";
    case Loop::joined_rows:
      return "joined rows (" + std::to_string(schedule.line_rows) + " at a time)";
    case Loop::transposed:
      return "transposed";
  }
  return {};
}

}  // namespace

std::string describe(const Schedule& schedule) {
  std::string text = "shape: " + describe(schedule.fused) + "\n";
  if (schedule.tasks == 0) return text + "loop: none, the input is empty\ntasks: 0\n";
  int64_t copies = 1;
  for (int i = 0; i < schedule.repeat_rank; ++i) copies *= schedule.repeats[i].size;
  if (copies > 1) text += "results: each is written " + std::to_string(copies) + " times\n";
  text +=
      "loop: " + describe_loop(schedule) + (schedule.stages_any ? ", staged\n" : ", in place\n");
  text += "tile: ";
  for (int i = 0; i < schedule.fused.rank; ++i) {
    text += (i > 0 ? " x " : "") + std::to_string(schedule.tile[i]);
  }
  if (schedule.band_axis >= 0) text += ", in bands of " + std::to_string(schedule.band_extent);
  text += "\ntasks: " + std::to_string(schedule.tasks);
  if (schedule.parts > 1) text += ", each output in " + std::to_string(schedule.parts) + " parts";
  return text + "\n";
}

}  // namespace axisfold::cpu
