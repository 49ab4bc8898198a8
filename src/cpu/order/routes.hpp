#pragma once

// The ways to an order statistic. Where several serve one, all give the same bits.

#include <string>
#include <vector>

#include "cpu/order/partition.hpp"

namespace axisfold::cpu::order {

/// Whether it asks for quantiles of many lines, whose `longest` slice is short.
bool suits_lanes(const Setup& setup, int64_t longest);
/// Each line takes a lane, and one sorting network sorts a slice of them all.
void sort_in_lanes(const Job& job, const Partition& partition, core::Arena& arena);

/// Any statistic of whole slices or groups. A few lines at a time are gathered, and each slice is
/// then partitioned or sorted. `chosen` has the row-major indices of some lines, or is empty for
/// all.
void run_gathered(const Job& job, const Partition& partition, std::span<const int64_t> chosen,
                  core::Arena& arena);

/// Whether the slices are long enough for `sieve`, and the quantiles few enough.
bool suits_sieve(const Setup& setup);
/// Long slices: a sample brackets each quantile, and one pass over the input keeps only the terms
/// within the brackets. Returns the slices that a bracket failed, whose results are still to come.
std::vector<int64_t> sieve(const Job& job);

/// Whether it is a histogram, or has slices of 8 or 16 bits that are long enough to be counted.
bool suits_counting(const Setup& setup);
DType counted_dtype(const Setup& setup);
/// One pass fills a table for each slice. The job stages x as `counted_dtype`.
void run_counted(const Job& job, core::Arena& arena);

/// Windows and prefixes.
void run_moving(const Job& job, core::Arena& arena);
std::string describe_moving(const Job& job);

}  // namespace axisfold::cpu::order
