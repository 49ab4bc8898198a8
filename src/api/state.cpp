#include "api/state.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <vector>

#include "api/complex.hpp"
#include "api/values.hpp"
#include "core/checks.hpp"
#include "cpu/plan.hpp"

namespace axisfold::api {
namespace {

const cpu::Algebra& algebra_of(const core::Signature& signature) {
  return *cpu::active_target().choose(signature).kernel->algebra;
}

void run_into(const cpu::StoredStates& states, cpu::Plan::Mode mode, const core::Problem& problem) {
  core::Arena arena(core::Arena::Lifetime::call);
  arena.make<cpu::Plan>(problem, arena)
      .run_into(states, mode, core::addresses_of(problem.tensors()), arena);
}

}  // namespace

State::State(Uninitialised /*tag*/, const core::Signature& signature, const Dims& shape)
    : signature_(signature),
      shape_(shape),
      size_(View(nullptr, DType::uint8, shape).size()),
      algebra_(&algebra_of(signature)) {
  static_assert(kMaxFields == cpu::kMaxFields);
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
  for (int i = signature_.may_leave_terms_out() ? 0 : first_field_after_count(); i < fields();
       ++i) {
    allocate(i);
  }
  if (problem.x().size() == 0) {
    cpu::clear_states(stored());
  } else {
    run_into(stored(), cpu::Plan::Mode::overwrite, problem);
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
    run_into(stored(), cpu::Plan::Mode::merge, problem);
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

void State::finish(core::Statistic statistic, double correction, const MutableView& output) const {
  if (!signature_.has_parts) return finish_real(statistic, correction, output);
  if (core::is_complex(output.dtype())) return finish_real(statistic, correction, parts_of(output));
  const int parts_axis = shape_.size() - 1;
  core::check_output("out", output,
                     core::output_shape(shape_, core::AxisMask{1} << parts_axis, false));
  join_parts([&](double by, const MutableView& parts) { finish_real(statistic, by, parts); },
             shape_, correction, statistic, output);
}

void State::finish_real(core::Statistic statistic, double correction,
                        const MutableView& output) const {
  core::check_correction(correction);
  core::check_result_dtype("the result", output.dtype(), statistic, signature_.x());
  core::check_output("out", output, shape_);
  core::check_terms(signature_, terms_);
  core::Signature signature = signature_;
  signature.scalars.correction = correction;
  const cpu::Arguments arguments = cpu::active_target().choose(signature).arguments;
  if (signature_.may_leave_terms_out() && signature_.needs_selected_term()) {
    std::vector<std::uint8_t> has_value(size_);
    cpu::finish_states(stored(), core::Statistic::some, arguments, {has_value, shape_});
    if (std::ranges::find(has_value, 0) != has_value.end()) {
      core::fail_nothing_selected(signature_, {});
    }
  }
  cpu::finish_states(stored(), statistic, arguments, output);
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

std::int64_t State::full_bytes_per_output() const { return algebra_->state_bytes; }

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
  planes_[field] = std::make_unique_for_overwrite<std::byte[]>(bytes);
}

void State::unshare(int field) {
  if (planes_[field]) return;
  allocate(field);
  stored().spell_out(field, planes_[field].get(), size_);
}

cpu::StoredStates State::stored() const {
  cpu::StoredStates stored{algebra_, {}, size_, shared_};
  for (int i = 0; i < fields(); ++i) stored.fields[i] = planes_[i].get();
  if (algebra_->counts) {
    stored.shared[0] = std::bit_cast<std::uint64_t>(static_cast<double>(terms_));
  }
  return stored;
}

}  // namespace axisfold::api
