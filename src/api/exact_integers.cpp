#include "api/exact_integers.hpp"

#include "api/slabs.hpp"
#include "api/state.hpp"
#include "cpu/schedule/tuning.hpp"

namespace axisfold::api {
namespace {

/// For each output: the state of a sum or a product, and the scratch that finishes it.
constexpr std::int64_t kTotalScratchBytes = 32;

State state_of_total(const core::Request& request) {
  core::Request unfinished = request;
  unfinished.destination = core::Destination::state;
  unfinished.result = request.tensors.outputs[0]->dtype();
  unfinished.tensors.outputs = {};
  return State(core::Problem(unfinished));
}

}  // namespace

void total_or_refuse(const core::Request& request, bool is_new) {
  const MutableView& output = *request.tensors.outputs[0];
  const core::Statistic statistic = core::row_of(request.op).results[0];
  if (output.size() * kTotalScratchBytes <= cpu::Tuning::slab_scratch_bytes) {
    return state_of_total(request).finish(statistic, 0, output);
  }
  const AlignedRequest whole(request);
  const auto for_each_state = [&](const auto& use) {
    for_each_slab(request.x(), request.reduced, {kTotalScratchBytes}, [&](const Slab& slab) {
      const AlignedRequest part(whole, slab);
      use(state_of_total(part.request), *part.request.tensors.outputs[0]);
    });
  };
  if (!is_new) {
    for_each_state([](const State& state, const MutableView& to) { state.check_fit(to.dtype()); });
  }
  for_each_state(
      [=](const State& state, const MutableView& to) { state.finish(statistic, 0, to); });
}

}  // namespace axisfold::api
