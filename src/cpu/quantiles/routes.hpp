#pragma once

// The three ways to the quantiles, by the length of a slice. All give the same keys.

#include <vector>

#include "cpu/quantiles/job.hpp"

namespace axisfold::cpu::quantiles {

/// Short slices: each takes a lane, and one sorting network sorts them all.
void sort_in_lanes(const Job& job, core::Arena& arena);

/// Any slices: a few at a time are gathered, and each is partitioned in cache.
void select_gathered(const Job& job, core::Arena& arena);
/// The same for some slices, given by their row-major indices.
void select_gathered(const Job& job, std::span<const int64_t> slices, core::Arena& arena);

/// Whether the slices are long enough for `sieve`, and the quantiles few enough.
bool suits_sieve(const Setup& setup);
/// Long slices: a sample brackets each quantile, and one pass over the input keeps only the terms
/// within the brackets. Returns the slices that a bracket failed, whose results are still to come.
std::vector<int64_t> sieve(const Job& job);

}  // namespace axisfold::cpu::quantiles
