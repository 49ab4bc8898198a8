#include "cpu/quantiles/driver.hpp"

#include <string>

#include "cpu/quantiles/routes.hpp"

namespace axisfold::cpu::quantiles {
namespace {

enum class Route { lanes, gathered, sieve };

Route choose_route(const Setup& setup) {
  const int64_t lanes = setup.target.vector_bytes / setup.key_bytes;
  if (setup.term_count > 0 && setup.term_count <= setup.tuning.network_terms_per_lane * lanes &&
      setup.slice_count >= 2 * lanes) {
    return Route::lanes;
  }
  return suits_sieve(setup) ? Route::sieve : Route::gathered;
}

class QuantilePlan final : public core::Prepared {
 public:
  QuantilePlan(const core::Problem& problem, core::Arena& arena, const Tuning& tuning)
      : setup_(problem, arena, tuning), route_(choose_route(setup_)) {}

  void run(const core::Addresses& addresses, const core::Resources& resources) const override {
    if (setup_.slice_count == 0 || setup_.levels == 0) return;
    const Job job(setup_, addresses);
    if (route_ == Route::lanes) return sort_in_lanes(job, resources.scratch);
    if (route_ == Route::gathered) return select_gathered(job, resources.scratch);
    const std::vector<int64_t> failed = sieve(job);
    if (!failed.empty()) select_gathered(job, failed, resources.scratch);
  }

  [[nodiscard]] std::string describe() const override {
    constexpr std::array kNames{"lanes", "gathered", "sieve"};
    return "slices: " + std::to_string(setup_.slice_count) + " of " +
           std::to_string(setup_.term_count) + " terms\nlevels: " + std::to_string(setup_.levels) +
           "\nroute: " + kNames.at(static_cast<std::size_t>(route_)) +
           "\ntarget: " + std::string(setup_.target.name);
  }

 private:
  const Setup setup_;
  const Route route_;
};

}  // namespace

const core::Prepared& prepare(const core::Problem& problem, core::Arena& arena,
                              const Tuning& tuning) {
  return arena.make<QuantilePlan>(problem, arena, tuning);
}

}  // namespace axisfold::cpu::quantiles
