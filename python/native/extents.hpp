#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <memory>

#include "arrays.hpp"
#include "core/problem.hpp"

namespace axisfold::python {

// What an extent of Python keeps between calls.

struct KeptSurvey {
  std::shared_ptr<const core::Survey> survey;
};
struct KeptSequence {
  std::shared_ptr<const core::Sequence> sequence;
  nb::object codes;  ///< The sequence reads them.
};

/// Without a given number of groups, one stray label, or dates as labels, would ask for gigabytes
/// of empty ones. This refuses that, for an x of `elements`.
void refuse_sparse_labels(std::int64_t groups, std::int64_t labels, std::int64_t elements);

/// Its axes lie in the order of x's memory. The groups take the innermost reduced axis's place.
nb::object new_result_of_groups(const core::Request& request, ElementType type,
                                bool is_count_given);

void bind_extents(nb::module_& module);

}  // namespace axisfold::python
