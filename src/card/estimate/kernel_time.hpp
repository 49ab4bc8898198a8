#pragma once

// Runs a call on the model of a 910B with 40 cores, for its estimated time.

#include <cstdint>

#include "axisfold/dims.hpp"
#include "axisfold/dtype.hpp"

namespace axisfold::ascend::estimate {

inline constexpr const char* kChip = "Ascend910B3";

struct Workload {
  DType dtype;
  Dims shape;
  Dims axes;
  Dims strides = {};  ///< Row-major if there are none.
};

/// In microseconds, over all of a call's launches.
struct Time {
  double total = 0;
  double vector = 0;   ///< That the slowest core's vector unit is busy.
  double copy_in = 0;  ///< The same, for its copies into UB.
};

/// From the input's first element to the end of its last.
std::int64_t input_bytes(const Workload& workload);
/// The time to read those bytes once, at the card's whole bandwidth.
double memory_floor(const Workload& workload);

enum class Falses { only_the_last, one_in_997 };

Time time_reduce_all(const Workload& workload, Falses falses);
/// Of values that are spread evenly from 1 to 2.
Time time_variance(const Workload& workload);
Time time_norm(const Workload& workload);

}  // namespace axisfold::ascend::estimate
