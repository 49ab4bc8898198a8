#pragma once

// The commonest small call: some floats in, and one number of their dtype out. Seeing that no check
// could refuse it takes a fraction of the time of the checks.

#include <algorithm>
#include <bit>
#include <cstdint>

#include "core/problem.hpp"

namespace axisfold::core {

/// Whether `request` is such a call. The caller has seen that x is dense, row-major and not empty.
inline bool is_plain(const Request& request) {
  const Operator& row = row_of(request.op);
  const Scalars& scalars = request.scalars;
  const View& x = request.x();
  const MutableView& out = *request.tensors.outputs[0];
  const auto is_absent = [](const View* input) { return input == nullptr; };
  const auto gap =
      reinterpret_cast<std::intptr_t>(out.data()) - reinterpret_cast<std::intptr_t>(x.data());
  const ResultType type = type_of(row.results[0]);
  const bool has_plain_operator = row.results.size() == 1 &&
                                  (row.takes & (kPartner | kBounds)) == 0 &&
                                  type != ResultType::truth && type != ResultType::count &&
                                  (row.traits & (kReadsPositions | kPerElement | kOrders)) == 0;
  const bool has_plain_scalars =
      (scalars.correction == 0 || (scalars.correction == 1 && (row.takes & kCorrection) != 0)) &&
      !scalars.low && !scalars.high && !scalars.initial && scalars.min_count == 0 &&
      scalars.ord == 2 && scalars.eps == 0 && request.extent.is_plain() && !request.extent.fill;
  return has_plain_operator && has_plain_scalars && is_float(x.dtype()) &&
         std::all_of(request.tensors.inputs.begin() + 1, request.tensors.inputs.end(), is_absent) &&
         out.dtype() == x.dtype() && out.rank() == 0 && !request.keepdims &&
         std::countr_one(request.reduced) == x.rank() && x.byte_order() == std::endian::native &&
         out.byte_order() == std::endian::native && x.data() != nullptr && out.data() != nullptr &&
         (gap <= -size_of(x.dtype()) || gap >= x.size() * size_of(x.dtype()));
}

/// What `Problem` would make of such a request.
inline Signature plain_signature(const Request& request) {
  return {.op = request.op,
          .inputs = {request.x().dtype()},
          .result = request.x().dtype(),
          .destination = Destination::outputs,
          .has_one_mean_per_output = false,
          .has_parts = false,
          .scalars = request.scalars,
          .extent = request.extent};  // It is plain, and a copy is quicker than clearing one.
}

}  // namespace axisfold::core
