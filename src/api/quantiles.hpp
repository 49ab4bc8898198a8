#pragma once

#include "core/quantiles.hpp"

namespace axisfold::api {

/// Checks the output and the mask's values, and runs.
void find_quantiles(const core::QuantileProblem& problem, const MutableView& output);

}  // namespace axisfold::api
