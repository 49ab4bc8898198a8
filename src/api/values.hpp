#pragma once

#include "core/problem.hpp"

namespace axisfold::api {

/// The checks that look at the inputs' memory, and so belong to each run. They come before any
/// output is written.
void check_values(const core::Request& request, const core::Signature& signature);

/// Whether `check_values` reads x itself, and so can fail for a request with no other input.
bool checks_values_of_x(const core::Signature& signature);

}  // namespace axisfold::api
