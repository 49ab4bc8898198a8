#pragma once

#include <array>

#include "core/problem.hpp"

namespace axisfold::api {

/// `request` is one for `Op::standardize`, without outputs.
void standardize(const core::Request& request, const MutableView& out);
/// For an output that was made for this call, and that a stopped call may leave partly written.
void standardize_into_new(const core::Request& request, const MutableView& out);

/// Standardizes x by the four results of `Op::standardize`, for a face that has found them already.
/// They are row-major, with the rank of x.
void rescale(const View& x, const std::array<const View*, 4>& coefficients, const MutableView& out);

}  // namespace axisfold::api
