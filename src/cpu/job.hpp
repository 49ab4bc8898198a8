#pragma once

#include <array>

#include "axisfold/view.hpp"
#include "cpu/kernels.hpp"
#include "cpu/tuning.hpp"
#include "cpu/schedule/plan.hpp"

namespace axisfold::cpu {

/// The positions of a job's tensors among the plan's operands.
enum Operand : int { kInput, kSecondInput, kParameter, kFirstOutput };
static_assert(kFirstOutput + kMaxResults == core::kMaxOperands);

/// One reduction whose arguments have been checked. The tensors that it does not use are null.
struct Job {
  const Operator* op = nullptr;
  Arguments arguments = {};
  core::AxisMask reduced = 0;
  const View* input = nullptr;
  const View* second_input = nullptr;  ///< Has the input's shape.
  const View* parameter = nullptr;     ///< Has one value for each output, and the input's rank.
  std::array<const MutableView*, kMaxResults> outputs = {};
  /// If set, states are stored in place of results: plane 0 in the first output, and each further
  /// plane this many bytes later. An empty reduction stores nothing.
  int64_t state_pitch = 0;
};

/// Whether the loops can read `dtype` as `source` without conversion. Integer lanes take raw bits.
constexpr bool reads_as(DType dtype, DType source) {
  return dtype == source || (is_integer(source) && size_of(dtype) == size_of(source));
}

/// Otherwise one tile holds all of an output's terms, and goes straight to its result.
inline bool keeps_states(const Job& job, const plan::Plan& plan) {
  return plan.term_tiles > 1 || job.state_pitch != 0;
}

plan::Plan make_plan(const Job& job, const plan::Tuning& tuning = kTuning);

/// Allocates all that it needs before it writes anything.
void run(const Job& job, const plan::Plan& plan);

/// The same in two steps, for a caller with several jobs that must not fail between them. The
/// input is not empty, and `memory` is aligned to a vector.
int64_t memory_needed(const Job& job, const plan::Plan& plan, int threads);
void run(const Job& job, const plan::Plan& plan, int threads, std::byte* memory);

}  // namespace axisfold::cpu
