#include "api/reduce.hpp"

#include <limits>

#include "axisfold/reductions.hpp"
#include "core/checks.hpp"
#include "cpu/plan.hpp"

namespace axisfold::api {
namespace {

bool lies_between(const View& values, Bound low, Bound high) {
  bool holds = false;
  all_between(values, low, high, holds);
  return holds;
}

void plan_and_run(const core::Problem& problem) {
  check_values(problem.tensors());
  core::Arena arena(core::Arena::Lifetime::call);
  host_backend().prepare(problem, arena).run(core::addresses_of(problem.tensors()), arena);
}

}  // namespace

const core::Backend& host_backend() { return cpu::backend(); }

void reduce(const core::Request& request) {
  const core::Problem problem(request);
  core::check_outputs(core::row_of(request.op), request.tensors, problem.output_shape());
  plan_and_run(problem);
}

void reduce_into_new(const core::Request& request) { plan_and_run(core::Problem(request)); }

void check_values(const core::Tensors& tensors) {
  core::check_inputs(tensors);
  // A mean is used as given, and is held in doubles.
  constexpr std::int64_t kExactLimit = std::int64_t{1} << 53;
  const View* mean = tensors.inputs[core::Role::mean];
  if (mean != nullptr && (mean->dtype() == DType::int64 || mean->dtype() == DType::uint64) &&
      !lies_between(*mean, -kExactLimit, kExactLimit)) {
    core::fail(
        "mean holds an integer beyond 2^53, which float64 would round: subtract it from x first");
  }
  const View* weights = tensors.inputs[core::Role::weights];
  if (weights != nullptr && !lies_between(*weights, 0, std::numeric_limits<double>::max())) {
    core::fail("weights holds a value that is negative or not finite");
  }
}

std::vector<std::string> runnable_targets() {
  std::vector<std::string> names;
  for (const cpu::Target* target : cpu::runnable_targets()) names.emplace_back(target->name);
  return names;
}

std::string explain(const core::Request& request) {
  core::Arena arena(core::Arena::Lifetime::call);
  return host_backend().prepare(core::Problem(request), arena).describe();
}

}  // namespace axisfold::api
