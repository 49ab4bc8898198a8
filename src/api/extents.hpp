#pragma once

// Calls that have an extent: groups, a window, a prefix or a decay.

#include <cstdint>
#include <memory>
#include <string>

#include "core/problem.hpp"

namespace axisfold::api {

/// Reads the codes of a call by groups, whose number need not be known yet. Returns null if the
/// request has a survey that fits.
std::shared_ptr<const core::Survey> survey_of(const core::Request& request);
/// Of the codes alone.
std::shared_ptr<const core::Survey> survey_of(const View& codes);
/// Throws unless there is a group for the largest code.
void check_groups(std::int64_t fewest, std::int64_t groups);

/// A request with the survey that a back end needs, if it is by groups. Its codes have been
/// checked.
struct SurveyedRequest {
  explicit SurveyedRequest(const core::Request& given);

  core::Request request;

 private:
  std::shared_ptr<const core::Survey> survey_;
};

/// Runs a checked problem, one result after the other. Unless its outputs are new, a result that
/// they cannot hold is refused before anything is written.
void reduce_over(const core::Problem& problem, bool is_new);

std::string explain_over(const core::Request& request);

}  // namespace axisfold::api
