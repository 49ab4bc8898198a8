#include "cpu/order/driver.hpp"

#include <string>

#include "cpu/order/routes.hpp"

namespace axisfold::cpu::order {
namespace {

enum class Route { lanes, gathered, sieve, counted, moving };

Route choose_route(const Setup& setup) {
  if (setup.extent.moves()) return Route::moving;
  if (suits_counting(setup)) return Route::counted;
  if (suits_lanes(setup, setup.term_count)) return Route::lanes;
  const bool is_plain = setup.finds(Statistic::quantile) && !setup.weights && !setup.codes;
  return is_plain && suits_sieve(setup) ? Route::sieve : Route::gathered;
}

class OrderPlan final : public core::Prepared {
 public:
  OrderPlan(const core::Problem& problem, core::Arena& arena, const Tuning& tuning)
      : setup_(problem, arena, tuning), route_(choose_route(setup_)) {
    if (route_ == Route::counted) setup_.staged_dtype = counted_dtype(setup_);
  }

  void run(const core::Addresses& addresses, const core::Resources& resources) const override {
    if (is_empty()) return;
    const Job job(setup_, addresses);
    core::Arena& arena = resources.scratch;
    if (route_ == Route::counted) return run_counted(job, arena);
    if (route_ == Route::moving) return run_moving(job, arena);
    const Partition partition(job, arena);
    if (suits_lanes(job, partition.longest)) return sort_in_lanes(job, partition, arena);
    if (route_ == Route::gathered) return run_gathered(job, partition, {}, arena);
    const std::vector<int64_t> failed = sieve(job);
    if (!failed.empty()) run_gathered(job, partition, failed, arena);
  }

  [[nodiscard]] std::string describe() const override {
    constexpr std::array kNames{"lanes", "gathered", "sieve", "counted", "moving"};
    const core::Addresses none{};
    std::string route = kNames.at(static_cast<std::size_t>(route_));
    if (route_ == Route::moving && !is_empty()) route = describe_moving({setup_, none});
    if (route_ == Route::gathered && setup_.codes && suits_lanes(setup_, 0)) {
      route += ", or lanes if all groups are short";
    }
    return (setup_.extent.is_plain() ? "slices: " : "lines: ") + std::to_string(setup_.line_count) +
           " of " + std::to_string(setup_.term_count) +
           " terms\nlevels: " + std::to_string(setup_.levels) + "\nroute: " + route +
           "\ntarget: " + std::string(setup_.target.name);
  }

 private:
  [[nodiscard]] bool is_empty() const {
    const bool keeps_shape = setup_.extent.moves() || setup_.row.has(core::kPerElement);
    const int64_t per_line = keeps_shape ? setup_.term_count : setup_.slices_per_line();
    return setup_.line_count == 0 || setup_.levels == 0 || per_line == 0;
  }

  Setup setup_;
  const Route route_;
};

}  // namespace

const core::Prepared& prepare(const core::Problem& problem, core::Arena& arena,
                              const Tuning& tuning) {
  return arena.make<OrderPlan>(problem, arena, tuning);
}

}  // namespace axisfold::cpu::order
