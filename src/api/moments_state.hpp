#pragma once

#include "api/state.hpp"
#include "axisfold/moments.hpp"

namespace axisfold {

struct __attribute__((visibility("hidden"))) Moments::State : api::State {
  using api::State::State;

  /// As `merge`, but one state may have weights and the other none. Its terms then weigh 1.
  void take_in(const api::State& other);
};

namespace api {

/// The problem of taking in `chunk`.
core::Problem moments_problem(const MomentsOptions& options, const View& chunk,
                              const Selection& selection = {});
/// The signature for float64 chunks. Chunks of any other dtype have the same state.
core::Signature moments_signature(const MomentsOptions& options, bool has_weights = false);

}  // namespace api
}  // namespace axisfold
