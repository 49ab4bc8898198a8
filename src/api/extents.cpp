#include "api/extents.hpp"

#include "api/reduce.hpp"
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
  const auto [least, greatest] = core::range_of(signature.result);
  const std::int64_t terms = problem.terms();
  return lies_between(problem.x(), as_bound(least / terms), as_bound(greatest / terms));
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
    prepared.run(addresses, {arena});
  }
}

std::string explain_over(const core::Request& request) {
  const SurveyedRequest surveyed(request);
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
