#include "api/state.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "api/complex.hpp"
#include "api/extents.hpp"
#include "api/reduce.hpp"
#include "api/values.hpp"
#include "core/checks.hpp"
#include "core/memory.hpp"
#include "cpu/schedule/tuning.hpp"
#include "cpu/states.hpp"
#include "cpu/target.hpp"

namespace axisfold::api {
namespace {

/// What a signature's states are, and how one of their statistics is finished.
struct Finishing {
  const cpu::Algebra* algebra;
  cpu::Arguments arguments;
  std::optional<core::Statistic> statistic;  ///< The finisher of the row's result, if not its own.
};

Finishing finishing_of(const core::Signature& signature) {
  if (signature.extent.is_plain()) {
    const cpu::Choice choice = cpu::active_target().choose(signature);
    return {choice.kernel->algebra, choice.arguments, std::nullopt};
  }
  const cpu::Accumulation accumulation = cpu::active_target().accumulate(signature);
  if (signature.row().results.size() > 1) {
    return {accumulation.algebra, accumulation.arguments, std::nullopt};
  }
  return {accumulation.algebra, accumulation.arguments, accumulation.statistic};
}

const cpu::Algebra& algebra_of(const core::Signature& signature) {
  return *finishing_of(signature).algebra;
}

void run_into(const core::StatePlanes& states, bool merges, const core::Problem& problem) {
  core::Arena arena(core::Arena::Lifetime::call);
  host_backend()
      .prepare(problem, arena)
      .run(core::addresses_of(problem.tensors()),
           {.scratch = arena, .states = &states, .merges = merges});
}

}  // namespace

State::State(Uninitialised /*tag*/, const core::Signature& signature, const Dims& shape)
    : signature_(signature),
      shape_(shape),
      size_(core::element_count(shape)),
      algebra_(&algebra_of(signature)) {
  if (size_ > std::numeric_limits<std::int64_t>::max() / 128) {
    core::fail("the states of shape " + core::to_text(shape) + " overflow 64 bits");
  }
}

State::State(const core::Signature& signature, const Dims& shape)
    : State(Uninitialised(), signature, shape) {
  for (int i = first_field_after_count(); i < fields(); ++i) allocate(i);
  cpu::clear_states(stored());
}

State::State(const core::Problem& problem)
    : State(Uninitialised(), problem.signature(), problem.output_shape()) {
  check_can_take(signature_, shape_, problem.terms());
  check_values(problem.request(), problem.signature());
  const bool has_groups = !signature_.extent.is_plain();
  const bool counts_differ = has_groups || signature_.may_leave_terms_out();
  for (int i = counts_differ ? 0 : first_field_after_count(); i < fields(); ++i) allocate(i);
  if (has_groups) {
    const SurveyedRequest surveyed(problem.request());
    run_into(stored(), /*merges=*/false, core::Problem(surveyed.request));
  } else if (problem.x().size() == 0) {
    cpu::clear_states(stored());
  } else {
    run_into(stored(), /*merges=*/false, problem);
  }
  terms_ = problem.terms();
}

State::State(const State& other) : State(Uninitialised(), other.signature_, other.shape_) {
  terms_ = other.terms_;
  shared_ = other.shared_;
  for (int i = 0; i < fields(); ++i) {
    if (!other.planes_[i]) continue;
    allocate(i);
    std::ranges::copy(other.field(i), field(i).begin());
  }
}

void State::update(const core::Problem& problem) {
  check_can_take(problem.signature(), problem.output_shape(), problem.terms());
  // A long update fills a state of its own, so that stopping it leaves this one as it was.
  if (problem.terms() >= cpu::kTuning.min_terms_per_merge) return merge(State(problem));
  check_values(problem.request(), problem.signature());
  if (problem.x().size() > 0) {
    expand();
    if (problem.signature().may_leave_terms_out()) keep_counts();
    run_into(stored(), /*merges=*/true, problem);
  }
  terms_ += problem.terms();
}

void State::merge(const State& other) {
  check_can_take(other.signature_, other.shape_, other.terms_);
  expand();
  if (other.planes_[0]) keep_counts();
  cpu::merge_states(stored(), other.stored());
  terms_ += other.terms_;
}

State State::gathered(std::span<const State* const> states,
                      std::span<const std::vector<std::int64_t>> places, std::int64_t groups) {
  if (states.empty() || states.size() != places.size() || states[0]->signature_.extent.is_plain()) {
    core::fail("there must be states of groups to gather, and places for each");
  }
  Dims shape = states[0]->shape_;
  shape[0] = groups;
  State total(states[0]->signature_, shape);
  total.keep_counts();
  for (std::size_t i = 0; i < states.size(); ++i) total.merge_groups(*states[i], places[i]);
  return total;
}

void State::merge_groups(const State& other, std::span<const std::int64_t> places) {
  Dims shape = other.shape_;
  const std::int64_t groups = shape.empty() ? -1 : std::exchange(shape[0], shape_[0]);
  check_can_take(other.signature_, shape, other.terms_);
  if (std::ssize(places) != groups ||
      std::ranges::any_of(places, [this](std::int64_t place) { return place >= shape_[0]; })) {
    core::fail("each of a state's groups needs a place below " + std::to_string(shape_[0]));
  }
  for (std::int64_t first = 0, end = 1; first < groups; first = end++) {
    if (places[first] < 0) continue;
    while (end < groups && places[end] == places[end - 1] + 1) ++end;
    const std::int64_t each = other.size_ / groups;
    cpu::merge_run(stored(), places[first] * each, other.stored(), first * each,
                   (end - first) * each);
  }
  terms_ += other.terms_;
}

void State::check_can_take(const core::Signature& signature, const Dims& shape,
                           std::int64_t terms) const {
  if (shape != shape_) {
    core::fail("the new data keeps shape " + core::to_text(shape) + ", but the earlier data kept " +
               core::to_text(shape_));
  }
  // A state that holds elements of x means nothing beside those of another dtype.
  const bool holds_elements =
      std::ranges::any_of(signature_.row().results, [](core::Statistic statistic) {
        return core::type_of(statistic) == core::ResultType::element;
      });
  if (signature.op != signature_.op || &algebra_of(signature) != algebra_ ||
      (holds_elements && signature.x() != signature_.x())) {
    const auto text = [](const core::Signature& of) {
      return std::string(of.row().name) + " of " + std::string(name_of(of.x()));
    };
    core::fail("the state of " + text(signature_) + " cannot take in that of " + text(signature),
               Error::Kind::type);
  }
  if (terms > kMaxTerms - terms_) {
    core::fail("a count of " + std::to_string(static_cast<std::uint64_t>(terms) + terms_) +
               " is past the limit of 2^53");
  }
}

void State::finish(core::Statistic statistic, double correction, const MutableView& output,
                   const MutableView* has_value) const {
  if (!signature_.has_parts) return finish_real(statistic, correction, output, has_value);
  if (core::is_complex(output.dtype())) return finish_real(statistic, correction, parts_of(output));
  const int parts_axis = shape_.size() - 1;
  core::check_output("out", output,
                     core::output_shape(shape_, core::AxisMask{1} << parts_axis, false));
  join_parts([&](double by, const MutableView& parts) { finish_real(statistic, by, parts); },
             shape_, correction, statistic, output);
}

void State::finish_real(core::Statistic statistic, double correction, const MutableView& output,
                        const MutableView* has_value) const {
  core::check_correction(correction);
  signature_.check_result("the result", output.dtype(), statistic, signature_.x());
  if (!signature_.extent.is_plain() && statistic == signature_.row().results[0] &&
      output.dtype() != signature_.result) {
    core::fail_dtype("out", output.dtype(), name_of(signature_.result));
  }
  core::check_output("out", output, shape_);
  core::check_terms(signature_, terms_);
  core::Signature signature = signature_;
  signature.scalars.correction = correction;
  const auto [algebra, arguments, finisher] = finishing_of(signature);
  const bool is_filled = signature_.extent.fill || (finisher && core::is_float(output.dtype()));
  if (signature_.needs_selected_term() && has_value != nullptr) {
    core::check_output("has_value", *has_value, shape_);
    cpu::finish_states(stored(), core::Statistic::some, arguments, *has_value);
  } else if (signature_.needs_selected_term() && !is_filled) {
    auto flags = core::zeros<std::uint8_t>(size_);
    cpu::finish_states(stored(), core::Statistic::some, arguments, {flags, shape_});
    if (std::ranges::find(flags, 0) != flags.end()) core::fail_nothing_selected(signature_, {});
  }
  if (statistic == signature_.row().results[0]) check_fit(output.dtype());
  cpu::finish_states(stored(), finisher.value_or(statistic), arguments, output);
}

void State::check_fit(DType dtype) const {
  core::Signature signature = signature_;
  signature.result = dtype;
  if (size_ == 0 || !signature.may_not_fit(terms_)) return;
  auto fits = core::zeros<std::uint8_t>(size_);
  const cpu::Arguments arguments = finishing_of(signature).arguments;
  cpu::finish_states(stored(), core::Statistic::every, arguments, {fits, shape_});
  if (std::memchr(fits.data(), 0, fits.size()) != nullptr) core::fail_unfit(signature);
}

State State::with_weights() const {
  core::Signature signature = signature_;
  signature.inputs[core::Role::weights] = DType::float64;
  State weighted(signature, shape_);
  weighted.terms_ = terms_;
  weighted.keep_counts();
  const auto fill = [&](int to, int from) {
    if (!planes_[from]) return stored().spell_out(from, weighted.planes_[to].get(), size_);
    std::ranges::copy(field(from), weighted.planes_[to].get());
  };
  for (int i = 0; i < fields(); ++i) fill(i, i);
  // The sum of the weights comes next, and is the count so far.
  fill(fields(), 0);
  return weighted;
}

std::int64_t State::bytes_per_output(const core::Signature& signature) {
  return algebra_of(signature).state_bytes;
}

int State::fields() const { return algebra_->fields; }

std::span<std::byte> State::field(int index) const {
  const std::int64_t count = planes_.at(index) ? size_ : 0;
  return {planes_[index].get(),
          static_cast<std::size_t>(count * size_of(algebra_->field_dtypes[index]))};
}

void State::keep_counts() {
  if (algebra_->counts) unshare(0);
}

void State::shrink() {
  for (int i = first_field_after_count(); i < fields(); ++i) {
    const std::span<const std::byte> values = field(i);
    const auto bytes = static_cast<std::size_t>(size_of(algebra_->field_dtypes[i]));
    // All values are equal exactly if the plane equals itself moved by one.
    if (values.empty() ||
        std::memcmp(values.data(), values.data() + bytes, values.size() - bytes) != 0) {
      continue;
    }
    std::memcpy(&shared_[i], values.data(), bytes);
    planes_[i].reset();
  }
}

void State::expand() {
  for (int i = first_field_after_count(); i < fields(); ++i) unshare(i);
}

int State::first_field_after_count() const { return algebra_->counts ? 1 : 0; }

void State::allocate(int field) {
  const std::int64_t bytes = cpu::Planes::pitch_for(size_ * size_of(algebra_->field_dtypes[field]));
  planes_[field] = core::claim_memory(
      bytes, [bytes] { return std::make_unique_for_overwrite<std::byte[]>(bytes); });
}

void State::unshare(int field) {
  if (planes_[field]) return;
  allocate(field);
  stored().spell_out(field, planes_[field].get(), size_);
}

cpu::StoredStates State::stored() const {
  cpu::StoredStates stored{{{}, size_, shared_}, algebra_};
  for (int i = 0; i < fields(); ++i) stored.fields[i] = planes_[i].get();
  if (algebra_->counts) {
    stored.shared[0] = std::bit_cast<std::uint64_t>(static_cast<double>(terms_));
  }
  return stored;
}

}  // namespace axisfold::api
