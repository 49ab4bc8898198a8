#pragma once

// `standardize` and `demean` of whole axes or of groups: four coefficients for each slice or group,
// and then a pass that rescales the elements. An extent that moves finishes its scores itself.

#include <array>

#include "core/problem.hpp"

namespace axisfold::api {

inline bool is_rescaled(const core::Request& request) {
  return core::row_of(request.op).has(core::kPerElement) && !request.extent.moves();
}

/// The request for the coefficients, without outputs.
core::Request for_coefficients(const core::Request& request);

/// A `Problem` has checked the request. A stopped call may leave a new output partly written.
void standardize(const core::Request& request, bool is_new);

/// The second step, for a face that has the coefficients. They are row-major, with the rank of x.
/// With `codes`, which broadcast to x, they have the groups along `axis`.
void rescale(const View& x, const std::array<const View*, 4>& coefficients, const MutableView& out,
             const View* codes, int axis);

}  // namespace axisfold::api
