#pragma once

// `mad` and `clipped_stats`, of a slice that has been ordered once.

#include <span>

#include "cpu/order/answers.hpp"

namespace axisfold::cpu::order {

/// Sets the results at index `at`. The keys rise. If they stand for several terms each, `starts`
/// has the number of terms before each, and then their total. `values` is scratch for each key.
void summarize(const Job& job, std::span<const int64_t> keys, const int64_t* starts, double* values,
               const Results& results, int64_t at);

}  // namespace axisfold::cpu::order
