#include "axisfold/plan.hpp"

#include <span>
#include <vector>

#include "api/all_or_none.hpp"
#include "api/complex.hpp"
#include "api/exact_integers.hpp"
#include "api/reduce.hpp"
#include "api/request.hpp"
#include "api/values.hpp"
#include "core/checks.hpp"

namespace axisfold {
namespace {

auto pointers_to(std::span<const MutableView> outputs, const core::Operator& row) {
  if (std::ssize(outputs) != row.results.size()) {
    core::fail(std::string(row.name) + " has " + std::to_string(row.results.size()) +
               " result(s), but was given " + std::to_string(outputs.size()) + " output(s)");
  }
  decltype(core::Tensors::outputs) pointers{};
  for (std::size_t i = 0; i < outputs.size(); ++i) pointers.at(i) = &outputs[i];
  return pointers;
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
      : input_(input),
        options_(options),
        outputs_(outputs.begin(), outputs.end()),
        problem_(api::request_for(op, input_, pointers_to(outputs_, core::row_of(op)), options_)) {
    for (const MutableView& output : outputs) {
      core::check_shape("out", output.shape(), problem_.output_shape());
    }
    if (!api::needs_real_form(problem_.request())) {
      prepared_ = &api::host_backend().prepare(problem_, arena_);
    }
  }

  void run(const View& input, std::span<const MutableView> outputs,
           const PlanOperands& operands) const {
    const core::Operator& row = problem_.signature().row();
    core::Request request = problem_.request();
    request.tensors = {.outputs = pointers_to(outputs, row)};
    api::set_inputs(request.tensors.inputs, input, operands);
    for (int role = 0; role < core::kRoles; ++role) {
      check_input(core::kRoleNames[role], request.tensors.inputs[role],
                  problem_.tensors().inputs[role]);
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) check_layout("out", outputs[i], outputs_[i]);
    core::check_outputs(row, request.tensors, outputs_[0].shape());
    api::check_values(request, problem_.signature());
    api::write_all_or_none(input, request.tensors.outputs, [&] {
      if (problem_.may_not_fit()) return api::total_or_refuse(request, false);
      if (prepared_ == nullptr) return api::reduce_complex(request);
      core::Arena scratch(core::Arena::Lifetime::call);
      prepared_->run(core::addresses_of(request.tensors), {scratch});
    });
  }

  [[nodiscard]] std::string describe() const {
    if (prepared_ != nullptr) return prepared_->describe();
    core::Request described = problem_.request();
    described.destination = core::Destination::nowhere;
    described.tensors.outputs = {};
    return api::explain(described);
  }

 private:
  static void check_input(std::string_view name, const View* given, const View* planned) {
    if (given != nullptr && planned != nullptr) return check_layout(name, *given, *planned);
    if (planned != nullptr) {
      core::fail("the plan is for a " + std::string(name) + ", but this run has none");
    }
    if (given != nullptr) {
      core::fail("this run has a " + std::string(name) + ", but the plan is for none");
    }
  }

  // Only the layouts of these views are used.
  const View input_;
  const PlanOptions options_;
  const std::vector<MutableView> outputs_;
  const core::Problem problem_;
  core::Arena arena_{core::Arena::Lifetime::any};
  /// Null for complex input that takes several steps, which each run then plans.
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
