#include "api/extents.hpp"

#include "api/aligned.hpp"
#include "api/reduce.hpp"
#include "api/state.hpp"
#include "api/values.hpp"
#include "core/bounds.hpp"
#include "core/checks.hpp"
#include "cpu/groups/driver.hpp"

namespace axisfold::api {
namespace {

Bound as_bound(core::Int128 value) {
  if (value < 0) return static_cast<std::int64_t>(value);
  return static_cast<std::uint64_t>(value);
}

/// Whether x is so small that every result fits. That is quicker to see than the results are.
bool surely_fits(const core::Problem& problem) {
  const core::Signature& signature = problem.signature();
  if (core::is_float(signature.result)) {
    return !signature.scalars.initial && fits_doubles(problem.x());
  }
  if (signature.row().results[0] != core::Statistic::sum) return false;
  const auto [least, greatest] = core::range_of(signature.result);
  const std::int64_t terms = problem.terms();
  return lies_between(problem.x(), as_bound(least / terms), as_bound(greatest / terms));
}

bool has_one_state(const core::Request& request) {
  return !request.extent.moves() && core::row_of(request.op).has(core::kHasOneState);
}

core::Request for_state(core::Request request) {
  if (const MutableView* output = request.tensors.outputs[0]) request.result = output->dtype();
  request.destination = core::Destination::state;
  request.tensors.outputs = {};
  return request;
}

/// A state has the groups first, and no reduced axis.
MutableView in_order_of_state(const MutableView& output, const core::Request& request) {
  const int groups = core::group_axis(request.reduced);
  Dims shape{output.shape()[groups]};
  Dims strides{output.byte_strides()[groups]};
  for (int axis = 0; axis < output.rank(); ++axis) {
    if (axis == groups || (request.keepdims && core::is_reduced(request.reduced, axis))) continue;
    shape.push_back(output.shape()[axis]);
    strides.push_back(output.byte_strides()[axis]);
  }
  return with_layout(output, shape, strides);
}

void reduce_through_state(const core::Request& request) {
  const State state((core::Problem(for_state(request))));
  const core::Results& results = core::row_of(request.op).results;
  for (int i = 0; i < results.size(); ++i) {
    state.finish(results[i], request.scalars.correction,
                 in_order_of_state(*request.tensors.outputs.at(i), request));
  }
}

}  // namespace

std::shared_ptr<const core::Survey> survey_of(const core::Request& request) {
  core::Request unplanned = request;
  unplanned.destination = core::Destination::nowhere;
  unplanned.tensors = {request.tensors.inputs};
  const core::Problem problem(unplanned);
  core::check_inputs(request.tensors);
  return cpu::groups::survey(problem);
}

std::shared_ptr<const core::Survey> survey_of(const View& codes) {
  if (!core::is_integer(codes.dtype())) core::fail_dtype("labels", codes.dtype(), "an integer");
  core::check_input("labels", codes);
  const core::Request count{.op = core::Op::nancount,
                            .tensors = {core::Inputs(&codes).with(core::Role::codes, &codes)},
                            .reduced = core::resolve_axes(Axes::all(), codes.rank()),
                            .extent = core::Extent::of_groups(0)};
  return survey_of(count);
}

void check_groups(std::int64_t fewest, std::int64_t groups) {
  core::Extent::of_groups(groups).check(0);
  if (groups >= fewest) return;
  core::fail("labels holds " + std::to_string(fewest - 1) +
             ", but must stay below the number of groups, num_labels = " + std::to_string(groups));
}

SurveyedRequest::SurveyedRequest(const core::Request& given) : request(given) {
  if (request.extent.kind != core::Extent::Kind::groups) return;
  survey_ = survey_of(given);
  if (survey_ != nullptr) request.survey = survey_.get();
  check_groups(request.survey->largest_code + 1, request.extent.size);
}

void reduce_over(const core::Problem& problem, bool is_new) {
  if (has_one_state(problem.request())) return reduce_through_state(problem.request());
  const SurveyedRequest surveyed(problem.request());
  for (int i = 0; i < problem.signature().row().results.size(); ++i) {
    const core::Problem pass(surveyed.request.pass(i));
    core::Arena arena(core::Arena::Lifetime::call);
    const core::Prepared& prepared = host_backend().prepare(pass, arena);
    const core::Addresses addresses = core::addresses_of(pass.tensors());
    if (!is_new && pass.may_not_fit() && !surely_fits(pass)) {
      core::Addresses without_output = addresses;
      without_output[pass.first_output_slot()] = nullptr;
      prepared.run(without_output, {arena});
    }
    prepared.run(addresses, {.scratch = arena, .carry = pass.request().carries});
  }
}

std::string explain_over(const core::Request& request) {
  const SurveyedRequest surveyed(request);
  if (has_one_state(request)) {
    core::Arena arena(core::Arena::Lifetime::call);
    return host_backend().prepare(core::Problem(for_state(surveyed.request)), arena).describe();
  }
  std::string text;
  for (int i = 0; i < core::row_of(request.op).results.size(); ++i) {
    core::Request described = surveyed.request.pass(i);
    if (i > 0) described.result.reset();
    const core::Problem pass(described);
    core::Arena arena(core::Arena::Lifetime::call);
    text += (i > 0 ? "\npass: " : "pass: ") + std::string(pass.signature().row().name) + "\n" +
            host_backend().prepare(pass, arena).describe();
  }
  return text;
}

}  // namespace axisfold::api
