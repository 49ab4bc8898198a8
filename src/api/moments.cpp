#include "axisfold/moments.hpp"

#include <algorithm>
#include <utility>

#include "core/checks.hpp"
#include "api/moments_state.hpp"

namespace axisfold {
namespace {

void merge_counted(api::Partial& into, const api::Partial& from) {
  if (from.shape() != into.shape()) {
    core::fail("the new data keeps shape " + core::to_text(from.shape()) +
              ", but the earlier data kept " + core::to_text(into.shape()));
  }
  const std::span<const double> ours = std::as_const(into).plane(0);
  const std::span<const double> theirs = from.plane(0);
  for (std::size_t i = 0; i < ours.size(); ++i) {
    const auto count = static_cast<std::int64_t>(ours[i]) + static_cast<std::int64_t>(theirs[i]);
    if (count > api::kMaxCount) {
      core::fail("a count of " + std::to_string(count) + " is past the limit of 2^53");
    }
  }
  into.merge(from);
}

}  // namespace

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

Moments& Moments::update(const View& chunk) {
  // An empty list has lost the shape of what it would have held.
  if (chunk.rank() == 1 && chunk.size() == 0) return *this;
  const core::AxisMask reduced = core::resolve_axes(options_.axes, chunk.rank());
  api::Partial partial({api::reduction_of(options_), chunk, reduced});
  if (state_) {
    merge_counted(state_->partial, partial);
  } else {
    state_ = std::make_unique<State>(State{std::move(partial)});
  }
  return *this;
}

Moments& Moments::merge(const Moments& other) {
  if (other.options_.skip_nan != options_.skip_nan) {
    core::fail("cannot merge Moments that skip NaN with Moments that do not");
  }
  if (!other.state_) return *this;
  if (state_) {
    merge_counted(state_->partial, other.state_->partial);
  } else {
    state_ = std::make_unique<State>(*other.state_);
  }
  return *this;
}

Dims Moments::shape() const { return state_ ? state_->partial.shape() : Dims(); }

void Moments::count(const MutableView& output) const {
  if (!state_) return Moments().update(View(nullptr, DType::float64, {0, 0})).count(output);
  if (output.dtype() != DType::int64) core::fail_dtype("out", output.dtype(), "int64");
  const std::span<const double> counts = std::as_const(state_->partial).plane(0);
  const std::vector<std::int64_t> whole(counts.begin(), counts.end());
  state_->partial.store(whole.data(), DType::int64, output);
}

void Moments::mean(const MutableView& output) const { finish(1, 0, false, output); }

void Moments::var(const MutableView& output, double correction) const {
  finish(0, correction, false, output);
}

void Moments::std(const MutableView& output, double correction) const {
  finish(0, correction, true, output);
}

void Moments::finish(int result, double correction, bool root, const MutableView& output) const {
  if (state_) return state_->partial.finish(result, correction, output, root);
  api::Partial(api::reduction_of(options_), false, Dims()).finish(result, correction, output, root);
}

}  // namespace axisfold
