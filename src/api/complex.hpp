#pragma once

// Complex input, as the real input that back ends take (core::ComplexRule).

#include <functional>

#include "api/aligned.hpp"

namespace axisfold::api {

/// Whether the request must go through `as_real`. A back end reads `more_terms` by itself.
bool needs_real_form(const core::Request& request);

/// For `each_part`, x and the complex outputs gain a last, kept axis of 2. A variance or a
/// deviation is left to the caller, who gets one for each part. `request` has been checked.
AlignedRequest as_real(const core::Request& request);

/// The two parts of each element, along a new last axis.
MutableView parts_of(const MutableView& complex);

/// Writes the variance, or the deviation, of each part for a given correction.
using SpreadOfParts = std::function<void(double correction, const MutableView& parts)>;

/// Writes the variance or the deviation of complex input, from those of its real and imaginary
/// parts. `shape` is that of the parts' results, with the two parts along its last axis.
void join_parts(const SpreadOfParts& spread, const Dims& shape, double correction,
                core::Statistic statistic, const MutableView& output);

/// Runs a checked request.
void reduce_complex(const core::Request& request);

}  // namespace axisfold::api
