#pragma once

#include "core/problem.hpp"

namespace axisfold::api {

/// The checks that look at the inputs' memory, and so belong to each run. They come before any
/// output is written.
void check_values(const core::Request& request, const core::Signature& signature);

bool lies_between(const View& values, Bound low, Bound high);
/// False for 64-bit integers of which one is beyond 2^53.
bool fits_doubles(const View& values);

/// Whether `check_values` reads x itself, and so can fail for a request with no other input.
bool checks_values_of_x(const core::Signature& signature);

/// Reads x and its partner if they are integers, and sets `Scalars::fit_doubles` and `are_small`.
/// Without the first, 64-bit integers take the slowest kernels.
void note_range_of_pairs(core::Request& request);

}  // namespace axisfold::api
