#pragma once

// Complex input, as the real input that back ends take (core::ComplexRule).

#include "api/aligned.hpp"

namespace axisfold::api {

/// Whether the request must go through `as_real`. A back end reads `more_terms` by itself.
bool needs_real_form(const core::Request& request);

/// For `each_part`, x and the complex outputs gain a last, kept axis of 2. A variance or a
/// deviation is left to the caller, who gets one for each part. `request` has been checked.
AlignedRequest as_real(const core::Request& request);

/// The two parts of each element, along a new last axis.
MutableView parts_of(const MutableView& complex);

/// Joins the variances, or the deviations, along the last axis of `parts`.
void join_parts(const View& parts, core::Statistic statistic, const MutableView& output);

/// Runs a checked request.
void reduce_complex(const core::Request& request);

}  // namespace axisfold::api
