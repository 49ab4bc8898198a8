#include "cpu/groups/writer.hpp"

#include <algorithm>
#include <bit>

namespace axisfold::cpu::groups {

Writer::Writer(const Job& job, int64_t max_states, core::Arena& arena)
    : job_(job),
      finisher_(job.algebra->finisher(job.grouping.statistic())),
      finished_(arena.take_bytes(max_states * size_of(finisher_.dtype))),
      converted_(arena.take_bytes(max_states * size_of(job.destination.dtype))) {
  // A result as long as the finisher's has its bits: uint64 wraps as int64 does.
  if (size_of(job.destination.dtype) != size_of(finisher_.dtype)) {
    convert_ = job.target.converter(job.destination.dtype, finisher_.dtype);
  }
}

void Writer::write(const Slab& slab, LabelRange labels, const States& states) const {
  const MutableView* output = job_.destination.output;
  if (output == nullptr) {
    for (int i = 0; i < job_.algebra->fields; ++i) {
      const int64_t bytes = size_of(job_.algebra->field_dtypes[i]);
      scatter(slab, labels, job_.destination.states[i], bytes, states[i], bytes);
    }
    return;
  }
  const int64_t count = labels.count * slab.cells * job_.lanes;
  const int64_t bytes = size_of(output->dtype());
  std::byte* const results = convert_ != nullptr ? converted_ : finished_;
  finisher_.run(states, count, job_.arguments, finished_);
  if (convert_ != nullptr) convert_(converted_, finished_, count);
  if (output->byte_order() != std::endian::native) job_.target.swap_bytes(bytes, results, count);
  scatter(slab, labels, static_cast<std::byte*>(output->data()), 1, results, bytes);
}

void Writer::scatter(const Slab& slab, LabelRange labels, std::byte* destination, int64_t unit,
                     const std::byte* plane, int64_t element_bytes) const {
  const Dims& strides = job_.destination.strides;
  const int64_t lanes = job_.lanes;
  const CopyAxis groups{labels.count, strides[strides.size() - 1] * unit,
                        slab.cells * lanes * element_bytes};
  destination += slab.destination_offset * unit + labels.first * groups.to;
  const auto copy = [&](int64_t first_column, int64_t first_lane, int64_t count) {
    const CopyAxis columns{count, job_.column_axis.stride[1] * unit, element_bytes};
    const bool groups_are_inner = groups.to == element_bytes && columns.to != element_bytes;
    job_.target.copy(element_bytes, destination + first_column * columns.to,
                     plane + first_lane * element_bytes, groups_are_inner ? columns : groups,
                     groups_are_inner ? groups : columns, 0);
  };
  const int64_t columns = slab.columns.count;
  const int64_t rest = columns > lanes ? columns % lanes : 0;
  copy(0, 0, columns - rest);
  // The last cell ends where the row does, so its first lanes repeat columns.
  if (rest > 0) copy(columns - rest, slab.cells * lanes - rest, rest);
}

}  // namespace axisfold::cpu::groups
