#include "axisfold/plan.hpp"

#include <span>
#include <vector>

#include "api/reduce.hpp"
#include "core/checks.hpp"

namespace axisfold {
namespace {

core::Tensors tensors_of(const core::Operator& row, const View& input,
                         std::span<const MutableView> outputs, const std::optional<View>& mean) {
  if (std::ssize(outputs) != row.results.size()) {
    core::fail(std::string(row.name) + " has " + std::to_string(row.results.size()) +
               " result(s), but was given " + std::to_string(outputs.size()) + " output(s)");
  }
  core::Tensors tensors{{&input}};
  if (mean) tensors.inputs[core::Role::mean] = &*mean;
  for (std::size_t i = 0; i < outputs.size(); ++i) tensors.outputs.at(i) = &outputs[i];
  return tensors;
}

template <class AnyView>
std::string layout_text(const AnyView& view) {
  return std::string(view.byte_order() == std::endian::native ? "" : "byte-swapped ") +
         std::string(name_of(view.dtype())) + " of shape " + core::to_text(view.shape()) +
         " with byte strides " + core::to_text(view.byte_strides());
}

template <class AnyView>
void check_layout(std::string_view name, const AnyView& given, const AnyView& planned) {
  bool same = given.dtype() == planned.dtype() && given.byte_order() == planned.byte_order() &&
              given.shape() == planned.shape();
  // Nothing steps along an axis of size 1, so its stride may be anything.
  for (int i = 0; same && i < given.rank(); ++i) {
    same = given.shape()[i] <= 1 || given.byte_strides()[i] == planned.byte_strides()[i];
  }
  if (same) return;
  core::fail(std::string(name) + " is " + layout_text(given) + ", but the plan is for " +
             layout_text(planned));
}

}  // namespace

class __attribute__((visibility("hidden"))) Plan::Planned {
 public:
  Planned(core::Op op, const View& input, std::span<const MutableView> outputs,
          const PlanOptions& options)
      : row_(core::row_of(op)),
        input_(input),
        mean_(options.mean),
        outputs_(outputs.begin(), outputs.end()) {
    const core::Problem problem({op,
                                 tensors_of(row_, input, outputs, options.mean),
                                 core::resolve_axes(options.axes, input.rank()),
                                 options.keepdims,
                                 {options.correction, options.low, options.high, options.initial}});
    for (const MutableView& output : outputs) {
      core::check_shape("out", output.shape(), problem.output_shape());
    }
    prepared_ = &api::host_backend().prepare(problem, arena_);
  }

  void run(const View& input, std::span<const MutableView> outputs,
           const PlanOperands& operands) const {
    const core::Tensors tensors = tensors_of(row_, input, outputs, operands.mean);
    check_layout("x", input, input_);
    if (operands.mean && mean_) {
      check_layout("mean", *operands.mean, *mean_);
    } else if (operands.mean || mean_) {
      core::fail(mean_ ? "the plan is for a mean, but this run has none"
                       : "this run has a mean, but the plan is for none");
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) check_layout("out", outputs[i], outputs_[i]);
    core::check_outputs(row_, tensors, outputs_[0].shape());
    api::check_values(tensors);
    core::Arena scratch(core::Arena::Lifetime::call);
    prepared_->run(core::addresses_of(tensors), scratch);
  }

  [[nodiscard]] std::string describe() const { return prepared_->describe(); }

 private:
  const core::Operator& row_;
  // Only their layouts are used.
  const View input_;
  const std::optional<View> mean_;
  const std::vector<MutableView> outputs_;
  core::Arena arena_{core::Arena::Lifetime::any};
  const core::Prepared* prepared_ = nullptr;
};

Plan::Plan(std::shared_ptr<const Planned> planned) : planned_(std::move(planned)) {}

Plan::Plan(std::string_view op, const View& input, const MutableView& output,
           const PlanOptions& options)
    : Plan(with_outputs(op, input, {output}, options)) {}

Plan Plan::with_outputs(std::string_view op, const View& input,
                        std::initializer_list<MutableView> outputs, const PlanOptions& options) {
  return Plan(std::make_shared<const Planned>(core::op_named(op), input, outputs, options));
}

void Plan::run(const View& input, const MutableView& output, const PlanOperands& operands) const {
  planned_->run(input, {&output, 1}, operands);
}

void Plan::run_with_outputs(const View& input, std::initializer_list<MutableView> outputs,
                            const PlanOperands& operands) const {
  planned_->run(input, outputs, operands);
}

std::string Plan::explain() const { return planned_->describe(); }

}  // namespace axisfold
