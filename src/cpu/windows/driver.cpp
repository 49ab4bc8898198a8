#include "cpu/windows/driver.hpp"

#include <algorithm>
#include <cstdlib>

#include "cpu/windows/dilation.hpp"
#include "cpu/windows/pass.hpp"
#include "cpu/windows/tuning.hpp"

namespace axisfold::cpu::windows {
namespace {

class Plan final : public core::Prepared {
 public:
  explicit Plan(const core::Problem& problem)
      : operands_(problem), accumulation_(active_target().accumulate(problem.signature())) {}

  void run(const core::Addresses& addresses, const core::Resources& resources) const override {
    if (is_empty()) return;
    for (const Pass::Kind kind : {first_kind(resources.carry), Pass::Kind::mending}) {
      Pass pass(operands_, accumulation_, kind, addresses, resources.scratch);
      if (is_swept() ? run_sweep(pass, resources.carry) : driver().run(pass)) return;
    }
  }

  [[nodiscard]] std::string describe() const override {
    if (is_empty()) return "no outputs";
    core::Arena unused(core::Arena::Lifetime::any);
    const core::Addresses none{};
    const Pass pass(operands_, accumulation_, first_kind(nullptr), none, unused);
    return (is_swept() ? describe_sweep(pass) : driver().describe(pass)) +
           describe_for(pass.accumulator);
  }

  [[nodiscard]] const core::Prepared* as_dilation(core::Arena& arena) const {
    return is_empty() ? nullptr : try_dilation(operands_, accumulation_, arena);
  }

 private:
  struct Driver {
    bool (*run)(Pass& pass);
    std::string (*describe)(const Pass& pass);
  };

  [[nodiscard]] const core::Extent& extent() const { return operands_.signature.extent; }
  [[nodiscard]] bool is_empty() const {
    return operands_.along.size == 0 || operands_.kept.outputs == 0 ||
           std::ranges::count(operands_.sides, 0, &core::Axis::size) > 0;
  }
  /// With many columns, a sweep reads a long prefix once, where its chunks would be read twice.
  [[nodiscard]] bool is_swept() const {
    const core::Fused& lines = operands_.kept;
    const bool is_wide = lines.outputs >= kMinWideLines &&
                         lines.axes().back().stride[kX] < std::abs(operands_.along.stride[kX]);
    const bool is_plain_prefix =
        extent().kind == core::Extent::Kind::prefix && !extent().has_sequence() && !interpolates();
    return extent().is_swept || (is_plain_prefix && is_wide && operands_.along.size > kMaxSegment);
  }
  [[nodiscard]] bool interpolates() const {
    return accumulation_.statistic == Statistic::interpolated;
  }
  [[nodiscard]] Driver driver() const {
    if (interpolates()) return {run_interpolation, describe_interpolation};
    if (extent().has_several_axes()) return {run_separable, describe_separable};
    return extent().is_ragged() ? Driver{run_ragged, describe_ragged}
                                : Driver{run_even, describe_even};
  }
  [[nodiscard]] Pass::Kind first_kind(const core::Carry* carry) const {
    // A decay's two accumulators cannot open each other's states, so a carry keeps to one.
    const bool may_need_scale =
        extent().decays() && (operands_.signature.x() == DType::float64 || operands_.has(kPartner));
    const bool scales =
        carry != nullptr ? may_need_scale || is_scaled(*carry) : !suits_unscaled_sums(extent());
    return scales && accumulation_.scaling != nullptr ? Pass::Kind::scaling : Pass::Kind::usual;
  }

  const Operands operands_;
  const Accumulation accumulation_;
};

}  // namespace

const core::Prepared& prepare(const core::Problem& problem, core::Arena& arena) {
  const Plan& plan = arena.make<Plan>(problem);
  const core::Prepared* const dilation = plan.as_dilation(arena);
  return dilation != nullptr ? *dilation : plan;
}

}  // namespace axisfold::cpu::windows
