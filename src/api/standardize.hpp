#pragma once

#include <array>

#include "core/problem.hpp"

namespace axisfold::api {

/// `request` is one for `Op::standardize`, without outputs.
void standardize(const core::Request& request, const MutableView& out);

/// The second half alone, for a face that has that operator's results: row-major, with x's rank.
void rescale(const View& x, const std::array<const View*, 4>& coefficients, const MutableView& out);

}  // namespace axisfold::api
