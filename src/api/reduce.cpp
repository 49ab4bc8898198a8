#include "api/reduce.hpp"

#include "api/complex.hpp"
#include "api/values.hpp"
#include "cpu/line_plan.hpp"
#include "cpu/plan.hpp"

namespace axisfold::api {
namespace {

void run_problem(const core::Problem& problem) {
  core::Arena arena(core::Arena::Lifetime::call);
  host_backend().prepare(problem, arena).run(core::addresses_of(problem.tensors()), arena);
}

void check_values_and_run(const core::Problem& problem) {
  check_values(problem.request(), problem.signature());
  if (needs_real_form(problem.request())) return reduce_complex(problem.request());
  run_problem(problem);
}

}  // namespace

const core::Backend& host_backend() { return cpu::backend(); }

void reduce(const core::Request& request) {
  if (cpu::LinePlan::try_run(request)) return;
  const core::Problem problem(request);
  core::check_outputs(core::row_of(request.op), request.tensors, problem.output_shape());
  check_values_and_run(problem);
}

void reduce_into_new(const core::Request& request) { check_values_and_run(core::Problem(request)); }

void plan_and_run(const core::Request& request) { run_problem(core::Problem(request)); }

std::vector<std::string> runnable_targets() {
  std::vector<std::string> names;
  for (const cpu::Target* target : cpu::runnable_targets()) names.emplace_back(target->name);
  return names;
}

std::string explain(const core::Request& request) {
  const core::Problem problem(request);
  if (needs_real_form(request)) return explain(as_real(request).request);
  core::Arena arena(core::Arena::Lifetime::call);
  return host_backend().prepare(problem, arena).describe();
}

}  // namespace axisfold::api
