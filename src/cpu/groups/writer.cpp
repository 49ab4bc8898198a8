#include "cpu/groups/writer.hpp"

#include <algorithm>
#include <bit>

namespace axisfold::cpu::groups {

Writer::Writer(const Job& job, int64_t max_states, core::Arena& arena)
    : job_(job),
      results_(job.call.operands, job.call.accumulation, max_states, arena),
      converted_(arena.take_bytes(max_states * size_of(job.call.operands.signature.result))) {
  const DType result = job.call.operands.signature.result;
  if (size_of(result) != size_of(results_.dtype())) {
    convert_ = job.target.converter(result, results_.dtype());
  }
}

void Writer::write(const Panel& panel, LabelRange labels, const States& states) {
  const Call& call = job_.call;
  if (call.states != nullptr) {
    for (int i = 0; i < job_.algebra->fields; ++i) {
      const int64_t bytes = size_of(job_.algebra->field_dtypes[i]);
      scatter(panel, labels, kOutput, call.states->fields[i], bytes, states[i], bytes);
    }
    return;
  }
  const int64_t count = labels.count * panel.cells * job_.lanes;
  results_.finish(states, count);
  std::byte* const output = call.operands.address(kOutput, call.addresses);
  if (output == nullptr) return;
  const Operands::Tensor& tensor = call.operands.tensors[kOutput];
  const int64_t bytes = size_of(tensor.dtype);
  std::byte* const values = convert_ != nullptr ? converted_ : results_.values();
  if (convert_ != nullptr) convert_(converted_, results_.values(), count);
  if (tensor.byte_order != std::endian::native) job_.target.swap_bytes(bytes, values, count);
  scatter(panel, labels, kOutput, output, 1, values, bytes);
  if (std::byte* const flags = call.operands.address(kHasValue, call.addresses)) {
    scatter(panel, labels, kHasValue, flags, 1, results_.has_value(), 1);
  }
}

void Writer::scatter(const Panel& panel, LabelRange labels, Operand operand, std::byte* destination,
                     int64_t unit, const std::byte* plane, int64_t element_bytes) const {
  const int64_t lanes = job_.lanes;
  const CopyAxis groups{labels.count, job_.call.operands.along.stride[operand] * unit,
                        panel.cells * lanes * element_bytes};
  destination += panel.columns.offset[operand] * unit + labels.first * groups.to;
  const auto copy = [&](int64_t first_column, int64_t first_lane, int64_t count) {
    const CopyAxis columns{count, panel.columns.stride[operand] * unit, element_bytes};
    const bool groups_are_inner = groups.to == element_bytes && columns.to != element_bytes;
    job_.target.copy(element_bytes, destination + first_column * columns.to,
                     plane + first_lane * element_bytes, groups_are_inner ? columns : groups,
                     groups_are_inner ? groups : columns, 0);
  };
  const int64_t columns = panel.columns.count;
  const int64_t rest = columns > lanes ? columns % lanes : 0;
  copy(0, 0, columns - rest);
  // The last cell ends where the row does, so its first lanes repeat columns.
  if (rest > 0) copy(columns - rest, panel.cells * lanes - rest, rest);
}

}  // namespace axisfold::cpu::groups
