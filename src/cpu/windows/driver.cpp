#include "cpu/windows/driver.hpp"

#include "cpu/windows/pass.hpp"

namespace axisfold::cpu::windows {
namespace {

class Plan final : public core::Prepared {
 public:
  explicit Plan(const core::Problem& problem)
      : operands_(problem), accumulation_(active_target().accumulate(problem.signature())) {}

  void run(const core::Addresses& addresses, const core::Resources& resources) const override {
    if (is_empty()) return;
    for (const bool is_scaling : {false, true}) {
      Pass pass(operands_, accumulation_, is_scaling, addresses, resources.scratch);
      if (is_ragged() ? run_ragged(pass) : run_even(pass)) return;
    }
  }

  [[nodiscard]] std::string describe() const override {
    if (is_empty()) return "no outputs";
    core::Arena unused(core::Arena::Lifetime::any);
    const core::Addresses none{};
    const Pass pass(operands_, accumulation_, false, none, unused);
    return (is_ragged() ? describe_ragged(pass) : describe_even(pass)) +
           describe_for(pass.accumulator);
  }

 private:
  [[nodiscard]] bool is_empty() const {
    return operands_.along.size == 0 || operands_.kept.outputs == 0;
  }
  [[nodiscard]] bool is_ragged() const { return operands_.signature.extent.is_ragged(); }

  const Operands operands_;
  const Accumulation accumulation_;
};

}  // namespace

const core::Prepared& prepare(const core::Problem& problem, core::Arena& arena) {
  return arena.make<Plan>(problem);
}

}  // namespace axisfold::cpu::windows
