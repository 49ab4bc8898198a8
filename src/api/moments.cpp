#include "axisfold/moments.hpp"

#include "api/moments_state.hpp"
#include "core/checks.hpp"

namespace axisfold {
namespace {

void finish(const api::State* state, const MomentsOptions& options, core::Statistic statistic,
            double correction, const MutableView& output) {
  if (state != nullptr) return state->finish(statistic, correction, output);
  api::State(api::moments_signature(options), Dims()).finish(statistic, correction, output);
}

}  // namespace

core::Problem api::moments_problem(const MomentsOptions& options, const View& chunk,
                                   const Selection& selection) {
  core::Request request{.op = options.skip_nan ? core::Op::nanrunning : core::Op::running,
                        .tensors = {{&chunk}},
                        .reduced = core::resolve_axes(options.axes, chunk.rank()),
                        .destination = core::Destination::state,
                        .listed_axes = &options.axes};
  core::check_real("the chunk", chunk.dtype());
  if (selection.where) request.tensors.inputs[core::Role::where] = &*selection.where;
  if (selection.weights) request.tensors.inputs[core::Role::weights] = &*selection.weights;
  return core::Problem(request);
}

core::Signature api::moments_signature(const MomentsOptions& options, bool has_weights) {
  const double sample = 0;
  core::Signature signature = moments_problem({.skip_nan = options.skip_nan}, sample).signature();
  if (has_weights) signature.inputs[core::Role::weights] = DType::float64;
  return signature;
}

void Moments::State::take_in(const api::State& other) {
  if (has_weights() == other.has_weights()) return merge(other);
  if (has_weights()) return merge(other.with_weights());
  api::State both = with_weights();
  both.merge(other);
  api::State::operator=(std::move(both));
}

Moments::Moments(const MomentsOptions& options) : options_(options) {}

Moments::Moments(const Moments& other)
    : options_(other.options_),
      state_(other.state_ ? std::make_unique<State>(*other.state_) : nullptr) {}

Moments& Moments::operator=(const Moments& other) {
  if (this == &other) return *this;
  state_ = Moments(other).state_;
  options_ = other.options_;
  return *this;
}

Moments::Moments(Moments&& other) noexcept = default;
Moments& Moments::operator=(Moments&& other) noexcept = default;
Moments::~Moments() = default;

Moments& Moments::update(const View& chunk) { return update(chunk, {}); }

Moments& Moments::update(const View& chunk, const Selection& selection) {
  // An empty list of rows has shape (0,) whatever their shape, so it must not fix `shape()`.
  if (chunk.rank() == 1 && chunk.size() == 0) return *this;
  const core::Problem problem = api::moments_problem(options_, chunk, selection);
  if (!state_) {
    state_ = std::make_unique<State>(problem);
  } else if (state_->has_weights() == selection.weights.has_value()) {
    state_->update(problem);
  } else {
    state_->take_in(api::State(problem));
  }
  return *this;
}

Moments& Moments::merge(const Moments& other) {
  if (other.options_.skip_nan != options_.skip_nan) {
    core::fail("cannot merge Moments that skip NaN with Moments that do not");
  }
  if (!other.state_) return *this;
  if (state_) {
    state_->take_in(*other.state_);
  } else {
    state_ = std::make_unique<State>(*other.state_);
  }
  return *this;
}

Dims Moments::shape() const { return state_ ? state_->shape() : Dims(); }

void Moments::count(const MutableView& output) const {
  finish(state_.get(), options_, core::Statistic::count, 0, output);
}

void Moments::weight(const MutableView& output) const {
  finish(state_.get(), options_, core::Statistic::weight, 0, output);
}

void Moments::mean(const MutableView& output) const {
  finish(state_.get(), options_, core::Statistic::mean, 0, output);
}

void Moments::var(const MutableView& output, double correction) const {
  finish(state_.get(), options_, core::Statistic::variance, correction, output);
}

void Moments::std(const MutableView& output, double correction) const {
  finish(state_.get(), options_, core::Statistic::deviation, correction, output);
}

}  // namespace axisfold
