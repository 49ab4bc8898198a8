#include "api/reduce.hpp"

#include "api/all_or_none.hpp"
#include "api/complex.hpp"
#include "api/exact_integers.hpp"
#include "api/extents.hpp"
#include "api/order.hpp"
#include "api/standardize.hpp"
#include "api/values.hpp"
#include "cpu/line_plan.hpp"
#include "cpu/plan.hpp"

namespace axisfold::api {
namespace {

void run_checked(const core::Problem& problem, bool is_new) {
  if (!problem.signature().extent.is_plain()) return reduce_over(problem, is_new);
  if (problem.may_not_fit()) return total_or_refuse(problem.request(), is_new);
  if (needs_real_form(problem.request())) return reduce_complex(problem.request());
  plan_and_run(problem);
}

}  // namespace

const core::Backend& host_backend() { return cpu::backend(); }

void reduce(const core::Request& request) {
  if (cpu::LinePlan::try_run(request)) return;
  if (core::row_of(request.op).has(core::kOrders)) return reduce_ordered(request, false);
  const core::Problem problem(request);
  if (is_rescaled(request)) return standardize(request, false);
  core::check_outputs(core::row_of(request.op), request.tensors, problem.output_shape());
  check_values(problem.request(), problem.signature());
  write_all_or_none(request.x(), request.tensors.outputs, [&] { run_checked(problem, false); });
}

void reduce_into_new(const core::Request& request) {
  if (core::row_of(request.op).has(core::kOrders)) return reduce_ordered(request, true);
  const core::Problem problem(request);
  if (is_rescaled(request)) return standardize(request, true);
  check_values(problem.request(), problem.signature());
  run_checked(problem, true);
}

void reduce_wrapping(const core::Request& request) {
  const core::Problem problem(request);
  core::check_outputs(core::row_of(request.op), request.tensors, problem.output_shape());
  check_values(request, problem.signature());
  plan_and_run(problem);
}

void plan_and_run(const core::Request& request) { plan_and_run(core::Problem(request)); }

void plan_and_run(const core::Problem& problem) {
  core::Arena arena(core::Arena::Lifetime::call);
  host_backend().prepare(problem, arena).run(core::addresses_of(problem.tensors()), {arena});
}

std::vector<std::string> runnable_targets() {
  std::vector<std::string> names;
  for (const cpu::Target* target : cpu::runnable_targets()) names.emplace_back(target->name);
  return names;
}

std::string explain(const core::Request& request) {
  const core::Problem problem(request);
  if (!problem.signature().row().has(core::kOrders)) {
    if (is_rescaled(request)) return explain(for_coefficients(request));
    if (!request.extent.is_plain()) return explain_over(request);
    if (needs_real_form(request)) return explain(as_real(request).request);
  }
  core::Arena arena(core::Arena::Lifetime::call);
  return host_backend().prepare(problem, arena).describe();
}

}  // namespace axisfold::api
