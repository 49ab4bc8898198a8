#include "recent_plans.hpp"

#include <algorithm>
#include <array>
#include <memory>

#include "api/complex.hpp"
#include "api/reduce.hpp"
#include "api/values.hpp"
#include "call.hpp"
#include "release.hpp"

namespace axisfold::python {
namespace {

/// Enough that the few calls of one loop seldom displace each other.
constexpr int kRecentPlanBits = 4;
/// Planning takes up to 3 microseconds, which is nothing to a call on more elements than this.
constexpr std::int64_t kMaxElements = std::int64_t{1} << 20;

/// All that a plan depends on, beside the shape and the strides.
struct PlanKey {
  core::Op op;
  int type_number;
  bool is_byte_swapped;
  core::AxisMask reduced;
  bool keepdims;
  double correction;

  bool operator==(const PlanKey&) const = default;
};

class RecentPlan {
 public:
  /// `result` is a new array for this call.
  RecentPlan(const PlanKey& key, const RawArray& x, Call& call, ElementType type, nb::handle result)
      : key_(key), shape_(x.shape), strides_(x.strides), result_type_(type) {
    const RawArray raw = raw_array(result);
    result_shape_ = raw.shape;
    result_strides_ = raw.strides;
    const MutableView output = output_view("out", result);
    core::Request request = call.request;
    request.tensors.outputs[0] = &output;
    prepared_ = &api::host_backend().prepare(core::Problem(request), arena_);
  }

  [[nodiscard]] bool serves(const PlanKey& key, const RawArray& x) const {
    return key == key_ && std::ranges::equal(x.shape, shape_) &&
           std::ranges::equal(x.strides, strides_);
  }

  [[nodiscard]] nb::object new_result() const {
    return new_array(result_shape_, result_strides_, result_type_);
  }

  void run(const RawArray& x, nb::handle result) const {
    core::Addresses addresses;
    addresses[0] = x.data;
    addresses[1] = raw_array(result).data;
    core::Arena scratch(core::Arena::Lifetime::call);
    prepared_->run(addresses, {scratch});
  }

 private:
  PlanKey key_;
  const core::Prepared* prepared_ = nullptr;
  Dims shape_;
  Dims strides_;
  Dims result_shape_;
  Dims result_strides_;
  ElementType result_type_;
  core::Arena arena_{core::Arena::Lifetime::any};
};

/// Whether running a plan is all that the call takes.
bool is_one_step(core::Request request) {
  request.destination = core::Destination::nowhere;
  if (api::needs_real_form(request)) return false;
  const core::Problem problem(request);
  return !api::checks_values_of_x(problem.signature()) && !problem.may_not_fit();
}

std::size_t slot_of(const PlanKey& key, std::int64_t elements) {
  constexpr std::uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;
  const std::uint64_t kind = static_cast<std::uint64_t>(key.op) << 8 | key.type_number;
  return ((kind * kGoldenRatio + key.reduced) * kGoldenRatio + elements) * kGoldenRatio >>
         (64 - kRecentPlanBits);
}

}  // namespace

nb::object reduce_by_recent_plan(std::string_view name, nb::handle x, const Axes& axes,
                                 bool keepdims, double correction) {
  const core::Op op = core::op_named(name, true);
  const RawArray raw = raw_array(x);
  std::int64_t elements = 1;
  for (const std::int64_t size : raw.shape) elements *= size;
  const core::Operator& row = core::row_of(op);
  if (elements == 0 || elements > kMaxElements || row.results.size() != 1 ||
      row.has(core::kPerElement)) {
    return {};
  }
  const PlanKey key{op,
                    raw.type_number,
                    raw.is_byte_swapped,
                    core::resolve_axes(axes, static_cast<int>(raw.shape.size())),
                    keepdims,
                    correction};
  thread_local std::array<std::unique_ptr<RecentPlan>, 1 << kRecentPlanBits> recent;
  std::unique_ptr<RecentPlan>& slot = recent[slot_of(key, elements)];
  // It leaves its slot while it runs, because a signal handler may make a call of its own.
  std::unique_ptr<RecentPlan> plan = std::move(slot);
  nb::object result;
  if (plan && plan->serves(key, raw)) {
    result = plan->new_result();
  } else {
    Call call(name, x, axes, keepdims, correction, nb::none());
    if (!is_one_step(call.request)) return {};
    const ElementType type = call.result_type(0, nb::none());
    result = call.new_result(type);
    plan = std::make_unique<RecentPlan>(key, raw, call, type, result);
  }
  {
    const ReleaseIfLarge release(elements);
    plan->run(raw, result);
  }
  slot = std::move(plan);
  return unwrap_scalar(std::move(result));
}

}  // namespace axisfold::python
